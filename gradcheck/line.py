"""f along a straight line through x, which makes every question one about a single slope."""

from typing import NamedTuple

import numpy as np

from gradcheck.nest import Array
from gradcheck.objective import Leaf, Objective, epsilon_of


class Rung(NamedTuple):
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
        self.objective, self.leaf, self.where = objective, leaf, where
        self.direction, self._claim = direction, claim
        self.claimed = float(claim @ direction)
        self.epsilon = epsilon_of(leaf.values)
        # A tiny x may belong to an ordinary function, which needs ordinary steps.
        self.longest_step = max(1.0, 1 / float(np.abs(direction).max()))
        self._start = leaf.values[where]
        self._rungs: dict[float, Rung] = {}

    def rung(self, step: float) -> Rung:
        if step not in self._rungs:
            self._rungs[step] = self._measure(step)
        return self._rungs[step]

    def _measure(self, step: float) -> Rung:
        # x + step is rounded. Find the move really made away from zero: that one is exact
        # in both directions.
        move = np.abs(self._start)
        move = (move + step * np.abs(self.direction)).astype(move.dtype, copy=False) - move
        np.copysign(move, self.direction, out=move, casting="same_kind")
        above, rounding_above = self._rise(self._start + move)
        below, rounding_below = self._rise(self._start - move)
        odd, even = (above - below) / 2, (above + below) / 2
        if move.size == 1:
            step = float(move[0] / self.direction[0]) or step
        else:
            # Rounding also pushed us off the line; the claim says what that added to f.
            odd -= float(self._claim @ (move - step * self.direction))
        return Rung(step, odd, even, max(rounding_above, rounding_below, self.objective.scatter))

    def _rise(self, values: Array) -> tuple[float, float]:
        return self.objective.rise(self.objective.argument(self.leaf, self.where, values))


def sizes(values: Array) -> Array:
    """The natural unit for a step in each element. Zero has none, so it gets one."""
    tiniest = np.finfo(values.dtype).tiny
    return np.where(values == 0, 1.0, np.maximum(np.abs(values), tiniest, dtype=float))


def axis(objective: Objective, leaf: Leaf, position: int, claim: float = 0.0) -> Line:
    """The line along which one element moves."""
    where = np.array([position])
    return Line(objective, leaf, where, sizes(leaf.values[where]), np.array([claim]))
