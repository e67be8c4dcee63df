"""The files about the whole class, and what the instructor must be told."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from autograder.batch.fingerprints import digest
from autograder.batch.folder import ADJUSTMENTS, PRIVATE, OutputFolder
from autograder.batch.keys import Settings
from autograder.batch.ledger import read_results
from autograder.batch.upload import (
    MOODLE_FEEDBACK,
    UPLOAD,
    Gradebook,
    gradebook_notices,
    write_upload,
)
from autograder.gradebook import grades_csv
from autograder.intake import Download
from autograder.report.index import Row, index_page
from autograder.result import Standing

GRADES = "grades.csv"
INDEX = "index.html"
_NAMED_IN_A_SUMMARY = 3


class Notice(NamedTuple):
    heading: str
    subjects: Sequence[str]

    def text(self, at_most: int | None = None) -> str:
        shown = self.subjects[:at_most]
        more = len(self.subjects) - len(shown)
        return f"{self.heading}: {'; '.join(shown)}{f'; and {more} more' if more else ''}"


@dataclass(frozen=True, kw_only=True)
class Summary:
    out: Path
    submissions: int
    judged: int  # in this run
    to_review: int
    notices: Sequence[Notice]
    uploads: Sequence[str]

    def lines(self) -> list[str]:
        unchanged = self.submissions - self.judged
        return [
            f"Graded {self.submissions} submission{'s' * (self.submissions != 1)}"
            f"{f' ({unchanged} unchanged)' if unchanged else ''}. "
            f"{self.to_review or 'None'} need{'s' * (self.to_review == 1)} review.",
            *(notice.text(_NAMED_IN_A_SUMMARY) for notice in self.notices if notice.subjects),
            f"Report: {self.out / INDEX}",
            f"Grades: {self.out / GRADES}",
            *(f"Upload: {self.out / name}" for name in self.uploads),
            *([f"Settle reviews in {self.out / ADJUSTMENTS}, then rerun."] * bool(self.to_review)),
        ]


def write_totals(
    folder: OutputFolder,
    settings: Settings,
    download: Download,
    gradebook: Gradebook | None,
    notices: Sequence[Notice],
    judged: int,
) -> Summary:
    """Each file reads the results afresh, so that they are never all in memory."""
    students = [entry.student for entry in download.entries]
    unplaced = [f"{each.path} ({each.reason})" for each in download.unplaced]
    notices, uploads = [*notices, Notice("Not graded", unplaced)], []
    if gradebook:
        filled = gradebook.fill(read_results(folder, students))
        uploads = write_upload(folder, filled, download)
        notices += map(Notice._make, gradebook_notices(filled))
    rows, to_review = [], 0
    for result in read_results(folder, students):
        rows.append(Row.of(result))
        to_review += result.status is Standing.NEEDS_REVIEW
    texts = [notice.text() for notice in notices if notice.subjects]
    folder.write(INDEX, index_page(settings.assignment, rows, notices=texts).encode())

    rescued = _write_grades(folder, grades_csv(read_results(folder, students), settings.problems))
    stale = [name for name in (UPLOAD, MOODLE_FEEDBACK) if name not in uploads]
    notices += [
        Notice(f"Edits to {GRADES} do not count (use {ADJUSTMENTS}). Yours are kept in", rescued),
        Notice("Removed until --gradebook is given again", list(filter(folder.remove, stale))),
    ]
    return Summary(
        out=folder.path,
        submissions=len(students),
        judged=judged,
        to_review=to_review,
        notices=notices,
        uploads=uploads,
    )


def _write_grades(folder: OutputFolder, grades: bytes) -> list[str]:
    """If someone has typed into the old file, it is first copied. Gives the copy's name."""
    seal = f"{PRIVATE}/grades.digest"
    old, as_written, copies = folder.read(GRADES), folder.read(seal), []
    if old and as_written and digest(old).encode() != as_written:
        copies.append(f"grades-edited-{digest(old)[:8]}.csv")
        folder.write(copies[0], old)
    folder.remove(seal)
    folder.write(GRADES, grades)
    folder.write(seal, digest(grades).encode())
    return copies
