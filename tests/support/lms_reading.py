"""Short ways for tests to read a whole download, and to make results without grading."""

from autograder.lms import open_class
from autograder.result import Result, Standing


def read_class(path, **options):
    """The download, and its submissions by student."""
    with open_class(path, **options) as download:
        return download, {entry.student: entry.read() for entry in download.entries}


def result(student, score, *, name="", status=Standing.GRADED, problems=()):
    return Result(
        student=student,
        name=name,
        assignment="engine",
        status=status,
        score=score,
        max_score=12,
        problems=problems,
    )
