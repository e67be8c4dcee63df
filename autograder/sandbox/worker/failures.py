"""Turns exceptions into plain data that points at the student's line."""

import errno
import os
import traceback
from collections.abc import Iterable, Sequence
from types import FrameType

from .protocol import GLUE_FILENAME, Frame, Load, Raised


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
        self._filenames, self._provided = load.filenames, load.provided
        self._length = load.message_characters
        self._scratch = os.getcwd()  # noqa: PTH109

    def describe(self, error: BaseException) -> Raised:
        innermost_first = list(traceback.walk_tb(error.__traceback__))[::-1]
        frame = self.student_frame(innermost_first)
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
        return Raised(
            "raised",
            *facts,
            callers=callers,
            is_out_of_memory=is_out_of_memory,
            glue_line=_glue_line(innermost_first),
        )

    def describe_autodiff(self, innermost_first: Sequence[tuple[FrameType, int]]) -> Raised | None:
        """None if the glue does it. The message names the provided function that does, if any."""
        frame = self.student_frame(innermost_first)
        if frame is None and _glue_line(innermost_first):
            return None
        given = frame.function if frame and frame.filename in self._provided else ""
        own = (x for x in innermost_first if x[0].f_code.co_filename not in self._provided)
        return Raised("autodiff", "", given, self.student_frame(own))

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


def _glue_line(innermost_first: Iterable[tuple[FrameType, int]]) -> int:
    lines = (line for frame, line in innermost_first if frame.f_code.co_filename == GLUE_FILENAME)
    return next(lines, 0) or 0
