"""Find where a student's function is written, and whether it is written at all."""

import dis
import inspect
from collections.abc import Iterator
from types import CodeType
from typing import Any

from ..host import Host

_ARITHMETIC = {"BINARY_OP", "COMPARE_OP", "UNARY_NEGATIVE", "FOR_ITER"}


def describe(host: Host, name: str) -> dict[str, Any]:
    """Describe "function" or "Class.method"."""
    owner, _, method = name.partition(".")
    found = host.find(owner)
    if method and getattr(found, method, None) is None:
        methods = [each for each in dir(found) if inspect.isfunction(getattr(found, each, None))]
        return {"exists": False, "siblings": methods}
    if method:
        found = getattr(found, method)
    if is_class := inspect.isclass(found):
        found = found.__init__
    code = getattr(inspect.unwrap(found), "__code__", None)
    if code is None:
        return {"is_class": is_class}
    steps = list(_instructions(code))
    return {
        "is_class": is_class,
        "filename": code.co_filename,
        "line": code.co_firstlineno,
        "computes": any(step.opname in _ARITHMETIC for step in steps),
        "mentions": sorted({step.argval for step in steps if step.opname.endswith("_ATTR")}),
    }


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    """Those of the functions inside it too."""
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)
