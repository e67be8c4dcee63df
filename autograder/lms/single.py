"""One student's own file, folder or zip, as `check` and pytest are given it."""

import os
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

from autograder import limits
from autograder.errors import UserError
from autograder.lms import names
from autograder.lms.entry import Entry
from autograder.lms.tree import Folder, on_disk
from autograder.submission import Submission

_NEIGHBOUR_BYTES = 10 * limits.MB
_NAMES_PER_FOLDER = 20_000
_FOLDERS = 50


def read_submission(path: Path) -> Submission:
    if not (path.is_file() or path.is_dir()):
        raise UserError(f"Cannot find {path}. Give a notebook, a Python file, a folder or a zip.")
    item = on_disk(path)
    if isinstance(item, Folder):
        label, item = item.name, replace(item, name="")
    else:
        label = names.split(item.name)[0]
    return Entry(student=names.safe(label), items=(item,)).read()


def neighbours(path: Path) -> dict[str, bytes]:
    """The modules that the file at `path` could import from its own folder, nearest first."""
    modules, room = {}, _NEIGHBOUR_BYTES
    for module in islice(_modules(path.parent), limits.SUBMISSION_FILES):
        try:
            size = module.stat().st_size
            if module != path and size <= min(room, limits.CODE_BYTES):
                modules[module.relative_to(path.parent).as_posix()] = module.read_bytes()
                room -= size
        except OSError:
            continue  # Python could not import it either
    return modules


def _modules(top: Path) -> Iterator[Path]:
    folders = deque([top])
    for _ in range(_FOLDERS):
        if not folders:
            return
        folder = folders.popleft()
        entries = _importable(folder)
        yield from (folder / e.name for e in entries if e.is_file(follow_symlinks=False))
        # A folder beside the file can be imported without an __init__.py, so each is looked into.
        if folder == top or any(entry.name == "__init__.py" for entry in entries):
            below = [folder / e.name for e in entries if e.is_dir(follow_symlinks=False)]
            folders.extend(sorted(below, key=lambda each: not _is_package(each)))


def _is_package(folder: Path) -> bool:
    return os.access(folder / "__init__.py", os.R_OK)


def _importable(folder: Path) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as scan:
            entries = [
                entry
                for entry in islice(scan, _NAMES_PER_FOLDER)
                if entry.name.removesuffix(".py").isidentifier()
                and (entry.name.endswith(".py") or entry.is_dir(follow_symlinks=False))
            ]
    except OSError:
        return []
    return sorted(entries, key=lambda entry: entry.name)
