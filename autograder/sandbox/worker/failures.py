"""Turns exceptions into plain data that points at the student's line."""

import errno
import os
import traceback
from collections.abc import Iterable
from types import FrameType

from .protocol import Frame, Load, Raised


class Undefined(Exception):
    """A graded name that the submission does not bind. The message is the name."""


class Forbidden(ImportError):
    """A module that the assignment rules out. The message is its name."""


class WrongCount(BaseException):
    """A function returned another number of results than its signature names; 0 for None."""

    def __init__(self, count: int) -> None:
        self.count = count


class Describer:
    def __init__(self, load: Load) -> None:
        self._filenames = load.filenames
        self._length = load.message_characters
        self._scratch = os.getcwd()  # noqa: PTH109

    def describe(self, error: BaseException) -> Raised:
        frame = self.student_frame(reversed(list(traceback.walk_tb(error.__traceback__))))
        message = self._message(error)
        if isinstance(error, Undefined):
            return Raised("undefined", "NameError", message, frame)
        if isinstance(error, Forbidden):
            return Raised("forbidden", "ImportError", message, frame)
        if isinstance(error, WrongCount):
            return Raised("miscounted", "", "", frame, count=error.count)
        name = error.name if isinstance(error, NameError | AttributeError) else None
        cause = self._message(error.__cause__) if error.__cause__ else ""
        stack = (self.student_frame([each]) for each in traceback.walk_tb(error.__traceback__))
        callers = tuple(each for each in dict.fromkeys(stack) if each and each != frame)
        facts = type(error).__name__, message, frame, str(name or ""), cause
        # PyTorch has no class for this error, and only quotes the system's.
        is_out_of_memory = isinstance(error, MemoryError) or os.strerror(errno.ENOMEM) in message
        return Raised("raised", *facts, callers=callers, is_out_of_memory=is_out_of_memory)

    def student_frame(self, innermost_first: Iterable[tuple[FrameType, int]]) -> Frame | None:
        for frame, line in innermost_first:
            if frame.f_code.co_filename in self._filenames:
                return Frame(frame.f_code.co_filename, line or 0, frame.f_code.co_qualname)
        return None

    def _message(self, error: BaseException) -> str:
        try:
            message = str(error)
        except BaseException:  # a student's own __str__
            return ""
        # The scratch folder's name differs from run to run, and feedback should not.
        message = message.replace(self._scratch, ".")
        return message[: self._length].encode(errors="replace").decode()
