"""A worker's private folder, with its own copy of the submission."""

import errno
import os
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from autograder.sandbox.settings import Limits
from autograder.sandbox.worker.scratch import remove_folder

PREFIX = "gradcheck-"
# An archive can hold names that a disk cannot: too long, or used for both a file and a folder.
UNUSABLE_NAME = (errno.ENAMETOOLONG, errno.EEXIST, errno.EISDIR, errno.ENOTDIR)


class Scratch:
    def __init__(self, parent: Path | None, files: Mapping[str, bytes], limits: Limits) -> None:
        for name in files:
            if Path(name).anchor or ".." in Path(name).parts:
                raise ValueError(f"{name!r} would lie outside the scratch folder")
        self.path = Path(tempfile.mkdtemp(prefix=PREFIX, dir=parent)).resolve()
        try:
            for name, content in files.items():
                self._copy(name, content)
        except BaseException:
            self.remove()
            raise
        entries = sum(name.count("/") + 1 for name in files)
        self._most_entries = limits.scratch_files + entries
        self._most_bytes = limits.scratch_bytes + sum(map(len, files.values()))

    def _copy(self, name: str, content: bytes) -> None:
        try:
            if "/" in name:
                (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).write_bytes(content)
        except OSError as error:
            if error.errno not in UNUSABLE_NAME:
                raise

    def is_overfull(self) -> bool:
        try:
            return self._exceeds_limits()
        except OSError:  # a folder that is locked, or too deep to look into, could hold anything
            return True

    def _exceeds_limits(self) -> bool:
        entries = size = 0
        folders = [str(self.path)]
        while folders:
            with suppress(FileNotFoundError, NotADirectoryError), os.scandir(folders.pop()) as scan:
                for entry in scan:
                    entries += 1
                    if entry.is_dir(follow_symlinks=False):
                        folders.append(entry.path)
                    else:
                        size += entry.stat(follow_symlinks=False).st_size
                    if entries > self._most_entries or size > self._most_bytes:
                        return True
        return False

    def remove(self) -> None:
        remove_folder(self.path)
