"""Judging one student's own file, folder or zip, as `check` and pytest do."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from autograder.judge import judge
from autograder.key.key import Key
from autograder.lms import neighbours, read_submission
from autograder.loading import load_cells
from autograder.loading.reading import UnreadableCode, is_code, read_sources
from autograder.result import Result
from autograder.sandbox import Sandbox
from autograder.submission import Submission


def judge_path(key: Key, path: Path, sandbox: Sandbox, only: Sequence[str] = ()) -> Result:
    return judge(*read_work(key, path), sandbox, only)


def read_work(key: Key, path: Path) -> tuple[Key, Submission]:
    """Modules beside a single file can be imported, but are never graded in its place."""
    submission = read_submission(path)
    if not (path.is_file() and is_code(path.name)):
        return key, submission
    beside = {name: data for name, data in neighbours(path).items() if _is_text(name, data)}
    helpers = beside | key.provided
    return replace(key, provided=helpers), _with_imported_work(submission, key, helpers)


def _with_imported_work(submission: Submission, key: Key, helpers: dict[str, bytes]) -> Submission:
    """A module from which the file imports a graded name is part of the work."""
    if helpers == key.provided or submission.unreadable:
        return submission
    [(name, data)] = submission.files.items()
    # The loader knows where an import leads, so it is asked what a last cell would reach.
    last_cell = f"def uses_all(): return {', '.join(key.needs)}"
    try:
        cells = [source.text for source in read_sources(name, data)]
        program = load_cells([*cells, last_cell], ["uses_all"], provided=helpers)
    except UnreadableCode:
        return submission
    statements = (each for module in program.modules.values() for each in module)
    homes = {each.location.file for each in statements if set(each.binds) & set(key.needs)}
    own = {home: helpers[home] for home in sorted(homes & (helpers.keys() - key.provided.keys()))}
    return replace(submission, files=submission.files | own)


def _is_text(name: str, data: bytes) -> bool:
    """A stray file that Python could not import either must not stop the check."""
    try:
        read_sources(name, data)
    except UnreadableCode:
        return False
    return True
