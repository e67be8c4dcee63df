"""f far from x, which shows the size of the terms that cancel at x.

A saturated sigmoid(z) - 1 is tiny, but its rounding error is that of the 1. Nothing near x tells
it from a function that is simply small. Move far enough, though, and its slope is 1 again.
"""

from functools import cached_property

import numpy as np

from gradcheck import constants as c
from gradcheck.nest import Array
from gradcheck.objective import Objective, norm, random_weights
from gradcheck.point import Leaf

STEPS = c.FAR_FIRST_STEP * c.FAR_STRIDE ** np.arange(c.FAR_STEPS)


class SaturationProbe:
    """f along one long line on which a whole leaf moves. Nothing is evaluated until asked for."""

    def __init__(self, objective: Objective, leaf: Leaf) -> None:
        self.objective, self.leaf = objective, leaf

    @property
    def swing(self) -> float:
        """The most that f moves."""
        rises, _ = self._rises
        return float(np.abs(rises[np.isfinite(rises)]).max(initial=0))

    @property
    def unsaturated_slope(self) -> float:
        """A typical element's slope where f is steepest, short of running away as exp does."""
        rises, length = self._rises
        slopes = np.abs(np.diff(rises) / np.diff(STEPS)) / length
        nearer, further = slopes[:, :-1], slopes[:, 1:]
        return float(nearer[further < c.RUNAWAY * nearer].max(initial=0))

    @cached_property
    def _rises(self) -> tuple[Array, float]:
        """The rise of f at each step, on either side of x, and the length of a unit step."""
        values = self.leaf.values
        direction = random_weights(np.random.default_rng(0), values.size)
        direction *= np.maximum(np.abs(values), 1)

        def rise(step: float) -> float:
            everywhere = np.arange(values.size)
            return self.objective.rise(
                self.objective.argument(self.leaf, everywhere, step * direction)
            )

        rises = np.array([[rise(side * step) for step in STEPS] for side in (1, -1)])
        return np.where(np.isfinite(rises), rises, np.nan), norm(direction)
