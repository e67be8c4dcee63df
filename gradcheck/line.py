"""f along a straight line through x, which makes every question one about a single slope."""

from typing import NamedTuple

import numpy as np

from gradcheck import constants as c
from gradcheck.nest import Array
from gradcheck.objective import Objective, epsilon_of
from gradcheck.point import Leaf


class Sample(NamedTuple):
    """What f does at one step either side of x."""

    step: float
    odd: float  # (f(x + step) - f(x - step)) / 2, which is slope * step + O(step^3)
    even: float  # (f(x + step) + f(x - step)) / 2 - f(x), which is O(step^2)
    rounding: float  # the least error that the type of f's result allows


class Line:
    """The points x + t * direction, where only the elements at `where` in one leaf move.

    The direction is about as large as those elements, so t is a relative step.
    """

    def __init__(
        self, objective: Objective, leaf: Leaf, where: Array, direction: Array, claim: Array
    ) -> None:
        self.objective, self.leaf, self.where, self.direction = objective, leaf, where, direction
        self.claimed = float(claim[where] @ direction)
        self.epsilon = epsilon_of(leaf.values)
        self.shortest_step = c.SHORTEST_STEP * self.epsilon
        # A tiny x may belong to an ordinary function, which needs ordinary steps.
        self.longest_step = max(1.0, 1 / float(np.abs(direction).max()))
        self.near_step = max(c.NEAR_STEP, c.NEAR_DISTANCE * self.longest_step)
        self._claim = claim
        self._samples: dict[float, Sample] = {}

    def sample(self, step: float) -> Sample:
        if step not in self._samples:
            self._samples[step] = self._measure(step)
        return self._samples[step]

    def _measure(self, step: float) -> Sample:
        move = self._real_move(step)
        above, below = self._rise(move), self._rise(-move)
        odd, even = (above - below) / 2, (above + below) / 2
        if move.size == 1:
            step = float(move[0] / self.direction[0]) or step
        else:
            # Rounding also pushed us off the line; the claim says what that added to f.
            odd -= float((move - step * self.direction) @ self._claim[self.where])
        rounding = self.objective.epsilon * max(self.objective.size, abs(above), abs(below))
        return Sample(step, odd, even, max(rounding, self.objective.scatter))

    def _real_move(self, step: float) -> Array:
        """x + step is rounded. This is the move that it really makes, and x - move is exact too."""
        start = np.abs(self.leaf.values[self.where])
        move = (start + step * np.abs(self.direction)).astype(start.dtype, copy=False)
        move -= start
        return np.asarray(np.copysign(move, self.direction, out=move, casting="same_kind"))

    def _rise(self, move: Array) -> float:
        return self.objective.rise(self.objective.argument(self.leaf, self.where, move))


def usual_step(epsilon: float) -> float:
    """The relative step that suits most functions."""
    return float(c.USUAL_STEP * epsilon ** (1 / 3))


def sizes(values: Array) -> Array:
    """The natural unit for a step in each element. Zero has none, so it gets one."""
    size = np.abs(values, dtype=float)
    size[size == 0] = 1
    return np.asarray(np.maximum(size, np.finfo(values.dtype).tiny))


def evened_sizes(values: Array) -> Array:
    """The same, but at least the median, so that the small elements move too."""
    size = sizes(values)
    return np.asarray(np.maximum(size, np.median(size))) if size.size else size


def axis(objective: Objective, leaf: Leaf, position: int, claim: Array) -> Line:
    """The line along which one element moves."""
    where = np.array([position])
    return Line(objective, leaf, where, sizes(leaf.values[where]), claim)
