"""Whose marks differ from those of the last run that finished."""

from collections.abc import Iterable

from autograder.batch.folder import OutputFolder, Stored
from autograder.report.index import StudentRow
from autograder.result import Standing

_LAST_MARKS = "last-marks.json"


class _Marks(Stored, frozen=True, kw_only=True):
    by_student: dict[str, str]


def record_changes(folder: OutputFolder, rows: Iterable[StudentRow]) -> list[str]:
    """Call this last: a run that is cut short must leave its changes for the next to tell."""
    last = folder.load(_LAST_MARKS, _Marks)
    then, now = last.by_student if last else {}, {row.student: _mark(row) for row in rows}
    folder.store(_LAST_MARKS, _Marks(by_student=now))
    return [
        f"{student} ({then[student]} to {mark})"
        for student, mark in now.items()
        if then.get(student, mark) != mark
    ]


def _mark(row: StudentRow) -> str:
    if row.score is None:
        return "blank"
    return f"{row.score:g}{' in review' * (row.status is Standing.NEEDS_REVIEW)}"
