"""Judging the cells that a kernel has run."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from autograder.judge.versions import judge_work
from autograder.key.key import Key
from autograder.lms import neighbours
from autograder.loading import load_history
from autograder.loading.walking import reachable
from autograder.result import Result
from autograder.sandbox import Sandbox
from autograder.submission import Submission


def judge_cells(
    key: Key, cells: Sequence[str], folder: Path, only: Sequence[str], sandbox: Sandbox
) -> Result:
    """With no `only`, all problems. If one is blocked, all too, for the sake of its cause."""
    files = _modules_in_use(neighbours(folder / "notebook.ipynb"), "\n".join(cells))
    work = load_history(cells, key.needs, files, key.provided, key.course)
    submission = Submission(student="notebook", files=files)
    result = judge_work(key, submission, work, sandbox, only)
    if only and any(problem.blocker for problem in result.problems):
        return judge_work(key, submission, work, sandbox)
    return result


def _modules_in_use(modules: dict[str, bytes], code: str) -> dict[str, bytes]:
    """A script that merely lies beside the notebook is not live, and must not answer for it."""

    def named_in(text: str) -> Iterator[str]:
        words = set(re.findall(r"\w+", text))
        return (path for path in modules if words.intersection(path[: -len(".py")].split("/")))

    used = reachable(named_in(code), lambda path: named_in(modules[path].decode(errors="replace")))
    return {path: modules[path] for path in used}
