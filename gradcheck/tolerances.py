"""How close is close enough. The tolerances on a claimed gradient are worked out here."""

from functools import cached_property

import numpy as np

from gradcheck import constants as c
from gradcheck.findings import Reason
from gradcheck.ladder import Slope
from gradcheck.line import sizes
from gradcheck.lost_digits import FarProbe, claim_noise
from gradcheck.nest import Array
from gradcheck.objective import Objective, epsilon_of, largest, norm
from gradcheck.point import Leaf


class Scales:
    """The sizes of x, of f and of the whole claimed gradient."""

    def __init__(self, objective: Objective, claims: list[Array], rtol: float) -> None:
        self.rtol = rtol
        values = [leaf.values for leaf in objective.leaves]
        claims = [_finite_part(claim) for claim in claims]
        self.largest_x = max(map(largest, values), default=0.0)
        self.largest_claim = max(map(largest, claims), default=0.0)
        self.stationary = not self.largest_claim  # or, as we may learn, zero but for rounding
        # About how much f would change if x doubled.
        self.sensitivity = norm(
            np.array([norm(g * x) for g, x in zip(claims, values, strict=True)])
        )
        # f(x) may be small only because its terms cancel; the sensitivity shows their size.
        self.magnitude = objective.size + self.sensitivity


