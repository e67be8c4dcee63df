"""A small dense network whose backward pass can be made to go wrong. Samples are in columns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest
from typing import Any

import numpy as np

from autograder.diagnosis.arrays import sigmoid
from reference.arrays import Array

Curve = Callable[[Array], Array]

# Each activation, and its slope in terms of its output.
BENDS: dict[str, tuple[Curve, Curve]] = {
    "identity": (lambda z: z, np.ones_like),
    "relu": (lambda z: np.maximum(z, 0), lambda out: 1.0 * (out > 0)),
    "sigmoid": (sigmoid, lambda out: out * (1 - out)),
    "tanh": (np.tanh, lambda out: 1 - out**2),
}


def bend(kinds: Any, z: Array) -> Array:
    """`kinds` is one name, or a column of them."""
    return sum((kinds == kind) * function(z) for kind, (function, _) in BENDS.items())


def slope_from(kinds: Any, out: Array) -> Array:
    return sum((kinds == kind) * slope(out) for kind, (_, slope) in BENDS.items())


@dataclass(frozen=True)
class Layer:
    w: Array
    kinds: Any
    x: Array
    z: Array
    out: Array

    @cached_property
    def slope(self) -> Array:
        return slope_from(self.kinds, self.out)


# From the layers and the upstream gradient, to what each layer's parameters take as their own.
Backward = Callable[[Sequence[Layer], Array], list[Array]]


def forward(weights: list[Array], biases: list[Array], kinds: list[Any], x: Array) -> list[Layer]:
    layers = []
    for w, b, layer_kinds in zip_longest(weights, biases, kinds, fillvalue=0.0):
        z = w @ x + b
        layers.append(Layer(w, layer_kinds, x, z, bend(layer_kinds, z)))
        x = layers[-1].out
    return layers


def backpropagate(
    layers: Sequence[Layer], upstream: Array, slopes: Sequence[Array] = ()
) -> list[Array]:
    """The gradient at each layer's z, by the true slopes unless others are given."""
    flows: list[Array] = []
    for n in reversed(range(len(layers))):
        flows.insert(0, upstream * (slopes[n] if slopes else layers[n].slope))
        upstream = layers[n].w.T @ flows[0]
    return flows
