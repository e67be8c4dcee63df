"""Canvas.

Its download is one flat folder of `name[_LATE]_user_attachment_file`.
Its gradebook has a row of headings, a row of points, and a column for each assignment.
Its file of groups has a row for each student.
"""

import math
import re
from collections import Counter, defaultdict
from dataclasses import replace
from statistics import median

from autograder.errors import UserError
from autograder.lms import names
from autograder.lms.entry import Entry, without_copy_number
from autograder.lms.gradebook import (
    NUMBER,
    Gradebook,
    Person,
    RowState,
    find_decimal_mark,
    read_points,
    which_column,
)
from autograder.lms.layout import Layout, Platform, count_strays, sort_by_pattern
from autograder.lms.sheet import Row, Sheet, normal, printable, read_sheet
from autograder.lms.tree import Item

_FORM = r"""
    (?: (?P<anonymous_late> LATE_ )? (?P<anonymous> anon_[A-Za-z0-9]+ )
      | (?P<name> {name} ) _ (?P<late> LATE_|late_ )? (?P<user> [1-9]\d* )
    )
    _ (?: (?P<attachment> [1-9]\d* ) _ | (?= (?:text|link)\.html$ ) ) (?P<file> .+ )
"""
_FILE_NAME = re.compile(_FORM.format(name=r"[^\sA-Z]*?"), re.VERBOSE)
_NUMBERED_FILE_NAME = re.compile(_FORM.format(name=r"[^\sA-Z]*? _\d+"), re.VERBOSE)
_GROUP = re.compile(r".*(group|team)_\d+|.*_\d\d?")
# Pairs of numbers that people put in their own file names: a year and month, a date, "1_2".
_NOT_IDS = re.compile(r"20\d\d_\d\d?|20\d\d[01]\d[0-3]\d_\d+|\d\d?_\d\d?")
# Canvas numbers a file name that the student has used before, even in another course.
_REPEAT = re.compile(r"(?:-\d+|-[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})(?=\.(?:py|ipynb)$)")

_HEADING = re.compile(r"(?P<title>.*?) ?\((?P<id>\d+)\)")
_TAKEN_FOR_A_TOTAL = re.compile(r"(Current|Final) (Score|Points|Grade)|Override (Score|Grade)")
_NAME_COLUMNS = ("student", "lastname", "firstname")
_OTHER_IDS = ("sis user id", "sis login id")
_IDENTITY = (*_NAME_COLUMNS, "id", *_OTHER_IDS, "integration id", "root account", "section")
_GROUP_COLUMNS = {"canvas_user_id", "group_name"}
_STATES = {"ex": [RowState.EXCUSED], "n/a": [RowState.NOT_AVAILABLE]}


def read_download(items: list[Item]) -> Layout | None:
    matched, others = sort_by_pattern(items, _FILE_NAME)
    matches = _likeliest([match for _, match in matched])
    if len(matched) <= count_strays(others) or not _are_ids(matches):
        return None
    uploads = defaultdict(list)
    for (item, _), match in zip(matched, matches, strict=True):
        uploads[_student(match)].append((item, match))
    layout = Layout(Platform.CANVAS, [_entry(*each) for each in uploads.items()])
    layout.leave_out(others)
    return layout


def _likeliest(matches: list[re.Match[str]]) -> list[re.Match[str]]:
    """Of three numbers in a row, the first may end a group's name, or the last begin the file's.

    One assignment's attachments have ids of about one size, which the clear names show.
    Where that does not decide, a group is known by its name, or by sharing it with most others.
    """
    pairs = [(match, _with_number_in_name(match)) for match in matches]
    clear = [
        int(first["attachment"]) for first, other in pairs if not other and first["attachment"]
    ]
    usual = median(clear) if clear else None
    users = Counter(name for name, _ in {(match["name"], match["user"]) for match in matches})

    def oddness(match: re.Match[str]) -> int:
        if usual and match["attachment"]:
            return round(abs(math.log2(int(match["attachment"]) / usual)))
        return 0

    def choose(first: re.Match[str], other: re.Match[str]) -> re.Match[str]:
        is_group = _GROUP.fullmatch(other["name"]) or users[first["name"]] > max(2, len(users))
        return min((other, first) if is_group else (first, other), key=oddness)

    return [choose(first, other) if other else first for first, other in pairs]


