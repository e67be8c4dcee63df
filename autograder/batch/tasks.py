"""The work on one submission, from its files to the student's pages. It touches no output."""

import errno
import traceback
from pathlib import Path

import msgspec
from msgspec import Struct

from autograder.batch.adjustments import AdjustmentRow, adjusted
from autograder.batch.fingerprints import of_work
from autograder.batch.written import WrittenScore, with_written_scores
from autograder.errors import UserError
from autograder.judge import judge
from autograder.key.key import Key
from autograder.report.code import code_page
from autograder.report.pages import student_page
from autograder.result import Result
from autograder.sandbox import Isolation, Sandbox
from autograder.submission import Submission

RESULT = "results/{}.json"
PAGE = "feedback/{}.html"
CODE = "code/{}.html"
NOTEBOOKS = {".ipynb": "notebooks/{}.ipynb", ".html": "notebooks/{}.html"}


class ClassSettings(Struct, frozen=True, kw_only=True):
    """What is the same for the whole class. Each judge is sent it once."""

    key: bytes
    problems: tuple[str, ...]
    isolation: Isolation
    hidden: tuple[str, ...]

    def sandbox(self) -> Sandbox:
        return Sandbox(self.isolation, [Path(path) for path in self.hidden])


class GradingTask(Struct, frozen=True, kw_only=True):
    submission: Submission
    rows: tuple[AdjustmentRow, ...]
    written_scores: dict[str, WrittenScore] = {}  # for written answers, by problem
    full_name: str = ""  # from the gradebook
    annotate: bool
    verdict: Result | None  # if it is known already, and only the pages are needed


class TaskOutcome(Struct, frozen=True, kw_only=True):
    verdict: Result | None = None  # before adjustments; None if we failed to reach one
    files: dict[str, bytes] = {}
    fault: str = ""  # what went wrong on our side


def carry_out(
    task: GradingTask, key: Key, sandbox: Sandbox, problems: tuple[str, ...]
) -> TaskOutcome:
    """A fault comes back with whatever was done before it, unless it would befall everyone."""
    outcome = TaskOutcome()
    try:
        verdict = task.verdict or as_stored(judge(key, task.submission, sandbox, problems))
        result = adjusted(
            with_written_scores(verdict, task.written_scores), task.rows, of_work(task.submission)
        )
        outcome = TaskOutcome(verdict=verdict, files=result_files(result, task.full_name))
        outcome.files.update(code_files(task.submission, named(verdict, task.full_name)))
        if task.annotate:
            outcome.files.update(notebook_files(task.submission, named(result, task.full_name)))
    except Exception as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise UserError(
                "the disk for temporary files is full. Make room, then run the same command."
            ) from error
        return msgspec.structs.replace(outcome, fault=traceback.format_exc())
    return outcome


def as_stored(verdict: Result) -> Result:
    """JSON turns 0 into 0.0, and a later run must make the same files from the stored verdict."""
    return msgspec.json.decode(msgspec.json.encode(verdict), type=Result)


def result_json(result: Result) -> bytes:
    return msgspec.json.format(msgspec.json.encode(result)) + b"\n"


def named(result: Result, full_name: str) -> Result:
    """For pages only. A stored result keeps the download's name, which finds its gradebook row."""
    return msgspec.structs.replace(result, name=full_name or result.name)


def result_files(result: Result, full_name: str = "") -> dict[str, bytes]:
    return {
        PAGE.format(result.student): student_page(named(result, full_name)).encode(),
        RESULT.format(result.student): result_json(result),
    }


def code_files(submission: Submission, verdict: Result) -> dict[str, bytes]:
    return {CODE.format(verdict.student): code_page(submission, verdict).encode()}


def notebook_files(submission: Submission, result: Result) -> dict[str, bytes]:
    from autograder.report.notebook import annotated  # nbconvert is slow to import

    files = annotated(submission, result)
    return {NOTEBOOKS[suffix].format(result.student): data for suffix, data in files.items()}
