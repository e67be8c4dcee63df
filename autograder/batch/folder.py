"""The output folder. Only one run writes to it at a time, and files appear whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TypeVar

import filelock
import msgspec

from autograder.batch.fingerprints import digest
from autograder.errors import UserError

FORMAT = 1
ADJUSTMENTS = "adjustments.csv"
# Hidden, so that it is neither shared by accident nor ever read as part of a submission.
PRIVATE = ".private-grading"
UNFINISHED = f"{PRIVATE}/unfinished"  # there while a run has changed some results and not all
OUTPUTS, MARKERS = "outputs", "markers"  # the locks on what we work out, and on what markers save


class Stored(msgspec.Struct, frozen=True, kw_only=True):
    format: int = FORMAT


S = TypeVar("S", bound=Stored)


class OutputFolder:
    """Files are named by their relative POSIX paths."""

    def __init__(self, path: Path, *, for_markers: bool = False) -> None:
        """Markers may save while a run writes outputs, so they have a draft file of their own."""
        self.path, self._for_markers = path, for_markers

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Make the folder ours if it is new or empty, and keep other runs out of it."""
        self._refuse_if_foreign()
        (self.path / PRIVATE).mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            held = filelock.FileLock(self.path / PRIVATE / "lock").acquire(blocking=False)
        except filelock.Timeout:
            raise UserError(
                f"another run is grading into {self.path}. Wait for it, or give another --out."
            ) from None
        with held, self.lock(OUTPUTS):
            yield

    def lock(self, name: str) -> filelock.BaseFileLock:
        """It waits for its turn, and a killed process lets go of it."""
        return filelock.FileLock(self.path / PRIVATE / f"{name}.lock")

    def _refuse_if_foreign(self) -> None:
        if self.path.is_file():
            raise UserError(f"{self.path} is a file. Give --out a new or empty folder.")
        names = {entry.name for entry in self.path.iterdir()} if self.path.exists() else set()
        if PRIVATE not in names and names - {ADJUSTMENTS, ".DS_Store"}:
            raise UserError(
                f"{self.path} holds files that are not ours. Give --out a new or empty folder."
            )

    def read(self, name: str) -> bytes | None:
        try:
            return (self.path / name).read_bytes()
        except FileNotFoundError:
            return None

    @contextmanager
    def writing(self, name: str) -> Iterator[IO[bytes]]:
        draft = self.path / PRIVATE / ("markers-draft" if self._for_markers else "draft")
        target = self.path / name
        try:
            with draft.open("wb") as file:
                yield file
                if self._for_markers:  # nothing can make these again after a power cut
                    file.flush()
                    os.fsync(file.fileno())
            target.parent.mkdir(exist_ok=True)
            draft.replace(target)
        except OSError as error:
            raise UserError(
                f"cannot write {target}: {error.strerror}. Fix that, then run the same "
                "command to go on."
            ) from error
        finally:
            draft.unlink(missing_ok=True)

    def write(self, name: str, data: bytes) -> None:
        if self.read(name) != data:
            with self.writing(name) as file:
                file.write(data)

    def remove(self, name: str) -> bool:
        """Whether there was such a file."""
        try:
            (self.path / name).unlink()
        except FileNotFoundError:
            return False
        return True

    def store(self, name: str, value: Stored) -> None:
        self.write(f"{PRIVATE}/{name}", msgspec.json.encode(value))

    def load(self, name: str, kind: type[S]) -> S | None:
        """What was stored, or None if it is absent or damaged."""
        data = self.read(f"{PRIVATE}/{name}") or b""
        try:
            if msgspec.json.decode(data, type=Stored).format > FORMAT:
                raise UserError(f"{self.path} was written by a newer gradcheck. Upgrade to use it.")
            return msgspec.json.decode(data, type=kind)
        except (msgspec.DecodeError, UnicodeError):
            return None

    def load_whole(self, name: str, kind: type[S], advice: str) -> S | None:
        """For what cannot be worked out again. Damage is refused, with this advice."""
        stored, path = self.load(name, kind), self.path / PRIVATE / name
        if stored is None and path.exists():
            raise UserError(f"{path} is damaged. {advice}")
        return stored

    def archive(self, data: bytes) -> str:
        """Keep a key or a submission for good, and give the name that brings it back."""
        name = digest(data)
        self.write(f"{PRIVATE}/archive/{name}", data)
        return name

    def retrieve(self, name: str) -> bytes | None:
        data = self.read(f"{PRIVATE}/archive/{name}")
        return data if digest(data) == name else None

    def require_grades(self) -> None:
        if not (self.path / PRIVATE).is_dir():
            raise UserError(
                f"{self.path} holds no grades. Give the folder that `grade --out` wrote."
            )

    def damaged(self, what: str) -> UserError:
        return UserError(
            f"{what} in {self.path / PRIVATE} is missing or damaged. "
            "Run `grade` again on the same submissions to restore it."
        )
