"""What is still to do for each student, and keeping what has been done.

A student's record is written before their files and holds a digest of each. So wherever a run
is cut short, the next one sees exactly what is missing.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from msgspec import json, msgpack
from msgspec.structs import replace

from autograder.batch.adjustments import Basis, ManualMark, adjusted, anchored
from autograder.batch.fingerprints import digest, of_installation, of_work
from autograder.batch.folder import PRIVATE, OutputFolder, Stored
from autograder.batch.keys import FolderSettings
from autograder.batch.tasks import (
    CODE,
    NOTEBOOKS,
    PAGE,
    RESULT,
    GradingTask,
    TaskOutcome,
    code_files,
    notebook_files,
    result_files,
    result_json,
)
from autograder.batch.written import Marksheet, with_awards
from autograder.judge import ungraded
from autograder.key.key import Key
from autograder.result import Result
from autograder.sandbox import Isolation
from autograder.submission import Submission

RULINGS = "rulings.json"
OUR_FAULT = (
    "The grader itself failed on this submission. That is our fault, not the student's. "
    "The next run will try again."
)


class Record(Stored, frozen=True, kw_only=True):
    verdict: Result  # before adjustments
    conditions: str | None  # a digest of all else that decided it; None if the fault was ours
    key: str  # these two are names in the archive
    submission: str
    work: str  # a digest of the submission's contents alone
    marked: dict[str, Basis | None]  # what each adjustment was made for, even a deleted one
    annotated: bool
    files: dict[str, str]  # the digest of each output


def load_record(folder: OutputFolder, student: str) -> Record | None:
    return folder.load(_record_name(student), Record)


def absent_students(folder: OutputFolder, present: Collection[str]) -> list[str]:
    """Those who were graded here before, but have no submission now."""
    stored = {f"records/{path.name}" for path in (folder.path / PRIVATE).glob("records/*")}
    records = (folder.load(name, Record) for name in stored - set(map(_record_name, present)))
    return sorted(record.verdict.student for record in records if record)


def withdraw(folder: OutputFolder, student: str, keep: Collection[str] = ()) -> bool:
    """Remove a student's outputs, and say whether there were any. Their record stays."""
    names = [pattern.format(student) for pattern in (RESULT, PAGE, CODE, *NOTEBOOKS.values())]
    return sum(folder.remove(name) for name in names if name not in keep) > 0


def read_results(folder: OutputFolder, students: Sequence[str]) -> Iterator[Result]:
    for student in students:
        yield json.decode((folder.path / RESULT.format(student)).read_bytes(), type=Result)


class Rulings(Stored, frozen=True, kw_only=True):
    """What each row from the marking pages was made for. A run may have changed that since."""

    bases: dict[str, dict[str, Basis | None]]  # by student, as in `Record.marked`


@dataclass(frozen=True)
class HandMarks:
    """All that people have decided about a class."""

    rows: Mapping[str, Sequence[ManualMark]]
    rulings: Rulings
    sheet: Marksheet

    def rows_for(self, student: str, record: Record | None) -> tuple[ManualMark, ...]:
        """A new row is about what the instructor last saw, even if that has changed since."""
        marks = tuple(self.rows.get(student, ()))
        if record is None or not marks:
            return marks
        known = record.marked | self.rulings.bases.get(student, {})
        recalled = [replace(mark, basis=_recall(mark, known)) for mark in marks]
        return anchored(recalled, self.awarded(record), record.work)

    def awarded(self, record: Record) -> Result:
        return with_awards(record.verdict, self.sheet.awards(record.verdict.student))

    def result(self, record: Record) -> Result:
        rows = self.rows_for(record.verdict.student, record)
        return adjusted(self.awarded(record), rows, record.work)


def load_rulings(folder: OutputFolder) -> Rulings:
    """Read them after the rows: they are written first, so no row is then without its basis."""
    return folder.load(RULINGS, Rulings) or Rulings(bases={})


