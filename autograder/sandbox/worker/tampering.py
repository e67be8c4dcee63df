"""Notices the two tricks that would pass any assertion which is decided in the worker.

One is to replace a function such as `allclose`. The other is an object that equals everything.
"""

import builtins
import inspect
import re
import sys
from itertools import islice
from typing import Any

import numpy as np

from .host import Host

_LIBRARIES = ("math", "numpy", "numpy.testing", "pytest", "torch", "torch.testing", "jax.numpy")
_IN_A_LIBRARY = re.compile(r"(all|is)close|array_equ\w+|equal|all|any|approx|raises|assert\w+")
_BUILTINS = ("isinstance", "issubclass", "type", "hasattr", "callable")
ENTRIES_TRIED = 8  # of a list or a dict


class EqualsEverything(Exception):
    pass


def replaced_checks(names: dict[str, Any], host: Host) -> list[str]:
    """The functions for checking that are no longer their library's. `names` are the cell's."""
    owners: dict[str, Any] = {name: sys.modules.get(name) for name in _LIBRARIES}
    owners["unittest.TestCase"] = getattr(sys.modules.get("unittest"), "TestCase", None)
    found = [
        f"{owner}.{name}"
        for owner, namespace in owners.items()
        for name, function in getattr(namespace, "__dict__", {}).items()
        if _IN_A_LIBRARY.fullmatch(name) and not _is_from(owner, function)
    ]
    found += [name for name in _BUILTINS if not _is_from("builtins", getattr(builtins, name))]
    own = {name: getattr(names.get(name), "__code__", None) for name in _BUILTINS}
    return found + [name for name, code in own.items() if code and host.is_students(code)]


def _is_from(library: str, function: Any) -> bool:
    """pytest keeps its code in `_pytest`, and a function written in C may name no module."""
    module = getattr(function, "__module__", None) or library
    return module.lstrip("_").partition(".")[0] == library.partition(".")[0]


def compared(value: Any, depth: int = 3) -> Any:
    """The value itself, unless it equals even an object that it has never seen."""
    if isinstance(value, list | tuple | dict) and depth:
        for part in islice(value.values() if isinstance(value, dict) else value, ENTRIES_TRIED):
            compared(part, depth - 1)
    if inspect.isfunction(type(value).__eq__) and _equals_a_stranger(value):
        raise EqualsEverything(f"a {type(value).__name__} is equal to any object")
    return value


def _equals_a_stranger(value: Any) -> bool:
    try:
        answer = value == object()
    except Exception:  # an honest class may raise anything here
        return False
    return isinstance(answer, int | np.bool_) and bool(answer)
