"""From a folder or zip, in any platform's layout, to one `Submission` for each student."""

from autograder.intake.download import Download, open_class
from autograder.intake.entry import Entry
from autograder.intake.layout import Platform, Unplaced
from autograder.intake.single import neighbours, read_submission

__all__ = [
    "Download",
    "Entry",
    "Platform",
    "Unplaced",
    "neighbours",
    "open_class",
    "read_submission",
]
