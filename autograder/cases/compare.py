"""Set a student's numbers against the right ones. Shapes must match exactly."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from autograder.nests import leaves, map_leaves
from autograder.result import Comparison, Number, Numbers
from autograder.sandbox import Absent, Opaque

# Wide enough for float32 and for the 1e-8 that guards a logarithm; a 0.01% error still shows.
RELATIVE = 5e-5
# An entry near zero is the difference of larger numbers, and inherits their error.
OF_ITS_ARRAY, OF_ITS_CASE = 5e-6, 1e-6
ROUNDING = 1e-12
# The looseness of deep graphs: rounding grows with depth, and faults in wiring are never subtle.
DEEP = 50.0
LARGEST_KEPT = 2_000


class Expected(NamedTuple):
    """One right array, and how far from it each entry may lie."""

    value: Any
    allowed: Any


def expect(
    answers: Mapping[str, Any], scale: float = 0.0, looseness: float = 1.0
) -> dict[str, Any]:
    """The same nest of answers, with an `Expected` for each array. This is the one tolerance."""
    arrays = {label: np.asarray(x, dtype=float) for label, x in leaves(dict(answers)).items()}
    sizes = {label: np.abs(array) for label, array in arrays.items()}
    largest = {label: size.max(initial=0) for label, size in sizes.items()}
    slack = OF_ITS_CASE * max([scale, *largest.values()]) + ROUNDING
    if math.isinf(slack):  # or else every number would be close to infinity
        slack = math.nan

    def expected(label: str, _: Any) -> Expected:
        allowed = RELATIVE * sizes[label] + OF_ITS_ARRAY * largest[label] + slack
        return Expected(arrays[label], looseness * allowed)

    return dict(map_leaves(expected, dict(answers)))


@dataclass(frozen=True)
class Unusable:
    """What came back in place of numbers."""

    found: Any
    wanted: Any = None  # the list or dict that it should have been like

    def __str__(self) -> str:
        return f"{_described(self.found)} instead of {_described(self.wanted, 'numbers')}"


class Pair:
    """One array or number: the student's, and the right one."""

    def __init__(self, label: str, yours: Any, expected: Any, allowed: Any = 0.0) -> None:
        self.label, self.expected, self.allowed = label, expected, allowed
        self.yours = yours  # an array of floats, or Unusable
        self.is_numeric = not isinstance(yours, Unusable)
        self.fits = self.is_numeric and yours.shape == expected.shape
        self.is_right = self.fits and bool(self.matches.all())

    @property
    def matches(self) -> Any:
        return np.abs(self.yours - self.expected) <= self.allowed

    @property
    def has_right_numbers(self) -> bool:
        """It is right, or would be but for axes of length 1: (D,) for (1, D), say."""
        if self.fits or not self.is_numeric:
            return self.is_right
        squeezed = map(np.squeeze, (self.yours, self.expected, self.allowed))
        return Pair(self.label, *squeezed).is_right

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


def pair_up(yours: Mapping[str, Any], expected: Mapping[str, Any]) -> list[Pair]:
    """A pair for each array in a nest from `expect`, however deep in lists and dicts it lies."""
    return [pair for name in expected for pair in _pairs(name, yours.get(name), expected[name])]


def _pairs(label: str, yours: Any, expected: Any) -> Iterator[Pair]:
    if isinstance(expected, Expected):
        yield Pair(label, as_array(yours), *expected)
    elif isinstance(expected, dict) and isinstance(yours, dict):
        for key in expected:
            yield from _pairs(f"{label}[{key!r}]", yours.get(key), expected[key])
    elif isinstance(expected, list) and _length(yours) == len(expected):
        for n, part in enumerate(expected):
            yield from _pairs(f"{label}[{n}]", yours[n], part)
    else:
        yield Pair(label, Unusable(yours, expected), None)


def _length(value: Any) -> int | None:
    return len(value) if isinstance(value, list) or np.ndim(value) > 0 else None


def close(yours: Any, right: Any, scale: float = 0.0, looseness: float = 1.0) -> bool:
    """Whether the two agree as closely as marks demand. None agrees with nothing."""
    return all_right(pair_up({"x": yours}, expect({"x": right}, scale, looseness)))


def all_right(pairs: Iterable[Pair]) -> bool:
    return all(pair.is_right for pair in pairs)


def as_array(value: Any) -> Any:
    """The value as an array of floats, or else as Unusable."""
    try:
        array = np.asarray(value)
    except ValueError:  # a ragged list
        return Unusable(value)
    return array.astype(float, copy=False) if array.dtype.kind in "biuf" else Unusable(value)


def flat_numbers(nest: Any) -> Any:
    """All the numbers of a nest in one flat array, or None if any are missing."""
    parts = [as_array(leaf) for leaf in leaves(nest, "nest").values()]
    if not parts or any(isinstance(part, Unusable) for part in parts):
        return None
    return np.concatenate([part.ravel() for part in parts])


def _described(value: Any, if_none: str = "None") -> str:
    match value:
        case None:
            return if_none
        case Absent(owner):
            return owner if owner == "None" else f"a {owner}"
        case Opaque(type_name):
            return f"a {type_name}"
        case list():
            return f"a list of {len(value)}"
        case np.ndarray():
            return f"an array of {value.dtype}"
    return f"a {type(value).__name__}"


def stored(array: Any) -> Numbers:
    values = array.ravel().tolist() if array.size <= LARGEST_KEPT else []
    return Numbers(array.shape, tuple(map(stored_number, values)))


def stored_number(value: float) -> Number:
    # Twelve digits are more than anyone reads, and the last few differ between machines.
    return float(f"{value:.12g}") if math.isfinite(value) else str(value)
