"""Validate every bundled assignment and example, and count the one-token slips that survive.

Run it after changing an assignment or the way that cases are drawn. It fails if any survives.
"""

import sys
from pathlib import Path

from autograder.assignment.lookup import bundled_assignments, find_assignment
from autograder.authoring.validation import validate

EXAMPLES = sorted((Path(__file__).parents[2] / "docs" / "examples").glob("*/assignment.py"))


def is_sound(assignment):
    said = []
    is_valid, text = validate(assignment, said.append), "\n".join(said)
    count = next((line for line in text.split("\n") if "would earn full points" in line), "")
    has_passed = is_valid and " 0 would earn full points" in count
    print(f"{assignment.name}: {count if has_passed else text}")
    return has_passed


if __name__ == "__main__":
    names = sys.argv[1:] or [*bundled_assignments(), *(path.parent for path in EXAMPLES)]
    verdicts = [is_sound(find_assignment(name)) for name in names]
    sys.exit(not all(verdicts))
