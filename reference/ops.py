"""The basic gates, each with its local gradient beside it.

Every `backward` is the chain rule: the upstream gradient times the gate's own slope. A gate knows
nothing about the rest of the graph; ordering and summing belong to the engine.
"""

from typing import Any

import numpy as np

from reference.arrays import Array, Axes, Shape, unbroadcast
from reference.graph import Backward, op


@op
def add(x: Array, y: Array) -> tuple[Array, Backward]:
    """Passes the gradient on to both inputs."""

    def backward(upstream: Array) -> tuple[Array, Array]:
        return unbroadcast(upstream, x), unbroadcast(upstream, y)

    return x + y, backward


@op
def sub(x: Array, y: Array) -> tuple[Array, Backward]:
    """Passes the gradient on, negated for the second input."""

    def backward(upstream: Array) -> tuple[Array, Array]:
        return unbroadcast(upstream, x), unbroadcast(-upstream, y)

    return x - y, backward


@op
def mul(x: Array, y: Array) -> tuple[Array, Backward]:
    """Scales the gradient of each input by the other input."""

    def backward(upstream: Array) -> tuple[Array, Array]:
        return unbroadcast(upstream * y, x), unbroadcast(upstream * x, y)

    return x * y, backward


@op
def div(x: Array, y: Array) -> tuple[Array, Backward]:
    quotient = x / y

    def backward(upstream: Array) -> tuple[Array, Array]:
        dx = upstream / y
        dy = -upstream * quotient / y  # -x / y^2, without a square that could overflow
        return unbroadcast(dx, x), unbroadcast(dy, y)

    return quotient, backward


@op
def maximum(x: Array, y: Array) -> tuple[Array, Backward]:
    """Routes the whole gradient to the larger input, or to the first if they tie."""

    def backward(upstream: Array) -> tuple[Array, Array]:
        return unbroadcast(upstream * (x >= y), x), unbroadcast(upstream * (x < y), y)

    return np.maximum(x, y), backward


@op
def neg(x: Array) -> tuple[Array, Backward]:
    def backward(upstream: Array) -> tuple[Array]:
        return (-upstream,)

    return -x, backward


@op
def power(x: Array, *, exponent: float) -> tuple[Array, Backward]:
    def backward(upstream: Array) -> tuple[Array]:
        if exponent == 0:  # x^0 is flat everywhere, but the formula would divide by x
            return (upstream * 0.0,)
        return (upstream * exponent * x ** (exponent - 1),)

    return x**exponent, backward


@op
def exp(x: Array) -> tuple[Array, Backward]:
    y = np.exp(x)

    def backward(upstream: Array) -> tuple[Array]:
        return (upstream * y,)  # exp is its own slope

    return y, backward


@op
def log(x: Array) -> tuple[Array, Backward]:
    def backward(upstream: Array) -> tuple[Array]:
        return (upstream / x,)

    return np.log(x), backward


@op
def sin(x: Array) -> tuple[Array, Backward]:
    def backward(upstream: Array) -> tuple[Array]:
        return (upstream * np.cos(x),)

    return np.sin(x), backward


@op
def tanh(x: Array) -> tuple[Array, Backward]:
    y = np.tanh(x)

    def backward(upstream: Array) -> tuple[Array]:
        return (upstream * (1 - y**2),)  # dy/dx = 1 - tanh(x)^2

    return y, backward


@op
def sigmoid(x: Array) -> tuple[Array, Backward]:
    y = np.exp(-np.logaddexp(0, -x))  # 1 / (1 + exp(-x)), but with no overflow at x = -1000

    def backward(upstream: Array) -> tuple[Array]:
        return (upstream * y * (1 - y),)

    return y, backward


@op
def relu(x: Array) -> tuple[Array, Backward]:
    """Lets the gradient through where the input was positive. At 0 the slope is 0."""

    def backward(upstream: Array) -> tuple[Array]:
        return (upstream * (x > 0),)

    return np.maximum(x, 0.0), backward