class Ledger:
    def __init__(
        self,
        folder: OutputFolder,
        key: Key,
        settings: FolderSettings,
        isolation: Isolation,
        marks: HandMarks,
    ) -> None:
        self._folder, self._key, self._settings, self._marks = folder, key, settings, marks
        self._conditions = digest(of_installation(), settings.key, settings.problems, isolation)

    def task_for(self, submission: Submission, *, annotate: bool) -> GradingTask | None:
        """None if all of the student's outputs are up to date."""
        record = load_record(self._folder, submission.student)
        marks = self._marks.rows_for(submission.student, record)
        verdict = None
        if record and record.conditions == digest(self._conditions, submission):
            verdict = record.verdict
            is_known = bases_of(marks).items() <= record.marked.items()
            is_complete = is_known and (record.annotated or not annotate)
            has_copy = self._folder.retrieve(record.submission) is not None
            if (
                is_complete
                and has_copy
                and _shows(self._folder, record, self._marks.result(record))
            ):
                return None
        awards = self._marks.sheet.awards(submission.student)
        return GradingTask(
            submission=submission, marks=marks, awards=awards, annotate=annotate, verdict=verdict
        )

    def enter(self, task: GradingTask, outcome: TaskOutcome) -> None:
        submission, verdict, files = task.submission, outcome.verdict, outcome.files
        work, last = of_work(submission), load_record(self._folder, submission.student)
        if verdict is None:
            verdict = ungraded(self._key, submission, OUR_FAULT, self._settings.problems)
            files = result_files(adjusted(verdict, task.marks, work))
            files |= code_files(submission, verdict)
        marks = anchored(task.marks, with_awards(verdict, task.awards), work)
        record = Record(
            verdict=verdict,
            conditions=digest(self._conditions, submission) if outcome.verdict else None,
            key=self._settings.key,
            submission=self._folder.archive(msgpack.encode(submission)),
            work=work,
            marked=(last.marked if last else {}) | bases_of(marks),
            annotated=task.annotate and not outcome.fault,
            files={},
        )
        _keep(self._folder, record, files)


def reissue(folder: OutputFolder, record: Record, marks: HandMarks) -> None:
    """Bring a student's outputs into line with the marks, on the verdict that is stored."""
    result = marks.result(record)
    marked = record.marked | bases_of(marks.rows_for(result.student, record))
    if marked == record.marked and _shows(folder, record, result):
        return
    files = result_files(result)
    submission = stored_submission(folder, record)
    if submission:
        files |= code_files(submission, record.verdict)
        files |= notebook_files(submission, result) if record.annotated else {}
    _keep(folder, replace(record, marked=marked), files)


def stored_submission(folder: OutputFolder, record: Record) -> Submission | None:
    data = folder.retrieve(record.submission)
    return None if data is None else msgpack.decode(data, type=Submission)


def _keep(folder: OutputFolder, record: Record, files: Mapping[str, bytes]) -> None:
    student, digests = record.verdict.student, {name: digest(x) for name, x in files.items()}
    withdraw(folder, student, keep=files)
    folder.store(_record_name(student), replace(record, files=digests))
    for name, data in files.items():
        folder.write(name, data)


def _shows(folder: OutputFolder, record: Record, result: Result) -> bool:
    """Whether the outputs are whole, and show this result."""
    is_current = record.files[RESULT.format(result.student)] == digest(result_json(result))
    return is_current and all(digest(folder.read(x)) == kept for x, kept in record.files.items())


def _record_name(student: str) -> str:
    # Kim may leave the class and kim join it, on a disk that cannot tell their names apart.
    return f"records/{digest(student)}.json"


def bases_of(marks: Sequence[ManualMark]) -> dict[str, Basis | None]:
    return {_identity(mark): mark.basis for mark in marks}


def _recall(mark: ManualMark, known: Mapping[str, Basis | None]) -> Basis | None:
    # Excel saves +1 as 1, and that must not pass for a new row.
    with_sign = replace(mark, is_relative=True)
    return known.get(_identity(with_sign)) or known.get(_identity(mark))


def _identity(mark: ManualMark) -> str:
    return digest(mark.problem, mark.score, mark.is_relative, mark.reason)
