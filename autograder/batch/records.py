"""What is kept for each student, and what is still to do.

A student's record is written before their files and holds a digest of each. So wherever a run
is cut short, the next one sees exactly what is missing.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from msgspec import field, json, msgpack
from msgspec.structs import replace

from autograder.batch.adjustments import AdjustmentRow, Basis, adjusted, with_bases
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
    named,
    notebook_files,
    result_files,
    result_json,
)
from autograder.batch.written import MarkingFile, with_written_scores
from autograder.judge import ungraded
from autograder.key.key import Key
from autograder.result import Result
from autograder.sandbox import Isolation
from autograder.submission import Submission

ROW_BASES = "row-bases.json"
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
    bases: dict[str, Basis | None] = field(name="marked")  # of each row, even a deleted one
    annotated: bool
    full_name: str = ""  # the gradebook's, as its pages show it
    files: dict[str, str]  # the digest of each output


def load_record(folder: OutputFolder, student: str) -> Record | None:
    return folder.load(_record_name(student), Record)


def absent_students(folder: OutputFolder, present: Collection[str]) -> list[str]:
    """Those who were graded here before, but have no submission now."""
    stored = {f"records/{path.name}" for path in (folder.path / PRIVATE).glob("records/*")}
    records = (folder.load(name, Record) for name in stored - set(map(_record_name, present)))
    return sorted(record.verdict.student for record in records if record)


def remove_outputs(folder: OutputFolder, student: str, keep: Collection[str] = ()) -> bool:
    """Remove a student's outputs, and say whether there were any. Their record stays."""
    names = [pattern.format(student) for pattern in (RESULT, PAGE, CODE, *NOTEBOOKS.values())]
    removed = [name for name in names if name not in keep and folder.remove(name)]
    return bool(removed)


def read_results(folder: OutputFolder, students: Sequence[str]) -> Iterator[Result]:
    for student in students:
        yield json.decode((folder.path / RESULT.format(student)).read_bytes(), type=Result)


class RowBases(Stored, frozen=True, kw_only=True):
    """What each row from the marking pages was made for. A run may have changed that since."""

    bases: dict[str, dict[str, Basis | None]]  # by student, as in `Record.bases`


@dataclass(frozen=True)
class Decisions:
    """All that people have decided about a class."""

    rows: Mapping[str, Sequence[AdjustmentRow]]
    from_pages: RowBases
    written: MarkingFile

    def rows_for(self, student: str, record: Record | None) -> tuple[AdjustmentRow, ...]:
        """A new row is about what the instructor last saw, even if that has changed since."""
        rows = tuple(self.rows.get(student, ()))
        if record is None or not rows:
            return rows
        known = record.bases | self.from_pages.bases.get(student, {})
        with_known = [replace(row, basis=_known_basis(row, known)) for row in rows]
        return with_bases(with_known, self.unadjusted(record), record.work)

    def unadjusted(self, record: Record) -> Result:
        """The verdict with its written answers marked, and no adjustments."""
        return with_written_scores(
            record.verdict, self.written.written_scores(record.verdict.student)
        )

    def result(self, record: Record) -> Result:
        rows = self.rows_for(record.verdict.student, record)
        return adjusted(self.unadjusted(record), rows, record.work)


def load_row_bases(folder: OutputFolder) -> RowBases:
    """Read them after the rows: they are written first, so no row is then without its basis."""
    return folder.load(ROW_BASES, RowBases) or RowBases(bases={})


