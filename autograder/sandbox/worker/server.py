"""The fork server: a warm interpreter that makes a worker in a millisecond or two. Linux only.

Programs and cases go straight to the workers, so a fork inherits nothing of another student's.
"""

import gc
import os
import signal
import socket
import traceback
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

import psutil
from msgspec import msgpack

from . import privileges, runner
from .confinement import Confinement
from .protocol import Fork, Setup, Stop
from .scratch import enter_scratch, remove_folder

REQUEST_BYTES = 2**20


def main() -> None:
    """Serve the socket on standard input, from the folder that holds the scratch folders."""
    control = socket.socket(fileno=os.dup(0))
    folder = Path.cwd()
    server = Server(msgpack.decode(control.recv(REQUEST_BYTES), type=Setup))
    try:
        with suppress(ConnectionError):
            server.serve(control)
    finally:
        # The socket closes however the grader ends, even by kill -9.
        server.stop_all()
        remove_folder(folder)
    os._exit(0)


class Server:
    def __init__(self, setup: Setup) -> None:
        self._confinement = Confinement(setup)
        self._workers: set[int] = set()
        privileges.adopt_orphans()
        gc.freeze()  # a collection in a worker would otherwise copy every page

    def serve(self, control: socket.socket) -> None:
        while True:
            data, pipes, _, _ = socket.recv_fds(control, REQUEST_BYTES, 2)
            if not data:
                return
            match msgpack.decode(data, type=Fork | Stop):
                case Fork() as request:
                    control.send(msgpack.encode(self._fork(request, pipes)))
                case Stop(pid):
                    control.send(msgpack.encode(self._stop(pid)))

    def stop_all(self) -> None:
        for pid in list(self._workers):
            self._stop(pid)

    def _fork(self, request: Fork, pipes: list[int]) -> int:
        self._confinement.prepare(request.hidden)
        server = os.getpid()
        pid = os.fork()
        if pid == 0:
            self._become_worker(request, server, *pipes)
        for pipe in pipes:
            os.close(pipe)
        self._workers.add(pid)
        return pid

    def _become_worker(self, request: Fork, server: int, incoming: int, outgoing: int) -> NoReturn:
        try:
            os.setsid()
            enter_scratch(Path(request.scratch))
            self._confinement.apply(request, server, keep=(incoming, outgoing))
            runner.serve(incoming, outgoing, when_abandoned=lambda: None)
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(1)

    def _stop(self, pid: int) -> int:
        os.kill(pid, signal.SIGKILL)
        with suppress(ProcessLookupError):
            os.killpg(pid, signal.SIGKILL)
        _, status = os.waitpid(pid, 0)
        self._workers.remove(pid)
        if self._confinement.allows_processes:
            self._stop_orphans()
        return os.waitstatus_to_exitcode(status)

    def _stop_orphans(self) -> None:
        """Each one killed hands its own children to us, until there are none."""
        while orphans := {child.pid for child in psutil.Process().children()} - self._workers:
            for pid in orphans:
                os.kill(pid, signal.SIGKILL)
            for pid in orphans:
                os.waitpid(pid, 0)
