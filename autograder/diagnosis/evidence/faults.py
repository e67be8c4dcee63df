"""Evidence from code that gave no numbers."""

from collections.abc import Iterable
from dataclasses import dataclass

from autograder.judge.bench import Bench
from autograder.result import Failure
from autograder.sandbox import Fault


@dataclass(frozen=True)
class Complaint:
    """The failure that the student is shown, for any kind of problem."""

    failure: Failure
    bench: Bench


class Unresponsive(BaseException):
    """The code hung or died. This passes every `except Exception`, so that no probe follows."""


def require_responsive(faults: Iterable[Fault | None]) -> None:
    if any(fault and fault.kind in ("timeout", "died") for fault in faults):
        raise Unresponsive


def raised(fault: Fault | None, *types: str) -> bool:
    return fault is not None and fault.type in types
