"""What must be known of a gradebook to fill it in, whichever platform it came from."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from enum import Enum, auto

from autograder.errors import UserError
from autograder.lms.layout import Platform
from autograder.lms.sheet import Row, Sheet, printable

NUMBER = re.compile(r"\d+(?:[.,]\d+)?")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")


class RowState(Enum):
    """What the instructor must know about a student and the upload."""

    NO_SUBMISSION = auto()
    NO_ROW = auto()
    IN_REVIEW = auto()
    EXCUSED = auto()
    DRAFT = auto()
    REPLACED = auto()
    LOCKED = auto()
    NOT_AVAILABLE = auto()  # Canvas's N/A


@dataclass(frozen=True, kw_only=True)
class Person:
    """One student's row."""

    row: Row
    id: str
    name: str
    states: frozenset[RowState]  # those that the gradebook itself shows


@dataclass(frozen=True, kw_only=True)
class Gradebook:
    platform: Platform
    sheet: Sheet
    header: Row
    people: list[Person]
    column: int  # the one to fill
    uploaded_columns: list[int] | None  # of the filled rows alone; None uploads the whole sheet
    points: Decimal
    decimal_mark: str
    other_ids: list[int]  # columns that may hold the ids of another platform's download
    groups: list[int]  # columns that may hold the name of the student's group


def read_points(cell: str, heading: str) -> Decimal:
    if _THOUSANDS.fullmatch(cell):
        raise UserError(
            f"The gradebook gives {printable(heading)!r} {cell} points, which may mean "
            "decimals or thousands. Write it with two decimals, or choose another --column."
        )
    points = Decimal(cell.replace(",", ".")) if NUMBER.fullmatch(cell) else 0
    if not points:
        raise UserError(
            f"The gradebook gives no points possible for {printable(heading)!r}, so scores cannot "
            "be scaled. Grade it in points and export again, or choose another --column."
        )
    return Decimal(points)


def find_decimal_mark(cells: Iterable[str]) -> str:
    """The mark of the first number that has one. Both platforms accept a point in any language."""
    numbers = (cell for cell in cells if NUMBER.fullmatch(cell) and not cell.isdecimal())
    return "," if "," in next(numbers, "") else "."


def which_column(cause: str, header: Row, columns: Iterable[int]) -> UserError:
    choices = ", ".join(repr(printable(header[column])) for column in columns)
    return UserError(f"{cause} Name one with --column: {choices}.")
