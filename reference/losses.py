"""Losses: each reduces a network's output to the one number that training lowers."""

import numpy as np
from numpy.typing import ArrayLike

from reference.arrays import Array, require_axes, require_shape
from reference.graph import Backward, op
from reference.layers import log_probabilities


@op
def hinge_loss(scores: Array, *, labels: ArrayLike, margin: float = 1.0) -> tuple[Array, Backward]:
    """The mean over rows of the sum over wrong classes of max(0, wrong - true + margin)."""
    is_true = _one_hot(labels, scores)
    shortfalls = np.maximum(0, scores - scores[is_true][:, None] + margin)
    shortfalls[is_true] = 0  # the true class does not compete with itself

    def backward(upstream: Array) -> tuple[Array]:
        # Each class that is too close is pushed down, and pushes the true class up as much.
        too_close = shortfalls > 0
        slopes = too_close - is_true * too_close.sum(axis=1, keepdims=True)
        return (upstream * slopes / len(scores),)

    return shortfalls.sum() / len(scores), backward


@op
def softmax_loss(scores: Array, *, labels: ArrayLike) -> tuple[Array, Backward]:
    """Cross-entropy: the mean over rows of -log(the probability of the true class)."""
    is_true = _one_hot(labels, scores)
    log_p = log_probabilities(scores)

    def backward(upstream: Array) -> tuple[Array]:
        return (upstream * (np.exp(log_p) - is_true) / len(scores),)

    return -log_p[is_true].mean(), backward


@op
def squared_error(prediction: Array, target: Array) -> tuple[Array, Backward]:
    """Half the sum of the squared errors. The half cancels the 2 in the derivative."""
    require_shape("target", target, np.shape(prediction))
    error = prediction - target

    def backward(upstream: Array) -> tuple[Array, Array]:
        return upstream * error, -upstream * error

    return np.sum(error**2) / 2, backward


@op
def l2_penalty(w: Array) -> tuple[Array, Backward]:
    """The sum of the squared weights, with no half."""

    def backward(upstream: Array) -> tuple[Array]:
        return (upstream * 2 * w,)

    return np.sum(w**2), backward


def _one_hot(labels: ArrayLike, scores: Array) -> Array:
    """True at each row's own class."""
    require_axes("scores", scores, "samples", "classes")
    require_shape("labels", labels, scores.shape[:1])
    is_true = np.asarray(labels)[:, None] == np.arange(scores.shape[1])
    if not is_true.any(axis=1).all():
        raise ValueError(f"labels must be whole numbers from 0 to {scores.shape[1] - 1}")
    return is_true
