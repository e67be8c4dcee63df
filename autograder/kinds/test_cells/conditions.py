"""The judge's half of an assertion: a condition on the plain values that came back."""

import builtins
import math
import unittest
import warnings
from functools import cache
from types import CodeType, SimpleNamespace
from typing import Any, NoReturn

import numpy as np

from autograder.sandbox.worker.values import Opaque

MOST_ENTRIES = 10**7  # a column and a row, both small, can broadcast to more than memory holds

BUILTINS = (
    *("abs", "all", "any", "bool", "complex", "dict", "float", "frozenset", "int", "len"),
    *("list", "max", "min", "range", "round", "set", "sorted", "str", "sum", "tuple", "zip"),
)

_CONTAINERS = {"list": list, "tuple": tuple, "set": set, "dict": dict}


class Incomparable(Exception):
    """Its message is the type of a value that is no plain data."""


class Foreign:
    """Stands for an object of the student's own. It is neither equal nor unequal to anything."""

    def __init__(self, type_name: str) -> None:
        self.type_name = type_name

    def __repr__(self) -> str:
        return f"<{self.type_name}>"

    def _refuse(self, *_: object, **__: object) -> NoReturn:
        raise Incomparable(self.type_name)

    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = __hash__ = __bool__ = _refuse
    __sub__ = __rsub__ = __contains__ = __iter__ = __array__ = __float__ = _refuse


class Approx:
    """As `pytest.approx`, which may not be installed beside the judge."""

    __array_ufunc__ = None  # so that an array leaves the comparison to us

    def __init__(self, expected: Any, rel: float | None = None, abs: float | None = None) -> None:
        self.expected = np.asarray(expected)
        relative = (1e-6 if abs is None else 0) if rel is None else rel
        self.allowed = np.maximum(relative * np.abs(self.expected), 1e-12 if abs is None else abs)

    def __eq__(self, other: Any) -> bool:
        fits = self.expected.shape in ((), np.shape(other))
        return fits and bool(np.all(np.abs(np.asarray(other) - self.expected) <= self.allowed))


def _assert_close(actual: Any, expected: Any, rtol: float = 1.3e-6, atol: float = 1e-5) -> None:
    np.testing.assert_equal(np.shape(actual), np.shape(expected))
    np.testing.assert_allclose(actual, expected, rtol, atol)


# All that a condition can name. Conditions come from the key, and never from a worker.
_NAMES = {
    "__builtins__": {name: getattr(builtins, name) for name in BUILTINS},
    "numpy": np,
    "math": math,
    "unittest": unittest.TestCase(),
    "pytest": SimpleNamespace(approx=Approx),
    "torch": SimpleNamespace(
        allclose=np.allclose,
        isclose=np.isclose,
        equal=np.array_equal,
        all=np.all,
        abs=np.abs,
        testing=SimpleNamespace(assert_close=_assert_close),
    ),
}


def is_known(path: tuple[str, ...]) -> bool:
    """Whether the judge has such a function or constant, and it depends on its arguments alone."""
    if any(
        word.startswith(("_", "random", "load", "save", "from", "gen", "empty")) for word in path
    ):
        return False
    found: Any = SimpleNamespace(**_NAMES, **{name: name for name in BUILTINS})
    for name in path:
        found = getattr(found, name, None)
    return bool(path) and found is not None


def holds(condition: str, operands: list[Any]) -> bool:
    """The operands are called v0, v1 and so on. It may raise Incomparable."""
    try:
        with warnings.catch_warnings(action="ignore"):
            if _entries(operands) > MOST_ENTRIES:
                return False
            names = {f"v{n}": operand for n, operand in enumerate(operands)}
            return bool(eval(_compiled(condition), _NAMES | names))
    except Incomparable:
        raise
    except Exception:  # the values may be anything, and a failed `assert_allclose` raises too
        return False


def untagged(value: Any) -> Any:
    """What the worker's `_tagged` was given, as far as that was plain data."""
    try:
        match value:
            case Opaque(type_name):
                return Foreign(type_name)
            case [str(kind), *parts] if kind in _CONTAINERS:
                return _CONTAINERS[kind](map(untagged, parts))
            case ["range", *parts]:
                return range(parts[0], parts[-1] + 1, parts[1] - parts[0])
            case ["scalar", np.ndarray() as array]:
                return array[()]
            case ["dtype", str(name)]:
                return np.dtype(name)
            case ["objects", nest]:
                return np.array(untagged(nest), dtype=object)
            case ["type", str(module), str(name)]:
                found = vars({"builtins": builtins, "numpy": np}.get(module, math)).get(name)
                return found if isinstance(found, type) else f"<class {module}.{name}>"
            case list() | dict():
                return Foreign("malformed value")
    except (Incomparable, LookupError, SyntaxError, TypeError, ValueError):
        return Foreign(str(value[0]))
    return value


@cache
def _compiled(condition: str) -> CodeType:
    return compile(condition, "<condition>", "eval")


def _entries(operands: list[Any]) -> int:
    """At most so many, once all the arrays in them are broadcast together."""
    sides: dict[int, int] = {}
    pending: list[tuple[Any, tuple[int, ...]]] = [(operand, ()) for operand in operands]
    while pending:
        value, outer = pending.pop()
        if isinstance(value, list | tuple) and value:
            pending += [(part, (*outer, len(value))) for part in value]
        else:
            shape = (*outer, *(value.shape if isinstance(value, np.ndarray) else ()))
            for axis, side in enumerate(reversed(shape)):
                sides[axis] = max(side, sides.get(axis, 1))
    return math.prod(sides.values())
