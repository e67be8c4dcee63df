"""What a run knew of the class, so that the totals can be written again from the folder alone."""

import csv
import html
import io
import re

from autograder.batch.folder import PRIVATE, OutputFolder, Stored
from autograder.batch.upload import MOODLE_FEEDBACK, UPLOAD, Gradebook
from autograder.errors import UserError
from autograder.lms import Platform
from autograder.lms.sheet import read_sheet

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
    return Roster(
        platform=Platform.MOODLE if folder.read(MOODLE_FEEDBACK) else Platform.FOLDER,
        students=tuple(last.by_student),
        ids={each: each for each in (*last.by_student, *absent)},
        unplaced=tuple(notices.get(NOT_GRADED, ())),
        gradebook=_gradebook_behind(folder.read(UPLOAD), notices, assignment),
    )


def _notices_in(report: str) -> dict[str, list[str]]:
    return {
        heading: [html.unescape(x).strip() for x in re.findall(r"(?s)<li>(.*?)</li>", body)]
        for heading, body in re.findall(r'(?s)"notice"><h3>(.*?)</h3>(.*?)</aside>', report)
    }


def _gradebook_behind(
    upload: bytes | None, notices: dict[str, list[str]], assignment: str
) -> Gradebook | None:
    column = "".join(notices.get("Column filled in upload.csv", ()))
    found = re.fullmatch(r"(.*), out of (\S+) \(.*\)", column)
    if not upload or not found:
        return None
    if "Moodle will skip stale rows" in notices:  # the upload is the whole worksheet
        return Gradebook(upload, assignment, found[1])

    # Canvas's upload lacks the points possible, and the students who were in review.
    sheet = read_sheet(upload)
    header = [cell.strip().casefold() for cell in sheet.rows[0].cells]
    rows = [{0: "Points Possible", len(header) - 1: f"{float(found[2]):.2f}"}]
    for label in notices.get("Left out of upload.csv until reviewed", ()):
        name, _, id = label.removesuffix(")").rpartition(" (")
        rows.append({0: name, header.index("id"): id})
    added = io.StringIO()
    line_end = "\r\n" if upload.endswith(b"\r\n") else "\n"
    writer = csv.writer(added, delimiter=sheet.separator, lineterminator=line_end)
    writer.writerows([row.get(i, "") for i in range(len(header))] for row in rows)
    data = upload.rstrip(b"\r\n") + (line_end + added.getvalue()).encode()
    return Gradebook(data, assignment, found[1])