class Records:
    def __init__(
        self,
        folder: OutputFolder,
        key: Key,
        settings: FolderSettings,
        isolation: Isolation,
        decisions: Decisions,
        full_names: Mapping[str, str],
    ) -> None:
        self._full_names = full_names
        self._folder, self._key, self._settings, self._decisions = folder, key, settings, decisions
        self._conditions = digest(of_installation(), settings.key, settings.problems, isolation)

    def task_for(self, submission: Submission, *, annotate: bool) -> GradingTask | None:
        """None if all of the student's outputs are up to date."""
        record = load_record(self._folder, submission.student)
        rows = self._decisions.rows_for(submission.student, record)
        verdict, full_name = None, self._full_names.get(submission.student, "")
        if record and record.conditions == digest(self._conditions, submission):
            verdict = record.verdict
            has_notebook = record.annotated or not annotate
            has_copy = self._folder.retrieve(record.submission) is not None
            is_whole = has_notebook and has_copy and record.full_name == full_name
            if is_whole and _is_up_to_date(self._folder, record, self._decisions):
                return None
        written_scores = self._decisions.written.written_scores(submission.student)
        return GradingTask(
            submission=submission,
            rows=rows,
            written_scores=written_scores,
            full_name=full_name,
            annotate=annotate,
            verdict=verdict,
        )

    def save(self, task: GradingTask, outcome: TaskOutcome) -> None:
        submission, verdict, files = task.submission, outcome.verdict, outcome.files
        work, last = of_work(submission), load_record(self._folder, submission.student)
        if verdict is None:
            verdict = ungraded(self._key, submission, OUR_FAULT, self._settings.problems)
            files = result_files(adjusted(verdict, task.rows, work), task.full_name)
            files |= code_files(submission, named(verdict, task.full_name))
        rows = with_bases(task.rows, with_written_scores(verdict, task.written_scores), work)
        record = Record(
            verdict=verdict,
            conditions=digest(self._conditions, submission) if outcome.verdict else None,
            key=self._settings.key,
            submission=self._folder.archive(msgpack.encode(submission)),
            work=work,
            bases=(last.bases if last else {}) | bases_of(rows),
            annotated=task.annotate and not outcome.fault,
            full_name=task.full_name,
            files={},
        )
        _write(self._folder, record, files)


def update_outputs(folder: OutputFolder, record: Record, decisions: Decisions) -> None:
    """Bring a student's outputs into line with the decisions, on the verdict that is stored."""
    if _is_up_to_date(folder, record, decisions):
        return
    result = decisions.result(record)
    bases = record.bases | bases_of(decisions.rows_for(result.student, record))
    files = result_files(result, record.full_name)
    submission = stored_submission(folder, record)
    if submission:
        files |= code_files(submission, named(record.verdict, record.full_name))
        if record.annotated:
            files |= notebook_files(submission, named(result, record.full_name))
    _write(folder, replace(record, bases=bases), files)


def stored_submission(folder: OutputFolder, record: Record) -> Submission | None:
    data = folder.retrieve(record.submission)
    return None if data is None else msgpack.decode(data, type=Submission)


def _write(folder: OutputFolder, record: Record, files: Mapping[str, bytes]) -> None:
    student, digests = record.verdict.student, {name: digest(x) for name, x in files.items()}
    remove_outputs(folder, student, keep=files)
    folder.store(_record_name(student), replace(record, files=digests))
    for name, data in files.items():
        folder.write(name, data)


def _is_up_to_date(folder: OutputFolder, record: Record, decisions: Decisions) -> bool:
    """Whether the record knows every row, and the outputs are whole and show today's result."""
    student = record.verdict.student
    return (
        bases_of(decisions.rows_for(student, record)).items() <= record.bases.items()
        and record.files[RESULT.format(student)] == digest(result_json(decisions.result(record)))
        and all(digest(folder.read(name)) == kept for name, kept in record.files.items())
    )


def _record_name(student: str) -> str:
    # Kim may leave the class and kim join it, on a disk that cannot tell their names apart.
    return f"records/{digest(student)}.json"


def bases_of(rows: Sequence[AdjustmentRow]) -> dict[str, Basis | None]:
    return {_identity(row): row.basis for row in rows}


def _known_basis(row: AdjustmentRow, known: Mapping[str, Basis | None]) -> Basis | None:
    # Excel saves +1 as 1, and that must not pass for a new row.
    with_sign = replace(row, is_relative=True)
    return known.get(_identity(with_sign)) or known.get(_identity(row))


def _identity(row: AdjustmentRow) -> str:
    return digest(row.problem, row.score, row.is_relative, row.reason)
