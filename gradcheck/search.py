"""Find the wrong elements of one leaf, by testing blocks of them together.

Move a whole block along a random direction. If f's slope is as claimed, every element for which
the error bar is small enough passes at once. Otherwise halve the block. Only a single element is
ever called wrong, and the first one only after its slope has been measured in full.
"""

import heapq
import itertools
import math
from collections.abc import Iterator

import numpy as np

from gradcheck import constants as c
from gradcheck.element import Element
from gradcheck.findings import Doubt, Mismatch, Reason
from gradcheck.line import Line, axis, sizes, usual_step
from gradcheck.nest import Array
from gradcheck.objective import norm, random_weights
from gradcheck.slope import Slope, estimates, measure
from gradcheck.tolerances import Tolerances


class Search:
    """Sorts the elements of a leaf into those that pass, `mismatches` and `doubts`."""

    def __init__(self, tolerances: Tolerances, rng: np.random.Generator) -> None:
        self.tolerances, self.rng = tolerances, rng
        self.objective, self.leaf = tolerances.objective, tolerances.leaf
        self.mismatches: list[Mismatch] = []
        self.doubts: list[Doubt] = []
        self.is_wrong_overall = False  # a block is wrong, though no one element can be shown to be
        self._passed = 0
        self._roughly_checked: list[Array] = []  # free of gross errors, but not passed
        self._began = self.objective.evaluations
        self._queue: list[tuple[float, int, Array]] = []  # priority, order of arrival, block
        self._arrivals = itertools.count()

    def run(self, claim: Array) -> None:
        self._judge_non_finite(claim)
        for block in _groups_by_size(self.leaf.values, np.isfinite(claim)):
            self._enqueue(block, suspect=False)
        while self._queue and not self._should_stop():
            self._examine(heapq.heappop(self._queue)[-1])
        if undecided := self._roughly_checked + [block for *_, block in self._queue]:
            self._give_up(np.concatenate(undecided))

    def leave_the_rest(self) -> None:
        """Account for the elements that are still open when the evaluations run out."""
        done = self._passed + len(self.mismatches) + sum(doubt.count for doubt in self.doubts)
        self._leave_undecided(self.leaf.values.size - done, Reason.LIMIT)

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

    def _judge_non_finite(self, claim: Array) -> None:
        """A claim of NaN or infinity would spoil the slope of a block, so each is judged alone."""
        positions = np.r_[np.flatnonzero(np.isnan(claim)), np.flatnonzero(np.isinf(claim))]
        if self.objective.unchecked:
            # An output that is not finite spoils the claim even under a weight of zero.
            self._leave_undecided(positions.size, self.objective.unchecked)
            return
        for position in positions[: c.ENOUGH_MISMATCHES]:
            self._judge(position, claim[position])
        self._leave_undecided(positions.size - c.ENOUGH_MISMATCHES, Reason.BUDGET)

    @property
    def _spent(self) -> int:
        return self.objective.evaluations - self._began

    @property
    def _is_slow_in_float32(self) -> bool:
        """Whether to go straight to single elements, to learn if float32 can decide them at all."""
        tolerances = self.tolerances
        return tolerances.is_large and tolerances.is_float32 and self._spent > c.LEAST_BUDGET

    @property
    def _only_gross_errors(self) -> bool:
        """Whether a pass is out of reach, so that only gross errors are still worth a search."""
        return self._is_slow_in_float32 and len(self.doubts) >= c.ENOUGH_DOUBTS

    @property
    def _on_fine_stairs(self) -> bool:
        """Whether a claim of all zeros keeps meeting jumps, as for round(x, 3)."""
        jumps = sum(doubt.reason is Reason.JUMP for doubt in self.doubts[: c.ENOUGH_DOUBTS])
        return not self.tolerances.largest and jumps == c.ENOUGH_DOUBTS

    def _should_stop(self) -> bool:
        has_failed = len(self.mismatches) >= c.FEW_MISMATCHES
        if self._on_fine_stairs or (has_failed and self.objective.has_spent_failure_budget):
            return True
        if not self.tolerances.is_large:
            return False
        # Even a gross error cannot be seen in a gradient that is barely above rounding.
        nothing_to_see = self._only_gross_errors and self.tolerances.lost_digits(
            c.COARSE_LIMIT * self.tolerances.largest
        )
        budget = max(c.LEAST_BUDGET, c.WORK_BUDGET / self.leaf.values.size)
        has_enough = len(self.mismatches) >= c.ENOUGH_MISMATCHES
        return bool(has_enough or nothing_to_see or self._spent > budget)

    def _enqueue(self, block: Array, *, suspect: bool) -> None:
        # Suspect blocks go first, the smallest first, to reach a wrong element soon. The rest go
        # largest first, so that a cluster of kinks cannot use up the budget of its neighbours.
        priority = -1 / block.size if suspect or self._is_slow_in_float32 else 1 / block.size
        heapq.heappush(self._queue, (priority, next(self._arrivals), block))

    def _examine(self, block: Array) -> None:
        line = self.line(block)
        passed, disagreeing = self._quick_check(line)
        rest = block[~passed]
        if self._only_gross_errors and passed.any():
            self._roughly_checked.append(block[passed])
        else:
            self._passed += block.size - rest.size
        if rest.size == 0:
            return
        if block.size == 1:
            # Once one element is known to be wrong, the others need not be measured in full.
            is_sure = disagreeing and self.mismatches and self._holds_up_close(line, disagreeing)
            self._judge(block[0], self.tolerances.claim[block[0]], disagreeing if is_sure else None)
        elif rest.size <= block.size / 2:
            self._enqueue(rest, suspect=False)
        else:
            # Where wrong elements are common, both halves would only be found wrong again.
            one_by_one = disagreeing and rest.size <= len(self.mismatches)
            for part in np.array_split(rest, rest.size if one_by_one else 2):
                self._enqueue(part, suspect=disagreeing is not None)

    def _holds_up_close(self, line: Line, slope: Slope) -> bool:
        """Whether the shortest step that can tell the slope from the claim gives the slope too.

        If so, there is no finer detail for still shorter steps to find.
        """
        gap = abs(slope.value - line.claimed)
        rounding = self.tolerances.epsilon * self.tolerances.scales.term_size
        step = min(max(c.CLOSE_ROUNDINGS * rounding / gap, line.shortest_step), slope.step)
        sample = line.sample(step)
        return abs(sample.odd / sample.step - slope.value) < gap / c.CLEAR_MARGIN

    def _quick_check(self, line: Line) -> tuple[Array, Slope | None]:
        """Try a few steps. Return which elements pass, and any slope that is far from the claim."""
        block, tolerances = line.where, self.tolerances

        def along_line(tolerance: Array | float) -> Array:
            """An element that moves twice as far is measured twice as well."""
            return np.asarray(np.abs(tolerance * line.direction))

        slack, goal = tolerances.slack_along(line), along_line(tolerances.goal(block))
        best, bound = None, math.inf  # the claim is within `bound` of the true slope
        for slope in self._promising_slopes(line):
            gap = abs(slope.value - line.claimed)
            if gap > c.CLEAR_MARGIN * slope.error + slack:
                return np.zeros(block.size, bool), slope
            if gap <= slope.error + slack and gap + slope.error < bound:
                best, bound = slope, gap + slope.error
                if slope.is_flat and self._shows_wide_stairs(line, slope):
                    goal = along_line(tolerances.limit(block, slope))
                if bound <= goal.min():
                    break
            # A step far from x is taken only if the verdict needs it.
            next_is_far = slope.far.step * c.SLOW_GROWTH > line.near_step
            if next_is_far and bound <= along_line(tolerances.enough(block)).min():
                return np.ones(block.size, bool), None
        if best and tolerances.is_large and self._spent > c.GOAL_BUDGET:
            goal = np.maximum(goal, along_line(tolerances.limit(block, best)))
        if self._only_gross_errors:
            goal = np.maximum(goal, along_line(c.GROSS_ERROR * tolerances.largest))
        return bound <= goal, None

    def _promising_slopes(self, line: Line) -> Iterator[Slope]:
        """Estimates from the steps that suit most functions, for as long as they improve."""
        first_steps = [usual_step(self.tolerances.epsilon)]
        if self.tolerances.is_large:
            # Many elements moving together cross many kinks, which a shorter step may avoid.
            first_steps.append(max(c.BETWEEN_KINKS * first_steps[0], line.shortest_step))
        for first_step in first_steps:
            errors: list[float] = []
            for slope in estimates(line, first_step):
                if self._may_be_rounded_flat(line, slope):
                    continue
                yield slope
                errors.append(slope.error)
                if slope.error > c.PAST_THE_BEST * min(errors):
                    break
            if errors and min(errors) < errors[0] / 2:
                return  # longer steps did better, so shorter ones will not

    def _may_be_rounded_flat(self, line: Line, slope: Slope) -> bool:
        if not slope.is_flat or self._shows_wide_stairs(line, slope):
            return False
        is_tiny = slope.step < c.NEAR_DISTANCE * line.longest_step  # as a step from a tiny x is
        return slope.is_barely_flat or is_tiny or bool(line.claimed)

    def _shows_wide_stairs(self, line: Line, flat: Slope) -> bool:
        """Whether so many elements moved that on narrow stairs one would have met an edge."""
        distance = line.where.size * flat.far.step / line.longest_step
        return not self.tolerances.largest and line.where.size > 1 and distance > c.WIDE_STAIR

    def _judge(self, position: int, claimed: float, slope: Slope | None = None) -> None:
        outcome = Element(self.tolerances, position, float(claimed)).judge(slope)
        if isinstance(outcome, Mismatch):
            self.mismatches.append(outcome)
        elif outcome:
            self.doubts.append(outcome)
        else:
            self._passed += 1

    def _give_up(self, block: Array) -> None:
        """Say why these elements were never decided. One last line through them all may tell."""
        reason = Reason.BUDGET
        if self._on_fine_stairs:
            reason = Reason.JUMP
        elif not self.mismatches:
            line = self.line(block)
            slope = measure(line, self.tolerances.scales.term_size)
            if not self._only_gross_errors:
                reason = slope.reason(self.tolerances.epsilon)
            gap = abs(slope.value - line.claimed)
            allowed = c.ABOVE_NOISE * slope.error + self.tolerances.slack_along(line)
            if slope.obstacle is Reason.NOISE and gap > allowed:
                excuse = self.tolerances.lost_digits(gap / norm(line.direction))
                self.is_wrong_overall, reason = not excuse, excuse or Reason.NOISE
        self._leave_undecided(block.size, reason)

    def _leave_undecided(self, count: int, reason: Reason) -> None:
        if count > 0:
            self.doubts.append(Doubt(path=self.leaf.path, index=None, reason=reason, count=count))


def _groups_by_size(values: Array, wanted: Array) -> list[Array]:
    """The wanted positions in groups, since one step cannot suit both 1e-8 and 1e8.

    Zeros get a group to themselves: that is where kinks and edges usually are.
    """
    decades = np.log10(sizes(values))
    group = ((decades.max() - decades) / c.GROUP_DECADES).astype(np.int16)
    group[values == 0] = -1
    return [np.flatnonzero(wanted & (group == number)) for number in np.unique(group[wanted])]
