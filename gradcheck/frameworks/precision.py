"""Check a float32 or half-precision function through a copy that runs in float64.

Finite differences need digits to spare, but two gradients can be compared in any precision. So
the copy's gradient goes to finite differences, and the real one is compared with the copy's.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from gradcheck import constants as c
from gradcheck.findings import Finding, Mismatch, Pattern, Reason, Verdict, WideCopy, worst_first
from gradcheck.frameworks.function import EPSILONS, Function, random_like, widen
from gradcheck.nest import Array
from gradcheck.objective import largest, random_weights
from gradcheck.point import is_mask
from gradcheck.report import Report, undecided


@dataclass(frozen=True)
class Comparison:
    """An array of the real function beside that of the copy."""

    real: Array
    wide: Array
    scale: float
    drift: float  # how far the copy's array moves when its inputs are rounded another way

    def beyond(self, share: float, rtol: float = 0.0, least: float = 0.0) -> Array:
        """The elements that differ by more than this share of the scale, and the drift."""
        allowed = share * self.scale + c.DRIFT_MARGIN * self.drift + rtol * np.abs(self.wide)
        close = np.abs(self.real - self.wide) <= np.maximum(allowed, least)
        return np.asarray(~close & np.isfinite(self.wide))


def judge(
    function: Function, differences: Callable[[Function], Report], rng: Generator, rtol: float
) -> Report:
    """The verdict on the backward pass. `differences` sets one against finite differences."""
    outputs = function.forward(function.x)
    if function.precision != "float64":
        report = _judge_by_copy(function, outputs, differences, rng, rtol)
        if report is not None:
            return report
    if function.coarsest_precision == "bfloat16":
        return undecided(function.blank_report(), Reason.COARSE)
    return differences(function)


def _judge_by_copy(
    function: Function,
    outputs: list[Array],
    differences: Callable[[Function], Report],
    rng: Generator,
    rtol: float,
) -> Report | None:
    """None if there is no copy, or if the copy does not decide."""
    precision = function.coarsest_precision
    upstream = [random_like(y, rng) for y in outputs]
    gradient = function.backward(function.x, upstream)
    copy = next(_working_copies(function, precision, upstream), None)
    if copy is None:
        return None
    epsilon = EPSILONS[precision]
    forward, backward = _compare(copy, outputs, gradient, upstream, epsilon, rng)
    near = max(c.NEAR_ROUNDINGS * epsilon, c.NEAR_SHARE)
    if any(output.beyond(near, rtol).any() for output in forward):
        return None  # the copy is another function
    wide_copy = WideCopy(real=precision, wide=copy.precision)
    if all(_is_confirmed(array, near, rtol) for array in backward):
        report = replace(differences(copy), copy=wide_copy)
        return None if _may_be_float32_rounding(report, backward) else report
    mismatches = _mismatches(function, backward, epsilon, rtol)
    if not mismatches and precision == "float32":
        return None  # float32 has enough digits to be measured as it is
    report = replace(differences(copy), copy=wide_copy)
    if report.verdict is Verdict.FAIL:
        return report
    if mismatches and report:
        paths = dict.fromkeys(mismatch.path for mismatch in mismatches)
        findings = [Finding(path=p, pattern=Pattern.LOW_PRECISION, detail=precision) for p in paths]
        return replace(
            function.blank_report(),
            mismatches=mismatches,
            findings=tuple(findings),
            copy=wide_copy,
            random_upstream=True,
        )
    return None


def _working_copies(
    function: Function, precision: str, upstream: list[Array]
) -> Iterator[Function]:
    for wide in ("float64",) if precision == "float32" else ("float64", "float32"):
        for copy in function.copies(wide):
            if copy.runs(upstream) and copy.output_precision != "bfloat16":
                yield copy


def _compare(
    copy: Function,
    outputs: list[Array],
    gradient: list[Array],
    upstream: list[Array],
    epsilon: float,
    rng: Generator,
) -> tuple[list[Comparison], list[Comparison]]:
    """The outputs and the gradient, each beside the copy's."""

    def results(x: list[Array], upstream: list[Array]) -> list[Array]:
        return [*copy.forward(x), *copy.backward(x, upstream)]

    def rounded_again(array: Array) -> Array:
        change = 1 + epsilon * random_weights(rng, array.shape)
        return np.asarray(array * change, array.dtype)

    wide = results(copy.x, upstream)
    for number, real in enumerate(outputs):
        # A fill of finfo(x.dtype).min is lower in the copy, but it is the same mask.
        masked = is_mask(real) & np.isfinite(real) & (wide[number].real <= real.real)
        wide[number] = np.where(masked, -np.inf, wide[number])
    drifts = [0.0] * len(wide)
    for _ in range(c.DRIFT_SAMPLES):
        x = [rounded_again(array) for array in copy.x]
        try:
            moved = results(x, [rounded_again(widen(u, copy.precision)) for u in upstream])
            drifts = [max(d, largest(a - b)) for d, a, b in zip(drifts, moved, wide, strict=True)]
        except Exception:  # f has just worked at x, so x is on the edge of its domain
            continue

    def beside(real: list[Array], part: slice) -> list[Comparison]:
        # An array that is zero but for rounding, as the gradient of a bias before batch
        # normalisation is, has no scale of its own.
        scales = [largest(array) for array in wide[part]]
        zero = c.ZERO_ROUNDINGS * EPSILONS[copy.coarsest_precision]
        overall = max(scales) if max(scales, default=0) > zero else 1.0
        scales = [scale if scale > zero * overall else overall for scale in scales]
        return list(map(Comparison, real, wide[part], scales, drifts[part]))

    return beside(outputs, slice(len(outputs))), beside(gradient, slice(len(outputs), None))


