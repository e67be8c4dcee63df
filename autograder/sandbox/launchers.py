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


class Child(NamedTuple):
    channel: Channel
    # Kills it and all that it started. Gives its exit code, or None if the fork server was lost.
    stop: Callable[[], int | None]


class FreshInterpreters:
    """Works on every system."""

    def scratch_parent(self) -> Path | None:
        return None

    def start(self, scratch: Path, hidden: tuple[str, ...]) -> Child:
        process = subprocess.Popen(
            installation.command("runner"),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=scratch,
            env=installation.environment(),
        )
        assert process.stdin is not None and process.stdout is not None
        return Child(Channel(process.stdout, process.stdin), lambda: _kill_family(process))

    def close(self) -> None:
        """Nothing outlives a session."""


def _kill_family(process: subprocess.Popen[bytes]) -> int:
    with suppress(psutil.Error):
        for descendant in psutil.Process(process.pid).children(recursive=True):
            with suppress(psutil.Error):
                descendant.kill()
    process.kill()
    return process.wait()


class Forks:
    """Keeps a fork server running, and replaces it if it dies. Linux only."""

    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._lock = threading.Lock()
        self._folder = Path(tempfile.mkdtemp(prefix=PREFIX)).resolve()
        self._server = ForkServer(setup, self._folder)

    def scratch_parent(self) -> Path:
        with self._lock:
            if not self._server.is_alive():
                self._server.close()
                self._server = ForkServer(self._setup, self._folder)
        return self._folder

    def start(self, scratch: Path, hidden: tuple[str, ...]) -> Child:
        server = self._server
        (their_in, our_out), (our_in, their_out) = os.pipe(), os.pipe()
        channel = Channel(os.fdopen(our_in, "rb"), os.fdopen(our_out, "wb"))
        try:
            pid = server.request(Fork(str(scratch), hidden), [their_in, their_out])
        finally:
            os.close(their_in)
            os.close(their_out)
        return Child(channel, lambda: None if pid is None else server.request(Stop(pid)))

    def close(self) -> None:
        self._server.close()
        remove_folder(self._folder)


class ForkServer:
    """A fresh interpreter, never a fork of the judge, whose memory holds the key."""

    def __init__(self, setup: Setup, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        folder.chmod(0o700 if setup.user is None else 0o711)
        self._lock = threading.Lock()
        self._control, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self._control.settimeout(None)  # whatever default the host program has set
        with theirs:
            theirs.setblocking(True)
            self._process = subprocess.Popen(
                installation.command("server"),
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                cwd=folder,
                env=installation.environment(),
                start_new_session=True,  # it must outlive a Ctrl-C, to clear up
            )
            self._control.send(msgpack.encode(setup))

    def is_alive(self) -> bool:
        return self._process.poll() is None

    def request(self, request: Fork | Stop, pipes: Sequence[int] = ()) -> int | None:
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

    def close(self) -> None:
        with suppress(OSError):
            self._control.shutdown(socket.SHUT_RDWR)
        self._control.close()
        self._process.wait()


Launcher = FreshInterpreters | Forks
