"""Hands out sessions, all with the same isolation."""

import sys
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Self
from weakref import WeakSet

from autograder.limits import OPEN_FILES
from autograder.program import Program
from autograder.sandbox import installation
from autograder.sandbox.launchers import Forks, FreshInterpreters, Launcher
from autograder.sandbox.process import Process, StartError
from autograder.sandbox.session import Session
from autograder.sandbox.settings import Isolation, Limits
from autograder.sandbox.worker.protocol import Setup


class Sandbox:
    """One for each judging process. Confined code cannot read `hidden`, wherever that lies."""

    def __init__(
        self, isolation: Isolation, hidden: Sequence[Path] = (), *, limits: Limits | None = None
    ) -> None:
        self.isolation = Isolation(isolation)
        self._limits = limits or Limits()
        self._hidden = [str(path.resolve()) for path in hidden] + installation.our_paths()
        self._sessions: WeakSet[Session] = WeakSet()
        with ExitStack() as cleanup:
            self._launcher = self._make_launcher()
            cleanup.callback(self._launcher.close)
            self._cleanup = cleanup.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        with self._cleanup:
            for session in list(self._sessions):
                session.close()

    def open(
        self,
        program: Program,
        *,
        files: Mapping[str, bytes] = {},
        glue: str = "",
        forbidden: Sequence[str] = (),
    ) -> Session:
        """Load a program in a new process, in a folder that holds a copy of `files`."""
        compile(glue, "<glue>", "exec")  # the instructor's slip must not become a student's fault
        hidden = installation.package_paths(forbidden)
        session = Session(lambda: self._start(files, hidden), program, glue, forbidden)
        self._sessions.add(session)
        return session

    def _start(self, files: Mapping[str, bytes], hidden: tuple[str, ...]) -> Process:
        try:
            return Process(self._launcher, files, hidden, self._limits)
        except StartError:  # the fork server may have died just now; the next try replaces it
            return Process(self._launcher, files, hidden, self._limits)

    def _make_launcher(self) -> Launcher:
        if self.isolation is Isolation.PORTABLE or sys.platform != "linux":
            return FreshInterpreters()
        return Forks(
            Setup(
                confine=self.isolation is not Isolation.UNCONFINED,
                user=None,
                readable=installation.readable_paths(),
                hidden=self._hidden,
                memory_bytes=self._limits.memory_bytes,
                file_bytes=self._limits.scratch_bytes,
                open_files=OPEN_FILES,
            )
        )
