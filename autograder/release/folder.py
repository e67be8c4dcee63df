"""Writing a release into a folder, without harm to anything that somebody else put there."""

import hashlib
from collections.abc import Mapping
from pathlib import Path

import msgspec

from autograder.errors import UserError

MANIFEST = ".gradcheck-release.json"
FORMAT = 1
_HARMLESS = {".git", ".DS_Store"}  # a repository that was only just created counts as empty


class Manifest(msgspec.Struct, frozen=True):
    format: int
    files: dict[str, str]  # the SHA-256 of each, as released


def write_release(out: Path, files: Mapping[str, bytes]) -> None:
    try:
        released = _released_before(out)
        for name in [*files, *released]:
            _refuse_to_lose(out, name, released.get(name), files.get(name))
        digests = {name: _digest(content) for name, content in files.items()}
        manifest = msgspec.json.format(msgspec.json.encode(Manifest(FORMAT, digests)))
        write_files(out, {**files, MANIFEST: manifest + b"\n"})
        for name in released.keys() - files.keys():
            (out / name).unlink(missing_ok=True)
    except OSError as error:
        raise UserError(f"cannot write the release in {out}: {error.strerror}.") from error


def write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def _released_before(out: Path) -> dict[str, str]:
    if not out.exists() or {path.name for path in out.iterdir()} <= _HARMLESS:
        return {}
    try:
        manifest = msgspec.json.decode((out / MANIFEST).read_bytes(), type=Manifest)
    except (FileNotFoundError, msgspec.DecodeError):
        raise UserError(
            f"{out} holds files that `release` did not write. Give a new folder."
        ) from None
    if manifest.format > FORMAT:
        raise UserError(f"{out} was released by a newer gradcheck. Give a new folder.")
    return manifest.files


def _refuse_to_lose(out: Path, name: str, released: str | None, new: bytes | None) -> None:
    path = out / name
    if not path.resolve().is_relative_to(out.resolve()):
        raise UserError(f"{path} leads out of {out}. Give a new folder.")
    if path.exists() and (content := path.read_bytes()) != new and _digest(content) != released:
        raise UserError(
            f"{path} is not as it was released, and may hold somebody's work. "
            "Move it away, or give a new folder."
        )


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
