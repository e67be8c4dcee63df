"""Questions about arrays that several recognisers ask."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from autograder.cases.compare import expect
from reference.arrays import Array
from reference.layers import ACTIVATIONS


def same(yours: Array, right: Array) -> Array:
    """Like `close`, but entry by entry."""
    return np.abs(yours - right) <= expect({"x": right})["x"].allowed


def is_vector(array: Array) -> bool:
    """Flat, a row or a column."""
    return np.size(array) in np.shape(array)


def products(a: Array, b: Array) -> Iterator[Array]:
    """Every matrix product of the two: in either order, and with either transposed."""
    for left, right in ((a, b), (a, b.T), (a.T, b), (a.T, b.T)):
        if a.ndim == b.ndim == 2 and left.shape[1] == right.shape[0]:
            yield left @ right
            yield right.T @ left.T


def softmax(scores: Array, axis: int | None) -> Array:
    exponentials = np.exp(scores - scores.max())
    return exponentials / exponentials.sum(axis, keepdims=True)


def activate(kinds: Any, z: Array) -> tuple[Array, Array]:
    """The output and the slope. `kinds` is one activation's name, or an array of names."""
    out = slope = np.full(np.shape(z), np.nan)
    for kind in ACTIVATIONS.keys() & np.ravel(kinds).tolist():
        value, backward = ACTIVATIONS[kind].rule(z)
        out = np.where(kinds == kind, value, out)
        slope = np.where(kinds == kind, backward(1.0)[0], slope)
    return out, slope


def squashing_kinds(x: Array, out: Array) -> Array:
    """At each entry "sigmoid" or "tanh", if it went through one of them, and otherwise ""."""
    kinds = ["sigmoid", "tanh"]
    return np.select([same(out, activate(kind, x)[0]) for kind in kinds], kinds, "")


def is_squashed(x: Array, out: Array) -> Array:
    """Near 0, a ReLU would pass for a tanh."""
    return (squashing_kinds(x, out) != "") & ~same(out, np.maximum(x, 0))