def _with_number_in_name(match: re.Match[str]) -> re.Match[str] | None:
    other = _NUMBERED_FILE_NAME.fullmatch(match.string)
    return other if other and other["name"] == f"{match['name']}_{match['user']}" else None


def _student(match: re.Match[str]) -> str:
    return match["user"] or match["anonymous"]


def _are_ids(matches: list[re.Match[str]]) -> bool:
    """Whether the numbers tell students apart, as those in `cs_231_1001_kim.py` would not."""
    if all(_NOT_IDS.fullmatch(f"{match['user']}_{match['attachment']}") for match in matches):
        return False
    students = set(map(_student, matches))
    if len(students) == 1 and len({names.split(m["file"])[1] for m in matches}) < len(matches):
        return False
    return 2 * len(students) > len({match["name"] for match in matches})


def _entry(student: str, uploads: list[tuple[Item, re.Match[str]]]) -> Entry:
    people = sorted({match["name"] or "" for _, match in uploads})
    items = [replace(item, name=match["file"]) for item, match in uploads]
    return Entry(
        student=student,
        name=people[0],
        items=tuple(without_copy_number(items, _REPEAT)),
        late=any(match["late"] or match["anonymous_late"] for _, match in uploads),
        concerns=(f"Its files carry several names: {', '.join(people)}.",) if people[1:] else (),
        former_id=number[1] if (number := re.search(r"_(\d{3,})$", people[0])) else "",
    )


def read_groups(data: bytes) -> dict[str, dict[str, str]]:
    """For each group, its members' names by id."""
    rows = read_sheet(data, "The file of groups").rows
    header = next((row for row in rows if set(map(normal, row.cells)) >= _GROUP_COLUMNS), None)
    if header is None:
        raise UserError(
            "The file of groups needs the columns canvas_user_id and group_name. "
            "Download the group set's roster from Canvas's People page."
        )
    groups: dict[str, dict[str, str]] = defaultdict(dict)
    group_of: dict[str, str] = {}
    for row in (row for row in rows if row.line > header.line):
        cells = dict(zip(map(normal, header.cells), map(printable, row.cells), strict=False))
        student, group = normal(cells.get("canvas_user_id", "")), cells.get("group_name")
        if not group or student == "canvas_user_id":
            continue
        if not student.isdecimal():
            raise UserError(f"Line {row.line} of the file of groups has no canvas_user_id.")
        if group_of.setdefault(student, group) != group:
            raise UserError(
                f"Line {row.line} of the file of groups has {student} in a second group."
            )
        groups[group][student] = cells.get("name", "")
    return dict(groups)


def read_gradebook(sheet: Sheet, assignment: str, column: str | None) -> Gradebook | None:
    header = next(filter(_is_header, sheet.rows), None)
    if header is None:
        return None
    headings = [normal(cell) for cell in header.cells]
    rows = [row for row in sheet.rows if row.line > header.line]
    points = next(filter(_is_points_row, rows), Row(0, "", []))
    columns = _assignment_columns(headings, points)
    chosen = _named_column(header, columns, column or assignment)
    identity = [headings.index(heading) for heading in _IDENTITY if heading in headings]
    return Gradebook(
        platform=Platform.CANVAS,
        sheet=sheet,
        header=header,
        people=_people(rows, headings, chosen),
        column=chosen,
        # Canvas imports every cell that differs from today's, so an old one would undo a grade.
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
    return "id" in headings and not headings.isdisjoint(_NAME_COLUMNS)


def _is_points_row(row: Row) -> bool:
    return "points possible" in map(normal, row.cells)


def _people(rows: list[Row], headings: list[str], column: int) -> list[Person]:
    names = [i for i, heading in enumerate(headings) if heading in _NAME_COLUMNS]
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
