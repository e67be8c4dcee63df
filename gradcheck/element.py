"""The verdict on one element: right, wrong, or in doubt."""

import math
from dataclasses import replace

import numpy as np

from gradcheck import constants as c
from gradcheck.findings import Doubt, Mismatch, Reason
from gradcheck.ladder import Slope, measure
from gradcheck.line import axis
from gradcheck.objective import Objective
from gradcheck.tolerances import Tolerances


class Element:
    """One claimed partial derivative."""

    def __init__(self, objective: Objective, tolerances: Tolerances, position: int, claimed: float):
        self.objective, self.tolerances, self.leaf = objective, tolerances, tolerances.leaf
        self.claimed = claimed
        self.line = axis(objective, self.leaf, position, tolerances.claim)
        self._unit = float(self.line.direction[0])  # turns a slope along the line into df/dx
        self._slack = float(tolerances.slack(self.line.where)[0])

    def judge(self, slope: Slope | None = None) -> Mismatch | Doubt | None:
        """None if the claim is right. Pass a slope to save measuring it."""
        magnitude = self.tolerances.scales.magnitude
        slope = slope or self._reading(measure(self.line, magnitude, self._settles))
        if math.isnan(self.claimed):
            return self._mismatch(slope)
        error, gap = slope.error / self._unit, self._gap(slope)
        reason = slope.reason(self.tolerances.epsilon)
        if self._agrees(slope):
            return None if error <= self._limit(slope) else self._doubt(reason)
        if gap < self._moved_by_rounding(slope):
            return None if gap + error <= self._limit(slope) else self._doubt(reason)
        if excuse := self._lost_digits(gap):
            limit = min(self._limit(slope), c.COARSE_LIMIT * self.tolerances.scales.largest_claim)
            return None if gap + error <= limit else self._doubt(excuse)
        if not self._refutes(slope):
            return self._doubt(reason)
        return self._doubt(Reason.KINK) if self._on_hidden_kink(slope) else self._mismatch(slope)

    def _lost_digits(self, gap: float) -> Reason | None:
        """How rounding could have caused this gap, if it could."""
        if self.tolerances.saturation_explains(gap):
            return Reason.SATURATION
        if self.tolerances.claim_noise_explains(gap):
            return Reason.LOST_DIGITS
        return None

    def _settles(self, slope: Slope) -> bool:
        """Whether longer steps could not change the verdict."""
        error = slope.error / self._unit
        if self._agrees(slope):
            return bool(error <= self.tolerances.enough(self.line.where)[0])
        return math.isnan(self.claimed) or self._gap(slope) > c.DECISIVE * error

    def _limit(self, slope: Slope) -> float:
        return float(self.tolerances.limit(self.line.where, slope)[0])

    def _gap(self, slope: Slope) -> float:
        return abs(slope.value / self._unit - self.claimed)

    def _agrees(self, slope: Slope) -> bool:
        return self._gap(slope) <= slope.error / self._unit + self._slack

    def _reading(self, slope: Slope) -> Slope:
        """A fine staircase has two slopes, along a stair and across many. Choose between them."""
        stair = slope.on_stair
        if not stair or not self._agrees(stair):
            return slope
        # Beside a tiny x, cancelling makes a stair that is wide only when measured by x.
        if stair.flat and self._is_flat_to_one_side(c.WIDE_STAIR / min(self._unit, 1)):
            return stair
        if self._agrees(slope):
            sharper = stair.error < slope.error and not stair.barely_flat
            return replace(stair, obstacle=slope.obstacle) if sharper else slope
        if c.CLEAR_MARGIN * (abs(slope.value) + slope.error + stair.error) < abs(stair.value):
            return stair  # a sawtooth, as of an angle that wraps: rounding would keep the trend
        # Stairs wider than float32 would make may be meant, as in round(x, 3).
        widest = c.WIDEST_ROUNDING_STAIR
        wide = stair.rungs[-1].step > widest or (stair.flat and self._is_flat_to_one_side(widest))
        meant = wide and stair.contradicts(slope)
        return replace(slope, obstacle=Reason.JUMP) if meant else slope

    def _is_flat_to_one_side(self, step: float) -> bool:
        """Whether x is on a stair this wide, however near its edge."""
        rung = self.line.rung(step)
        return abs(rung.odd) == abs(rung.even)

    def _refutes(self, slope: Slope) -> bool:
        """Whether a slope that disagrees with the claim proves it wrong."""
        if math.isinf(self.claimed):  # right for cbrt at 0, where no finite slope is in sight
            return slope.flat or slope.is_sharp(c.FINITE_SLOPE)
        if slope.obstacle is Reason.KINK:
            return c.WRONG_AT_KINK * slope.error / self._unit < self._gap(slope)
        if slope.flat and abs(self.claimed) < self._hidden_by_rounding():
            return False
        if abs(slope.value) <= slope.error and abs(self.claimed) < self._left_by_cancelling():
            return False
        margin = c.WRONG if abs(slope.value) > c.ABOVE_NOISE * slope.error else c.WRONG_IN_NOISE
        error = slope.error / self._unit
        return slope.obstacle is not Reason.JUMP and self._gap(slope) > margin * error

    def _moved_by_rounding(self, slope: Slope) -> float:
        """How far the true slope moves if x is off by a few roundings, as at an exact fit."""
        step, x = slope.step * self._unit, float(self.leaf.values[self.line.where[0]])
        # Larger elements round more. Count them, if f's bend was measured on about their scale.
        size = min(abs(x) + c.ROUNDING_REACH * step, self.tolerances.scales.largest_x)
        return c.X_ROUNDINGS * self.line.epsilon * (size / step) * abs(slope.rungs[0].even) / step

    def _left_by_cancelling(self) -> float:
        """What may remain of a zero that is the difference of terms as large as other slopes.

        A large x makes such terms less exact, as in exp(x - logsumexp(x)).
        """
        scales = self.tolerances.scales
        share = c.ZERO_ROUNDINGS * self.line.epsilon * scales.largest_x
        return min(share, c.CLAIM_ROUNDING) * min(scales.largest_claim, c.UPSTREAM_SIZE)

    def _hidden_by_rounding(self) -> float:
        """The slope that a constant f may hide, as a saturated float32 sigmoid does."""
        size = self.objective.size
        if size == 0:
            return c.ZERO_HIDES
        return (
            c.SINGLE_HIDES * size / max(self._unit, 1) if float(np.float32(size)) == size else 0.0
        )

    def _on_hidden_kink(self, slope: Slope) -> bool:
        """Whether the slope changes abruptly once the elements tied with this one are parted.

        The median of three equal values ignores each of them alone, yet is not differentiable.
        """
        values, where = self.leaf.values, self.line.where
        tied = np.flatnonzero(values == values[where])
        tolerance = (self._gap(slope) * self._unit + abs(slope.value)) / c.TIE_CHANGE
        hair = max(c.DECISIVE * slope.noise / tolerance, c.TIE_ROUNDINGS * self.line.epsilon)
        if tied.size == 1 or hair > slope.step:
            return False

        def rise(step: float) -> float:
            steps = np.where(tied == where, step, np.linspace(-hair, hair, tied.size))
            return self.objective.rise(self.objective.argument(self.leaf, tied, self._unit * steps))

        return abs((rise(hair) - rise(-hair)) / (2 * hair) - slope.value) > tolerance

    def _mismatch(self, slope: Slope) -> Mismatch:
        return Mismatch(
            path=self.leaf.path,
            index=self.leaf.index(self.line.where[0]),
            claimed=self.claimed,
            estimate=slope.value / self._unit,
            uncertainty=slope.error / self._unit,
        )

    def _doubt(self, reason: Reason) -> Doubt:
        values, position = self.leaf.values, self.line.where[0]
        tied = bool(values[position] == 0 or np.count_nonzero(values == values[position]) > 1)
        return Doubt(path=self.leaf.path, index=self.leaf.index(position), reason=reason, tied=tied)
