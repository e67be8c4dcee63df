"""Moodle.

Its download has `Full Name_participant_assignsubmission_file`, as a folder or before each file.
Its gradebook is a worksheet whose words are translated, so columns are also known by content.
Feedback goes back in the zip that its "Upload multiple feedback files" takes.
"""

import re
import zipfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import IO

from autograder.lms.entry import Entry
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
from autograder.lms.sheet import Row, Sheet, normal, printable
from autograder.lms.tree import Item

_FILE_NAME = re.compile(r"(?P<name>.*?)_(?P<id>\d+)_assignsubmission_[a-z0-9]+_?(?P<file>.*)")

_IDENTIFIER = re.compile(r"(?P<word>\D+)(?P<id>\d+)")  # "Participant 12", "Teilnehmer/in12"
_STATUS = re.compile("e?stat(us|ut|o)?|estado|статус|ステータス|状态|狀態")
# Of the submission's statuses, only "Draft (not submitted)" has brackets, whatever the language.
_DRAFT = re.compile(r"draft|(?:(?! - ).)*[(\uff08]")
_NO = re.compile("no|non|não|nein|nee|nej|nei|nie|ne|ei|нет|いいえ|否")


def read_download(items: list[Item]) -> Layout | None:
    matched, others = sort_by_pattern(items, _FILE_NAME)
    if not matched or len(matched) < count_strays(others):
        return None
    uploads = defaultdict(list)
    for item, match in matched:
        uploads[match["id"]].append(replace(item, name=match["file"]))
    people = {match["id"]: match["name"] for _, match in matched}
    layout = Layout(Platform.MOODLE)
    for student, own in uploads.items():
        layout.entries.append(Entry(student=student, name=people[student], items=tuple(own)))
    layout.leave_out(others)
    return layout


def read_gradebook(sheet: Sheet, column: str | None) -> Gradebook | None:
    rows = [row for row in sheet.rows if sum(bool(cell.strip()) for cell in row.cells) >= 3]
    english = next((row for row in rows if _headed(row, "identifier")), Row(0, "", []))
    identifier = _find(english, "identifier", 0)
    ids = _participant_ids(rows, identifier)
    above = [row for row in rows if ids and row.line < min(ids)]
    if not above:
        return None
    header, rows = above[-1], [row for row in rows if row.line in ids]
    grade = _grade_column(header, rows, column)
    maximum = _find(header, "maximum grade", grade + 1)
    statuses = (i for i, cell in enumerate(header.cells) if _STATUS.fullmatch(normal(cell)))
    status = next(statuses, grade - 1)
    # Under blind marking there is no column of names, and the status comes second.
    name = _find(header, "full name", identifier if status == 1 else 1)
    # With a marking workflow, its state stands between the maximum and this column.
    changeable = _headed(header, "grade can be changed") or [maximum + 1, maximum + 2]

    def states(row: Row) -> Iterator[RowState]:
        if _DRAFT.match(normal(row[status])):
            yield RowState.DRAFT
        if any(_NO.fullmatch(normal(row[i])) for i in changeable):
            yield RowState.LOCKED

    return Gradebook(
        platform=Platform.MOODLE,
        sheet=sheet,
        header=header,
        people=[
            Person(row=row, id=ids[row.line], name=row[name], states=frozenset(states(row)))
            for row in rows
        ],
        column=grade,
        uploaded_columns=None,  # Moodle itself skips the rows that have changed since
        points=read_points(
            next((row[maximum] for row in rows if NUMBER.fullmatch(row[maximum])), ""),
            header[grade],
        ),
        decimal_mark=find_decimal_mark(row[i] for row in rows for i in (maximum, grade)),
        # After the name come the e-mail address and the like, the status, the group, the marker.
        other_ids=list(range(2, grade - 1)),
        groups=_headed(header, "group") if english.cells else list(range(max(2, grade - 2), grade)),
    )


def _participant_ids(rows: list[Row], column: int) -> dict[int, str]:
    """By line."""
    found = {row.line: m for row in rows if (m := _IDENTIFIER.fullmatch(normal(row[column])))}
    words = Counter(match["word"] for match in found.values())
    usual = max(words, key=words.__getitem__, default=None)
    return {line: normal(match["id"]) for line, match in found.items() if match["word"] == usual}


def _headed(header: Row, heading: str) -> list[int]:
    return [i for i, cell in enumerate(header.cells) if normal(cell) == normal(heading)]


def _find(header: Row, heading: str, usual_place: int) -> int:
    return next(iter(_headed(header, heading)), usual_place)


def _grade_column(header: Row, rows: list[Row], name: str | None) -> int:
    columns = range(1, len(header.cells))
    if name is None:
        found = _headed(header, "grade") or [i for i in columns if _holds_grades(i, rows)]
        cause = "No one column holds grades, followed by their maximum, as in a Moodle worksheet."
    else:
        found = _headed(header, name)
        cause = f"The worksheet has {len(found) or 'no'} columns called {printable(name)!r}."
    if len(found) != 1:
        raise which_column(cause, header, found or columns)
    return found[0]


def _holds_grades(column: int, rows: list[Row]) -> bool:
    """Grades or blanks, then one maximum for everyone, then words: whether it can be changed."""
    return len({row[column + 1] for row in rows}) == 1 and all(
        (not row[column] or NUMBER.fullmatch(row[column]))
        and NUMBER.fullmatch(row[column + 1])
        and row[column + 2][:1].isalpha()
        for row in rows
    )


def write_feedback(file: IO[bytes], pages: Iterable[tuple[str, str, bytes]]) -> None:
    """Write a page for each (participant id, name, page). The same pages give the same bytes."""
    with zipfile.ZipFile(file, "w") as archive:
        for student, name, page in pages:
            member = zipfile.ZipInfo(f"{_feedback_folder(student, name)}/feedback.html")
            member.create_system = 3  # Unix, wherever it was written
            member.external_attr = 0o644 << 16
            archive.writestr(member, page, zipfile.ZIP_DEFLATED)


def _feedback_folder(student: str, name: str) -> str:
    # Moodle splits at underscores and reads the id from the second part; it ignores the name.
    # Releases before 4.1 write the closing underscore, and later ones accept it.
    label = re.sub(r'[_<>:"/\\|?*\x00-\x1f]', " ", name).strip(" .") or "Participant"
    return f"{label}_{student}_assignsubmission_file_"
