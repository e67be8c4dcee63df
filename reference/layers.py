"""Layers of a network, each with its local gradient beside it."""

from collections.abc import Sequence

import numpy as np

from reference.arrays import Array, require_axes, require_shape, unbroadcast
from reference.graph import Backward, Node, Operand, op
from reference.ops import matmul, relu, sigmoid, tanh


@op
def identity(x: Array) -> tuple[Array, Backward]:
    def backward(upstream: Array) -> tuple[Array]:
        return (upstream,)

    return x, backward


ACTIVATIONS = {activation.name: activation for activation in (identity, relu, sigmoid, tanh)}


@op
def activate(x: Array, b: Array, *, kinds: Sequence[str]) -> tuple[Array, Backward]:
    """sigma(x + b), with one row, one bias and one kind of activation for each neuron.

    x is one sample (n,), or a batch (n, B) with a sample in each column.
    """
    if x.shape[:1] != (len(kinds),) or not set(kinds) <= set(ACTIVATIONS):
        raise ValueError(f"kinds must hold one of {list(ACTIVATIONS)} per row of x, not {kinds!r}")
    if b.shape != x.shape:
        require_shape("b", b, (len(x), 1))

    bias = b.ravel() if x.ndim == 1 else b  # a flat x plus a column would make a square
    neurons = [ACTIVATIONS[kind].rule(z) for kind, z in zip(kinds, x + bias, strict=True)]
    outputs, backwards = zip(*neurons, strict=True)

    def backward(upstream: Array) -> tuple[Array, Array]:
        dz = np.array([back(row)[0] for back, row in zip(backwards, upstream, strict=True)])
        return dz, unbroadcast(dz, bias).reshape(b.shape)

    return np.array(outputs), backward


def network(
    weights: Sequence[Operand],
    biases: Sequence[Operand],
    kinds: Sequence[Sequence[str]],
    x: Operand,
) -> Node:
    """L linear maps `W @ x`, with an activation after each but the last."""
    if not len(biases) == len(kinds) == len(weights) - 1:
        raise ValueError(
            "a network takes L weights, L - 1 biases and L - 1 lists of kinds, "
            f"not {len(weights)}, {len(biases)} and {len(kinds)}"
        )
    for w, b, layer_kinds in zip(weights[:-1], biases, kinds, strict=True):
        x = activate(matmul(w, x), b, layer_kinds)
    return matmul(weights[-1], x)


@op
def dense(x: Array, w: Array, b: Array) -> tuple[Array, Backward]:
    """x w + b, with a sample in each row of x. A sample with several axes is flattened first."""
    require_axes("w", w, "inputs", "outputs")
    require_shape("b", b, w.shape[1:])
    if x.ndim < 2:
        raise ValueError("x must hold a sample in each row")
    rows = x.reshape(len(x), -1)

    def backward(upstream: Array) -> tuple[Array, Array, Array]:
        dx = (upstream @ w.T).reshape(x.shape)
        dw = rows.T @ upstream
        db = upstream.sum(axis=0)  # every sample used the same bias
        return dx, dw, db

    return rows @ w + b, backward


@op
def batch_norm(x: Array, gamma: Array, beta: Array, *, eps: float = 1e-5) -> tuple[Array, Backward]:
    """Standardise each column over the batch, as in training; then scale and shift it."""
    require_axes("x", x, "samples", "features")
    require_shape("gamma", gamma, x.shape[1:])
    require_shape("beta", beta, x.shape[1:])
    spread = np.sqrt(x.var(axis=0) + eps)
    z = (x - x.mean(axis=0)) / spread

    def backward(upstream: Array) -> tuple[Array, Array, Array]:
        dz = upstream * gamma
        # An entry of x reaches z by three routes: directly, by the mean, and by the spread.
        dx = (dz - dz.mean(axis=0) - z * (dz * z).mean(axis=0)) / spread
        return dx, (upstream * z).sum(axis=0), upstream.sum(axis=0)

    return gamma * z + beta, backward


@op
def softmax(scores: Array) -> tuple[Array, Backward]:
    """Turn each row of scores into probabilities."""
    p = np.exp(log_probabilities(scores))

    def backward(upstream: Array) -> tuple[Array]:
        # Raising one score raises its own probability and lowers all the others in its row.
        return (p * (upstream - (upstream * p).sum(axis=-1, keepdims=True)),)

    return p, backward


def log_probabilities(scores: Array) -> Array:
    # Shifting a row changes no probability, and with its top score at 0 nothing can overflow.
    shifted = scores - scores.max(axis=-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))
