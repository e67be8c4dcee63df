"""The slope of f along a line, with an error bar, from a ladder of growing steps.

Small steps drown in rounding error and large ones miss detail. So we start small and climb
while the error bar shrinks. We never climb on to a second sharp estimate: seen from far
enough away, sin(1000 x) is convincingly flat.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise, takewhile

from gradcheck import constants as c
from gradcheck.findings import Reason
from gradcheck.line import Line, Rung


@dataclass(frozen=True)
class Slope:
    """An estimate from three neighbouring rungs."""

    value: float
    error: float
    noise: float  # how far f may be from a smooth curve, in f's units
    rungs: tuple[Rung, ...]
    obstacle: Reason = Reason.NOISE  # what keeps the error from being smaller
    on_stair: "Slope | None" = None  # the slope between two jumps, where f is a fine staircase

    @property
    def step(self) -> float:
        return self.rungs[0].step

    @property
    def rough(self) -> bool:
        """Rougher than the rounding of f's result can explain."""
        return self.noise > c.CLEAR_MARGIN * self.rungs[0].rounding

    @property
    def flat(self) -> bool:
        return self.rungs[0].odd == 0 and self.rungs[0].even == 0

    @property
    def barely_flat(self) -> bool:
        """Flat, but over so short a stretch that the steps may just have been rounded away."""
        return self.flat and self.rungs[-1].step < c.ROUNDED_AWAY

    def reason(self, epsilon: float) -> Reason:
        """The obstacle to tell the user of. However small f is, its terms may round as 1 does."""
        return (
            Reason.NOISE
            if self.noise < c.MANY_ROUNDINGS * epsilon and self.obstacle is Reason.JUMP
            else self.obstacle
        )

    def is_sharp(self, share: float) -> bool:
        return self.error < share * abs(self.value)

    def contradicts(self, other: "Slope") -> bool:
        return abs(self.value - other.value) > 2 * (self.error + other.error)


def is_sharp(slope: Slope) -> bool:
    return slope.is_sharp(c.SHARP)


def climb(line: Line, step: float, noise: float = 0.0, top: float = math.inf) -> Iterator[Slope]:
    """Estimates from ever larger steps, until the top of the ladder or the edge of the domain."""
    rungs: tuple[Rung, ...] = ()
    while step <= min(top, line.longest_step):
        rung = line.rung(step)
        if not math.isfinite(rung.odd + rung.even):
            return
        if not rungs or rung.step > rungs[-1].step:  # rounding can make two steps the same
            rungs = (*rungs[-2:], rung)
            if len(rungs) == c.RUNGS:
                value, roughness = _extrapolate(*rungs)
                # Roughness seen at a small step is still there at a large one.
                noise = max(noise, roughness, rungs[0].rounding)
                yield Slope(value, c.SAFETY * noise / rungs[0].step, noise, rungs)
        step *= c.LONG_STRIDE if step < c.STRAIGHT_BELOW * line.longest_step else c.SHORT_STRIDE


def _extrapolate(near: Rung, middle: Rung, far: Rung) -> tuple[float, float]:
    """Richardson's estimate of the slope, and how far f strays from a smooth curve.

    For a smooth f, odd / step and even / step^2 are nearly straight lines in step^2. Two rungs
    then predict the third, and noise, a kink, a jump or too long a step all show as a miss.
    """
    a, b = middle.step / near.step, far.step / near.step
    reach = (a * a - 1) / (b * b - a * a)

    def miss(at_near: float, at_middle: float, at_far: float) -> float:
        return at_near - (at_middle + reach * (at_middle - at_far))

    odd_miss = miss(near.odd, middle.odd / a, far.odd / b)
    even_miss = miss(near.even, middle.even / a**2, far.even / b**2)
    rise = near.odd + (near.odd - middle.odd / a) / (a * a - 1) + odd_miss / (b * b - 1)
    return rise / near.step, max(abs(odd_miss), abs(even_miss))


def measure(line: Line, magnitude: float, is_enough: Callable[[Slope], bool]) -> Slope:
    """The best estimate from steps near x or, unless that is enough, from the whole ladder.

    Far from x a solver may never return. `magnitude` is the size of f's terms.
    """
    for top in (line.near_step, line.longest_step):
        slope = _measure_between(line, line.shortest_step, top, magnitude)
        if not is_sharp(slope) and (start := _end_of_cancellation(line, top)):
            beyond = _measure_between(line, start, top, magnitude)
            if beyond.error < slope.error or beyond.contradicts(slope):
                slope = beyond
        # Float32 inside f can make stairs that are wider than the steps near x.
        hidden_stairs = line.objective.low_precision and line.epsilon == math.ulp(1)
        if not (slope.flat or hidden_stairs) and is_enough(slope):
            break
    return slope


