"""The calls that a function gets from the solution's other problems, with its answers to them.

A right caller asks the same questions. So these answers can stand in for a student's faulty
function, and the key needs no code to do it.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
from msgspec import Struct

from autograder.cases.compare import DEEP, as_array, close
from autograder.nests import leaves


class RecordedCall(Struct, frozen=True, array_like=True):
    definition: str
    inputs: dict[str, Any]
    results: dict[str, Any]


class Recording:
    def __init__(self, calls: Iterable[RecordedCall]) -> None:
        self._by_form: dict[object, list[tuple[Any, RecordedCall]]] = {}
        for call in calls:
            form, numbers = _split(call.inputs)
            self._by_form.setdefault((call.definition, form), []).append((numbers, call))

    def answer(self, definition: str, inputs: dict[str, Any]) -> dict[str, Any] | None:
        form, numbers = _split(inputs)
        alike = self._by_form.get((definition, form), [])
        if not alike:
            return None
        nearest, call = min(alike, key=lambda each: np.abs(each[0] - numbers).sum())
        return call.results if close(numbers, nearest, looseness=DEEP) else None


def _split(inputs: dict[str, Any]) -> tuple[object, Any]:
    """Their shapes and words, which must be the same, and their numbers, which must be close."""
    form, numbers = [], [np.zeros(1)]
    for label, leaf in sorted(leaves(inputs).items()):
        if isinstance(array := as_array(leaf), np.ndarray):
            form.append((label, str(array.shape)))
            numbers.append(array.ravel())
        else:
            form.append((label, repr(leaf)))
    return tuple(form), np.concatenate(numbers)
