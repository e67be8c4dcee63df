"""How a student's numbers differ from the right ones. These are facts; diagnosis finds causes."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from autograder.cases.compare import close
from autograder.report.text import names
from autograder.result import Comparison, Numbers

Floats = NDArray[np.float64]
LARGEST_ROUND_FACTOR = 12
MOST_NAMED = 4
EMPTY_SLICE = "A slice such as `[0:-0]` selects nothing, since `-0` is `0`."


def as_array(numbers: Numbers) -> Floats:
    return np.array([float(value) for value in numbers.values]).reshape(numbers.shape)


def is_misshapen(comparison: Comparison) -> bool:
    return comparison.yours.shape != comparison.expected.shape


def is_wrong(comparison: Comparison) -> bool:
    return bool(comparison.wrong) or is_misshapen(comparison)


def wrong_shape(comparison: Comparison) -> str:
    yours, expected = (
        f"an array of shape {shape}" if shape else "a single number"
        for shape in (comparison.yours.shape, comparison.expected.shape)
    )
    if 0 in comparison.yours.shape:
        yours = f"empty, with shape {comparison.yours.shape}"
    return f"`{comparison.label}` is {yours}, but should be {expected}."


def swaps(comparisons: Sequence[Comparison]) -> dict[str, str]:
    """Each wrong result that is another's expected value, with that other's label."""
    wrong = [c for c in comparisons if is_wrong(c)]
    return {
        c.label: other.label
        for c in wrong
        for other in wrong
        if c is not other and _is_same(c.yours, other.expected)
    }


def _is_same(yours: Numbers, expected: Numbers) -> bool:
    """Zeros do not count: they come about in too many ways."""
    return (
        any(yours.values)
        and yours.shape == expected.shape
        and close(as_array(yours), as_array(expected))
    )


def wrong_entries(comparison: Comparison) -> str:
    """How many entries of an array are wrong, and the part of it that holds them all."""
    label, shape, count = comparison.label, comparison.expected.shape, len(comparison.wrong)
    size = math.prod(shape)
    if count == size:
        return f"Every entry of `{label}` is wrong."
    indices = np.unravel_index(comparison.wrong, shape)
    first = [f"{label}[{', '.join(map(str, i))}]" for i in np.transpose(indices)[:MOST_NAMED]]
    if count <= MOST_NAMED:
        return f"Of {size:,} entries, only {names(first)} {'is' if count == 1 else 'are'} wrong."
    if not comparison.expected.values:  # of so large an array, only the first few are recorded
        return f"At least {count:,} of {size:,} entries are wrong, starting at `{first[0]}`."
    spans = [span(min(i), max(i) + 1, n) for i, n in zip(indices, shape, strict=True)]
    where = "" if set(spans) == {":"} else f", all within `{label}[{', '.join(spans)}]`"
    return f"{count:,} of the {size:,} entries of `{label}` are wrong{where}."


def span(start: int, stop: int, length: int) -> str:
    """A range along one axis, as an index in Python."""
    if stop - start == length:
        return ":"
    return str(start) if stop - start == 1 else f"{start}:{stop}"


def pattern(comparison: Comparison) -> str:
    """What all the wrong numbers have in common, if anything."""
    if not comparison.wrong or not comparison.yours.values:
        return ""
    yours, expected = as_array(comparison.yours), as_array(comparison.expected)
    wrong = list(comparison.wrong)
    with np.errstate(all="ignore"):  # a student's numbers may be anything at all
        found = _rearrangement(yours, expected)
        if found:
            return f"Your `{comparison.label}` {found}."
        found = _relation(yours.ravel()[wrong], expected.ravel()[wrong])
    where = "Your" if len(wrong) == yours.size else "Where it is wrong, your"
    return f"{where} `{comparison.label}` {found}." if found else ""


def _rearrangement(yours: Floats, expected: Floats) -> str:
    if yours.ndim == 2 and close(yours.T, expected):
        return "is the transpose of the right one"
    if close(np.sort(yours, axis=None), np.sort(expected, axis=None)):
        return "holds the right numbers in the wrong places"
    return ""


def _relation(yours: Floats, expected: Floats) -> str:
    if not np.isfinite(yours).all():
        return "is not finite" if not np.isfinite(yours).any() else ""
    if not yours.any():
        return "is zero"
    if not expected.any():
        return "should be zero"
    if close(yours, -expected):
        return "has the right size but the opposite sign"
    # Any one number is some multiple of another, so that alone is not worth saying.
    is_varied = not close(expected, np.full_like(expected, expected[0]))
    largest = np.abs(expected).argmax()
    factor, offset = yours[largest] / expected[largest], yours[largest] - expected[largest]
    if close(yours / factor, expected):
        if round_factor := _round_factor(factor):
            return f"is {round_factor} the right value"
        if is_varied and not close(factor, 1):
            return f"is {factor:.5g} times the right value"
    if is_varied and close(yours - expected, np.full_like(expected, offset)):
        return f"is too {'large' if offset > 0 else 'small'} by {abs(offset):.5g}"
    return ""


def _round_factor(factor: float) -> str:
    sign = "-" if factor < 0 else ""
    for whole in range(2, LARGEST_ROUND_FACTOR + 1):
        if close(abs(factor), whole):
            return f"{sign}{whole} times"
        if close(abs(factor), 1 / whole):
            return f"{sign}1/{whole} of"
    return ""
