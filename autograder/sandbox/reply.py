"""What comes back from running one case."""

from typing import Any, Literal

from msgspec import Struct

from autograder.program import Location
from autograder.sandbox.worker.protocol import Frame


class Fault(Struct, frozen=True, kw_only=True):
    """Why a case did not run to its end.

    The message is the exception's ("raised"), the limit ("timeout"), how the process ended
    ("died"), the module ("forbidden"), the name ("undefined"), or the provided function that
    did it, if one did ("autodiff").
    """

    kind: Literal["raised", "timeout", "died", "forbidden", "undefined", "miscounted", "autodiff"]
    type: str = ""  # the exception's class
    message: str = ""
    cause: str = ""  # the message of the exception that this one was raised from
    name: str = ""  # the variable or attribute that was not found
    count: int = 0  # of the results that came back, if they were "miscounted"; 0 for None
    is_total: bool = False  # the limit that was passed is the whole submission's
    is_out_of_memory: bool = False
    location: Location | None = None  # the innermost line of student code
    function: str = ""  # the qualified name of the function around that line
    callers: tuple[Location, ...] = ()  # the student's lines that led there, outermost first
    glue_line: str = ""  # the text of the innermost line of the instructor's glue, if there is any

    @property
    def is_fatal(self) -> bool:
        """The process is gone, and with it whatever the case had found so far."""
        return self.kind in ("timeout", "died")

    def __str__(self) -> str:
        return ": ".join(filter(None, (self.type, self.message)))


class Reply(Struct, frozen=True, kw_only=True):
    readings: list[Any] = []  # one for each thing that the steps read, as far as they got
    fault: Fault | None = None
    printed: str = ""
    changed: list[tuple[str, str]] = []  # a function, and an argument that was only lent to it
    ran: list[Frame] = []  # if the case was traced; a constant has line 0
    autodiff: list[Fault] = []  # where a framework did the student's differentiating
