"""The student's way in: `check` for a notebook, and the pytest plugin.

This package runs in the student's own process, where `reference`, `gradcheck` or `autograder` may
well be one of their files. So it imports none of those, and leaves the judging to a `child`.
"""

from gradcheck_student.notebook import check, unpack_provided_files

__all__ = ["check", "unpack_provided_files"]
