"""The checks that users call."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.random import Generator

from gradcheck import nest
from gradcheck.findings import Doubt, Finding, Mismatch, Pattern, Reason, Verdict
from gradcheck.nest import Array
from gradcheck.objective import CACHE_ADVICE, Objective, WeightedObjective, undisturbed
from gradcheck.patterns import find_pattern
from gradcheck.report import Report
from gradcheck.search import Search
from gradcheck.tolerances import Scales, Tolerances


def check(f: Callable[[Any], Any], grad: Any, x: Any, *, seed: int = 0) -> Report:
    """Check the gradient of a scalar function at x.

    `x` is a number, an array, or any nest of dicts, lists and tuples of them. `grad` is a
    function of x that returns the same structure, or is that value itself. `seed` picks the
    random directions; it is there for a second opinion, and never needs tuning.
    """
    with undisturbed():
        objective = Objective(f, x)
        try:
            claims = _flatten(x, grad(objective.argument()) if callable(grad) else grad)
        except nest.StructureError as error:
            return _wrong_shape(objective, error)
        return _compare(objective, claims, np.random.default_rng(seed))


def check_vjp(
    f: Callable[[Any], Any], vjp: Callable[[Any, Any], Any], x: Any, *, seed: int = 0
) -> Report:
    """Check a backward pass at x, with a random upstream gradient.

    `f(x)` returns an array or a nest of them. `vjp(x, upstream)` gets an upstream gradient of
    that structure, and returns the gradient of sum(upstream * f(x)) in the structure of x.
    """
    with undisturbed():
        rng = np.random.default_rng(seed)
        objective = WeightedObjective(f, x, rng)
        try:
            claims = _first_backward(objective, vjp)
            objective.repeat(1)  # a backward pass may use up what its forward pass cached
            doubled = _flatten(x, vjp(objective.argument(), objective.upstream(-2)))
        except nest.StructureError as error:
            return _wrong_shape(objective, error)
        report = _compare(objective, claims, rng)
        # A backward pass is linear in upstream. If this one is not, it is making two claims.
        halved = [claim / -2 for claim in doubled]
        if report.verdict is not Verdict.FAIL and not all(map(np.array_equal, claims, halved)):
            second = _compare(objective, halved, rng)
            report = replace(report, evaluations=second.evaluations) if second else second
        return _note_ignored_upstream(report, objective, claims, doubled)


def assert_gradient(f: Callable[[Any], Any], grad: Any, x: Any) -> None:
    """Like `check`, but raise AssertionError with the report unless the verdict is "pass"."""
    __tracebackhide__ = True  # pytest then points at the caller's line
    report = check(f, grad, x)
    if not report:
        raise AssertionError(str(report))


def _first_backward(objective: WeightedObjective, vjp: Callable[[Any, Any], Any]) -> list[Array]:
    """Call vjp. If it cannot use a tuple, ask whether all of f's tuple was meant as output."""
    upstream = objective.upstream()
    try:
        return _flatten(objective.x, vjp(objective.argument(), upstream))
    except Exception as error:
        if not isinstance(upstream, tuple):
            raise
        error.add_note(CACHE_ADVICE)
        try:
            _flatten(objective.x, vjp(objective.argument(), objective.upstream()[0]))
        except Exception:
            raise error from None
        problem = "f returns a tuple, but vjp takes the upstream gradient of its first item alone"
        raise ValueError(f"{problem}. {CACHE_ADVICE}") from None


def _compare(objective: Objective, claims: list[Array], rng: Generator) -> Report:
    if not math.isfinite(objective.size):
        return _undecidable(objective, Reason.EDGE)
    scales = Scales(objective, claims)
    objective.repeat(1)
    if not _is_random(objective, scales):
        report = _search(objective, claims, scales, rng)
        # Two calls of a random function can agree by luck. Make sure before blaming anyone.
        objective.repeat(0 if report else 16)
        if not _is_random(objective, scales):
            return replace(report, evaluations=objective.evaluations, stationary=scales.stationary)
    not_numbers = tuple(
        Finding(path=leaf.path, pattern=Pattern.NOT_FINITE)
        for leaf, claim in zip(objective.leaves, claims, strict=True)
        if np.isnan(claim).any()
    )
    return replace(_undecidable(objective, Reason.RANDOMNESS), findings=not_numbers)


def _search(objective: Objective, claims: list[Array], scales: Scales, rng: Generator) -> Report:
    mismatches, findings, doubts = [], [], []
    for leaf, claim in zip(objective.leaves, claims, strict=True):
        if claim.size:
            search = Search(objective, Tolerances(objective, leaf, claim, scales), rng)
            search.run(claim)
            mismatches += search.mismatches
            doubts += search.doubts
            if finding := find_pattern(search):
                findings.append(finding)
    mismatches.sort(key=_severity, reverse=True)
    return _report(
        objective, mismatches=tuple(mismatches), findings=tuple(findings), doubts=tuple(doubts)
    )


def _is_random(objective: Objective, scales: Scales) -> bool:
    # Less scatter than this, as from a parallel sum, is treated like any other noise.
    return objective.scatter > 1e-6 * scales.magnitude


def _severity(mismatch: Mismatch) -> float:
    gap = abs(mismatch.claimed - mismatch.estimate)
    return math.inf if math.isnan(gap) else gap


def _flatten(x: Any, gradient: Any) -> list[Array]:
    return [leaf.ravel() for leaf in nest.matching_leaves(x, gradient)]


def _note_ignored_upstream(
    report: Report, objective: Objective, claims: list[Array], doubled: list[Array]
) -> Report:
    wrong = {mismatch.path for mismatch in report.mismatches}
    findings = {finding.path: finding for finding in report.findings}
    for leaf, claim, other in zip(objective.leaves, claims, doubled, strict=True):
        if leaf.path in wrong and claim.any() and np.array_equal(claim, other):
            findings[leaf.path] = Finding(path=leaf.path, pattern=Pattern.UPSTREAM_IGNORED)
    return replace(report, findings=tuple(findings.values()))


def _wrong_shape(objective: Objective, error: nest.StructureError) -> Report:
    finding = Finding(path=error.path, pattern=Pattern.WRONG_SHAPE, detail=error.detail)
    return _report(objective, findings=(finding,))


def _undecidable(objective: Objective, reason: Reason) -> Report:
    report = _report(objective)
    doubt = Doubt(path=(), index=None, reason=reason, count=report.elements)
    return replace(report, doubts=(doubt,))


def _report(objective: Objective, **found: Any) -> Report:
    elements = sum(leaf.values.size for leaf in objective.leaves)
    return Report(
        elements=elements,
        evaluations=objective.evaluations,
        low_precision=objective.low_precision,
        **found,
    )
