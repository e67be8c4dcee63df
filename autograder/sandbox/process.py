"""One worker process, watched by a thread that kills it at the first limit it passes."""

import signal
import threading
from collections.abc import Mapping
from contextlib import suppress

from msgspec import DecodeError, msgpack

from autograder.limits import MB, REPLY_BYTES
from autograder.sandbox.launchers import Launcher
from autograder.sandbox.meter import TICK_SECONDS, Meter
from autograder.sandbox.reply import Fault
from autograder.sandbox.scratch import Scratch
from autograder.sandbox.settings import Limits
from autograder.sandbox.worker.protocol import Message, Ready, Report, TooLarge

MALFORMED = Fault(kind="died", message="it sent the grader a malformed reply")
OVERSIZED = Fault(kind="died", message=f"its result was too large (over {REPLY_BYTES // MB} MB)")
OVERFULL = Fault(kind="died", message="it wrote too many files, or too much to them")
_SERVER_LOST = Fault(kind="died", message="the fork server was killed")

_reports: msgpack.Decoder[Report] = msgpack.Decoder(Report)


class Ended(Exception):
    """The worker is gone."""

    def __init__(self, fault: Fault) -> None:
        self.fault = fault


class WorkerLost(RuntimeError):
    """A worker did not start, or its fork server died. That must never cost a student marks."""


class Process:
    def __init__(
        self,
        launcher: Launcher,
        files: Mapping[str, bytes],
        hidden: tuple[str, ...],
        limits: Limits,
    ) -> None:
        self.bytes_received = 0
        self._ending: Fault | None = None
        self._watch_error: Exception | None = None
        self._lock = threading.Lock()
        self._stopped = threading.Event()
        try:
            self._scratch = Scratch(launcher.folder, files, limits)
        except FileNotFoundError as error:  # the folder goes when its fork server does
            raise WorkerLost(f"a worker could not start: {error}") from error
        try:
            self._child = launcher.start(self._scratch.path, hidden)
        except BaseException:
            self._scratch.remove()
            raise
        try:
            self.meter = Meter(self._await_pid(), limits)
        except BaseException:
            self.close()
            raise
        threading.Thread(target=self._watch, name="sandbox meter", daemon=True).start()

    def send(self, message: Message) -> None:
        try:
            self._child.channel.send(message)
        except OSError:
            raise self.end() from None

    def receive(self) -> Report:
        """Blocks until the worker speaks, dies or is killed."""
        try:
            data = self._child.channel.receive(REPLY_BYTES)
            self.bytes_received += len(data)
            return _reports.decode(data)
        except (EOFError, OSError):
            raise self.end() from None
        except TooLarge:
            raise self.end(OVERSIZED) from None
        except (DecodeError, ValueError, RecursionError):
            raise self.end(MALFORMED) from None

    def check_scratch(self) -> None:
        if self._scratch.is_overfull():
            raise self.end(OVERFULL)

    def end(self, reason: Fault | None = None) -> Ended:
        """Kill the worker, and give the exception that says why it ended."""
        ending = self._stop(reason)
        if self._watch_error:  # our fault, so it must not pass for the student's
            raise RuntimeError("a worker could not be measured") from self._watch_error
        if ending is _SERVER_LOST:
            raise WorkerLost(ending.message)
        return Ended(ending)

    def close(self) -> None:
        self._stop(None)
        self._child.channel.incoming.close()
        with suppress(OSError):  # it tries to flush to the dead worker
            self._child.channel.outgoing.close()
        self._scratch.remove()

    def _stop(self, reason: Fault | None) -> Fault:
        """The first reason given is the one that counts."""
        with self._lock:
            if self._ending is None:
                self._stopped.set()
                exit_code = self._child.stop()
                self._ending = reason or _describe_exit(exit_code)
            return self._ending

    def _await_pid(self) -> int:
        # On Windows, the process that we started may be only a launcher for the real one.
        try:
            ready = self.receive()
        except Ended as ended:
            raise WorkerLost(f"a worker could not start: {ended.fault.message}") from None
        assert isinstance(ready, Ready)
        return ready.pid

    def _watch(self) -> None:
        try:
            while not self._stopped.wait(TICK_SECONDS):
                if fault := self.meter.tick():
                    self._stop(fault)
                elif self._scratch.is_overfull():
                    self._stop(OVERFULL)
        except Exception as error:
            self._watch_error = error
            self._stop(None)  # unwatched, it could run for ever


def _describe_exit(code: int | None) -> Fault:
    if code is None:
        return _SERVER_LOST
    if code >= 0:
        return Fault(kind="died", message=f"it exited with code {code}")
    return Fault(kind="died", message=f"it crashed ({signal.strsignal(-code)})")
