"""Canvas's gradebook export: a row of headings, a row of points, and a column per assignment."""

import re

from autograder.errors import UserError
from autograder.gradebook.book import (
    NUMBER,
    Book,
    Person,
    RowState,
    find_decimal_mark,
    read_points,
    which_column,
)
from autograder.gradebook.sheet import Row, Sheet, normal, printable

_HEADING = re.compile(r"(?P<title>.*?) ?\((?P<id>\d+)\)")
_TAKEN_FOR_A_TOTAL = re.compile(r"(Current|Final) (Score|Points|Grade)|Override (Score|Grade)")
_NAMES = ("student", "lastname", "firstname")
_OTHER_IDS = ("sis user id", "sis login id")
_IDENTITY = (*_NAMES, "id", *_OTHER_IDS, "integration id", "root account", "section")
_STATES = {"ex": [RowState.EXCUSED], "n/a": [RowState.NOT_AVAILABLE]}


def read_canvas(sheet: Sheet, assignment: str, column: str | None) -> Book | None:
    header = next(filter(_is_header, sheet.rows), None)
    if header is None:
        return None
    headings = [normal(cell) for cell in header.cells]
    rows = [row for row in sheet.rows if row.line > header.line]
    points = next(filter(_is_points_row, rows), Row(0, "", []))
    columns = _assignment_columns(headings, points)
    chosen = _named_column(header, columns, column or assignment)
    identity = [headings.index(heading) for heading in _IDENTITY if heading in headings]
    return Book(
        platform="canvas",
        sheet=sheet,
        header=header,
        people=_people(rows, headings, chosen),
        column=chosen,
        # Canvas imports every cell that differs from today's, so an old one would undo a mark.
        uploaded_columns=[*identity, chosen],
        points=read_points(points[chosen], header[chosen]),
        decimal_mark=find_decimal_mark(
            row[i] for row in (points, *rows) for i in (chosen, *range(columns[0], len(headings)))
        ),
        other_ids=[i for i, heading in enumerate(headings) if heading in _OTHER_IDS],
        groups=[],
    )


def _is_header(row: Row) -> bool:
    headings = set(map(normal, row.cells))
    return "id" in headings and not headings.isdisjoint(_NAMES)


def _is_points_row(row: Row) -> bool:
    return "points possible" in map(normal, row.cells)


def _people(rows: list[Row], headings: list[str], column: int) -> list[Person]:
    names = [i for i, heading in enumerate(headings) if heading in _NAMES]
    ids = [headings.index(heading) for heading in ("id", *_OTHER_IDS) if heading in headings]
    people = []
    for row in rows:
        id = normal(row[ids[0]])
        if re.fullmatch(r"[\d.,]+e\+\d+", id):
            raise UserError(
                f"Line {row.line} of the gradebook has the ID {row[ids[0]]}, which a spreadsheet "
                "has rounded. Export the gradebook again, and give it as it is."
            )
        if id != "id" and any(row[i] for i in ids):
            name, states = ", ".join(row[i] for i in names), _STATES.get(normal(row[column]), [])
            people.append(Person(row=row, id=id, name=name, states=frozenset(states)))
    return people


def _assignment_columns(headings: list[str], points: Row) -> list[int]:
    columns = [
        i
        for i, heading in enumerate(headings)
        if (_HEADING.fullmatch(heading) or NUMBER.fullmatch(points[i]))
        and "read only" not in normal(points[i])
    ]
    if not columns:
        raise UserError(
            "The gradebook has no column for an assignment. "
            "Publish the assignment in Canvas, then export the gradebook again."
        )
    return columns


def _names_of(heading: str) -> tuple[str, ...]:
    """A column answers to its whole heading, its title and its id."""
    parts = _HEADING.fullmatch(normal(heading))
    return (normal(heading), *(parts.groups() if parts else ()))


def _named_column(header: Row, columns: list[int], name: str) -> int:
    named = [i for i in columns if normal(name) in _names_of(header[i])]
    if len(named) != 1:
        cause = f"The gradebook has {len(named) or 'no'} assignments called {printable(name)!r}."
        raise which_column(cause, header, named or columns)
    if words := _TAKEN_FOR_A_TOTAL.search(header[named[0]]):
        raise UserError(
            f"Canvas imports no column with {words[0]!r} in its title. "
            "Rename the assignment there, then export the gradebook again."
        )
    return named[0]
