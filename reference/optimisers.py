"""Ways to turn gradients into new weights. None of them changes its arguments.

An optimiser looks after one array, and remembers what it needs of the gradients so far.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from reference.arrays import Array, require_shape


class Optimiser(Protocol):
    rate: float  # may be changed between steps

    def step(self, w: Array, gradient: Array) -> Array:
        """The weights after one update."""


@dataclass
class SGD:
    """Step against the gradient, which points uphill."""

    rate: float

    def step(self, w: Array, gradient: Array) -> Array:
        require_shape("the gradient", gradient, np.shape(w))
        return w - self.rate * gradient


@dataclass
class Momentum:
    """Let the gradient change the velocity, and the velocity change the weights."""

    rate: float
    momentum: float = 0.9
    velocity: Array = field(default=0.0, init=False)

    def step(self, w: Array, gradient: Array) -> Array:
        require_shape("the gradient", gradient, np.shape(w))
        self.velocity = self.momentum * self.velocity - self.rate * gradient
        return w + self.velocity


@dataclass
class Nesterov:
    """Momentum that looks ahead: w is kept where the velocity is about to carry it."""

    rate: float
    momentum: float = 0.9
    velocity: Array = field(default=0.0, init=False)

    def step(self, w: Array, gradient: Array) -> Array:
        require_shape("the gradient", gradient, np.shape(w))
        self.velocity = self.momentum * self.velocity - self.rate * gradient
        return w + self.momentum * self.velocity - self.rate * gradient


@dataclass
class RMSProp:
    """Divide each gradient by its recent size, so that all weights move at a similar pace."""

    rate: float
    decay: float = 0.99
    epsilon: float = 1e-8
    mean_square: Array = field(default=0.0, init=False)

    def step(self, w: Array, gradient: Array) -> Array:
        require_shape("the gradient", gradient, np.shape(w))
        self.mean_square = self.decay * self.mean_square + (1 - self.decay) * gradient**2
        return w - self.rate * gradient / (np.sqrt(self.mean_square) + self.epsilon)


@dataclass
class Adam:
    """RMSProp on a running mean of the gradients."""

    rate: float
    beta1: float = 0.9
    beta2: float = 0.999
    epsilon: float = 1e-8
    mean: Array = field(default=0.0, init=False)
    mean_square: Array = field(default=0.0, init=False)
    steps: int = field(default=0, init=False)

    def step(self, w: Array, gradient: Array) -> Array:
        require_shape("the gradient", gradient, np.shape(w))
        self.steps += 1
        self.mean = self.beta1 * self.mean + (1 - self.beta1) * gradient
        self.mean_square = self.beta2 * self.mean_square + (1 - self.beta2) * gradient**2
        # Both means start at 0, which drags them down at first. These divisions undo that.
        mean = self.mean / (1 - self.beta1**self.steps)
        mean_square = self.mean_square / (1 - self.beta2**self.steps)
        return w - self.rate * mean / (np.sqrt(mean_square) + self.epsilon)


def sgd_step(
    params: Mapping[str, Array], grads: Mapping[str, Array], rate: float
) -> dict[str, Array]:
    """Every parameter after one step. `grads` may hold other names too, as a trace's does."""
    if missing := [name for name in params if name not in grads]:
        raise ValueError(f"no gradient for the parameters {missing}")
    return {name: SGD(rate).step(w, grads[name]) for name, w in params.items()}


def decayed_rate(rate: float, decay: float, epoch: int) -> float:
    """The rate for an epoch, counted from 0. `rate` is always the first rate, not the latest."""
    return rate / (1 + decay * epoch)
