"""Judge a backward pass: its gradient, and what every caller takes for granted about it.

A backward pass is a linear function of upstream's values and of nothing else. So there are many
ways to ask it for one gradient, and all must give the same answer.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.random import Generator

from gradcheck import constants as c
from gradcheck import nest
from gradcheck.compare import compare
from gradcheck.findings import Finding, Pattern, Reason, Verdict, describe_error
from gradcheck.nest import Array
from gradcheck.objective import OutOfEvaluationsError, epsilon_of
from gradcheck.point import Claims, with_strides
from gradcheck.report import Report
from gradcheck.weighted import CACHE_ADVICE, WeightedObjective

Vjp = Callable[[Any, Any], Any]
OTHER_SCALE = -2  # changes both the size and the sign of upstream, and rounds nothing


def judge_backward(objective: WeightedObjective, vjp: Vjp, rng: Generator, rtol: float) -> Report:
    report = _judge(objective, vjp, rng, rtol)
    reasons = {doubt.reason for doubt in report.doubts if report.verdict is not Verdict.FAIL}
    is_excused = bool(reasons & {Reason.SATURATION, Reason.LOST_DIGITS})
    if is_excused and objective.gain > 1 and objective.can_afford(c.SCALE_BUDGET):
        # The rounding of a tiny output, scaled up, can excuse a real bug in an ordinary one.
        objective.stop_scaling_up()
        second = _judge(objective, vjp, rng, rtol)
        report = second if second.verdict is Verdict.FAIL else report
    return replace(report, evaluations=objective.evaluations, random_upstream=True)


def _judge(objective: WeightedObjective, vjp: Vjp, rng: Generator, rtol: float) -> Report:
    upstream = objective.upstream(objective.weights)
    objective.gradient = lambda x: vjp(x, objective.upstream(objective.weights))
    claims = _first_backward(objective, vjp, upstream)
    answers, broken = _ask_in_other_ways(objective, vjp, claims)
    if not objective.is_intact(upstream):
        broken.append(Finding(path=(), pattern=Pattern.UPSTREAM_OVERWRITTEN))
    report = compare(objective, claims, rng, rtol)
    is_random = any(doubt.reason is Reason.RANDOMNESS for doubt in report.doubts)
    for pattern, terms in answers:
        if report.verdict is Verdict.FAIL or is_random or _add_up_to(claims, terms, rtol):
            continue
        # Rounding can also make two answers differ, so finite differences decide.
        total = [np.sum(parts, axis=0) for parts in zip(*terms, strict=True)]
        other = compare(objective, total, rng, rtol)
        if other.verdict is Verdict.FAIL:
            path = (other.mismatches or other.findings)[0].path
            report = replace(other, findings=(Finding(path=path, pattern=pattern),))
        elif other.verdict is Verdict.INCONCLUSIVE:
            report = other
    if scaled := dict(answers).get(Pattern.NOT_LINEAR):
        report = _note_ignored_upstream(
            report, objective, claims, [OTHER_SCALE * g for g in scaled[0]]
        )
    return replace(report, findings=(*report.findings, *broken))


def _ask_in_other_ways(
    objective: WeightedObjective, vjp: Vjp, claims: Claims
) -> tuple[list[tuple[Pattern, list[Claims]]], list[Finding]]:
    """The answers and the crashes.

    An answer is a list of gradients that should add up to `claims`, with what it means if not.
    """
    weights, answers, crashes = objective.weights, [], {}

    def ask(weights: Array) -> Claims:
        return _backward(objective, vjp, objective.upstream(weights))

    def again() -> list[Claims]:
        return [objective.point.flatten(vjp(objective.argument(), objective.upstream(weights)))]

    def scaled() -> list[Claims]:
        return [[claim / OTHER_SCALE for claim in ask(OTHER_SCALE * weights)]]

    def strided() -> list[Claims]:
        return [_backward(objective, vjp, _scattered(objective.upstream(weights)))]

    def zero() -> list[Claims]:
        return [claims, ask(np.zeros_like(weights))]

    def halves() -> list[Claims]:
        first = np.arange(weights.size) < weights.size // 2
        return [ask(np.where(half, weights, 0)) for half in (first, ~first)]

    def masked() -> list[Claims]:
        # Most backward passes stop all that arrives at a mask. Then f need not be given NaN.
        if not objective.masks.any() or _add_up_to(claims, [ask(weights + objective.masks)], 0):
            return [claims]
        return [ask(weights + objective.weights_for_constant_masks())]

    ways = [
        (Pattern.SECOND_BACKWARD, again),
        (Pattern.NOT_LINEAR, scaled),
        (Pattern.STRIDED_UPSTREAM, strided),
        (Pattern.ZERO_UPSTREAM, zero),
        (Pattern.ZERO_UPSTREAM, halves),
        (Pattern.MASK_IGNORED, masked),
    ]
    for pattern, way in ways:
        if not objective.can_afford(2):
            break
        try:
            answers.append((pattern, way()))
        except OutOfEvaluationsError:
            break
        except Exception as error:
            # To refuse a second call is fair: the first may have used up the cache.
            if pattern is not Pattern.SECOND_BACKWARD:
                crashes[pattern] = Finding(path=(), pattern=pattern, detail=describe_error(error))
    return answers, list(crashes.values())


def _add_up_to(claims: Claims, terms: list[Claims], rtol: float) -> bool:
    for claim, *parts in zip(claims, *terms, strict=True):
        finite = np.isfinite(claim)
        size = max(float(np.abs(part[finite]).max(initial=0)) for part in parts)
        share = max(c.CLAIM_ROUNDING, c.MANY_ROUNDINGS * epsilon_of(claim), rtol)
        if not np.abs(sum(parts) - claim)[finite].max(initial=0) <= share * size < np.inf:
            return False
    return True


def _scattered(upstream: Any) -> Any:
    """The same values, in Fortran order and with a gap after each."""

    def scatter(leaf: Any) -> Any:
        if np.size(leaf) < 2:
            return leaf
        return with_strides(leaf, tuple(np.cumprod([2, *leaf.shape[:-1]]).tolist()))

    return nest.rebuild(upstream, (scatter(leaf) for _, leaf in nest.leaves(upstream)))


def _backward(objective: WeightedObjective, vjp: Vjp, upstream: Any) -> Claims:
    objective.repeat(1)  # a backward pass may use up what its forward pass cached
    return objective.point.flatten(vjp(objective.argument(), upstream))


def _first_backward(objective: WeightedObjective, vjp: Vjp, upstream: Any) -> Claims:
    """Call vjp. If it raises on a tuple, f may have returned its cache beside its output."""
    try:
        return _backward(objective, vjp, upstream)
    except Exception as error:
        if not isinstance(upstream, tuple):
            raise
        error.add_note(CACHE_ADVICE)
        try:
            _backward(objective, vjp, objective.upstream(objective.weights)[0])
        except Exception:
            raise error from None
        problem = "f returns a tuple, but vjp expects an upstream gradient for its first item only"
        raise ValueError(f"{problem}. {CACHE_ADVICE}") from None


def _note_ignored_upstream(
    report: Report, objective: WeightedObjective, claims: Claims, rescaled: Claims
) -> Report:
    """Name the wrong leaves whose gradient stayed the same when upstream was scaled."""
    wrong = {mismatch.path for mismatch in report.mismatches}
    findings = {finding.path: finding for finding in report.findings}
    for leaf, claim, other in zip(objective.leaves, claims, rescaled, strict=True):
        if leaf.path in wrong and claim.any() and np.array_equal(claim, other):
            findings[leaf.path] = Finding(path=leaf.path, pattern=Pattern.UPSTREAM_IGNORED)
    return replace(report, findings=tuple(findings.values()))
