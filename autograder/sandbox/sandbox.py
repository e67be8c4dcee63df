"""Hands out sessions, all with the same isolation."""

import os
import stat
import sys
import threading
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self
from weakref import WeakSet

from msgspec.structs import replace

from autograder.errors import UserError
from autograder.limits import OPEN_FILES
from autograder.program import Program
from autograder.sandbox import installation, proof
from autograder.sandbox.launchers import ForkServer, FreshInterpreters, Launcher
from autograder.sandbox.process import Process, WorkerLost
from autograder.sandbox.session import Session
from autograder.sandbox.settings import Isolation, Limits
from autograder.sandbox.worker.frameworks import FRAMEWORKS, NUMPY
from autograder.sandbox.worker.protocol import Setup

# Ids that no account has: systemd keeps this range for users that come and go.
SPARE_USERS = range(61184, 65520)


class CannotConfine(Exception):
    """Its message says what the system lacks."""


class Sandbox:
    """One for each judging process. Confined code cannot read `hidden`, wherever that lies."""

    def __init__(
        self, isolation: Isolation, hidden: Sequence[Path] = (), *, limits: Limits | None = None
    ) -> None:
        self.isolation = Isolation(isolation)
        self._limits = limits or Limits()
        self._hidden = [str(path.resolve()) for path in hidden] + installation.our_paths()
        self._sessions: WeakSet[Session] = WeakSet()
        self._lock = threading.Lock()
        self._undo = ExitStack()
        self._is_confining = self.isolation.needs_seccomp or self.isolation.changes_user
        if self._is_confining and sys.platform != "linux":
            raise proof.unavailable("this is not Linux")
        self._launchers: dict[str, Launcher] = {}  # by framework, each made when first needed
        try:
            if self._is_confining:
                proof.prove(self.isolation, self.open)
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        with self._undo, ExitStack() as launchers:
            for launcher in self._launchers.values():
                launchers.callback(launcher.close)
            for session in list(self._sessions):
                session.close()

    def open(
        self,
        program: Program,
        *,
        files: Mapping[str, bytes] = {},
        glue: str = "",
        forbidden: Sequence[str] = (),
        framework: str = NUMPY,
    ) -> Session:
        """Load a program in a new process, in a folder that holds a copy of `files`."""
        compile(glue, "<glue>", "exec")  # the instructor's slip must not become a student's fault
        hidden = installation.package_paths(tuple(forbidden))
        session = Session(
            lambda: self._start(files, hidden, framework), program, glue, forbidden, framework
        )
        self._sessions.add(session)
        return session

    def prepare(self, framework: str) -> None:
        """Raise UserError now, before anyone is graded, if the framework cannot run here."""
        if framework != NUMPY:
            try:
                self.open(Program(modules={}, homes={}, sources={}), framework=framework).close()
            except WorkerLost as error:
                raise UserError(f"{framework} is installed, but does not load: {error}.") from None

    def _start(
        self, files: Mapping[str, bytes], hidden: tuple[str, ...], framework: str
    ) -> Process:
        if self.isolation.changes_user:  # each time, since a folder may be new
            _close_to_others(self._hidden, self._undo)
        seconds = self._limits.call_seconds * FRAMEWORKS[framework].slowness
        limits = replace(self._limits, call_seconds=seconds)
        return Process(self._live_launcher(framework), files, hidden, limits)

    def _live_launcher(self, framework: str) -> Launcher:
        with self._lock:
            launcher = self._launchers.get(framework)
            if isinstance(launcher, ForkServer) and not launcher.is_alive():
                self._launchers.pop(framework).close()
            if framework not in self._launchers:
                self._launchers[framework] = self._make_launcher(framework)
            return self._launchers[framework]

    def _make_launcher(self, framework: str) -> Launcher:
        installation.require_framework(framework)
        if self.isolation is Isolation.PORTABLE or sys.platform != "linux":
            return FreshInterpreters(framework)
        setup = Setup(
            confine=self._is_confining,
            user=_spare_user() if self.isolation.changes_user else None,
            readable=installation.readable_paths(),
            hidden=self._hidden,
            memory_bytes=self._limits.memory_bytes,
            file_bytes=self._limits.scratch_bytes,
            open_files=OPEN_FILES,
        )
        return ForkServer(setup, framework)


def choose_isolation() -> Isolation:
    """The strictest that this system offers. A sandbox still proves it before any use."""
    if sys.platform != "linux":
        raise CannotConfine("this system is not Linux")
    from autograder.sandbox.worker import filesystem, syscalls

    if not syscalls.available():
        raise CannotConfine("this system has no seccomp")
    if filesystem.available():
        return Isolation.CONFINED
    if os.geteuid() == 0:
        return Isolation.CONFINED_USER
    raise CannotConfine("this system has no Landlock (Linux 5.13 or later)")


def _spare_user() -> int:
    if os.geteuid() != 0:
        raise UserError("Only root can run submissions as another user.")
    return SPARE_USERS[os.getpid() % len(SPARE_USERS)]


def _close_to_others(paths: Iterable[str], undo: ExitStack) -> None:
    """Without Landlock, file permissions are all that stands in the other user's way."""
    from autograder.sandbox.worker import filesystem  # its bindings are installed on Linux only

    if filesystem.available():
        return
    for path in filter(Path.exists, map(Path, paths)):
        mode = stat.S_IMODE(path.stat().st_mode)
        is_in_reach = all(parent.stat().st_mode & stat.S_IXOTH for parent in path.parents)
        if is_in_reach and mode & stat.S_IRWXO:
            try:
                path.chmod(mode & ~stat.S_IRWXO)
            except OSError as error:
                raise UserError(f"Cannot hide {path} from submissions: {error.strerror}.") from None
            undo.callback(_restore, path, mode)


def _restore(path: Path, mode: int) -> None:
    with suppress(FileNotFoundError):
        path.chmod(mode)
