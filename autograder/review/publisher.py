"""Rewriting the outputs after each save. A process of its own does it, so no page has to wait."""

import os
import subprocess
import sys
import threading
import traceback
from contextlib import suppress
from pathlib import Path

from autograder.batch.refresh import refresh
from autograder.errors import UserError

RETRY = 3  # seconds after a failure, such as a file that Excel holds open


class Publisher:
    """Saves that come while it is at work are all taken in by its next turn."""

    def __init__(self, out: Path) -> None:
        self.fault = ""  # why the last turn failed
        self._wanted = self._done = 0
        self._changed = threading.Condition()
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(out)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            start_new_session=True,  # Ctrl-C is for the server, which then waits for this
        )
        threading.Thread(target=self._take_turns, daemon=True).start()

    def follow(self, version: int) -> None:
        with self._changed:
            self._wanted = version
            self._changed.notify_all()

    def wait(self, seconds: float | None) -> bool:
        """Whether it has had its turn at the last version."""
        with self._changed:
            return self._changed.wait_for(lambda: self._done == self._wanted, seconds)

    def close(self) -> None:
        self._process.kill()
        self._process.wait()

    def _take_turns(self) -> None:
        while True:
            pause = RETRY if self.fault else None
            with self._changed:
                self._changed.wait_for(lambda: self._done != self._wanted, pause)
                version = self._wanted
            fault = self._one_turn()
            with self._changed:
                self._done, self.fault = version, fault
                self._changed.notify_all()

    def _one_turn(self) -> str:
        assert self._process.stdin and self._process.stdout
        with suppress(BrokenPipeError):
            self._process.stdin.write(b"\n")
        reply = self._process.stdout.readline().decode()
        return (
            reply.strip()
            if reply
            else "the process that writes them stopped. Start `review` again."
        )


def _serve(out: Path) -> None:
    """A turn for each line. The lines end when the server does, however it ends."""
    if sys.platform != "win32":
        os.nice(5)  # the pages come first
    for _ in sys.stdin:
        try:
            refresh(out)
            fault = ""
        except (UserError, OSError) as error:
            fault = str(error)
        except Exception as error:
            traceback.print_exc()
            fault = f"a fault of ours ({error!r}). Please report it."
        with suppress(BrokenPipeError):
            os.write(sys.stdout.fileno(), " ".join(fault.split()).encode(errors="replace") + b"\n")


if __name__ == "__main__":
    _serve(Path(sys.argv[1]))
