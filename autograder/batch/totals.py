"""The files about the whole class, and what the instructor must be told."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from autograder.batch.fingerprints import digest
from autograder.batch.folder import ADJUSTMENTS, PRIVATE, OutputFolder
from autograder.batch.keys import FolderSettings
from autograder.batch.partners import with_partners
from autograder.batch.records import read_results
from autograder.batch.roster import INDEX, LAST_SCORES, LastScores, Roster
from autograder.batch.upload import (
    MOODLE_FEEDBACK,
    UPLOAD,
    gradebook_notices,
    write_upload,
)
from autograder.lms import grades_csv
from autograder.report.alike import doubts_about_the_key
from autograder.report.index import index_page
from autograder.report.notice import Notice
from autograder.report.overview import StudentRow
from autograder.report.text import counted, shell_word
from autograder.result import Standing

GRADES = "grades.csv"


@dataclass(frozen=True, kw_only=True)
class Summary:
    out: Path
    submissions: int
    judged: int  # in this run
    to_review: int
    late: int
    notices: Sequence[Notice]
    uploads: Sequence[str]

    def lines(self) -> list[str]:
        return [
            self._counts(),
            *(notice.text() for notice in self.notices if notice.subjects),
            f"Report: {self.out / INDEX}",
            f"Grades: {self.out / GRADES}",
            *(f"Upload: {self.out / name}" for name in self.uploads),
            f"To open the marking pages, run: autograder review {shell_word(self.out)}",
        ]

    def _counts(self) -> str:
        unchanged = self.submissions - self.judged
        text = f"Graded {counted(self.submissions, 'submission')}"
        text += f" ({unchanged} unchanged)." if unchanged else "."
        text += f" {self.to_review or 'None'} {'needs' if self.to_review == 1 else 'need'} review."
        return f"{text} {self.late} came late." if self.late else text


def write_totals(
    folder: OutputFolder,
    settings: FolderSettings,
    roster: Roster,
    notices: Sequence[Notice],
    judged: int,
) -> Summary:
    """Each file reads the results afresh, so that they are never all in memory."""
    students, gradebook = roster.students, roster.gradebook
    rows, unused = [], []
    for result in read_results(folder, students):
        rows.append(StudentRow.of(result))
        unused += [f"{result.student} ({each})" for each in result.unused_adjustments]
    doubts = doubts_about_the_key(read_results(folder, students))
    notices = [
        Notice("The key may be wrong", [f"{each.problem} ({each.text()})" for each in doubts]),
        *notices,
        Notice(f"In {ADJUSTMENTS}, but not used", unused),
        Notice("A bonus stopped at the maximum", [row.student for row in rows if row.is_capped]),
        Notice("Not graded", roster.unplaced),
    ]
    uploads = []
    if gradebook:
        filled = gradebook.fill(with_partners(folder, read_results(folder, students)))
        uploads = write_upload(folder, filled, roster.platform, {x.student: x.name for x in rows})
        notices += gradebook_notices(filled, rows[0].max_score, uploads)
        rows = [replace(row, name=filled.names.get(row.student) or row.name) for row in rows]
    folder.write(INDEX, index_page(settings.assignment, rows, notices=notices).encode())

    everyone = with_partners(folder, read_results(folder, students))
    copies = _write_grades(folder, grades_csv(everyone, settings.problems))
    stale = [name for name in (UPLOAD, MOODLE_FEEDBACK) if name not in uploads]
    notices += [  # these are about this run alone, so the report leaves them out
        Notice(f"Edits to {GRADES} do not count (use {ADJUSTMENTS}). Yours are kept in", copies),
        Notice("Removed, because this run had no --gradebook", list(filter(folder.remove, stale))),
        Notice("Changed since the last finished run", _record_changes(folder, rows), None),
    ]
    return Summary(
        out=folder.path,
        submissions=len(students),
        judged=judged,
        to_review=sum(row.status is Standing.NEEDS_REVIEW for row in rows),
        late=sum(row.late for row in rows),
        notices=notices,
        uploads=uploads,
    )


def _write_grades(folder: OutputFolder, grades: bytes) -> list[str]:
    """If someone has typed into the old file, it is first copied. Gives the copy's name."""
    digest_file = f"{PRIVATE}/grades.digest"
    old, as_written, copies = folder.read(GRADES), folder.read(digest_file), []
    if old and as_written and digest(old).encode() != as_written:
        copies.append(f"grades-edited-{digest(old)[:8]}.csv")
        folder.write(copies[0], old)
    folder.remove(digest_file)
    folder.write(GRADES, grades)
    folder.write(digest_file, digest(grades).encode())
    return copies


def _record_changes(folder: OutputFolder, rows: Iterable[StudentRow]) -> list[str]:
    """Whose scores have changed. It comes last, so a run cut short leaves them for the next."""
    last = folder.load(LAST_SCORES, LastScores)
    then, now = last.by_student if last else {}, {row.student: _score_text(row) for row in rows}
    folder.store(LAST_SCORES, LastScores(by_student=now))
    return [
        f"{student} ({then[student]} to {score})"
        for student, score in now.items()
        if then.get(student, score) != score
    ]


def _score_text(row: StudentRow) -> str:
    if row.score is None:
        return "blank"
    return f"{row.score:g} in review" if row.status is Standing.NEEDS_REVIEW else f"{row.score:g}"
