"""Judging one student's own file, folder or zip, as `check` and pytest do."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from autograder.intake import neighbours, read_submission
from autograder.judge import judge
from autograder.key.key import Key
from autograder.loading.reading import Unreadable, is_code, read_sources
from autograder.result import Result
from autograder.sandbox import Sandbox


def judge_path(key: Key, path: Path, sandbox: Sandbox, only: Sequence[str] = ()) -> Result:
    return judge(with_helpers(key, path), read_submission(path), sandbox, only)


def with_helpers(key: Key, path: Path) -> Key:
    """Modules beside a single file can be imported, but are never graded in its place."""
    if not (path.is_file() and is_code(path.name)):
        return key
    helpers = {name: data for name, data in neighbours(path).items() if _is_text(name, data)}
    return replace(key, provided=helpers | key.provided)


def _is_text(name: str, data: bytes) -> bool:
    """A stray file that Python could not import either must not stop the check."""
    try:
        read_sources(name, data)
    except Unreadable:
        return False
    return True
