"""The files that go back to a learning platform."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from autograder.batch.folder import OutputFolder
from autograder.batch.tasks import PAGE
from autograder.errors import UserError
from autograder.gradebook import Filled, Student, fill_gradebook, write_moodle_feedback
from autograder.intake import Download, Entry, Platform
from autograder.result import Result, Standing

UPLOAD = "upload.csv"
MOODLE_FEEDBACK = "moodle-feedback.zip"


@dataclass(frozen=True)
class Gradebook:
    data: bytes
    assignment: str
    column: str | None

    def fill(self, results: Iterable[Result]) -> Filled:
        return fill_gradebook(self.data, results, assignment=self.assignment, column=self.column)


def read_gradebook(
    path: Path, column: str | None, assignment: str, entries: Sequence[Entry]
) -> Gradebook:
    """Try it out on the class, so that the wrong file is refused before anyone is graded."""
    if not path.is_file():
        raise UserError(
            f"cannot find the gradebook {path}. Give the CSV that the platform exports."
        )
    gradebook = Gradebook(path.read_bytes(), assignment, column)
    if len(gradebook.fill(map(_blank, entries)).without_student) == len(entries):
        raise UserError(
            f"no row of {path} matches a submission, such as {entries[0].student!r}. "
            "Give the gradebook and the download of the same course and assignment."
        )
    return gradebook


def write_upload(folder: OutputFolder, filled: Filled, download: Download) -> list[str]:
    """The names of the files written."""
    folder.write(UPLOAD, filled.data)
    # Only the worksheet shows that an id is a participant's. A group's would reach a stranger.
    if filled.by_group or {filled.platform, download.platform} != {Platform.MOODLE}:
        return [UPLOAD]
    final = {student.id for student in filled.filled}
    pages = (
        (entry.student, entry.name, (folder.path / PAGE.format(entry.student)).read_bytes())
        for entry in download.entries
        if entry.student in final
    )
    with folder.writing(MOODLE_FEEDBACK) as file:
        write_moodle_feedback(file, pages)
    return [UPLOAD, MOODLE_FEEDBACK]


def gradebook_notices(filled: Filled, out_of: float) -> Iterator[tuple[str, list[str]]]:
    """Where the scores went, and who is missing from the upload or changed by it."""
    scaling = "not scaled" if filled.points == out_of else f"scaled from {out_of:g}"
    yield f"Column filled in {UPLOAD}", [f"{filled.column}, out of {filled.points:g} ({scaling})"]
    for heading, students in {
        "In the gradebook, but with no submission": filled.without_submission,
        "Submitted, but not in the gradebook": filled.without_student,
        f"Left out of {UPLOAD} until reviewed": filled.awaiting_review,
        "Excused in the gradebook, and left so": filled.excused,
        f"An earlier grade is replaced in {UPLOAD}": filled.replaced,
    }.items():
        yield heading, list(map(_label, students))


def _label(student: Student) -> str:
    return f"{student.name} ({student.id})" if student.name else student.id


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
