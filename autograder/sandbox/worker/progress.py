"""Tells the judge what the worker is doing, so that a kill can be put down to the right line."""

import io
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import sleep
from typing import Any

from .failures import Describer
from .protocol import Activity, Message, StackSample

SAMPLE_SECONDS = 0.1


class Printed(io.BufferedIOBase):
    """Stands behind sys.stdout and sys.stderr, and keeps the start of what is printed."""

    name = "<stdout>"

    def __init__(self, characters: int) -> None:
        self._characters = characters
        self._kept = b""
        self._stream = io.TextIOWrapper(
            self, encoding="utf-8", errors="replace", newline="\n", write_through=True
        )

    def start(self) -> None:
        """Forget earlier output, and undo any redirection left by earlier code."""
        self._kept = b""
        sys.stdout = sys.stderr = self._stream

    def text(self) -> str:
        return self._kept.decode(errors="replace")[: self._characters]

    def write(self, data: Any) -> int:
        room = 4 * self._characters - len(self._kept)  # UTF-8 takes up to four bytes
        if room > 0:
            self._kept += data[:room]
        return len(data)

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return 1  # leads nowhere, but some libraries insist on having one

    def close(self) -> None:
        """Stay open for the next case."""


class Progress:
    def __init__(
        self, send: Callable[[Message], None], describer: Describer, printed: Printed
    ) -> None:
        self.now = Activity()
        self.busy = False
        self._send = send
        self._describer = describer
        self._printed = printed
        self._main_thread = threading.get_ident()
        threading.Thread(target=self._watch, daemon=True).start()

    @contextmanager
    def during(self, activity: Activity) -> Iterator[None]:
        """Report an activity, and afterwards the one that it interrupted."""
        if activity == self.now or threading.get_ident() != self._main_thread:
            yield
            return
        outer, self.now = self.now, activity
        self._send(activity)
        try:
            yield
        finally:
            self.now = outer
            self._send(outer)

    def _watch(self) -> None:
        # A thread, unlike an alarm, exists on every system and no `except:` can swallow it.
        while True:
            sleep(SAMPLE_SECONDS)
            if self.busy:
                self._report_position()

    def _report_position(self) -> None:
        stack = traceback.walk_stack(sys._current_frames()[self._main_thread])
        if frame := self._describer.student_frame(stack):
            self._send(StackSample(frame, self._printed.text()))
