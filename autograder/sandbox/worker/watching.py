"""Patches that watch the student's code run, and tell the judge what they saw."""

import builtins
import sys
from collections import Counter
from contextlib import ExitStack
from types import FrameType
from typing import Any

import numpy as np

from . import frameworks
from .host import Host, swap
from .script import NOTE, WatchLines, WatchValues, nudge_direction

MOST_VALUES, LARGEST_VALUE = 400, 4_000


class TooManyLines(BaseException):
    """It stops a loop that never ends, and much sooner than the time limit would."""


def watch_lines(patch: WatchLines, host: Host, undo: ExitStack) -> None:
    runs: Counter[tuple[str, int]] = Counter()
    calls: dict[tuple[str, int, str, int], None] = {}  # from a line, to a function's first line
    left = patch.most

    def on_line(frame: FrameType, event: str, _: object) -> Any:
        nonlocal left
        if event == "line":
            runs[frame.f_code.co_filename, frame.f_lineno] += 1
            if (left := left - 1) < 0:
                raise TooManyLines
        return on_line

    def on_call(frame: FrameType, event: str, _: object) -> Any:
        code, caller = frame.f_code, frame.f_back
        if not host.is_students(code):
            return None
        while patch.with_calls and caller and not host.is_students(caller.f_code):
            caller = caller.f_back  # as when a framework's `__call__` runs the student's `forward`
        if patch.with_calls and caller:
            start = caller.f_code.co_filename, caller.f_lineno
            calls[*start, code.co_filename, code.co_firstlineno] = None
        return on_line

    if patch.with_calls:
        undo.callback(lambda: host.ask(["calls", list(map(list, calls))]))
    if not patch.only_stops:
        undo.callback(lambda: host.ask(["lines", [[*line, n] for line, n in runs.items()]]))
    undo.callback(sys.settrace, None)
    sys.settrace(on_call)


def watch_values(patch: WatchValues, host: Host, undo: ExitStack) -> None:
    """The judge has edited the code, so that it passes each new value through `note`."""
    seen: list[tuple[int, Any]] = []
    framework = frameworks.current

    def note(place: int, value: Any) -> Any:
        is_array = isinstance(value, float | framework.array_type)
        array = np.array(framework.to_numpy(value) if is_array else 0)
        if array.dtype.kind != "f" or array.size > LARGEST_VALUE or len(seen) == MOST_VALUES:
            return value
        seen.append((place, array))
        if len(seen) - 1 != patch.nudged:
            return value
        return value + framework.to_student(np.array(patch.step * nudge_direction(array.shape)))

    swap(builtins, NOTE, note, undo)
    if patch.nudged is None:
        undo.callback(lambda: host.ask(["values", seen]))
