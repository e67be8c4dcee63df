"""Find the wrong elements of one leaf, by testing blocks of them together.

Move a whole block along a random direction. If f's slope is as claimed, every element for which
the error bar is small enough is cleared at once. Otherwise halve the block. Only a single
element, measured with the whole ladder, is ever called wrong.
"""

import heapq
import itertools
import math
from collections.abc import Iterator

import numpy as np

from gradcheck.findings import Doubt, Mismatch, Reason
from gradcheck.ladder import Slope, climb, measure
from gradcheck.line import Line, axis, sizes
from gradcheck.nest import Array
from gradcheck.objective import Objective, norm, random_weights
from gradcheck.standard import Standard

ENOUGH_MISMATCHES = 20  # in a large array
PATIENCE = 200  # evaluations, after which a large array is held to its limit and not its goal


class Search:
    """Sorts the elements of a leaf into cleared, `mismatches` and `doubts`."""

    def __init__(self, objective: Objective, standard: Standard, rng: np.random.RandomState):
        self.objective, self.standard, self.leaf, self.rng = objective, standard, standard.leaf, rng
        self.mismatches: list[Mismatch] = []
        self.doubts: list[Doubt] = []
        self.refuted = False  # a block is wrong, though no one element can be shown to be
        self._began = objective.evaluations
        self._queue: list[tuple[float, int, Array]] = []
        self._arrivals = itertools.count()

    def run(self, claim: Array) -> None:
        for position in np.flatnonzero(~np.isfinite(claim))[:ENOUGH_MISMATCHES]:
            self._judge(int(position), float(claim[position]))
        for block in _bands(self.leaf.values, np.isfinite(claim)):
            self._enqueue(block, suspect=False)
        while self._queue and not self._should_stop():
            self._examine(heapq.heappop(self._queue)[-1])
        if self._queue:
            self._give_up([block for *_, block in self._queue])

    def line(self, block: Array) -> Line:
        """A random line on which all the elements of the block move."""
        claim = self.standard.claim[block]
        if block.size == 1:
            return axis(self.objective, self.leaf, block[0], claim[0])
        direction = sizes(self.leaf.values[block])
        np.maximum(direction, direction.mean(), out=direction)
        direction *= random_weights(self.rng, block.size)
        return Line(self.objective, self.leaf, block, direction, claim)

    @property
    def _spent(self) -> int:
        return self.objective.evaluations - self._began

    def _should_stop(self) -> bool:
        budget = max(2000, 5e7 / self.leaf.values.size)
        enough = len(self.mismatches) >= ENOUGH_MISMATCHES
        return self.standard.large and (enough or self._spent > budget)

    def _enqueue(self, block: Array, *, suspect: bool) -> None:
        # Run a suspect to ground first. Take the rest largest first, so that a cluster of kinks
        # cannot use up the budget before its neighbours have had a look.
        priority = -1 / block.size if suspect else 1 / block.size
        heapq.heappush(self._queue, (priority, next(self._arrivals), block))

    def _examine(self, block: Array) -> None:
        line = self.line(block)
        cleared, objection = self._glance(line)
        rest = block[~cleared]
        if rest.size == 0:
            return
        if block.size == 1:
            # With the verdict settled, a plain objection needs no second opinion.
            trusted = objection if self.mismatches else None
            self._judge(int(block[0]), float(self.standard.claim[block[0]]), trusted)
        elif rest.size <= block.size / 2:
            self._enqueue(rest, suspect=False)
        else:
            for half in np.array_split(rest, 2):
                self._enqueue(half, suspect=objection is not None)

    def _glance(self, line: Line) -> tuple[Array, Slope | None]:
        """Try a few rungs. Return the elements they clear, and any slope that belies the claim."""
        block, weights = line.where, np.abs(line.direction)
        slack = norm(self.standard.slack(block) * weights)
        goal = self.standard.goal(block) * weights
        strictest, best, bound = float(goal.min()), None, math.inf
        for first_step in self._first_steps(line):
            least_error = math.inf
            for slope in climb(line, first_step):
                if slope.flat and (line.claimed or slope.rungs[-1].step < 2e-3):
                    continue  # perhaps the step was only rounded away
                gap = abs(slope.value - line.claimed)
                if gap > 30 * slope.error + slack:
                    return np.zeros(block.size, bool), slope
                if gap <= slope.error + slack and gap + slope.error < bound:
                    best, bound = slope, gap + slope.error
                if bound <= strictest:
                    return np.ones(block.size, bool), None
                if slope.error > 3 * least_error:
                    break
                least_error = min(least_error, slope.error)
        if best and self.standard.large and self._spent > PATIENCE:
            goal = np.maximum(goal, self.standard.limit(block, best) * weights)
        return bound <= goal, None

    def _first_steps(self, line: Line) -> list[float]:
        usual = 0.3 * max(line.epsilon, self.objective.epsilon) ** (1 / 3)
        # Many elements moving together cross many kinks, which a shorter step may avoid.
        return [usual, max(usual / 1e3, 4 * line.epsilon)] if self.standard.large else [usual]

    def _judge(self, position: int, claimed: float, slope: Slope | None = None) -> None:
        """Decide on one element."""
        line = axis(self.objective, self.leaf, position)
        slope = slope or measure(line, self.standard.overall.magnitude)
        unit, where = float(line.direction[0]), line.where
        slack = float(self.standard.slack(where)[0])

        def agrees(slope: Slope, margin: float = 1.0) -> bool:
            return abs(slope.value / unit - claimed) <= margin * slope.error / unit + slack

        obstacle, stair = slope.obstacle, slope.on_stair
        if stair and agrees(stair) and stair.error < slope.error:
            if agrees(slope):
                slope = stair
            elif stair.rungs[-1].step > 1e-5:
                obstacle = Reason.JUMP  # stairs this wide may be meant, as in round(x, 3)
        smooth = obstacle not in (Reason.KINK, Reason.JUMP) and slope.error < math.inf
        if slope.flat and not self.objective.size and abs(claimed) < 1e-13:
            smooth = not claimed
        # At a kink, backpropagation can rightly land outside the two one-sided slopes.
        wrong = not agrees(slope) if smooth else _beyond_any_kink(slope, claimed * unit)
        limit = float(self.standard.limit(where, slope)[0]) if smooth else 4e-4 * abs(claimed)
        path, index = self.leaf.path, self.leaf.index(position)
        if wrong or math.isnan(claimed):
            estimate, error = slope.value / unit, slope.error / unit
            self.mismatches.append(
                Mismatch(
                    path=path, index=index, claimed=claimed, estimate=estimate, uncertainty=error
                )
            )
        elif not (agrees(slope) and slope.error / unit <= limit < math.inf):
            self.doubts.append(Doubt(path=path, index=index, reason=obstacle))

    def _give_up(self, blocks: list[Array]) -> None:
        """Say what stands in the way of the elements that were never settled."""
        reason = Reason.BUDGET
        if not self.mismatches:
            line = self.line(np.concatenate(blocks))
            slope = measure(line, self.standard.overall.magnitude)
            slack = norm(self.standard.slack(line.where) * line.direction)
            reason = slope.obstacle
            gap = abs(slope.value - line.claimed)
            self.refuted = reason is Reason.NOISE and gap > 3 * slope.error + slack
        count = sum(block.size for block in blocks)
        self.doubts.append(Doubt(path=self.leaf.path, index=None, reason=reason, count=count))


def _beyond_any_kink(slope: Slope, claimed: float) -> bool:
    return (
        slope.obstacle is Reason.KINK and 1000 * slope.error < abs(slope.value - claimed) < math.inf
    )


def _bands(values: Array, wanted: Array) -> Iterator[Array]:
    """Positions grouped by size, since one step cannot suit both 1e-8 and 1e8.

    Zeros get a group to themselves: that is where kinks and edges usually are.
    """
    size = sizes(values)
    band = np.where(values == 0, -1, (np.log10(size.max()) - np.log10(size)) // 3).astype(np.int16)
    for number in np.unique(band[wanted]):
        yield np.flatnonzero(wanted & (band == number))
