"""Moodle's grading worksheet. Its words are translated, so columns are also known by content."""

import re
from collections import Counter

from autograder.gradebook.book import (
    NUMBER,
    Book,
    Person,
    find_decimal_mark,
    read_points,
    which_column,
)
from autograder.gradebook.sheet import Row, Sheet, normal, printable

_IDENTIFIER = re.compile(r"(?P<word>\D+)(?P<id>\d+)")  # "Participant 12", "Teilnehmer/in12"


def read_moodle(sheet: Sheet, column: str | None) -> Book | None:
    rows = [row for row in sheet.rows if sum(bool(cell.strip()) for cell in row.cells) >= 3]
    english = next((row for row in rows if _headed(row, "identifier")), Row(0, "", []))
    people = _people(rows, _find(english, "identifier", 0), _find(english, "full name", 1))
    above = [row for row in rows if people and row.line < people[0].row.line]
    if not above:
        return None
    header = above[-1]
    grade = _grade_column(header, people, column)
    maximum = _find(header, "maximum grade", grade + 1)
    maxima = (person.row[maximum] for person in people)
    return Book(
        platform="moodle",
        sheet=sheet,
        header=header,
        people=people,
        column=grade,
        points=read_points(next(filter(NUMBER.fullmatch, maxima), ""), header[grade]),
        decimal_mark=find_decimal_mark(each.row[i] for each in people for i in (maximum, grade)),
        # After the name come the e-mail address and the like, the status, the group, the marker.
        other_ids=list(range(2, grade - 1)),
        groups=_headed(header, "group") if english.cells else list(range(max(2, grade - 2), grade)),
    )


def _people(rows: list[Row], id: int, name: int) -> list[Person]:
    found = [(row, match) for row in rows if (match := _IDENTIFIER.fullmatch(normal(row[id])))]
    words = Counter(match["word"] for _, match in found)
    usual = max(words, key=words.__getitem__, default=None)
    return [
        Person(row=row, id=normal(match["id"]), name=row[name])
        for row, match in found
        if match["word"] == usual
    ]


def _headed(header: Row, heading: str) -> list[int]:
    return [i for i, cell in enumerate(header.cells) if normal(cell) == normal(heading)]


def _find(header: Row, heading: str, usual_place: int) -> int:
    return next(iter(_headed(header, heading)), usual_place)


def _grade_column(header: Row, people: list[Person], name: str | None) -> int:
    columns = range(1, len(header.cells))
    if name is None:
        found = _headed(header, "grade") or [i for i in columns if _holds_grades(i, people)]
        cause = "No one column holds grades, followed by their maximum, as in a Moodle worksheet."
    else:
        found = _headed(header, name)
        cause = f"The worksheet has {len(found) or 'no'} columns called {printable(name)!r}."
    if len(found) != 1:
        raise which_column(cause, header, found or columns)
    return found[0]


def _holds_grades(column: int, people: list[Person]) -> bool:
    """Grades or blanks, then one maximum for everyone, then words: whether it can be changed."""
    rows = [person.row for person in people]
    return len({row[column + 1] for row in rows}) == 1 and all(
        (not row[column] or NUMBER.fullmatch(row[column]))
        and NUMBER.fullmatch(row[column + 1])
        and row[column + 2][:1].isalpha()
        for row in rows
    )