def _is_confirmed(array: Comparison, near: float, rtol: float) -> bool:
    """Whether the two agree. However large the drift is, it cannot excuse a wide gap."""
    gap = np.abs(array.real - array.wide) - rtol * np.abs(array.wide)
    widest = max(c.WIDEST_SHARE, c.DRIFT_MARGIN * near) * array.scale
    if largest(array.wide) < c.NEAR_SHARE * array.scale:
        near = widest  # the true value is zero, and we cannot tell how large its terms are
    return not array.beyond(near, rtol).any() and not (gap > widest).any()


def _may_be_float32_rounding(report: Report, gradient: list[Comparison]) -> bool:
    """Whether the copy fails by so little that its backward pass may still cast to float32."""
    rounding = c.FAR_ROUNDINGS * EPSILONS["float32"] * max(array.scale for array in gradient)
    return bool(report.mismatches) and all(
        m.gap < rounding
        and (m.gap < c.NEAR_SHARE * abs(m.estimate) or abs(m.estimate) <= m.uncertainty)
        for m in report.mismatches
    )


def _mismatches(
    function: Function, gradient: list[Comparison], epsilon: float, rtol: float
) -> tuple[Mismatch, ...]:
    """The elements that are further from the copy's than any rounding explains."""
    far = max(c.FAR_ROUNDINGS * epsilon, c.WIDEST_SHARE)
    mismatches = []
    for path, array in zip(function.paths, gradient, strict=True):
        # A tiny gradient may be the difference of terms near 1, as in a saturated tanh.
        wrong = array.beyond(far, rtol, least=c.NEAR_ROUNDINGS * epsilon)
        for index in map(tuple, np.argwhere(wrong).tolist()):
            real, wide = array.real[index], array.wide[index]
            part = "imag" if abs((real - wide).imag) > abs((real - wide).real) else "real"
            mismatches.append(
                Mismatch(
                    path=path,
                    index=index,
                    claimed=float(getattr(real, part)),
                    estimate=float(getattr(wide, part)),
                    uncertainty=c.NEAR_ROUNDINGS * epsilon * array.scale + array.drift,
                )
            )
    return worst_first(mismatches)