@op
def leaky_relu(x: Array, *, slope: float = 0.01) -> tuple[Array, Backward]:
    scale = np.where(x > 0, 1.0, slope)

    def backward(upstream: Array) -> tuple[Array]:
        return (upstream * scale,)

    return x * scale, backward


@op
def matmul(x: Array, y: Array) -> tuple[Array, Backward]:
    def backward(upstream: Array) -> tuple[Array, Array]:
        # As in NumPy, a vector stands for a column on the right and for a row on the left.
        left, right = x, y
        if y.ndim == 1:
            right, upstream = y[:, None], np.expand_dims(upstream, -1)
        if x.ndim == 1:
            left, upstream = x[None, :], np.expand_dims(upstream, -2)
        dx = unbroadcast(upstream @ right.swapaxes(-1, -2), left)
        dy = unbroadcast(left.swapaxes(-1, -2) @ upstream, right)
        return dx.reshape(x.shape), dy.reshape(y.shape)

    return np.matmul(x, y), backward


@op
def total(x: Array, *, axis: Axes = None, keepdims: bool = False) -> tuple[Array, Backward]:
    """The sum of the entries. Like `add`, it passes the gradient on to every term."""

    def backward(upstream: Array) -> tuple[Array]:
        return (_spread(upstream, x, axis),)

    return np.sum(x, axis, keepdims=keepdims), backward


@op
def mean(x: Array, *, axis: Axes = None, keepdims: bool = False) -> tuple[Array, Backward]:
    y = np.mean(x, axis, keepdims=keepdims)

    def backward(upstream: Array) -> tuple[Array]:
        return (_spread(upstream, x, axis) * np.size(y) / np.size(x),)

    return y, backward


def _spread(upstream: Array, x: Array, axis: Axes) -> Array:
    """Copy a gradient along the axes of x that were summed away."""
    if axis is not None and np.ndim(upstream) < np.ndim(x):
        upstream = np.expand_dims(upstream, axis)
    return upstream * np.ones_like(x)


@op
def broadcast_to(x: Array, *, shape: Shape) -> tuple[Array, Backward]:
    """The opposite of `total`: it copies on the way forward, and sums on the way back."""

    def backward(upstream: Array) -> tuple[Array]:
        return (unbroadcast(upstream, x),)

    return np.broadcast_to(x, shape), backward


@op
def reshape(x: Array, *, shape: Shape) -> tuple[Array, Backward]:
    def backward(upstream: Array) -> tuple[Array]:
        return (np.reshape(upstream, np.shape(x)),)

    return np.reshape(x, shape), backward


@op
def transpose(x: Array, *, axes: tuple[int, ...] | None = None) -> tuple[Array, Backward]:
    """Puts the axes in this order, or else reverses them. The way back is the inverse order."""

    def backward(upstream: Array) -> tuple[Array]:
        inverse = None if axes is None else np.argsort(np.mod(axes, x.ndim))
        return (np.transpose(upstream, inverse),)

    return np.transpose(x, axes), backward


@op
def swapaxes(x: Array, *, axes: tuple[int, int] | None = None) -> tuple[Array, Backward]:
    """Exchanges two axes, by default the last two. Doing so again undoes it."""
    first, second = axes or (-2, -1)

    def backward(upstream: Array) -> tuple[Array]:
        return (np.swapaxes(upstream, first, second),)

    return np.swapaxes(x, first, second), backward


@op
def select(x: Array, *, index: Any) -> tuple[Array, Backward]:
    """`x[index]`. An entry that is picked twice gets both gradients."""

    def backward(upstream: Array) -> tuple[Array]:
        dx = np.zeros_like(x)
        np.add.at(dx, index, upstream)  # `dx[index] += upstream` would keep only one of them
        return (dx,)

    return x[index], backward
