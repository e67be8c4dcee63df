"""The slope of f along a line, with an error bar, from a ladder of growing steps.

Small steps drown in rounding error and large ones miss detail. So we start small and climb
while the error bar shrinks. We never climb on to a second sharp estimate: seen from far
enough away, sin(1000 x) is convincingly flat.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

from gradcheck.findings import Reason
from gradcheck.line import Line, Rung

SAFETY = 4  # an error bar is this many times the worst roughness seen
TINY_JUMP = 1e-2  # of the size of f: anything smaller may be rounding, even in bfloat16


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
    def flat(self) -> bool:
        return self.rungs[0].odd == 0 and self.rungs[0].even == 0

    def contradicts(self, other: "Slope") -> bool:
        return abs(self.value - other.value) > 2 * (self.error + other.error)


def climb(line: Line, step: float, noise: float = 0.0) -> Iterator[Slope]:
    """Estimates from ever larger steps, until the top of the ladder or the edge of the domain."""
    rungs: tuple[Rung, ...] = ()
    while step <= line.longest_step:
        rung = line.rung(step)
        if not math.isfinite(rung.odd + rung.even):
            return
        if not rungs or rung.step > rungs[-1].step:  # rounding can make two steps the same
            rungs = (*rungs[-2:], rung)
            if len(rungs) == 3:
                value, roughness = _extrapolate(*rungs)
                # Roughness seen at a small step is still there at a large one.
                noise = max(noise, roughness, rungs[0].rounding)
                yield Slope(value, SAFETY * noise / rungs[0].step, noise, rungs)
        # Stride where f is surely straight. Irrational ratios keep in step with no period.
        step *= math.sqrt(19) if step < 1e-3 * line.longest_step else math.sqrt(3.7)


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


def measure(line: Line, magnitude: float) -> Slope:
    """The best estimate that the whole ladder gives. `magnitude` is the size of f's terms."""
    lowest = 4 * line.epsilon
    noise, first = 0.0, None
    while slopes := _first_valley(climb(line, lowest, noise)):
        best = _sharpest(slopes)
        first = first or best
        # Rounding inside f makes a staircase, and on one stair all looks smooth and sure.
        # If a tiny jump ended the climb, count it as noise and climb again.
        jump = _jump(line, best, slopes[-1].rungs[-1]) if best is not slopes[-1] else 0.0
        if not 2 * best.noise < jump < TINY_JUMP * magnitude:
            obstacle = _obstacle(line, slopes, magnitude)
            return replace(best, obstacle=obstacle, on_stair=first if noise else None)
        noise = jump
    return Slope(math.nan, math.inf, math.inf, (line.rung(lowest),), Reason.EDGE)


def _first_valley(slopes: Iterator[Slope]) -> list[Slope]:
    """The estimates up to the first that is much worse than the best, or contradicts it."""
    seen: list[Slope] = []
    best = None
    for slope in slopes:
        if best and (slope.error > 10 * best.error or slope.contradicts(best)):
            return [*seen, replace(slope, error=math.inf)]
        if not best or slope.error <= best.error:
            best = slope
        seen.append(slope)
    return seen


def _sharpest(slopes: list[Slope]) -> Slope:
    return min(reversed(slopes), key=lambda slope: slope.error)


def _jump(line: Line, slope: Slope, beyond: Rung) -> float:
    """The height of a discontinuity between x and a rung, found by bisection; or zero."""
    known = slope.rungs[-1]

    def surprise(rung: Rung, side: int) -> float:
        expected = side * slope.value * rung.step + known.even * (rung.step / known.step) ** 2
        return side * rung.odd + rung.even - expected

    side = max(1, -1, key=lambda side: abs(surprise(beyond, side)))
    low, high = (0.0, 0.0), (beyond.step, surprise(beyond, side))
    heights = [abs(high[1])]
    # Halving the interval halves a continuous change, but leaves a jump as it was.
    while heights[-1] > 2 * slope.noise and len(heights) < 20:
        rung = line.rung((low[0] + high[0]) / 2)
        middle = (rung.step, surprise(rung, side))
        if abs(middle[1] - low[1]) > abs(high[1] - middle[1]):
            high = middle
        else:
            low = middle
        heights.append(abs(high[1] - low[1]))
        if len(heights) > 5 and heights[-1] > heights[-6] / 2:
            return heights[-1]
    return 0.0


def _obstacle(line: Line, slopes: list[Slope], magnitude: float) -> Reason:
    best, last = _sharpest(slopes), slopes[-1]
    if slopes[0].noise > max(1e-4, 1e3 * line.epsilon) * max(magnitude, _span(last)):
        return Reason.JUMP
    # The two one-sided slopes differ by the same amount whatever the step.
    steps = [slope.rungs[0].step for slope in slopes if slope.error < 10 * best.error]
    if steps and steps[-1] > 300 * steps[0]:
        return Reason.KINK
    stopped_early = last.error < math.inf and last.rungs[-1].step < line.longest_step / 5
    return Reason.EDGE if stopped_early else Reason.NOISE


def _span(slope: Slope) -> float:
    return abs(slope.rungs[-1].odd) + abs(slope.rungs[-1].even)
