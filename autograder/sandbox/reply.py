"""What comes back from running one case."""

from typing import Any, Literal

from msgspec import Struct

from autograder.program import Location


class Fault(Struct, frozen=True, kw_only=True):
    """Why student code gave no value.

    The message is the exception's ("raised"), the limit ("timeout"), how the process ended
    ("died"), the module ("forbidden") or the name ("undefined").
    """

    kind: Literal["raised", "timeout", "died", "forbidden", "undefined"]
    type: str = ""  # the exception's class
    message: str = ""
    location: Location | None = None  # the innermost line of student code
    function: str = ""  # the qualified name of the function around that line


class Reply(Struct, frozen=True, kw_only=True):
    value: Any = None
    fault: Fault | None = None
    printed: str = ""
