"""One run of a test cell: whether its assertions hold, and what a student may be told."""

import reprlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Self

import numpy as np
from msgspec.structs import replace

from autograder.cases.case import Case, Step, Verb
from autograder.cases.failure import fault_failure, undefined, unwritten
from autograder.cases.loaded import LoadedSubmission
from autograder.cases.trial import Trial
from autograder.kinds.test_cells.conditions import Incomparable, holds, untagged
from autograder.kinds.test_cells.rewriting import Check
from autograder.loading.replay import Wanted
from autograder.result import Failure, Symptom
from autograder.sandbox.worker.tampering import EqualsEverything

_UNWRITTEN = (Symptom.UNWRITTEN, Symptom.UNDEFINED)
LONGEST_VALUE = 300  # characters, in feedback
# The last check of every cell.
END = Check(
    "the cell runs to its end, and no function that checks is replaced", "not v0", ("replaced",)
)


class CellCase(Case, frozen=True, kw_only=True):
    checks: tuple[Check, ...]
    cell: int  # a cell earns its share only if both its visible and its hidden case pass
    share: float
    limit: float
    is_hidden: bool = False
    text: str = ""  # as students have it

    @property
    def seconds(self) -> float:
        return self.limit

    @property
    def is_thorough(self) -> bool:
        return bool(self.steps[0].args[1])

    @property
    def thorough(self) -> Self:
        """The same, after every statement of the student's that may matter."""
        return self.but(steps=test_steps(self.steps[0].name, is_thorough=True))


def test_steps(problem: str, is_thorough: bool = False) -> tuple[Step, ...]:
    return (Step(Verb.TEST, problem, ("code", int(is_thorough))),)


@dataclass(frozen=True)
class Miss:
    """Why a run fails. With no check, it is for the trial's fault."""

    check: Check | None = None
    operands: list[Any] = field(default_factory=list)
    foreign: str = ""  # the type of a value that could not be compared
    is_skipped: bool = False


@lru_cache(maxsize=8)
def miss_in(trial: Trial[CellCase]) -> Miss | None:
    """The first assertion that fails, whatever the code did about it."""
    checks, reached = trial.case.checks, set()
    for reading in trial.reply.readings:
        match reading:
            case [int(number), *sent] if 0 <= number < len(checks):
                check, operands = checks[number], list(map(untagged, sent))
            case _:
                return Miss(checks[-1], is_skipped=True)
        reached.add(number)
        try:
            if check.condition and not holds(check.condition, operands):
                return Miss(check, operands)
        except Incomparable as error:
            return Miss(check, operands, foreign=str(error))
    if trial.fault:
        return Miss()
    skipped = (x for n, x in enumerate(checks) if x.is_required and n not in reached)
    return next((Miss(check, is_skipped=True) for check in skipped), None)


def describe(
    work: LoadedSubmission, name: str, wanted: Wanted, trial: Trial[CellCase]
) -> Failure | None:
    miss = miss_in(trial)
    if miss is None:
        return None
    failure = _failure(work, name, wanted, trial, miss)
    if not trial.case.is_hidden:
        return failure
    # Code that has seen a hidden test could carry it out in anything that it prints or raises.
    if failure.symptom in _UNWRITTEN and failure.function in (
        *wanted.definitions,
        *wanted.variables,
    ):
        return replace(failure, location=None)
    symptom = Symptom.UNWRITTEN if failure.symptom in _UNWRITTEN else Symptom.HIDDEN
    return Failure(symptom=symptom, function=name)


def _failure(
    work: LoadedSubmission, name: str, wanted: Wanted, trial: Trial[CellCase], miss: Miss
) -> Failure:
    names, fault = wanted.definitions, trial.fault
    blank = [each for each in names if not work.methods(each) and work.looks_blank(each)]
    has_none = any(x is None for x in miss.operands) or (fault and "NoneType" in fault.message)
    if blank and (has_none or miss.foreign == "ellipsis"):
        return unwritten(work, blank[0])
    shown = Failure(
        symptom=Symptom.ASSERTION,
        function=name,
        location=work.locate(names[0]) if len(names) == 1 and not wanted.variables else None,
        code=trial.case.text,
        printed=trial.reply.printed,
    )
    if miss.foreign == "ellipsis":  # which is what Otter leaves for an answer
        return unwritten(work, name)
    if miss.check:
        values = zip(miss.check.operands, map(_shown, miss.operands), strict=False)
        return replace(shown, detail=miss.check.text, values=dict(values))
    assert fault is not None
    if fault.type == "NameError" and fault.name in wanted.variables and not fault.location:
        return undefined(work, fault.name)
    if fault.type == "AssertionError" and not fault.location:
        return replace(shown, detail=str(fault))
    return fault_failure(work, trial, shown)


def concerns_about(work: LoadedSubmission, wanted: Wanted, trial: Trial[CellCase]) -> Iterator[str]:
    """Where right work may have failed through the way that we run a test."""
    miss, fault = miss_in(trial), trial.fault
    if miss and miss.foreign not in ("", "ellipsis"):
        yield f"A test compares a {miss.foreign}, where the solution has plain data."
    elif fault and fault.type == EqualsEverything.__name__:
        yield f"A test cannot compare its result, since {fault.message}."
    elif miss and miss.check == END and miss.operands:
        yield f"It replaces a function that tests use: {_shown(miss.operands[0])}."
    elif fault and fault.kind == "timeout" and not fault.is_total and wanted.variables:
        yield f"The statements that its test needs did not finish within {fault.message}."


def _shown(value: Any) -> str:
    with np.printoptions(threshold=24, precision=8, legacy="1.25"):
        try:
            text = repr(value) if isinstance(value, np.ndarray) else _SHORT.repr(value)
        except ValueError:  # a whole number with thousands of digits
            text = "a very large number"
    return " ".join(text.split())[:LONGEST_VALUE]


_SHORT = reprlib.Repr()
_SHORT.maxlist = _SHORT.maxtuple = _SHORT.maxset = _SHORT.maxdict = 12
_SHORT.maxstring = _SHORT.maxother = 100
