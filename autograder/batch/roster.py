"""What a run knew of the class, so that the totals can be written again from the folder alone."""

import html
import re

from autograder.batch.folder import OutputFolder, Stored
from autograder.batch.upload import MOODLE_FEEDBACK, UPLOAD, GradebookFile
from autograder.errors import UserError
from autograder.lms import Platform

ROSTER = "roster.json"
LAST_SCORES = "last-marks.json"
INDEX = "index.html"


class Roster(Stored, frozen=True, kw_only=True):
    platform: Platform
    students: tuple[str, ...]
    ids: dict[str, str]  # the student for each id that a row of adjustments.csv may have
    unplaced: tuple[str, ...] = ()  # the files that belong to nobody, each with the cause
    gradebook: GradebookFile | None = None


class LastScores(Stored, frozen=True, kw_only=True):
    by_student: dict[str, str]


def load_roster(folder: OutputFolder) -> Roster | None:
    return folder.load_whole(ROSTER, Roster, "Run `grade` again on the same submissions.")


def roster_from_outputs(folder: OutputFolder, assignment: str, recorded: list[str]) -> Roster:
    """Version 0.1.0 kept no roster, but its report and its upload file hold the same facts."""
    last = folder.load(LAST_SCORES, LastScores)
    if last is None:
        raise UserError(f"{folder.path} holds no finished run. Run `grade` into it first.")
    notices = _notices_in((folder.read(INDEX) or b"").decode(errors="replace"))
    column = "".join(notices.get("Column filled in upload.csv", ())).rpartition(", out of ")[0]
    upload = folder.read(UPLOAD)  # it was the whole gradebook then
    return Roster(
        platform=Platform.MOODLE if folder.read(MOODLE_FEEDBACK) else Platform.FOLDER,
        students=tuple(last.by_student),
        ids={each: each for each in (*last.by_student, *recorded)},
        unplaced=tuple(notices.get("Not graded", ())),
        gradebook=GradebookFile(upload, assignment, column) if upload and column else None,
    )


def _notices_in(report: str) -> dict[str, list[str]]:
    return {
        heading: [html.unescape(x).strip() for x in re.findall(r"(?s)<li>(.*?)</li>", body)]
        for heading, body in re.findall(r'(?s)"notice"><h3>(.*?)</h3>(.*?)</aside>', report)
    }
