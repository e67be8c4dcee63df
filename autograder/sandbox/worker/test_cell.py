"""Runs a test cell in the student's module. What its assertions compare is sent to the judge."""

import importlib
import marshal
import random
from collections.abc import Callable, KeysView
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
from msgspec import msgpack

from . import frameworks
from .host import Host
from .script import ATTEMPT, CHECK, COMPARED, REPLACED
from .tampering import compared, replaced_checks
from .values import MAX_DEPTH, PACKED, Opaque, pack

ROOM = 3 * 2**20  # bytes, for the values of one cell; a reply may have a little more


def run_test(host: Host, name: str, code: str, is_thorough: bool, readings: list[Any]) -> None:
    """Each reading is the number of an assertion, and then its operands."""
    replay = host.replay(name)
    names = vars(importlib.import_module(replay.module))
    before, room = dict(names), ROOM

    def check(number: int, *operands: Any) -> None:
        nonlocal room
        packed = pack([number, *map(_tagged, operands)])
        if len(packed) > room // 2:
            packed = pack([number, *(Opaque("very large value") for _ in operands)])
        room -= len(packed)
        readings.append(msgpack.Ext(PACKED, packed))

    for seed in (random.seed, np.random.seed, frameworks.current.seed):
        seed(0)  # whatever has run before
    causes: dict[str | None, BaseException] = {}  # why a name is missing
    try:
        names.update(host.graded())
        for statement, binds in replay.thorough if is_thorough else replay.needed:
            try:
                exec(marshal.loads(statement), names)
            except BaseException as error:  # a notebook goes on after an error, too
                causes |= dict.fromkeys(binds, _first_cause(error, causes))
        names.update({CHECK: check, ATTEMPT: _attempt, COMPARED: compared})
        names[REPLACED] = lambda: replaced_checks(names, host)
        exec(compile(code, "<test>", "exec"), names)
    except NameError as error:
        raise _first_cause(error, causes) from None
    finally:
        names.clear()
        names.update(before)


def _first_cause(error: BaseException, causes: dict[str | None, BaseException]) -> BaseException:
    return causes.get(error.name, error) if isinstance(error, NameError) else error


def _attempt(operand: Callable[[], Any]) -> Any:
    try:
        return operand()
    except Exception as error:  # it counts only if the judge gets as far as this operand
        return Opaque(type(error).__name__)


def _tagged(value: Any, depth: int = 0) -> Any:
    """To an assertion, a tuple is no list. So all but scalars and arrays go as [kind, *parts]."""
    if 2 * depth >= MAX_DEPTH - 2:
        return Opaque("deeply nested value")
    if isinstance(value, dict):
        return ["dict", *(_tagged(item, depth + 1) for item in value.items())]
    for kind in (list, tuple, set, frozenset, range, KeysView):
        if isinstance(value, kind):
            parts = [_tagged(part, depth + 1) for part in value]
            return [kind.__name__ if kind in (list, tuple, range) else "set", *parts]
    if isinstance(value, type):
        return ["type", value.__module__, value.__qualname__]
    if isinstance(value, np.dtype):
        return ["dtype", value.str]
    if isinstance(value, np.generic) and value.dtype.kind in "biufc":
        return ["scalar", np.asarray(value)]
    if isinstance(value, complex):
        return ["scalar", np.asarray(value)]
    if isinstance(value, Real | Decimal) and not isinstance(value, int):
        return float(value)
    value = frameworks.current.to_numpy(value)
    if type(value).__module__.startswith("pandas") and hasattr(value, "__array__"):
        value = np.asarray(value)
    if isinstance(value, np.ndarray) and value.dtype.kind in "OU":
        return ["objects", _tagged(value.tolist(), depth + 1)]
    return value
