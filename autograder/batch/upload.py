"""The files that go back to a learning platform."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from autograder.batch.folder import ADJUSTMENTS, OutputFolder
from autograder.batch.tasks import PAGE
from autograder.errors import UserError
from autograder.lms import Entry, Filled, Platform, RowState, Student, fill_gradebook
from autograder.lms.platforms import moodle
from autograder.report.notice import Notice
from autograder.result import Result, Standing

UPLOAD = "upload.csv"
MOODLE_FEEDBACK = "moodle-feedback.zip"

_HEADINGS = {
    RowState.NO_SUBMISSION: "In the gradebook, but with no submission",
    RowState.NO_ROW: "Submitted, but not in the gradebook",
    RowState.IN_REVIEW: f"Left out of {UPLOAD} until reviewed",
    RowState.DRAFT: f"Drafts left out of {UPLOAD} (to count one, add a row to {ADJUSTMENTS})",
    RowState.EXCUSED: "Excused in the gradebook, so not filled in",
    RowState.REPLACED: f"An earlier grade is replaced in {UPLOAD}",
    RowState.LOCKED: "Moodle will skip these grades, which are locked or overridden there",
    RowState.NOT_AVAILABLE: (
        "Canvas will skip these grades while it shows N/A (not assigned, or anonymous and unposted)"
    ),
}


@dataclass(frozen=True)
class GradebookFile:
    data: bytes
    assignment: str
    column: str | None

    def fill(self, results: Iterable[Result]) -> Filled:
        return fill_gradebook(self.data, results, assignment=self.assignment, column=self.column)

    def full_names(self, entries: Iterable[Entry]) -> dict[str, str]:
        """By student, where the download has only a file name such as "chenli"."""
        return self.fill(map(_blank, entries)).names


def read_gradebook(
    path: Path, column: str | None, assignment: str, entries: Sequence[Entry]
) -> GradebookFile:
    """Try it out on the class, so that the wrong file is refused before anyone is graded."""
    if not path.is_file():
        raise UserError(
            f"cannot find the gradebook {path}. Give the CSV that the platform exports."
        )
    gradebook = GradebookFile(path.read_bytes(), assignment, column)
    if len(gradebook.fill(map(_blank, entries)).students[RowState.NO_ROW]) == len(entries):
        raise UserError(
            f"no row of {path} matches a submission, such as {entries[0].student!r}. "
            "Give the gradebook and the download of the same course and assignment."
        )
    return gradebook


def write_upload(
    folder: OutputFolder, filled: Filled, source: Platform, names: Mapping[str, str]
) -> list[str]:
    """The names of the files written. `source` gave the download, with these students' `names`."""
    folder.write(UPLOAD, filled.data)
    # Only the worksheet shows that an id is a participant's. A group's would reach a stranger.
    if filled.by_group or {filled.platform, source} != {Platform.MOODLE}:
        return [UPLOAD]
    final = {student.id for student in filled.filled}
    pages = (
        (student, name, (folder.path / PAGE.format(student)).read_bytes())
        for student, name in names.items()
        if student in final
    )
    with folder.writing(MOODLE_FEEDBACK) as file:
        moodle.write_feedback(file, pages)
    return [UPLOAD, MOODLE_FEEDBACK]


def gradebook_notices(filled: Filled, out_of: float, uploads: list[str]) -> Iterator[Notice]:
    """Where the scores went, and who is missing from the upload or changed by it."""
    scaling = "not scaled" if filled.points == out_of else f"scaled from {out_of:g}"
    column = f"{filled.column}, out of {filled.points:g} ({scaling})"
    yield Notice(f"Column filled in {UPLOAD}", [column])
    for state, heading in _HEADINGS.items():
        yield Notice(heading, list(map(_label, filled.students[state])))
    if filled.platform == Platform.MOODLE:
        stale = "Those that were graded in Moodle, or imported, after you downloaded this worksheet"
        yield Notice("Moodle may skip some rows", [f"{stale}. Use a new one for each import."])
    if MOODLE_FEEDBACK in uploads:
        order = f"First {UPLOAD}, then {MOODLE_FEEDBACK}. Otherwise Moodle skips the scores."
        yield Notice("Order of uploads", [order])


def _label(student: Student) -> str:
    is_bare = not student.name or student.name.endswith(student.id)  # as in "Participant 12"
    return (student.name or student.id) if is_bare else f"{student.name} ({student.id})"


def _blank(entry: Entry) -> Result:
    return Result(
        student=entry.student,
        name=entry.name,
        assignment="",
        status=Standing.NEEDS_REVIEW,
        score=None,
        max_score=0,
        problems=(),
    )
