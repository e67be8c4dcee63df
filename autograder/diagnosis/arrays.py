"""Questions about arrays that the tests of several mistakes ask."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from autograder.judge.compare import Pair, as_array
from reference.arrays import Array


def close(yours: Any, predicted: Any) -> bool:
    """Whether the two agree as closely as marks demand. None agrees with nothing."""
    predicted = np.asarray(predicted, dtype=float)
    pair = Pair("", as_array(yours), predicted, slack=1e-9)
    return pair.is_right and bool(np.isfinite(predicted).all())


def same(a: Array, b: Array) -> Array:
    """True at each entry where the two agree."""
    return np.abs(a - b) <= 1e-7 + 5e-5 * np.abs(b)


def is_vector(array: Array) -> bool:
    """Flat, a row or a column."""
    return np.size(array) in np.shape(array)


def products(a: Array, b: Array) -> Iterator[Array]:
    """Every matrix product of the two: in either order, and with either transposed."""
    for left, right in ((a, b), (a, b.T), (a.T, b), (a.T, b.T)):
        if left.shape[1] == right.shape[0]:
            yield left @ right
            yield right.T @ left.T


def sigmoid(z: Array) -> Array:
    return (1 + np.tanh(z / 2)) / 2


def softmax(scores: Array, axis: int | None) -> Array:
    exponentials = np.exp(scores - scores.max())
    return exponentials / exponentials.sum(axis, keepdims=True)
