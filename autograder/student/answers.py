"""One function for each question. Arguments and answers are plain data."""

import json
import os
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from autograder.errors import UserError
from autograder.judge.single import judge_path
from autograder.key.key import Key
from autograder.report.feedback import unmarked_notes
from autograder.report.headlines import remark_text
from autograder.report.terminal import problem_text, result_text, score_line
from autograder.report.text import plain, visible
from autograder.result import ProblemResult, Result, Status
from autograder.sandbox import Isolation, Sandbox
from autograder.student import keys
from autograder.student.live import judge_cells


def problem_names(assignment: str, submission: str) -> list[str]:
    names = keys.problem_names(assignment)
    if not Path(submission).exists():
        raise UserError(f"Cannot find {submission}. Give a notebook, a script, a folder or a zip.")
    return names


def verdicts(assignment: str, submission: str) -> dict[str, Any]:
    _, result = _judged(assignment, submission)
    problems = {
        problem.name: {
            "text": result.ungraded or problem_text(problem, result.cause_of(problem)),
            "cause": cause.name if (cause := result.cause_of(problem)) else None,
            "properties": _properties(problem),
        }
        for problem in result.problems
    }
    return {"problems": problems, "closing_lines": _closing_lines(result)}


def explore(assignment: str, submission: str, seed: str | None) -> str:
    from autograder.student.explore import exploration  # Hypothesis is slow to import

    key, result = _judged(assignment, submission)
    with _sandbox() as sandbox:
        return exploration(key, Path(submission), result, sandbox, seed)


def check_cells(
    assignment: str, cells: list[str], folder: str, problem: str | None
) -> dict[str, str]:
    """What the notebook shows, by MIME type."""
    from autograder.report.pages import problem_html, result_html  # slow, and not for pytest

    key = keys.practice_key(assignment)  # afresh, since an instructor may have edited it
    only = [] if problem is None else [problem]
    with _sandbox() as sandbox:
        result = judge_cells(key, cells, Path(folder), only, sandbox)
    if problem is None:
        return {"text/html": result_html(result), "text/plain": result_text(result, colour=False)}
    asked = next(each for each in result.problems if each.name == problem)
    cause = result.cause_of(asked)
    text = "\n\n".join(problem_text(each) for each in (asked, cause) if each)
    return {"text/html": problem_html(asked, cause), "text/plain": text}


def unpack_provided_files(key_file: str) -> None:
    for name, content in keys.practice_key(key_file).provided.items():
        if not (path := Path(key_file).parent / name).exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)


ANSWERS: dict[str, Callable[..., Any]] = {
    function.__name__: function
    for function in (problem_names, verdicts, explore, check_cells, unpack_provided_files)
}


def _sandbox() -> Sandbox:
    """The code is the student's own, and their computer may be of any kind."""
    return Sandbox(Isolation.PORTABLE)


@cache
def _judged(assignment: str, submission: str) -> tuple[Key, Result]:
    key = keys.practice_key(assignment)
    with _sandbox() as sandbox:
        return key, judge_path(key, Path(submission), sandbox)


def _properties(problem: ProblemResult) -> dict[str, str | float]:
    score = {} if problem.status is Status.UNMARKED else {"score": problem.score}
    return {"status": problem.status, **score, "max_score": problem.max_score}


def _closing_lines(result: Result) -> list[str]:
    """pytest shows nothing for a test that passed, so any remark on one goes here."""
    remarks = [
        f"note on {problem.name}: {remark_text(remark)}"
        for problem in result.problems
        if problem.status is Status.CORRECT
        for remark in problem.remarks
    ]
    notes = [visible(plain(note)) for note in (*remarks, *unmarked_notes(result))]
    return [*notes, score_line(result.score_so_far, result.max_score)]


def serve() -> None:
    """Read a question from each line of the input, and write a line of JSON in reply."""
    with os.fdopen(os.dup(1), "w") as replies:
        os.dup2(2, 1)  # an assignment.py may print, and that must not pass for a reply
        for line in sys.stdin:
            question, arguments = json.loads(line)
            try:
                reply = {"answer": ANSWERS[question](**arguments)}
            except UserError as error:
                reply = {"error": str(error)}
            print(json.dumps(reply), file=replies, flush=True)
