"""Carrying people's decisions into every output, from the folder alone. No submission is judged."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from autograder.batch.adjustments_file import read_rows
from autograder.batch.folder import ADJUSTMENTS, OUTPUTS, PRIVATE, UNFINISHED, OutputFolder
from autograder.batch.keys import SETTINGS, FolderSettings
from autograder.batch.late import Lateness, stored_lateness
from autograder.batch.partners import stored_groups
from autograder.batch.records import (
    Decisions,
    Record,
    absent_students,
    load_record,
    load_row_bases,
    update_outputs,
)
from autograder.batch.roster import ROSTER, Roster, load_roster, roster_from_outputs
from autograder.batch.totals import write_totals
from autograder.batch.written import MarkingFile, questions_in
from autograder.errors import UserError
from autograder.key.key import Key
from autograder.report.notice import Notice

FAULTS = f"{PRIVATE}/faults.txt"


class Graded(NamedTuple):
    settings: FolderSettings
    key: Key
    roster: Roster


def open_graded(folder: OutputFolder) -> Graded:
    folder.require_grades()
    settings = folder.load(SETTINGS, FolderSettings)
    key = folder.retrieve(settings.key) if settings else None
    if settings is None or key is None:
        raise folder.damaged("the key")
    roster = load_roster(folder)
    if roster is None:
        roster = roster_from_outputs(folder, settings.assignment, absent_students(folder, ()))
        folder.store(ROSTER, roster)
    return Graded(settings, Key.from_bytes(key), roster)


def record_of(folder: OutputFolder, student: str) -> Record:
    if record := load_record(folder, student):
        return record
    raise folder.damaged(f"the record of {student}")


def refresh(out: Path) -> None:
    """It waits for a run of `grade` to end. Cut short, it is completed by the next call."""
    folder = OutputFolder(out)
    with folder.lock(OUTPUTS):
        if folder.read(UNFINISHED) is not None:
            raise UserError("the last run of `grade` did not finish. Run it again.")
        settings, key, roster = open_graded(folder)
        decisions = read_decisions(folder, roster, key, settings, stored_lateness(folder))
        faults = []
        for student in roster.students:
            record = record_of(folder, student)
            update_outputs(folder, record, decisions)
            if record.conditions is None:
                faults.append(student)
        notices = run_notices(folder, roster, decisions, faults)
        write_totals(folder, settings, roster, notices, judged=0)


def read_decisions(
    folder: OutputFolder, roster: Roster, key: Key, settings: FolderSettings, lateness: Lateness
) -> Decisions:
    points = {problem.name: problem.points for problem in key.select(settings.problems)}
    rows = read_rows(folder, roster.ids, points, lateness)
    written = MarkingFile(folder, questions_in(key, settings.problems))
    return Decisions(rows, load_row_bases(folder), written)


def run_notices(
    folder: OutputFolder, roster: Roster, decisions: Decisions, faults: Iterable[str]
) -> list[Notice]:
    absent = decisions.rows.keys() - set(roster.students)
    return [
        Notice(f"The grader itself failed (see {FAULTS}), and will retry", sorted(faults)),
        Notice(f"In {ADJUSTMENTS}, but no longer in the class", sorted(absent)),
        *stored_lateness(folder).notices(),
        *stored_groups(folder).notices(),
    ]
