"""How close is close enough. Each element of a claimed gradient has three tolerances.

- The slack is the rounding error that a right claim may have.
- The goal is an error bar so small that we stop working for a better one.
- The limit is the widest error bar that still gives a pass, when the goal is out of reach.
"""

from functools import cached_property

import numpy as np

from gradcheck import constants as c
from gradcheck.findings import Reason
from gradcheck.line import Line, sizes
from gradcheck.lost_digits import FarProbe, claim_noise
from gradcheck.nest import Array
from gradcheck.objective import Objective, epsilon_of, largest, norm
from gradcheck.point import Claims, Leaf
from gradcheck.slope import Slope


class Scales:
    """The sizes of x, of f and of the whole claimed gradient."""

    def __init__(self, objective: Objective, claims: Claims, rtol: float) -> None:
        self._objective, self.rtol = objective, rtol
        values = [leaf.values for leaf in objective.leaves]
        self.largest_x = max(map(largest, values), default=0.0)
        self.largest_claim = max(map(largest, claims), default=0.0)
        # The search sets this too, if it finds that the claim is zero but for rounding.
        self.stationary = not self.largest_claim
        # About how much f would change if x doubled.
        changes = [norm(_finite_part(g) * x) for g, x in zip(claims, values, strict=True)]
        self.sensitivity = norm(np.array(changes))
        # f(x) may be small only because its terms cancel; the sensitivity shows their size.
        self.term_size = objective.size + self.sensitivity

    @cached_property
    def claim_noise(self) -> dict[Leaf, Array]:
        return claim_noise(self._objective)


