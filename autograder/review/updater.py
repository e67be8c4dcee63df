"""Rewriting the outputs after each save. A process of its own does it, so no page has to wait."""

import os
import signal
import subprocess
import sys
import threading
import traceback
from contextlib import suppress
from pathlib import Path

from autograder.batch.refresh import refresh
from autograder.errors import UserError

RETRY = 3  # seconds after a failure, such as a file that Excel holds open
STOPPED = "the process that writes them stopped. Start `review` again."


class Updater:
    """Saves that come while it is at work are all taken in by its next update."""

    def __init__(self, out: Path) -> None:
        self.error = ""  # why the last update failed
        self._wanted = self._done = 0
        self._changed = threading.Condition()
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(out)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            start_new_session=True,  # Ctrl-C is for the server, which then waits for this
        )
        threading.Thread(target=self._keep_up, daemon=True).start()

    def follow(self, version: int) -> None:
        with self._changed:
            self._wanted = version
            self._changed.notify_all()

    def wait(self, seconds: float | None) -> bool:
        """Whether it has finished with the last version, or failed at it."""
        with self._changed:
            return self._changed.wait_for(lambda: self._done == self._wanted, seconds)

    def close(self) -> None:
        self._process.kill()
        self._process.wait()

    def _keep_up(self) -> None:
        while True:
            pause = RETRY if self.error else None
            with self._changed:
                self._changed.wait_for(lambda: self._done != self._wanted, pause)
                version = self._wanted
            error = self._update()
            with self._changed:
                self._done, self.error = version, error
                self._changed.notify_all()

    def _update(self) -> str:
        assert self._process.stdin and self._process.stdout
        with suppress(BrokenPipeError):
            self._process.stdin.write(b"\n")
        reply = self._process.stdout.readline().decode()
        return reply.strip() if reply else STOPPED


def _serve(out: Path) -> None:
    """An update for each line. The lines end when the server does, however it ends."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Windows sends it to every process
    if sys.platform != "win32":
        os.nice(5)  # the pages come first
    for _ in sys.stdin:
        try:
            refresh(out)
            reply = ""
        except (UserError, OSError) as error:
            reply = str(error)
        except Exception as error:
            traceback.print_exc()
            reply = f"a fault of ours ({error!r}). Please report it."
        with suppress(BrokenPipeError):
            os.write(sys.stdout.fileno(), " ".join(reply.split()).encode(errors="replace") + b"\n")


if __name__ == "__main__":
    _serve(Path(sys.argv[1]))
