"""Judge a backward pass."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.random import Generator

from gradcheck.compare import compare
from gradcheck.findings import Finding, Pattern, Verdict
from gradcheck.nest import Array
from gradcheck.report import Report
from gradcheck.weighted import CACHE_ADVICE, WeightedObjective

Vjp = Callable[[Any, Any], Any]


def judge_backward(objective: WeightedObjective, vjp: Vjp, rng: Generator, rtol: float) -> Report:
    claims = _first_backward(objective, vjp)
    doubled = _backward(objective, vjp, objective.upstream(-2 * objective.weights))
    report = compare(objective, claims, rng, rtol)
    # A backward pass is linear in upstream. If this one is not, it is making two claims.
    halved = [claim / -2 for claim in doubled]
    if report.verdict is not Verdict.FAIL and not all(map(np.array_equal, claims, halved)):
        second = compare(objective, halved, rng, rtol)
        report = replace(report, evaluations=second.evaluations) if second else second
    return _note_ignored_upstream(report, objective, claims, doubled)


def _backward(objective: WeightedObjective, vjp: Vjp, upstream: Any) -> list[Array]:
    objective.repeat(1)  # a backward pass may use up what its forward pass cached
    return objective.point.flatten(vjp(objective.argument(), upstream))


def _first_backward(objective: WeightedObjective, vjp: Vjp) -> list[Array]:
    """Call vjp. If it cannot use a tuple, ask whether all of f's tuple was meant as output."""
    upstream = objective.upstream(objective.weights)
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
        problem = "f returns a tuple, but vjp takes the upstream gradient of its first item alone"
        raise ValueError(f"{problem}. {CACHE_ADVICE}") from None


def _note_ignored_upstream(
    report: Report, objective: WeightedObjective, claims: list[Array], doubled: list[Array]
) -> Report:
    wrong = {mismatch.path for mismatch in report.mismatches}
    findings = {finding.path: finding for finding in report.findings}
    for leaf, claim, other in zip(objective.leaves, claims, doubled, strict=True):
        if leaf.path in wrong and claim.any() and np.array_equal(claim, other):
            findings[leaf.path] = Finding(path=leaf.path, pattern=Pattern.UPSTREAM_IGNORED)
    return replace(report, findings=tuple(findings.values()))
