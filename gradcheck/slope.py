"""The slope of f along a line, with an error bar, from a series of growing steps.

Short steps see mostly rounding error, and long ones miss detail. So we start short, and lengthen
the step while the error bar shrinks. We never go on to a second precise estimate: with steps that
are long enough, sin(1000 x) looks perfectly flat.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise, takewhile

from gradcheck import constants as c
from gradcheck.findings import Reason
from gradcheck.line import Line, Sample


@dataclass(frozen=True)
class Slope:
    """An estimate from the samples at three neighbouring steps."""

    value: float
    error: float
    noise: float  # how far f may be from a smooth curve, in f's units
    samples: tuple[Sample, ...]  # the shortest step first
    obstacle: Reason = Reason.NOISE  # what keeps the error from being smaller
    on_stair: "Slope | None" = None  # the slope between two jumps, where f is a fine staircase

    @property
    def near(self) -> Sample:
        return self.samples[0]

    @property
    def far(self) -> Sample:
        return self.samples[-1]

    @property
    def step(self) -> float:
        return self.near.step

    @property
    def is_rough(self) -> bool:
        """Rougher than the rounding of f's result can explain."""
        return self.noise > c.CLEAR_MARGIN * self.near.rounding

    @property
    def is_flat(self) -> bool:
        return self.near.odd == 0 and self.near.even == 0

    @property
    def is_barely_flat(self) -> bool:
        """Flat, but over so short a distance that the steps may just have been rounded away."""
        return self.is_flat and self.far.step < c.ROUNDED_AWAY

    def is_precise(self, share: float = c.PRECISE) -> bool:
        return self.error < share * abs(self.value)

    def contradicts(self, other: "Slope") -> bool:
        return abs(self.value - other.value) > c.WRONG * (self.error + other.error)

    def reason(self, epsilon: float) -> Reason:
        """The obstacle to report. However small f is, a jump of a few epsilons is only noise."""
        is_rounding = self.obstacle is Reason.JUMP and self.noise < c.MANY_ROUNDINGS * epsilon
        return Reason.NOISE if is_rounding else self.obstacle


def estimates(
    line: Line, step: float, noise: float = 0.0, longest: float = math.inf
) -> Iterator[Slope]:
    """Estimates from ever longer steps, up to the longest or to the edge of f's domain."""
    samples: tuple[Sample, ...] = ()
    while step <= min(longest, line.longest_step):
        sample = line.sample(step)
        if not math.isfinite(sample.odd + sample.even):
            return
        if not samples or sample.step > samples[-1].step:  # rounding can make two steps the same
            samples = (*samples[-2:], sample)
            if len(samples) == c.SAMPLES_PER_SLOPE:
                value, roughness = _extrapolate(*samples)
                # Roughness seen at a short step is still there at a long one.
                noise = max(noise, roughness, samples[0].rounding)
                yield Slope(value, c.SAFETY * noise / samples[0].step, noise, samples)
        step *= c.FAST_GROWTH if step < c.STRAIGHT_BELOW * line.longest_step else c.SLOW_GROWTH


