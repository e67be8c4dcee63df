"""How the judges share the machine's cores."""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

import psutil


def count_cores() -> int:
    if sys.platform == "linux":  # a shared server may allow us fewer than it has
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def wait_for_turns() -> None:
    """A judge that its worker wakes lets that worker keep their core for its turn."""
    if sys.platform == "linux":
        with suppress(OSError):  # it only saves time, and a container may forbid it
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))


@contextmanager
def on_this_core() -> Iterator[None]:
    """Stay where the system last put us, with any worker that we start.

    A judge and its worker take turns, so two cores would only keep waking each other.
    """
    with ExitStack() as undo:
        if sys.platform == "linux":
            with suppress(OSError):  # it only saves time, and a container may forbid it
                allowed = os.sched_getaffinity(0)
                os.sched_setaffinity(0, {psutil.Process().cpu_num()})
                undo.callback(os.sched_setaffinity, 0, allowed)
        yield
