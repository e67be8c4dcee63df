"""Two probes that tell digits lost to rounding from a bug, when a difference is tiny.

sigmoid(z) - 1 is tiny at a large z, but its rounding error is that of the 1. So a right formula
can be wrong in its first digits. Nothing at x tells it from a wrong formula for a small function.
"""

from functools import cached_property

import numpy as np

from gradcheck import constants as c
from gradcheck.line import evened_sizes
from gradcheck.nest import Array
from gradcheck.objective import Objective, largest, norm, random_weights
from gradcheck.point import Leaf

FAR_STEPS = c.FAR_FIRST_STEP * c.FAR_GROWTH ** np.arange(c.FAR_STEP_COUNT)


class FarProbe:
    """f on one long line, along which a whole leaf moves. f is called only when it is needed.

    Far enough from x, a saturated f is steep again. That shows how large its terms are.
    """

    def __init__(self, objective: Objective, leaf: Leaf) -> None:
        self.objective, self.leaf = objective, leaf

    @property
    def largest_change(self) -> float:
        return self._measured[0]

    @property
    def steepest_slope(self) -> float:
        """A typical element's slope where f is steepest. An exploding f, like exp, has none."""
        return self._measured[1]

    @cached_property
    def _measured(self) -> tuple[float, float]:
        direction = _random_direction(np.maximum(np.abs(self.leaf.values), 1))
        everywhere = np.arange(direction.size)
        change, steepest = 0.0, np.zeros(1)
        for side in (1, -1):
            # Each output has a slope of its own, so one that explodes does not hide the others.
            last_step, last_rises, last_slopes = 0.0, np.full(1, np.nan), np.full(1, np.nan)
            for step in FAR_STEPS:
                x = self.objective.argument(self.leaf, everywhere, side * step * direction)
                rises = self.objective.rises(x)
                slopes = np.abs(rises - last_rises) / (step - last_step)
                levels_off = slopes < c.EXPLODING * last_slopes
                steepest = np.maximum(steepest, np.where(levels_off, last_slopes, 0))
                change = max(change, largest(rises.sum(keepdims=True)))
                last_step, last_rises, last_slopes = step, rises, slopes
        return change, norm(steepest[np.isfinite(steepest)]) / norm(direction)


def claim_noise(objective: Objective) -> dict[Leaf, Array]:
    """For each element, how far the claim is from a smooth curve while all of x moves a little.

    A formula that has lost digits moves in jumps. A formula that is simply wrong moves smoothly.
    """
    leaves = objective.leaves
    moves = {leaf: c.NOISE_REACH * _random_direction(evened_sizes(leaf.values)) for leaf in leaves}
    # These steps are uneven, so they cannot all land on the same part of a stair.
    steps = np.cos(np.linspace(0, np.pi, c.NOISE_POINTS))
    claims = []
    for step in steps:
        claim = objective.claim_at([leaf.values + step * moves[leaf] for leaf in leaves])
        if claim is None:
            return {leaf: np.zeros(1) for leaf in leaves}
        claims.append(claim)
    curves, _ = np.linalg.qr(np.vander(steps, c.NOISE_POINTS // 2))
    remove_curves = np.eye(steps.size) - curves @ curves.T
    by_leaf = zip(leaves, zip(*claims, strict=True), strict=True)
    return {leaf: np.abs(remove_curves @ np.array(rows)).max(axis=0) for leaf, rows in by_leaf}


def _random_direction(lengths: Array) -> Array:
    return lengths * random_weights(np.random.default_rng(0), lengths.size)