class Tolerances:
    """The tolerances for one leaf. Each method gives one figure per element at `where`."""

    def __init__(self, objective: Objective, leaf: Leaf, claim: Array, scales: Scales) -> None:
        self.leaf, self.claim, self.scales = leaf, _finite_part(claim), scales
        self.large = claim.size > c.LARGE
        self.objective, self.far = objective, FarProbe(objective, leaf)
        self.epsilon = max(epsilon_of(leaf.values), objective.epsilon)
        self._claim_epsilon = epsilon_of(claim)
        self.single = _is_single(self.epsilon)
        self.largest = largest(self.claim)
        self._gain = max(objective.gain, 1)
        self._typical = float(np.median(np.abs(self.claim))) if scales.rtol else 0.0
        if self.large:
            size = sizes(leaf.values)
            effects = np.abs(self.claim * size)
            self._usual_size = float(np.median(size))
            self._usual_effect = float(np.median(effects[effects > 0])) if effects.any() else 0.0

    def slack(self, where: Array) -> Array:
        """The rounding error that a right gradient may have. So small a difference is no bug."""
        least_size = min(self.scales.largest_x, 1) or 1
        slack = self._slope_for(c.TERM_ROUNDING * self.scales.sensitivity, where, least_size)
        slack += c.CLAIM_ROUNDING * np.abs(self.claim[where])
        if self._claim_epsilon > np.finfo(float).eps:
            slack += c.CLAIM_ROUNDINGS * self._claim_epsilon * self.largest
        return np.maximum(slack, self._allowed(where))

    def saturation_explains(self, gap: float) -> bool:
        """Whether so small a gap may be the rounding of larger terms, in f or in the claim."""
        epsilon = max(self.epsilon, self._claim_epsilon)
        # A gap in the first half of the digits is a bug, however steep f may be elsewhere.
        return (
            gap < self._gain * epsilon**c.HALF_THE_DIGITS
            and gap < c.CLAIM_ROUNDINGS * epsilon * self.far.steepest_slope
        )

    def claim_noise_explains(self, gap: float) -> bool:
        """Whether the claim itself is as noisy as this, through the rounding of terms near 1."""
        rounding = c.CLAIM_ROUNDINGS * max(self.epsilon, self._claim_epsilon) * self._gain
        if not gap < rounding:
            return False
        return gap < c.SAFETY * largest(self._claim_noise[self._claim_noise < rounding])

    @cached_property
    def _claim_noise(self) -> Array:
        return claim_noise(self.objective, self.leaf)

    def goal(self, where: Array) -> Array:
        """An error bar so small that there is no point in working for a better one."""
        # No bar is small beside a claim of zero. Ask for one near the best that rounding allows.
        goal = self._slope_for(c.ROUNDING_GOAL * self.scales.magnitude, where, least_size=1)
        np.minimum(goal, c.SMALL_ELEMENT_GOAL * self.scales.largest_claim or c.ZERO_GOAL, out=goal)
        if self.large:
            usual = self._slope_for(c.LARGE_GOAL * self._usual_effect, where, self._usual_size)
            np.maximum(goal, usual, out=goal)
        elif self.single:
            np.maximum(goal, c.SINGLE_GOAL * self.largest, out=goal)
        np.maximum(goal, self._allowed(where), out=goal)
        share = c.LARGE_GOAL if self.large else c.GOAL
        return np.asarray(np.maximum(goal, share * np.abs(self.claim[where])))

    def enough(self, where: Array) -> Array:
        """An error bar so small that a better one is not worth a probe far from x."""
        return np.asarray(np.maximum(self.goal(where), c.LIMIT * np.abs(self.claim[where])))

    def limit(self, where: Array, slope: Slope) -> Array:
        """The widest error bar that still counts as a pass, when we can do no better."""
        limit = np.maximum(self._default_limit(where, slope), self._allowed(where))
        return np.asarray(np.maximum(limit, self._limit_at_an_optimum(where, slope)))

    def _limit_at_an_optimum(self, where: Array, slope: Slope) -> float:
        """Where an optimiser stopped, the gradient is too small to be a scale. f's bend is one."""
        unit, far = sizes(self.leaf.values[where]).max(), slope.rungs[-1]
        if (
            where.size > 1
            or not abs(far.even) > c.CLEAR_BEND * slope.noise
            or self._is_broken(slope)
        ):
            return 0.0
        step = far.step * unit
        # The slope that f would have a whole x away, or as far away as the bend may be trusted.
        slope_away = 2 * abs(far.even) / step * max(unit, min(c.BEND_REACH * step, 1)) / step
        if self.scales.largest_claim > c.NEAR_OPTIMUM * slope_away:
            return 0.0
        if slope.error / unit > c.COARSE_LIMIT * self.scales.largest_claim:
            self.scales.stationary = True
        # Values of f place an optimum to half the digits of x, and no better.
        return float(self.epsilon**c.HALF_THE_DIGITS * slope_away)

    def _is_broken(self, slope: Slope) -> bool:
        return slope.reason(self.epsilon) in (Reason.KINK, Reason.JUMP)

    def _allowed(self, where: Array) -> Array:
        """What `rtol` allows. An approximation is no better where the gradient crosses zero."""
        return np.asarray(self.scales.rtol * np.maximum(np.abs(self.claim[where]), self._typical))

    def _default_limit(self, where: Array, slope: Slope) -> Array:
        claim, overall = np.abs(self.claim[where]), self.scales.largest_claim
        # A leaf whose gradient is zero but for rounding has no scale of its own.
        scale = self.largest if self.largest > c.VANISHED_LEAF * overall else overall
        unit = sizes(self.leaf.values[where]).max()
        if not self._is_broken(slope) and self._is_stationary(slope, unit):
            self.scales.stationary = True
            scale = overall = c.STATIONARY_SCALE  # only an absolute bar will do
        if self.large or self.single:
            return np.full_like(claim, c.COARSE_LIMIT * scale)
        if slope.on_stair and _is_single(slope.noise / (self.scales.magnitude or 1)):
            return np.full_like(claim, c.HIDDEN_SINGLE_LIMIT * scale)
        return np.where(
            claim > c.SMALL_ELEMENT * overall, c.LIMIT * claim, c.SMALL_ELEMENT_LIMIT * overall
        )

    def _is_stationary(self, slope: Slope, unit: float) -> bool:
        """Whether the whole claimed gradient is zero, but for rounding."""
        overall, error, near = self.scales.largest_claim, slope.error / unit, slope.rungs[0]
        # Where f is rounded flat or into stairs, a tiny claim may be meant. Nothing confirms it.
        still = abs(near.odd) + abs(near.even) <= near.rounding / c.MANY_ROUNDINGS
        rounded = still or (slope.on_stair and abs(near.even) < c.CLEAR_MARGIN * slope.noise)
        if not overall or (overall <= error / c.CLEAR_MARGIN and not rounded):
            return True
        if overall > c.WELL_MEASURED * error:
            return False
        # At an optimum, rounding x alone moves the gradient this far from zero.
        curvature = 2 * abs(near.even) / (near.step * unit) / (near.step * unit)
        if overall < c.MANY_ROUNDINGS * self.epsilon * curvature * max(unit, 1):
            return True
        # A constant such as the sum of a softmax only jitters, however far x moves.
        jitter = c.MANY_ROUNDINGS * max(slope.noise, self.epsilon)
        return (
            overall < min(c.CLEAR_MARGIN * error, c.MANY_ROUNDINGS * self.epsilon)
            and 0 < self.far.largest_change < jitter
        )

    def _slope_for(self, change: float, where: Array, least_size: float) -> Array:
        """The slope at which each element, moving by its own size, changes f by this much."""
        size = np.abs(self.leaf.values[where], dtype=float)
        return np.asarray(change / np.maximum(size, least_size))


def _is_single(relative_noise: float) -> bool:
    least, most = c.SINGLE_NOISE
    return least < relative_noise < most


def _finite_part(claim: Array) -> Array:
    finite = np.isfinite(claim)
    return (claim if finite.all() else np.where(finite, claim, 0)).astype(float, copy=False)