def _extrapolate(near: Sample, middle: Sample, far: Sample) -> tuple[float, float]:
    """Richardson's estimate of the slope, and how far f is from a smooth curve.

    For a smooth f, odd / step and even / step^2 are nearly straight lines in step^2. Two samples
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


def measure(
    line: Line, term_size: float, is_enough: Callable[[Slope], bool] = Slope.is_precise
) -> Slope:
    """The best estimate from steps near x or, if that is not enough, from all steps.

    Far from x a solver may never return. `term_size` is the size of the terms that f adds up.
    """
    for longest in (line.near_step, line.longest_step):
        slope = _measure_between(line, line.shortest_step, longest, term_size)
        if not slope.is_precise() and (start := _end_of_cancellation(line, longest)):
            beyond = _measure_between(line, start, longest, term_size)
            if beyond.error < slope.error or beyond.contradicts(slope):
                slope = beyond
        # Float32 inside f can make stairs that are wider than the steps near x.
        may_be_on_stair = line.objective.low_precision and line.epsilon == c.FLOAT64_EPSILON
        if not (slope.is_flat or may_be_on_stair) and is_enough(slope):
            break
    return slope


def _end_of_cancellation(line: Line, longest: float) -> float | None:
    """The step from which f is smooth, if it is far rougher closer to x.

    Beside a removable singularity, as of (1 - cos(x)) / x at 0, terms cancel. Short steps see
    only rounding, or an exact zero. Noise, a kink and a jump do not fade as the step grows.
    """

    def own_noise(slope: Slope) -> float:
        """Without the noise that was carried over from shorter steps."""
        return max(_extrapolate(*slope.samples)[1], slope.near.rounding)

    least_noise, start = math.inf, None
    for short, long in pairwise(estimates(line, line.shortest_step, longest=longest)):
        noise = max(own_noise(short), own_noise(long))
        if noise * c.FADED < long.noise and not short.is_flat and noise < least_noise:
            least_noise, start = noise, short.step
    return start


def _measure_between(line: Line, shortest: float, longest: float, term_size: float) -> Slope:
    noise, on_stair = 0.0, None
    while True:
        best, stop = _best_before_a_change(estimates(line, shortest, noise, longest))
        if best is None:
            return Slope(math.nan, math.inf, math.inf, (line.sample(shortest),), Reason.EDGE)
        # Rounding inside f makes a staircase, and on one stair f looks perfectly smooth.
        # So if the change was a tiny jump, count it as noise and start again.
        jump = _jump(line, best, stop) if stop else 0.0
        if not 2 * best.noise < jump < c.TINY_JUMP * max(term_size, 1):
            slopes = estimates(line, shortest, noise, longest)
            obstacle = _obstacle(line, best, slopes, term_size, longest)
            return replace(best, obstacle=obstacle, on_stair=on_stair)
        noise, on_stair = jump, on_stair or best


def _best_before_a_change(slopes: Iterator[Slope]) -> tuple[Slope | None, Sample | None]:
    """The most precise estimate before f shows something new, and the sample that showed it."""
    best = next(slopes, None)
    if best is None:
        return None, None
    previous = last_improvement = best
    moved, stop = 0.0, None
    for slope in slopes:
        # Noise stays as it is while the step grows. Roughness that grows is part of f's shape.
        is_rougher = slope.is_rough and slope.noise > c.CLEAR_MARGIN * last_improvement.noise
        if is_rougher or slope.contradicts(best):
            stop = slope.far
            break
        if slope.error <= best.error:
            best, moved = slope, abs(slope.value - previous.value)
        if slope.error <= last_improvement.error / 2:
            last_improvement = slope
        previous = slope
    # The narrowest of many error bars may be narrow by luck, so add how far its estimate moved.
    return replace(best, error=best.error + moved), stop


def _jump(line: Line, slope: Slope, beyond: Sample) -> float:
    """The height of a jump between x and a sample, found by bisection; or zero."""

    def miss(sample: Sample, side: int) -> float:
        """How far f is, on one side of x, from the parabola that the slope's samples lie on."""
        bend = slope.far.even * (sample.step / slope.far.step) ** 2
        # If f starts out flat, any bend in the further samples is part of the jump.
        expected = 0 if slope.is_flat else side * slope.value * sample.step + bend
        return side * sample.odd + sample.even - expected

    side = max(1, -1, key=lambda side: abs(miss(beyond, side)))
    # The two ends of the interval that holds the jump, each as (step, miss).
    low, high = (0.0, 0.0), (beyond.step, miss(beyond, side))
    heights = [abs(high[1])]
    # Any f jumps a little from one float to the next. That is not the jump we are looking for.
    negligible = max(2 * slope.noise, c.NEGLIGIBLE_JUMP * heights[0])
    # Halving the interval halves a continuous change, but leaves a jump as it was.
    while heights[-1] > negligible and len(heights) < c.MOST_HALVINGS:
        sample = line.sample((low[0] + high[0]) / 2)
        middle = (sample.step, miss(sample, side))
        if abs(middle[1] - low[1]) > abs(high[1] - middle[1]):
            high = middle
        else:
            low = middle
        heights.append(abs(high[1] - low[1]))
        if len(heights) > c.JUMP_HALVINGS and heights[-1] > heights[-c.JUMP_HALVINGS] / 2:
            return heights[-1]
    return 0.0


def _obstacle(
    line: Line, best: Slope, slopes: Iterator[Slope], term_size: float, longest: float
) -> Reason:
    """What prevents a better estimate, to judge by the estimates around the best one."""
    reach = c.OBSTACLE_REACH * best.step
    nearby = list(takewhile(lambda slope: slope.step < reach, slopes))
    first, last = nearby[0], nearby[-1].far
    size = max(term_size, abs(last.odd) + abs(last.even))
    # At a jump, f is rough at the very shortest step.
    if first.noise > max(c.JUMP_SHARE, c.JUMP_ROUNDINGS * line.epsilon) * size:
        return Reason.JUMP
    # At a kink, the two one-sided slopes differ by the same amount whatever the step.
    level = [slope for slope in nearby if slope.error < c.LEVEL_BARS * best.error]
    if level and level[-1].step > c.KINK_SPAN * level[0].step and level[-1].is_rough:
        return Reason.KINK
    ended_early = last.step < min(reach, longest / c.EDGE_SHORTFALL)
    return Reason.EDGE if ended_early else Reason.NOISE
