"""Carrying people's marks into every output, from the folder alone. No submission is judged."""

from collections.abc import Iterable
from itertools import starmap
from pathlib import Path
from typing import NamedTuple

from autograder.batch.folder import ADJUSTMENTS, OUTPUTS, PRIVATE, UNFINISHED, OutputFolder
from autograder.batch.keys import SETTINGS, FolderSettings
from autograder.batch.late import Lateness, stored_lateness
from autograder.batch.ledger import (
    HandMarks,
    Record,
    absent_students,
    load_record,
    load_rulings,
    reissue,
)
from autograder.batch.marks_file import read_marks
from autograder.batch.partners import stored_groups
from autograder.batch.roster import ROSTER, Roster, load_roster, roster_from_outputs
from autograder.batch.totals import Notice, Summary, write_totals
from autograder.batch.written import Marksheet, questions_in
from autograder.errors import UserError
from autograder.key.key import Key

FAULTS = f"{PRIVATE}/faults.txt"


class Graded(NamedTuple):
    settings: FolderSettings
    key: Key
    roster: Roster


def open_graded(folder: OutputFolder) -> Graded:
    settings = folder.load(SETTINGS, FolderSettings) if folder.path.is_dir() else None
    if settings is None:
        raise UserError(f"{folder.path} holds no grades. Give the folder that `grade --out` wrote.")
    key = folder.retrieve(settings.key)
    if key is None:
        raise _damaged(folder, "the key")
    roster = load_roster(folder)
    if roster is None:
        roster = roster_from_outputs(folder, settings.assignment, absent_students(folder, ()))
        folder.store(ROSTER, roster)
    return Graded(settings, Key.from_bytes(key), roster)


def record_of(folder: OutputFolder, student: str) -> Record:
    if record := load_record(folder, student):
        return record
    raise _damaged(folder, f"the record of {student}")


def refresh(out: Path) -> Summary:
    """It waits for a run of `grade` to end. Cut short, it is completed by the next call."""
    folder = OutputFolder(out)
    with folder.lock(OUTPUTS):
        if folder.read(UNFINISHED) is not None:
            raise UserError("the last run of `grade` did not finish. Run it again.")
        settings, key, roster = open_graded(folder)
        marks, faults = read_hand_marks(folder, roster, key, settings, stored_lateness(folder)), []
        for student in roster.students:
            record = record_of(folder, student)
            reissue(folder, record, marks)
            faults += [student] * (record.conditions is None)
        return write_totals(
            folder, settings, roster, run_notices(folder, roster, marks, faults), judged=0
        )


def read_hand_marks(
    folder: OutputFolder, roster: Roster, key: Key, settings: FolderSettings, lateness: Lateness
) -> HandMarks:
    points = {problem.name: problem.points for problem in key.select(settings.problems)}
    rows = read_marks(folder, roster.ids, points, lateness)
    sheet = Marksheet(folder, questions_in(key, settings.problems))
    return HandMarks(rows, load_rulings(folder), sheet)


def run_notices(
    folder: OutputFolder, roster: Roster, marks: HandMarks, faults: Iterable[str]
) -> list[Notice]:
    absent = marks.rows.keys() - set(roster.students)
    return [
        Notice(f"The grader itself failed (see {FAULTS}), and will retry", sorted(faults)),
        Notice(f"In {ADJUSTMENTS}, but no longer in the class", sorted(absent)),
        *starmap(Notice, stored_lateness(folder).notices()),
        *starmap(Notice, stored_groups(folder).notices()),
    ]


def _damaged(folder: OutputFolder, what: str) -> UserError:
    return UserError(
        f"{what} in {folder.path / PRIVATE} is missing or damaged. "
        "Run `grade` again on the same submissions to restore it."
    )
