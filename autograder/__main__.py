"""`python -m autograder`, for when the `autograder` command is not on the path."""

import sys

from autograder.cli import main

if __name__ == "__main__":
    sys.exit(main())
