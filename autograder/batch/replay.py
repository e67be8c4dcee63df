"""Grading one student again for an appeal, from the key and the files that were used."""

from pathlib import Path
from typing import NamedTuple

from autograder.batch.folder import OutputFolder
from autograder.batch.records import load_record, stored_submission
from autograder.errors import UserError
from autograder.judge import judge
from autograder.key.key import Key
from autograder.result import Result
from autograder.sandbox import Isolation, Sandbox
from autograder.submission import Submission


class Regrade(NamedTuple):
    """The judge's two verdicts, without adjustments."""

    then: Result
    now: Result

    def differences(self) -> list[str]:
        then, now = _scores(self.then), _scores(self.now)
        return [
            f"{name} was {then[name]}, and is now {now[name]}."
            for name in then
            if then[name] != now[name]
        ]


def replay(out: Path, student: str, isolation: Isolation) -> Regrade:
    """Nothing in the folder is changed."""
    then, key, work = recorded(out, student)
    with Sandbox(isolation, [out]) as sandbox:
        return Regrade(then, judge(key, work, sandbox, [each.name for each in then.problems]))


def recorded(out: Path, student: str) -> tuple[Result, Key, Submission]:
    folder = OutputFolder(out)
    folder.require_grades()
    record = load_record(folder, student)
    if record is None:
        raise UserError(f"{out} has no student {student!r}. Give an id from grades.csv.")
    key, work = folder.retrieve(record.key), stored_submission(folder, record)
    if key is None or work is None:
        raise folder.damaged("the key or the submission")
    return record.verdict, Key.from_bytes(key), work


def _scores(result: Result) -> dict[str, str]:
    scores = {each.name: f"{each.status} ({each.score:g})" for each in result.problems}
    return scores | {"The total": "blank" if result.score is None else f"{result.score:g}"}
