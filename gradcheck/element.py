"""The verdict on one element: right, wrong, or in doubt."""

import math
from dataclasses import replace

import numpy as np

from gradcheck import constants as c
from gradcheck.findings import Doubt, Mismatch, Reason
from gradcheck.line import axis
from gradcheck.slope import Slope, measure
from gradcheck.tolerances import Tolerances


class Element:
    """One claimed partial derivative. Gaps and errors here are in its units, those of df/dx."""

    def __init__(self, tolerances: Tolerances, position: int, claimed: float) -> None:
        self.tolerances, self.position, self.claimed = tolerances, position, claimed
        self.objective, self.leaf = tolerances.objective, tolerances.leaf
        self.line = axis(self.objective, self.leaf, position, tolerances.claim)
        self._unit = float(self.line.direction[0])  # turns a slope along the line into df/dx
        self._slack = float(tolerances.slack(self.line.where)[0])

    def judge(self, slope: Slope | None = None) -> Mismatch | Doubt | None:
        """None if the claim is right. Pass a slope to save measuring it."""
        scales = self.tolerances.scales
        slope = slope or self._along_or_across_stairs(
            measure(self.line, scales.term_size, self._is_decisive)
        )
        if math.isnan(self.claimed):
            return self._mismatch(slope)
        error, gap = self._error(slope), self._gap(slope)
        reason = slope.reason(self.tolerances.epsilon)
        if self._agrees(slope):
            return None if error <= self._limit(slope) else self._doubt(reason)
        if gap < self._gap_from_rounding_x(slope):
            return None if gap + error <= self._limit(slope) else self._doubt(reason)
        if excuse := self.tolerances.lost_digits(gap):
            limit = min(self._limit(slope), c.COARSE_LIMIT * scales.largest_claim)
            return None if gap + error <= limit else self._doubt(excuse)
        if not self._proves_wrong(slope):
            return self._doubt(reason)
        return self._doubt(Reason.KINK) if self._on_hidden_kink(slope) else self._mismatch(slope)

    def _gap(self, slope: Slope) -> float:
        return abs(slope.value / self._unit - self.claimed)

    def _error(self, slope: Slope) -> float:
        return slope.error / self._unit

    def _limit(self, slope: Slope) -> float:
        return float(self.tolerances.limit(self.line.where, slope)[0])

    def _agrees(self, slope: Slope) -> bool:
        return self._gap(slope) <= self._error(slope) + self._slack

    def _is_decisive(self, slope: Slope) -> bool:
        """Whether longer steps could not change the verdict."""
        if self._agrees(slope):
            return bool(self._error(slope) <= self.tolerances.enough(self.line.where)[0])
        return math.isnan(self.claimed) or self._gap(slope) > c.DECISIVE * self._error(slope)

    def _along_or_across_stairs(self, across: Slope) -> Slope:
        """A fine staircase has two slopes: along one stair, and across many. Choose one.

        Stairs that rounding made are noise, so the slope across them is the true one. Stairs that
        are meant, as in floor(x), have the slope along them.
        """
        along = across.on_stair
        if not along or not self._agrees(along):
            return across
        # Beside a tiny x, cancelling makes a stair that is wide only when measured by x.
        if along.is_flat and self._is_flat_to_one_side(c.WIDE_STAIR / min(self._unit, 1)):
            return along
        if self._agrees(across):
            is_better = along.error < across.error and not along.is_barely_flat
            return replace(along, obstacle=across.obstacle) if is_better else across
        if c.CLEAR_MARGIN * (abs(across.value) + across.error + along.error) < abs(along.value):
            return along  # a sawtooth, as of an angle that wraps: rounding would keep the trend
        # Stairs wider than float32 would make may be meant, as in round(x, 3).
        widest = c.WIDEST_ROUNDING_STAIR
        is_wide = along.far.step > widest or (along.is_flat and self._is_flat_to_one_side(widest))
        may_be_meant = is_wide and along.contradicts(across)
        return replace(across, obstacle=Reason.JUMP) if may_be_meant else across

    def _is_flat_to_one_side(self, step: float) -> bool:
        """Whether x is on a stair this wide, however near its edge."""
        sample = self.line.sample(step)
        return abs(sample.odd) == abs(sample.even)

    def _proves_wrong(self, slope: Slope) -> bool:
        """Whether a slope that disagrees with the claim proves it wrong."""
        if math.isinf(self.claimed):  # right for cbrt at 0, where no finite slope can be measured
            return slope.is_flat or slope.is_precise(c.FINITE_SLOPE)
        if slope.obstacle is Reason.JUMP:
            return False
        if slope.obstacle is Reason.KINK:
            return self._gap(slope) > c.WRONG_AT_KINK * self._error(slope)
        if slope.is_flat and abs(self.claimed) < self._slope_hidden_by_rounding():
            return False
        if abs(slope.value) <= slope.error and abs(self.claimed) < self._claim_left_by_cancelling():
            return False
        margin = c.WRONG if abs(slope.value) > c.ABOVE_NOISE * slope.error else c.WRONG_IN_NOISE
        return self._gap(slope) > margin * self._error(slope)

    def _gap_from_rounding_x(self, slope: Slope) -> float:
        """How far the true slope moves if x is off by a few roundings, as at an exact fit."""
        step, x = slope.step * self._unit, float(self.leaf.values[self.position])
        # Larger elements round more. Count them, if f's bend was measured on about their scale.
        size = min(abs(x) + c.ROUNDING_REACH * step, self.tolerances.scales.largest_x)
        return c.X_ROUNDINGS * self.line.epsilon * (size / step) * abs(slope.near.even) / step

    def _claim_left_by_cancelling(self) -> float:
        """What may remain of a zero that is the difference of terms as large as other slopes.

        A large x makes such terms less exact, as in exp(x - logsumexp(x)).
        """
        scales = self.tolerances.scales
        share = c.ZERO_ROUNDINGS * self.line.epsilon * scales.largest_x
        return min(share, c.CLAIM_ROUNDING) * min(scales.largest_claim, c.UPSTREAM_SIZE)

    def _slope_hidden_by_rounding(self) -> float:
        """The slope that a constant f may hide, as a saturated float32 sigmoid does."""
        size = self.objective.size
        if size == 0:
            return c.ZERO_HIDES
        is_float32 = float(np.float32(size)) == size
        return c.FLOAT32_HIDES * size / max(self._unit, 1) if is_float32 else 0.0

    def _ties(self) -> np.ndarray:
        """The positions of the elements that equal this one, with its own."""
        return np.flatnonzero(self.leaf.values == self.leaf.values[self.position])

    def _on_hidden_kink(self, slope: Slope) -> bool:
        """Whether the slope changes abruptly once the elements tied with this one are parted.

        The median of three equal values ignores each of them alone, yet is not differentiable.
        """
        tied = self._ties()
        tolerance = (self._gap(slope) * self._unit + abs(slope.value)) / c.TIE_CHANGE
        apart = max(c.DECISIVE * slope.noise / tolerance, c.TIE_ROUNDINGS * self.line.epsilon)
        if tied.size == 1 or apart > slope.step:
            return False

        def rise(step: float) -> float:
            steps = np.where(tied == self.position, step, np.linspace(-apart, apart, tied.size))
            return self.objective.rise(self.objective.argument(self.leaf, tied, self._unit * steps))

        return abs((rise(apart) - rise(-apart)) / (2 * apart) - slope.value) > tolerance

    def _mismatch(self, slope: Slope) -> Mismatch:
        return Mismatch(
            path=self.leaf.path,
            index=self.leaf.index(self.position),
            claimed=self.claimed,
            estimate=slope.value / self._unit,
            uncertainty=self._error(slope),
        )

    def _doubt(self, reason: Reason) -> Doubt:
        tied = bool(self.leaf.values[self.position] == 0 or self._ties().size > 1)
        index = self.leaf.index(self.position)
        return Doubt(path=self.leaf.path, index=index, reason=reason, tied=tied)