class Tolerances:
    """The tolerances for one leaf. A method that takes `where` gives one for each element there."""

    def __init__(self, objective: Objective, leaf: Leaf, claim: Array, scales: Scales) -> None:
        self.objective, self.leaf, self.scales = objective, leaf, scales
        self.claim, self.largest = _finite_part(claim), largest(claim)
        self.epsilon = max(epsilon_of(leaf.values), objective.epsilon)
        self.is_large, self.is_float32 = claim.size > c.LARGE, _is_float32(self.epsilon)
        self.far = FarProbe(objective, leaf)
        self._claim_epsilon = epsilon_of(claim)
        self._median_claim = float(np.median(np.abs(self.claim))) if scales.rtol else 0.0
        if self.is_large:
            size = sizes(leaf.values)
            changes = np.abs(self.claim * size)  # of f, if one element doubled
            self._median_size = float(np.median(size))
            self._median_change = float(np.median(changes[changes > 0])) if changes.any() else 0.0

    def slack(self, where: Array) -> Array:
        least_size = min(self.scales.largest_x, 1) or 1
        slack = self._slope_for(c.TERM_ROUNDING * self.scales.sensitivity, where, least_size)
        slack += c.CLAIM_ROUNDING * np.abs(self.claim[where])
        if self._claim_epsilon > c.FLOAT64_EPSILON:
            slack += c.CLAIM_ROUNDINGS * self._claim_epsilon * self.largest
        return np.maximum(slack, self._from_rtol(where))

    def slack_along(self, line: Line) -> float:
        """The slack in the claimed slope along a line."""
        return norm(self.slack(line.where) * line.direction)

    def goal(self, where: Array) -> Array:
        # No bar is small beside a claim of zero. Ask for one near the best that rounding allows.
        goal = self._slope_for(c.ROUNDING_GOAL * self.scales.term_size, where, least_size=1)
        np.minimum(goal, c.SMALL_ELEMENT_GOAL * self.scales.largest_claim or c.ZERO_GOAL, out=goal)
        if self.is_large:
            usual = self._slope_for(c.LARGE_GOAL * self._median_change, where, self._median_size)
            np.maximum(goal, usual, out=goal)
        elif self.is_float32:
            np.maximum(goal, c.FLOAT32_GOAL * self.largest, out=goal)
        np.maximum(goal, self._from_rtol(where), out=goal)
        share = c.LARGE_GOAL if self.is_large else c.GOAL
        return np.asarray(np.maximum(goal, share * np.abs(self.claim[where])))

    def enough(self, where: Array) -> Array:
        """An error bar so small that a better one is not worth a step far from x."""
        return np.asarray(np.maximum(self.goal(where), c.LIMIT * np.abs(self.claim[where])))

    def limit(self, where: Array, slope: Slope) -> Array:
        limit = np.maximum(self._usual_limit(where, slope), self._from_rtol(where))
        return np.asarray(np.maximum(limit, self._limit_at_an_optimum(where, slope)))

    def lost_digits(self, gap: float) -> Reason | None:
        """How the rounding of larger terms, in f or in the claim, can explain so small a gap."""
        epsilon, gain = max(self.epsilon, self._claim_epsilon), max(self.objective.gain, 1)
        # A gap in the first half of the digits is a bug, however steep f may be elsewhere.
        if not gap < gain * epsilon**c.HALF_THE_DIGITS:
            return None
        if gap < c.CLAIM_ROUNDINGS * epsilon * self.far.steepest_slope:
            return Reason.SATURATION
        # More noise than terms near 1 would leave comes from something else, such as a kink.
        most = c.CLAIM_ROUNDINGS * epsilon * gain
        if not gap < most:
            return None
        noise = self.scales.claim_noise[self.leaf]
        return Reason.LOST_DIGITS if gap < c.SAFETY * largest(noise[noise < most]) else None

    def _from_rtol(self, where: Array) -> Array:
        """An approximation is no better where the gradient crosses zero, so the median counts."""
        size = np.maximum(np.abs(self.claim[where]), self._median_claim)
        return np.asarray(self.scales.rtol * size)

    def _usual_limit(self, where: Array, slope: Slope) -> Array:
        claim, overall = np.abs(self.claim[where]), self.scales.largest_claim
        # A leaf whose gradient is zero but for rounding has no scale of its own.
        scale = self.largest if self.largest > c.VANISHED_LEAF * overall else overall
        unit = sizes(self.leaf.values[where]).max()
        if self._is_smooth(slope) and self._is_stationary(slope, unit):
            self.scales.stationary = True
            scale = overall = c.STATIONARY_SCALE  # only an absolute limit will do
        if self.is_large or self.is_float32:
            return np.full_like(claim, c.COARSE_LIMIT * scale)
        if slope.on_stair and _is_float32(slope.noise / (self.scales.term_size or 1)):
            return np.full_like(claim, c.HIDDEN_FLOAT32_LIMIT * scale)
        return np.where(
            claim > c.SMALL_ELEMENT * overall, c.LIMIT * claim, c.SMALL_ELEMENT_LIMIT * overall
        )

    def _limit_at_an_optimum(self, where: Array, slope: Slope) -> float:
        """Where an optimiser stopped, the gradient is too small to be a scale. f's bend is one."""
        bend = abs(slope.far.even)
        if not (where.size == 1 and bend > c.CLEAR_BEND * slope.noise and self._is_smooth(slope)):
            return 0.0
        unit = sizes(self.leaf.values[where]).max()
        step = slope.far.step * unit
        # The slope that f would have a whole x away, or as far away as the bend may be trusted.
        slope_away = 2 * bend / step * max(unit, min(c.BEND_REACH * step, 1)) / step
        if self.scales.largest_claim > c.NEAR_OPTIMUM * slope_away:
            return 0.0
        if slope.error / unit > c.COARSE_LIMIT * self.scales.largest_claim:
            self.scales.stationary = True
        # Values of f place an optimum to half the digits of x, and no better.
        return float(self.epsilon**c.HALF_THE_DIGITS * slope_away)

    def _is_smooth(self, slope: Slope) -> bool:
        return slope.reason(self.epsilon) not in (Reason.KINK, Reason.JUMP)

    def _is_stationary(self, slope: Slope, unit: float) -> bool:
        """Whether the whole claimed gradient is zero, but for rounding."""
        claim, error, near = self.scales.largest_claim, slope.error / unit, slope.near
        # Where f is rounded flat or into stairs, a tiny claim may be meant. Nothing confirms it.
        is_flat = abs(near.odd) + abs(near.even) <= near.rounding / c.MANY_ROUNDINGS
        has_stairs = slope.on_stair and abs(near.even) < c.CLEAR_MARGIN * slope.noise
        if not claim or (claim <= error / c.CLEAR_MARGIN and not (is_flat or has_stairs)):
            return True
        if claim > c.WELL_MEASURED * error:
            return False
        # At an optimum, rounding x alone moves the gradient this far from zero.
        curvature = 2 * abs(near.even) / (near.step * unit) / (near.step * unit)
        if claim < c.MANY_ROUNDINGS * self.epsilon * curvature * max(unit, 1):
            return True
        # A constant, such as the sum of a softmax, changes only by rounding however far x moves.
        rounding = c.MANY_ROUNDINGS * max(slope.noise, self.epsilon)
        return (
            claim < min(c.CLEAR_MARGIN * error, c.MANY_ROUNDINGS * self.epsilon)
            and 0 < self.far.largest_change < rounding
        )

    def _slope_for(self, change: float, where: Array, least_size: float) -> Array:
        """The slope at which each element, moving by its own size, changes f by this much."""
        size = np.abs(self.leaf.values[where], dtype=float)
        return np.asarray(change / np.maximum(size, least_size))


def _is_float32(relative_noise: float) -> bool:
    least, most = c.FLOAT32_NOISE
    return least < relative_noise < most


def _finite_part(claim: Array) -> Array:
    finite = np.isfinite(claim)
    return (claim if finite.all() else np.where(finite, claim, 0)).astype(float, copy=False)
