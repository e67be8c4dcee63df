"""Tells the judge what the worker is doing, so that a kill can be put down to the right line."""

import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import sleep

from .failures import Describer
from .printed import Printed
from .protocol import Doing, Message, Sighting

SIGHTING_SECONDS = 0.1


class Progress:
    def __init__(
        self, send: Callable[[Message], None], describer: Describer, printed: Printed
    ) -> None:
        self.now = Doing()
        self.busy = False
        self._send = send
        self._describer = describer
        self._printed = printed
        self._main_thread = threading.get_ident()
        threading.Thread(target=self._watch, daemon=True).start()

    @contextmanager
    def doing(self, activity: Doing) -> Iterator[None]:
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
            sleep(SIGHTING_SECONDS)
            if self.busy:
                self._report_position()

    def _report_position(self) -> None:
        stack = traceback.walk_stack(sys._current_frames()[self._main_thread])
        if frame := self._describer.student_frame(stack):
            self._send(Sighting(frame, self._printed.text()))
