"""Judging one student's own file, folder or zip, as `check` and pytest do."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from autograder.intake import neighbours, read_submission
from autograder.judge import judge
from autograder.key.key import Key
from autograder.result import Result
from autograder.sandbox import Sandbox


def judge_path(key: Key, path: Path, sandbox: Sandbox, only: Sequence[str] = ()) -> Result:
    """Modules beside a single file can be imported, but are never graded in its place."""
    submission = read_submission(path)
    if path.is_file() and path.suffix.lower() != ".zip":
        key = replace(key, provided=neighbours(path) | key.provided)
    return judge(key, submission, sandbox, only)