def _end_of_cancellation(line: Line, top: float) -> float | None:
    """The step from which f is smooth, if it is far rougher closer to x.

    Beside a removable singularity, as of (1 - cos(x)) / x at 0, terms cancel. Short steps see
    only rounding, or an exact zero. Noise, a kink and a jump do not fade as the step grows.
    """
    worst, start = 0.0, None
    for low, high in pairwise(climb(line, line.shortest_step, top=top)):
        own = max(max(_extrapolate(*s.rungs)[1], s.rungs[0].rounding) for s in (low, high))
        if own * c.FADED < high.noise and not low.flat and (start is None or own < worst):
            worst, start = own, low.step
    return start


def _measure_between(line: Line, lowest: float, top: float, magnitude: float) -> Slope:
    noise, on_stair = 0.0, None
    while True:
        best, stop = _first_valley(climb(line, lowest, noise, top))
        if best is None:
            return Slope(math.nan, math.inf, math.inf, (line.rung(lowest),), Reason.EDGE)
        # Rounding inside f makes a staircase, and on one stair all looks smooth and sure.
        # If a tiny jump ended the climb, count it as noise and climb again.
        jump = _jump(line, best, stop) if stop else 0.0
        if not 2 * best.noise < jump < c.TINY_JUMP * max(magnitude, 1):
            obstacle = _obstacle(line, best, climb(line, lowest, noise, top), magnitude, top)
            return replace(best, obstacle=obstacle, on_stair=on_stair)
        noise, on_stair = jump, on_stair or best


def _first_valley(slopes: Iterator[Slope]) -> tuple[Slope | None, Rung | None]:
    """The sharpest estimate before f shows something new, and the rung that showed it."""
    best = next(slopes, None)
    if best is None:
        return None, None
    previous = last_gain = best
    drift, stop = 0.0, None
    for slope in slopes:
        # Noise stays as it is while the step grows. Roughness that grows is part of f's shape.
        rougher = slope.rough and slope.noise > c.CLEAR_MARGIN * last_gain.noise
        if rougher or slope.contradicts(best):
            stop = slope.rungs[-1]
            break
        if slope.error <= best.error:
            best, drift = slope, abs(slope.value - previous.value)
        if slope.error <= last_gain.error / 2:
            last_gain = slope
        previous = slope
    # The narrowest of many error bars may be narrow by luck, so add how far its estimate moved.
    return replace(best, error=best.error + drift), stop


def _jump(line: Line, slope: Slope, beyond: Rung) -> float:
    """The height of a discontinuity between x and a rung, found by bisection; or zero."""
    known = slope.rungs[-1]

    def surprise(rung: Rung, side: int) -> float:
        expected = side * slope.value * rung.step + known.even * (rung.step / known.step) ** 2
        # If f starts out flat, whatever the further rungs saw is the surprise itself.
        return side * rung.odd + rung.even - (0 if slope.flat else expected)

    side = max(1, -1, key=lambda side: abs(surprise(beyond, side)))
    low, high = (0.0, 0.0), (beyond.step, surprise(beyond, side))
    heights = [abs(high[1])]
    # Any f jumps a little from one float to the next. That is not what surprised us.
    negligible = max(2 * slope.noise, c.NEGLIGIBLE_JUMP * heights[0])
    # Halving the interval halves a continuous change, but leaves a jump as it was.
    while heights[-1] > negligible and len(heights) < c.MOST_HALVINGS:
        rung = line.rung((low[0] + high[0]) / 2)
        middle = (rung.step, surprise(rung, side))
        if abs(middle[1] - low[1]) > abs(high[1] - middle[1]):
            high = middle
        else:
            low = middle
        heights.append(abs(high[1] - low[1]))
        if len(heights) > c.JUMP_HALVINGS and heights[-1] > heights[-c.JUMP_HALVINGS] / 2:
            return heights[-1]
    return 0.0


def _obstacle(
    line: Line, best: Slope, slopes: Iterator[Slope], magnitude: float, ceiling: float
) -> Reason:
    """What the ladder around the best estimate says is in the way of a better one."""
    reach = c.OBSTACLE_REACH * best.step
    nearby = list(takewhile(lambda slope: slope.step < reach, slopes))
    first, top = nearby[0], nearby[-1].rungs[-1]
    size = max(magnitude, abs(top.odd) + abs(top.even))
    # At a jump, f is rough at the very smallest step.
    if first.noise > max(c.JUMP_SHARE, c.JUMP_ROUNDINGS * line.epsilon) * size:
        return Reason.JUMP
    # At a kink, the two one-sided slopes differ by the same amount whatever the step.
    level = [slope for slope in nearby if slope.error < c.LEVEL_BARS * best.error]
    if level and level[-1].step > c.KINK_SPAN * level[0].step and level[-1].rough:
        return Reason.KINK
    return Reason.EDGE if top.step < min(reach, ceiling / c.EDGE_SHORTFALL) else Reason.NOISE
