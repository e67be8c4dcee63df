"""What each platform's reader makes of a folder: whose work is where, and what is left over."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from enum import StrEnum

from autograder.lms import names
from autograder.lms.entry import Entry
from autograder.lms.tree import File, Item


class Platform(StrEnum):
    FOLDER = "folder"
    CANVAS = "canvas"
    MOODLE = "moodle"
    BLACKBOARD = "blackboard"
    BRIGHTSPACE = "brightspace"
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

    def leave_out(self, items: Iterable[Item], reason: str = "its name shows no student") -> None:
        self.unplaced += [Unplaced(item.name, reason) for item in items]

    def inside(self, wrapper: Item, *, among: list[Item]) -> "Layout":
        """This layout as seen from one level up, where `wrapper` lies `among` other items."""
        unplaced = [replace(each, path=f"{wrapper.name}/{each.path}") for each in self.unplaced]
        outer = replace(self, unplaced=unplaced)
        beside = [item for item in among if item is not wrapper]
        outer.leave_out(beside, "it lies outside the folder of submissions")
        return outer


def could_be_work(item: Item) -> bool:
    return not isinstance(item, File) or names.split(item.name)[1] in (*names.CODE, ".zip")


def count_strays(items: list[Item]) -> int:
    """How many students would go ungraded if these items were left out."""
    return sum(map(could_be_work, items))


def sort_by_pattern(
    items: list[Item], pattern: re.Pattern[str]
) -> tuple[list[tuple[Item, re.Match[str]]], list[Item]]:
    """The items whose names match, each with its match, and then the others."""
    matches = [(item, pattern.fullmatch(names.composed(item.name))) for item in items]
    matched = [(item, match) for item, match in matches if match]
    return matched, [item for item, match in matches if not match]
