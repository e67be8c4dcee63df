"""Find the wrong elements of one leaf, by testing blocks of them together.

Move a whole block along a random direction. If f's slope is as claimed, every element for which
the error bar is small enough is cleared at once. Otherwise halve the block. Only a single
element is ever called wrong, and the first one only after a climb of the whole ladder.
"""

import heapq
import itertools
import math
from collections.abc import Iterator

import numpy as np

from gradcheck import constants as c
from gradcheck.element import Element
from gradcheck.findings import Doubt, Mismatch, Reason
from gradcheck.ladder import Slope, climb, is_sharp, measure
from gradcheck.line import Line, axis, sizes, usual_step
from gradcheck.nest import Array
from gradcheck.objective import Objective, norm, random_weights
from gradcheck.tolerances import Tolerances


class Search:
    """Sorts the elements of a leaf into cleared, `mismatches` and `doubts`."""

    def __init__(self, objective: Objective, tolerances: Tolerances, rng: np.random.Generator):
        self.objective, self.tolerances, self.leaf, self.rng = (
            objective,
            tolerances,
            tolerances.leaf,
            rng,
        )
        self.mismatches: list[Mismatch] = []
        self.doubts: list[Doubt] = []
        self.refuted = False  # a block is wrong, though no one element can be shown to be
        self._roughly_checked: list[Array] = []  # free of gross errors, but not cleared
        self._cleared = 0
        self._began = objective.evaluations
        self._queue: list[tuple[float, int, Array]] = []
        self._arrivals = itertools.count()

    def run(self, claim: Array) -> None:
        not_finite = np.r_[np.flatnonzero(np.isnan(claim)), np.flatnonzero(np.isinf(claim))]
        if self.objective.unchecked and not_finite.size:
            # An output that is not finite spoils the claim even under a weight of zero.
            self._leave_undecided(not_finite.size, self.objective.unchecked)
            not_finite = not_finite[:0]
        for position in not_finite[: c.ENOUGH_MISMATCHES]:
            self._judge(position, claim[position])
        if not_finite.size > c.ENOUGH_MISMATCHES:
            self._leave_undecided(not_finite.size - c.ENOUGH_MISMATCHES, Reason.BUDGET)
        for block in _bands(self.leaf.values, np.isfinite(claim)):
            self._enqueue(block, suspect=False)
        while self._queue and not self._should_stop():
            self._examine(heapq.heappop(self._queue)[-1])
        if unsettled := self._roughly_checked + [block for *_, block in self._queue]:
            self._give_up(unsettled)

    def leave_the_rest(self) -> None:
        """Account for the elements that are still open when the evaluations run out."""
        settled = self._cleared + len(self.mismatches) + sum(doubt.count for doubt in self.doubts)
        if settled < self.leaf.values.size:
            self._leave_undecided(self.leaf.values.size - settled, Reason.LIMIT)

    def line(self, block: Array) -> Line:
        """A random line on which all the elements of the block move."""
        claim = self.tolerances.claim
        if block.size == 1:
            return axis(self.objective, self.leaf, block[0], claim)
        while True:
            direction = sizes(self.leaf.values[block])
            np.maximum(direction, direction.mean(), out=direction)
            direction *= random_weights(self.rng, block.size)
            line = Line(self.objective, self.leaf, block, direction, claim)
            # Where the claimed slopes cancel, so would those of a claim that is off by a factor.
            if not abs(line.claimed) < c.CANCELLED * norm(claim[block] * direction) < math.inf:
                return line

    @property
    def _spent(self) -> int:
        return self.objective.evaluations - self._began

    @property
    def _over_budget(self) -> bool:
        """Whether to go straight to single elements, to learn if float32 can decide them at all."""
        return self.tolerances.large and self.tolerances.single and self._spent > c.LEAST_BUDGET

    @property
    def _only_gross_errors(self) -> bool:
        """Whether a pass is out of reach, so that only gross errors are still worth a search."""
        return self._over_budget and len(self.doubts) >= c.ENOUGH_DOUBTS

    @property
    def _on_fine_stairs(self) -> bool:
        """Whether a claim of all zeros keeps meeting jumps, as for round(x, 3)."""
        jumps = sum(doubt.reason is Reason.JUMP for doubt in self.doubts[: c.ENOUGH_DOUBTS])
        return not self.tolerances.largest and jumps == c.ENOUGH_DOUBTS

    def _should_stop(self) -> bool:
        known = len(self.mismatches) >= c.FEW_MISMATCHES
        if self._on_fine_stairs or (known and self.objective.has_spent_failure_budget):
            return True
        budget = max(c.LEAST_BUDGET, c.WORK_BUDGET / self.leaf.values.size)
        enough = len(self.mismatches) >= c.ENOUGH_MISMATCHES
        # Even a gross error cannot be seen in a gradient that is barely above rounding.
        hopeless = self._only_gross_errors and self.tolerances.saturation_explains(
            c.COARSE_LIMIT * self.tolerances.largest
        )
        return self.tolerances.large and (enough or hopeless or self._spent > budget)

    def _enqueue(self, block: Array, *, suspect: bool) -> None:
        # Run a suspect to ground first. Take the rest largest first, so that a cluster of kinks
        # cannot use up the budget before its neighbours have had a look.
        priority = -1 / block.size if suspect or self._over_budget else 1 / block.size
        heapq.heappush(self._queue, (priority, next(self._arrivals), block))

    def _examine(self, block: Array) -> None:
        line = self.line(block)
        cleared, objection = self._quick_check(line)
        rest = block[~cleared]
        if self._only_gross_errors and cleared.any():
            self._roughly_checked.append(block[cleared])
        else:
            self._cleared += block.size - rest.size
        if rest.size == 0:
            return
        if block.size == 1:
            plain = objection and self.mismatches and self._holds_up_close(line, objection)
            self._judge(block[0], self.tolerances.claim[block[0]], objection if plain else None)
        elif rest.size <= block.size / 2:
            self._enqueue(rest, suspect=False)
        else:
            # Where wrong elements are common, both halves would only be found wrong again.
            common = objection and rest.size <= len(self.mismatches)
            for part in np.array_split(rest, rest.size if common else 2):
                self._enqueue(part, suspect=objection is not None)

    def _holds_up_close(self, line: Line, objection: Slope) -> bool:
        """Whether the shortest step that can tell the two apart sides with the objection.

        If so, there is no finer detail for the lower rungs of the ladder to find.
        """
        gap = abs(objection.value - line.claimed)
        rounding = self.tolerances.epsilon * self.tolerances.scales.magnitude
        rung = line.rung(
            min(max(c.CLOSE_ROUNDINGS * rounding / gap, line.shortest_step), objection.step)
        )
        return abs(rung.odd / rung.step - objection.value) < gap / c.CLEAR_MARGIN

    def _quick_check(self, line: Line) -> tuple[Array, Slope | None]:
        """Try a few rungs. Return the elements they clear, and any slope that belies the claim."""
        block = line.where
        slack = norm(self.tolerances.slack(block) * line.direction)
        # An element that moves twice as far is measured twice as well.
        goal = np.abs(self.tolerances.goal(block) * line.direction)
        strictest, best, bound = goal.min(), None, math.inf
        for slope in self._promising_slopes(line):
            gap = abs(slope.value - line.claimed)
            if gap > c.CLEAR_MARGIN * slope.error + slack:
                return np.zeros(block.size, bool), slope
            if gap <= slope.error + slack and gap + slope.error < bound:
                best, bound = slope, gap + slope.error
                if slope.flat and self._shows_wide_stairs(line, slope):
                    goal = np.abs(self.tolerances.limit(block, slope) * line.direction)
                    strictest = goal.min()
                if bound <= strictest:
                    break
            if slope.rungs[-1].step * c.SHORT_STRIDE > line.near_step:
                # The next step would leave x's neighbourhood, which only the verdict may ask for.
                enough = np.abs(self.tolerances.enough(block) * line.direction)
                if bound <= enough.min():
                    return np.ones(block.size, bool), None
        if best and self.tolerances.large and self._spent > c.PATIENCE:
            goal = np.maximum(goal, np.abs(self.tolerances.limit(block, best) * line.direction))
        if self._only_gross_errors:
            goal = np.maximum(
                goal, np.abs(c.GROSS_ERROR * self.tolerances.largest * line.direction)
            )
        return bound <= goal, None

    def _promising_slopes(self, line: Line) -> Iterator[Slope]:
        """Estimates from the steps that suit most functions, for as long as they improve."""
        usual = usual_step(max(line.epsilon, self.objective.epsilon))
        # Many elements moving together cross many kinks, which a shorter step may avoid.
        shorter = (
            [max(c.BETWEEN_KINKS * usual, line.shortest_step)] if self.tolerances.large else []
        )
        for first_step in [usual, *shorter]:
            errors: list[float] = []
            for slope in climb(line, first_step):
                tiny = slope.step < c.NEAR_DISTANCE * line.longest_step  # since x itself is
                doubtful = slope.barely_flat or (slope.flat and (line.claimed or tiny))
                if doubtful and not self._shows_wide_stairs(line, slope):
                    continue
                yield slope
                errors.append(slope.error)
                if slope.error > c.PAST_THE_BEST * min(errors):
                    break
            if errors and min(errors) < errors[0] / 2:
                return  # longer steps did better, so shorter ones will not

    def _shows_wide_stairs(self, line: Line, flat: Slope) -> bool:
        """Whether so many elements moved that on narrow stairs one would have met an edge."""
        distance = line.where.size * flat.rungs[-1].step / line.longest_step
        return not self.tolerances.largest and line.where.size > 1 and distance > c.WIDE_STAIR

    def _judge(self, position: int, claimed: float, slope: Slope | None = None) -> None:
        outcome = Element(self.objective, self.tolerances, position, float(claimed)).judge(slope)
        if isinstance(outcome, Mismatch):
            self.mismatches.append(outcome)
        elif outcome:
            self.doubts.append(outcome)
        else:
            self._cleared += 1

    def _give_up(self, blocks: list[Array]) -> None:
        """Say what stands in the way of the elements that were never settled."""
        reason = Reason.BUDGET
        if self._on_fine_stairs:
            reason = Reason.JUMP
        elif not self.mismatches:
            line = self.line(np.concatenate(blocks))
            slope = measure(line, self.tolerances.scales.magnitude, is_sharp)
            slack = norm(self.tolerances.slack(line.where) * line.direction)
            if not self._only_gross_errors:
                reason = slope.reason(self.tolerances.epsilon)
            gap = abs(slope.value - line.claimed)
            if slope.obstacle is Reason.NOISE and gap > c.ABOVE_NOISE * slope.error + slack:
                self.refuted = not self.tolerances.saturation_explains(gap / norm(line.direction))
                reason = Reason.NOISE if self.refuted else Reason.SATURATION
        self._leave_undecided(sum(block.size for block in blocks), reason)

    def _leave_undecided(self, count: int, reason: Reason) -> None:
        self.doubts.append(Doubt(path=self.leaf.path, index=None, reason=reason, count=count))


def _bands(values: Array, wanted: Array) -> list[Array]:
    """Positions grouped by size, since one step cannot suit both 1e-8 and 1e8.

    Zeros get a group to themselves: that is where kinks and edges usually are.
    """
    decades = np.log10(sizes(values))
    band = np.where(values == 0, -1, ((decades.max() - decades) / c.BAND_DECADES).astype(np.int16))
    return [np.flatnonzero(wanted & (band == number)) for number in np.unique(band[wanted])]
