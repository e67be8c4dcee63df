"""Set a student's numbers against the right ones. Shapes must match exactly."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from autograder.nests import leaves
from autograder.result import Comparison, Number, Numbers, Symptom
from autograder.sandbox import Opaque

# Wide enough for float32 and for the 1e-8 that guards a logarithm; a 0.01% error still shows.
RELATIVE = 5e-5
OF_LARGEST = 5e-6  # an entry near zero is the difference of larger ones, and inherits their error
LARGEST_KEPT = 2_000


@dataclass(frozen=True)
class Pair:
    """One array or number: the student's, and the right one."""

    label: str
    yours: Any  # an array, or a few words on what came back instead
    expected: Any
    slack: float = 0.0

    @property
    def is_numeric(self) -> bool:
        return not isinstance(self.yours, str)

    @property
    def fits(self) -> bool:
        return self.is_numeric and self.yours.shape == self.expected.shape

    @property
    def matches(self) -> Any:
        size = np.abs(self.expected)
        allowed = RELATIVE * size + OF_LARGEST * size.max(initial=0) + self.slack
        return np.abs(self.yours - self.expected) <= allowed

    @cached_property
    def is_right(self) -> bool:
        return self.fits and bool(self.matches.all())

    @property
    def error(self) -> float:
        """The largest difference, relative to the largest entry."""
        largest = np.abs(self.expected).max(initial=0)
        return float(np.abs(self.yours - self.expected).max() / largest) if largest else 0.0

    def to_comparison(self) -> Comparison:
        wrong = np.flatnonzero(~self.matches)[:LARGEST_KEPT].tolist() if self.fits else []
        return Comparison(
            label=self.label,
            yours=stored(self.yours),
            expected=stored(self.expected),
            wrong=tuple(wrong),
        )


def pair_up(yours: Mapping[str, Any], expected: Mapping[str, Any], looser: float = 1) -> list[Pair]:
    """A pair for each array in `expected`, however deep in lists and dicts it lies."""
    largest = max((np.abs(x).max(initial=0) for x in leaves(expected).values()), default=0)
    slack = 1e-12 + looser * OF_LARGEST / 20 * largest
    return [
        pair for name in expected for pair in _pairs(name, yours.get(name), expected[name], slack)
    ]


def _pairs(label: str, yours: Any, expected: Any, slack: float) -> Iterator[Pair]:
    if isinstance(expected, dict) and isinstance(yours, dict):
        for key in expected:
            yield from _pairs(f"{label}[{key!r}]", yours.get(key), expected[key], slack)
    elif isinstance(expected, list) and _length(yours) == len(expected):
        for n, part in enumerate(expected):
            yield from _pairs(f"{label}[{n}]", yours[n], part, slack)
    elif isinstance(expected, dict | list):
        yield Pair(label, f"{describe(yours)} instead of {describe(expected)}", expected)
    else:
        yield Pair(label, as_array(yours), np.asarray(expected, dtype=float), slack)


def _length(value: Any) -> int | None:
    return len(value) if isinstance(value, list) or np.ndim(value) > 0 else None


def as_array(value: Any) -> Any:
    """The value as an array of floats, or a few words on what it is instead."""
    try:
        array = np.asarray(value)
    except ValueError:  # a ragged list
        return describe(value)
    return array.astype(float) if array.dtype.kind in "biuf" else describe(value)


def describe(value: Any) -> str:
    match value:
        case None:
            return "None"
        case Opaque():
            return f"a {value.type_name}"
        case list():
            return f"a list of {len(value)}"
        case np.ndarray():
            return f"an array of {value.dtype}"
    return f"a {type(value).__name__}"


def all_right(pairs: Iterable[Pair]) -> bool:
    return all(pair.is_right for pair in pairs)


def mismatch(pairs: Sequence[Pair], of_numbers: Symptom) -> tuple[Symptom, dict[str, Any]]:
    """How the first wrong pair is wrong, and the facts for its `Failure`."""
    ordered = sorted(pairs, key=lambda pair: pair.is_right)
    wrong = ordered[0]
    if not wrong.is_numeric:
        return Symptom.FORM, {"detail": f"{wrong.yours} for {wrong.label}"}
    comparisons = tuple(pair.to_comparison() for pair in ordered if pair.is_numeric)
    return of_numbers if wrong.fits else Symptom.SHAPE, {"comparisons": comparisons}


def stored(array: Any) -> Numbers:
    values = array.ravel().tolist() if array.size <= LARGEST_KEPT else []
    return Numbers(array.shape, tuple(map(stored_number, values)))


def stored_number(value: float) -> Number:
    # Twelve digits are more than anyone reads, and the last few differ between machines.
    return float(f"{value:.12g}") if math.isfinite(value) else str(value)
