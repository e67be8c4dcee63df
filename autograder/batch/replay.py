"""Grading one student again for an appeal, from the key and the files that were used."""

from pathlib import Path
from typing import NamedTuple

from msgspec import msgpack

from autograder.batch.folder import PRIVATE, OutputFolder
from autograder.batch.ledger import load_record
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
        then, now = _marks(self.then), _marks(self.now)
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
    if not (out / PRIVATE).is_dir():
        raise UserError(f"{out} holds no grades. Give the folder that `grade --out` wrote.")
    record = load_record(folder, student)
    if record is None:
        raise UserError(f"{out} has no student {student!r}. Give an id from grades.csv.")
    key, work = folder.retrieve(record.key), folder.retrieve(record.submission)
    if key is None or work is None:
        raise UserError(
            f"the key or submission kept in {out / PRIVATE} is missing or damaged. "
            "Run `grade` again on the same submissions to restore it."
        )
    return record.verdict, Key.from_bytes(key), msgpack.decode(work, type=Submission)


def _marks(result: Result) -> dict[str, str]:
    marks = {each.name: f"{each.status} ({each.score:g})" for each in result.problems}
    return marks | {"The total": "blank" if result.score is None else f"{result.score:g}"}
