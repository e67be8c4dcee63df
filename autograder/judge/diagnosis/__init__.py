"""Name the mistake behind a failure, from what the student's code does.

`mistakes` holds one entry for each: an id, a title, a hint, and a test that recognises it. The
tests read the `evidence` that an exam left, and `naming` picks the one mistake that fits.
"""

from autograder.judge.diagnosis.naming import diagnose

__all__ = ["diagnose"]
