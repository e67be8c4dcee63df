"""Digests of all that a grade depends on, so that a rerun can tell what has changed."""

import hashlib
import os
import sys
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from msgspec import msgpack

import autograder
import gradcheck
import reference
from autograder.sandbox.installation import library_folders
from autograder.submission import Submission

_PACKAGES = [Path(package.__path__[0]) for package in (autograder, gradcheck, reference)]


def digest(*parts: object) -> str:
    return hashlib.sha256(msgpack.encode(parts, order="deterministic")).hexdigest()[:32]


@cache
def of_product() -> str:
    """Our own code, since a fix may come without a new version number."""
    # Git may have changed the line ends, on a Windows machine that drives a Linux cluster.
    return digest(
        [path.read_bytes().splitlines() for package in _PACKAGES for path in _files(package)]
    )


@cache
def of_installation() -> str:
    """Libraries count too: installing one can mend a student's import."""
    libraries = [path.name for each in library_folders() for path in Path(each).glob("*.dist-info")]
    return digest(of_product(), sys.version, sorted(libraries))


def of_assignment(folder: Path, ignore: Collection[Path]) -> str:
    """A declaration is a program, which may read any file near it or import a course's modules."""
    stamps = []
    for path in (*_files(folder, ignore), *_modules_from_elsewhere()):
        with suppress(OSError):
            status = path.stat()
            stamps.append((bytes(path), status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    return digest(stamps)


def of_work(submission: Submission) -> str:
    """The contents alone: the same files under other names are the same work."""
    return digest(sorted(submission.files.values()), submission.unreadable)


def _files(top: Path, ignore: Collection[Path] = ()) -> Iterator[Path]:
    for parent, folders, files in os.walk(top):
        folders[:] = [
            name for name in sorted(folders) if _counts(name) and Path(parent, name) not in ignore
        ]
        yield from (Path(parent, name) for name in sorted(files) if _counts(name))


def _counts(name: str) -> bool:
    return not name.startswith(".") and name != "__pycache__"


def _modules_from_elsewhere() -> list[Path]:
    installed = (sys.prefix, sys.base_prefix, *library_folders(), *map(str, _PACKAGES))
    files = {getattr(module, "__file__", None) for module in list(sys.modules.values())}
    return sorted(Path(f) for f in files if isinstance(f, str) and not f.startswith(installed))
