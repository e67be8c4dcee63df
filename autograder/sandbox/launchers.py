"""Two ways to get a worker process: a fork of a warm server, or a fresh interpreter."""

import os
import socket
import subprocess
import tempfile
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil
from msgspec import msgpack

from autograder.sandbox import installation
from autograder.sandbox.scratch import PREFIX
from autograder.sandbox.worker.protocol import Channel, Fork, Setup, Stop
from autograder.sandbox.worker.scratch import remove_folder


class Launched(NamedTuple):
    channel: Channel
    # Kills it and all that it started. Gives its exit code, or None if the fork server was lost.
    stop: Callable[[], int | None]


class FreshInterpreters:
    """Works on every system."""

    folder = None  # scratch folders go straight into the system's temporary folder

    def __init__(self, framework: str) -> None:
        self._framework = framework

    def start(self, scratch: Path, hidden: tuple[str, ...]) -> Launched:
        process = subprocess.Popen(
            installation.command("runner", self._framework),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=scratch,
            env=installation.environment(self._framework),
        )
        assert process.stdin is not None and process.stdout is not None
        return Launched(Channel(process.stdout, process.stdin), lambda: _kill_family(process))

    def close(self) -> None:
        """Nothing outlives a session."""


def _kill_family(process: subprocess.Popen[bytes]) -> int:
    descendants = []
    with suppress(psutil.Error):
        descendants = psutil.Process(process.pid).children(recursive=True)
    for descendant in descendants:
        with suppress(psutil.Error):
            descendant.kill()
    process.kill()
    psutil.wait_procs(descendants, timeout=1)  # Windows cannot remove a folder that is in use
    return process.wait()


class ForkServer:
    """A fresh interpreter, never a fork of the judge, whose memory holds the key. Linux only."""

    def __init__(self, setup: Setup, framework: str) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix=PREFIX)).resolve()  # of scratch folders
        if setup.user is not None:
            self.folder.chmod(0o711)
        self._lock = threading.Lock()
        self._control, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            for end in (self._control, theirs):
                end.settimeout(None)  # whatever default the program around us has set
            self._control.send(msgpack.encode(setup))
            self._process = subprocess.Popen(
                installation.command("server", framework),
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                cwd=self.folder,
                env=installation.environment(framework),
                start_new_session=True,  # it must outlive a Ctrl-C, to clear up
            )

    def is_alive(self) -> bool:
        return self._process.poll() is None

    def start(self, scratch: Path, hidden: tuple[str, ...]) -> Launched:
        with suppress(OSError):  # the worker runs where we do, as a child of our own would
            os.sched_setaffinity(self._process.pid, os.sched_getaffinity(0))
        (their_in, our_out), (our_in, their_out) = os.pipe(), os.pipe()
        channel = Channel(os.fdopen(our_in, "rb"), os.fdopen(our_out, "wb"))
        try:
            pid = self._request(Fork(str(scratch), hidden), [their_in, their_out])
        finally:
            os.close(their_in)
            os.close(their_out)
        return Launched(channel, lambda: None if pid is None else self._request(Stop(pid)))

    def close(self) -> None:
        with suppress(OSError):
            self._control.shutdown(socket.SHUT_RDWR)
        self._control.close()
        self._process.wait()
        remove_folder(self.folder)

    def _request(self, request: Fork | Stop, pipes: Sequence[int] = ()) -> int | None:
        """The server's answer, or None if it is dead."""
        with self._lock:
            answer = b""
            try:
                with suppress(OSError):
                    socket.send_fds(self._control, [msgpack.encode(request)], pipes)
                    answer = self._control.recv(64)
            finally:
                if not answer:  # also after Ctrl-C: a late answer would be taken for the next one
                    self.close()
            return msgpack.decode(answer, type=int) if answer else None


Launcher = FreshInterpreters | ForkServer
