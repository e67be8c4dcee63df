"""Files and folders that look the same on disk and in a zip, and are read only when asked."""

import os
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial
from pathlib import Path

_LITTER = {
    "__macosx",
    "__pycache__",
    "desktop.ini",
    "node_modules",
    "site-packages",
    "thumbs.db",
    "venv",
}
_ENVIRONMENT_SIGNS = {"pyvenv.cfg", "conda-meta"}
_ENVIRONMENT_PARTS = {"bin", "etc", "include", "lib", "lib64", "library", "man", "scripts", "share"}


class Unreadable(Exception):
    """Why a file, folder or zip cannot be read, worded to follow its name."""


@dataclass(frozen=True, slots=True)
class File:
    name: str
    size: int
    read: Callable[[], bytes]


@dataclass(frozen=True, slots=True)
class Folder:
    name: str
    listing: Callable[[], list["Item"]]

    def contents(self) -> list["Item"]:
        """What the folder holds, in order of name and without litter."""
        items = [item for item in self.listing() if not _is_litter(item)]
        if any(item.name in _ENVIRONMENT_SIGNS for item in items):
            # Only these parts go, since `python -m venv .` puts them among the student's files.
            parts = _ENVIRONMENT_SIGNS | _ENVIRONMENT_PARTS
            items = [item for item in items if item.name.lower() not in parts]
        return sorted(items, key=lambda item: item.name)


@dataclass(frozen=True, slots=True)
class Link:
    """A link, pipe or device. It is never opened: it could lead to a classmate's work."""

    name: str


Item = File | Folder | Link


def _is_litter(item: Item) -> bool:
    name = item.name.lower()
    if name in _LITTER or name.startswith(("._", ".~", ".#", "~$")):
        return True
    return name.startswith(".") and not (isinstance(item, File) and name.endswith(".ipynb"))


def on_disk(path: Path, ignore: Collection[Path] = ()) -> File | Folder:
    """The item at a path that the user named, which may therefore be reached through a link."""
    name, target = _text(path.absolute().name), path.resolve()
    if target.is_dir():
        skipped = {str(each.resolve()) for each in ignore}
        return Folder(name, partial(_scan, str(target), skipped))
    size = target.stat().st_size
    return File(name, size, partial(_read, str(target), size))


def _scan(path: str, skipped: set[str]) -> list[Item]:
    try:
        with os.scandir(path) as entries:
            return [_item(entry, skipped) for entry in entries if entry.path not in skipped]
    except OSError as error:
        raise Unreadable(f"cannot be opened ({error.strerror})") from error


def _item(entry: os.DirEntry[str], skipped: set[str]) -> Item:
    name = _text(entry.name)
    if entry.is_dir(follow_symlinks=False):
        return Folder(name, partial(_scan, entry.path, skipped))
    if entry.is_file(follow_symlinks=False):
        size = entry.stat().st_size
        return File(name, size, partial(_read, entry.path, size))
    return Link(name)


def _read(path: str, size: int) -> bytes:
    try:
        with Path(path).open("rb") as file:
            return file.read(size)
    except OSError as error:
        raise Unreadable(f"cannot be opened ({error.strerror})") from error


def _text(name: str) -> str:
    # Python keeps undecodable bytes of a name as surrogates, which JSON cannot hold.
    return os.fsencode(name).decode(errors="backslashreplace")
