"""Slips that Python itself objects to. They are named only if no number or edit says more."""

import ast
import re
from dataclasses import dataclass

import numpy as np

from autograder.cases.loaded import LoadedSubmission
from autograder.diagnosis.mistake import Mistake
from autograder.sandbox import Fault


@dataclass(frozen=True)
class Crash:
    fault: Fault
    work: LoadedSubmission

    def says(self, exception: str, pattern: str) -> bool:
        """Python tells one TypeError or ValueError from another only by its message."""
        return self.fault.type == exception and bool(re.search(pattern, self.fault.message))


CALL_MISMATCH = Mistake(
    "call-mismatch",
    "A call does not fit the function's parameters",
    "Put the call beside the function's definition. Which parameter gets each argument?",
)


@CALL_MISMATCH.shows_in(Crash)
def has_too_many_or_too_few_arguments(crash: Crash) -> bool:
    return crash.says(
        "TypeError",
        r"missing .*required .*argument|takes .*argument|expected .*\d arguments?, got"
        r"|unexpected keyword argument|multiple values for argument",
    )


NOT_A_FUNCTION = Mistake(
    "not-a-function",
    "Something that is not a function is called",
    "What stands just before each opening round bracket in that line? Is it a function?",
)


@NOT_A_FUNCTION.shows_in(Crash)
def calls_a_value(crash: Crash) -> bool:
    """A None stands for a function that an earlier line failed to store."""
    return crash.says("TypeError", r"^'(?!NoneType)[\w.]+' object is not callable")


UNKNOWN_ATTRIBUTE = Mistake(
    "unknown-attribute",
    "An attribute is used that does not exist",
    "Where does this object get that attribute? Is it spelt the same there?",
)


@UNKNOWN_ATTRIBUTE.shows_in(Crash)
def reads_what_nothing_has(crash: Crash) -> bool:
    """If something else has the attribute, it is the object that is wrong."""
    name = crash.fault.name
    if not (name and crash.fault.location and crash.says("AttributeError", r"^(?!'NoneType)")):
        return False
    tops = (top for tops in crash.work.statements.values() for top in tops)
    return not any(hasattr(kind, name) for kind in (np.ndarray, list, dict, set)) and not any(
        _defines(node, name) for top in tops for node in ast.walk(top)
    )


def _defines(node: ast.AST, name: str) -> bool:
    match node:
        case ast.Attribute(attr=defined, ctx=ast.Store()) | ast.FunctionDef(defined):
            return defined == name
    return False


UNPACKING_COUNT = Mistake(
    "unpacking-count",
    "A tuple is unpacked into too many or too few names",
    "Find the line that packs it. How many parts go in there, and how many names take them out?",
)


@UNPACKING_COUNT.shows_in(Crash)
def unpacks_too_many_or_too_few(crash: Crash) -> bool:
    """With a shape, the mistake is about the array's axes."""
    line = crash.fault.location
    return crash.says("ValueError", "values to unpack") and bool(line and "shape" not in line.text)


RESULT_COUNT = Mistake(
    "result-count",
    "The function returns the wrong number of results",
    "Which results does the handout ask for, and in which order? Count those after your `return`.",
)


@RESULT_COUNT.shows_in(Crash)
def returns_too_many_or_too_few(crash: Crash) -> bool:
    return crash.fault.kind == "miscounted" and crash.fault.count > 0
