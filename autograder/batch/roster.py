"""What a run knew of the class, so that the totals can be written again from the folder alone."""

import html
import re

from autograder.batch.folder import PRIVATE, OutputFolder, Stored
from autograder.batch.upload import MOODLE_FEEDBACK, UPLOAD, Gradebook
from autograder.errors import UserError
from autograder.lms import Platform

ROSTER = "roster.json"
LAST_MARKS = "last-marks.json"
INDEX = "index.html"
NOT_GRADED = "Not graded"


class Roster(Stored, frozen=True, kw_only=True):
    platform: Platform
    students: tuple[str, ...]
    ids: dict[str, str]  # the student for each id that a row of adjustments.csv may have
    unplaced: tuple[str, ...] = ()  # the files that belong to nobody, each with the cause
    gradebook: Gradebook | None = None


class LastMarks(Stored, frozen=True, kw_only=True):
    by_student: dict[str, str]


def load_roster(folder: OutputFolder) -> Roster | None:
    return folder.load(ROSTER, Roster)


def roster_from_outputs(folder: OutputFolder, assignment: str, absent: list[str]) -> Roster:
    """Version 0.1.0 kept no roster, but its report and its upload file hold the same facts."""
    last = folder.load(LAST_MARKS, LastMarks)
    if last is None or (folder.path / PRIVATE / ROSTER).exists():
        raise UserError(f"{folder.path} holds no finished run. Run `grade` into it first.")
    notices = _notices_in((folder.read(INDEX) or b"").decode(errors="replace"))
    column = "".join(notices.get("Column filled in upload.csv", ())).rpartition(", out of ")[0]
    upload = folder.read(UPLOAD)  # it was the whole gradebook then
    return Roster(
        platform=Platform.MOODLE if folder.read(MOODLE_FEEDBACK) else Platform.FOLDER,
        students=tuple(last.by_student),
        ids={each: each for each in (*last.by_student, *absent)},
        unplaced=tuple(notices.get(NOT_GRADED, ())),
        gradebook=Gradebook(upload, assignment, column) if upload and column else None,
    )


def _notices_in(report: str) -> dict[str, list[str]]:
    return {
        heading: [html.unescape(x).strip() for x in re.findall(r"(?s)<li>(.*?)</li>", body)]
        for heading, body in re.findall(r'(?s)"notice"><h3>(.*?)</h3>(.*?)</aside>', report)
    }
