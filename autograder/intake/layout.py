"""What each platform's reader makes of a folder: whose work is where, and what is left over."""

from dataclasses import dataclass, field
from enum import StrEnum

from autograder.intake import names
from autograder.intake.entry import Entry
from autograder.intake.tree import File, Item


class Platform(StrEnum):
    FOLDER = "folder"
    CANVAS = "canvas"
    MOODLE = "moodle"
    BLACKBOARD = "blackboard"
    GRADESCOPE = "gradescope"
    NBGRADER = "nbgrader"


@dataclass(frozen=True)
class Unplaced:
    """A file or folder of the download that was not graded."""

    path: str
    reason: str


@dataclass
class Layout:
    platform: Platform
    entries: list[Entry] = field(default_factory=list)  # by the platform's own id, not yet safe
    unplaced: list[Unplaced] = field(default_factory=list)

    def leave_out(self, item: Item, reason: str = "its name does not say whose it is") -> None:
        self.unplaced.append(Unplaced(item.name, reason))


def could_be_work(item: Item) -> bool:
    return not isinstance(item, File) or names.split(item.name)[1] in (*names.CODE, ".zip")
