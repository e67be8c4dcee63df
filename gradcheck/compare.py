"""Set a whole claimed gradient against an objective, and gather what is found in a report."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.random import Generator

from gradcheck import constants as c
from gradcheck import nest
from gradcheck.findings import Doubt, Finding, Mismatch, Pattern, Reason
from gradcheck.nest import Array
from gradcheck.objective import Objective, OutOfEvaluationsError
from gradcheck.patterns import find_pattern
from gradcheck.report import Report
from gradcheck.search import Search
from gradcheck.tolerances import Scales, Tolerances


def compare(objective: Objective, claims: list[Array], rng: Generator, rtol: float) -> Report:
    """`claims` holds one flat array for each leaf of x."""
    if not math.isfinite(objective.size):
        return undecidable(objective, objective.unchecked or Reason.OVERFLOW)
    scales = Scales(objective, claims, rtol)
    objective.repeat(1)
    if not _is_random(objective, scales):
        report = _search(objective, claims, scales, rng)
        # Two calls of a random function can agree by luck. Make sure before blaming anyone.
        objective.repeat(0 if report else c.REPEATS_BEFORE_BLAME)
        if not _is_random(objective, scales):
            return replace(report, evaluations=objective.evaluations, stationary=scales.stationary)
    not_numbers = tuple(
        Finding(path=leaf.path, pattern=Pattern.NOT_FINITE)
        for leaf, claim in zip(objective.leaves, claims, strict=True)
        if np.isnan(claim).any()
    )
    return replace(undecidable(objective, Reason.RANDOMNESS), findings=not_numbers)


def wrong_shape(objective: Objective, error: nest.StructureError) -> Report:
    finding = Finding(path=error.path, pattern=Pattern.WRONG_SHAPE, detail=error.detail)
    return _report(objective, findings=(finding,))


def undecidable(objective: Objective, reason: Reason) -> Report:
    report = _report(objective)
    doubt = Doubt(path=(), index=None, reason=reason, count=report.elements)
    return replace(report, doubts=(doubt,))


def _search(objective: Objective, claims: list[Array], scales: Scales, rng: Generator) -> Report:
    mismatches: list[Mismatch] = []
    findings: list[Finding] = []
    doubts: list[Doubt] = []
    for leaf, claim in zip(objective.leaves, claims, strict=True):
        if not claim.size:
            continue
        if mismatches and objective.has_spent_failure_budget:
            doubts.append(Doubt(path=leaf.path, index=None, reason=Reason.BUDGET, count=claim.size))
            continue
        search = Search(objective, Tolerances(objective, leaf, claim, scales), rng)
        try:
            search.run(claim)
            if finding := find_pattern(search):
                findings.append(finding)
        except OutOfEvaluationsError:
            search.leave_the_rest()
        mismatches += search.mismatches
        doubts += search.doubts
    if objective.unchecked:
        doubts.append(Doubt(path=(), index=None, reason=objective.unchecked, count=0))
    mismatches.sort(key=severity, reverse=True)
    unsettled = {mismatch.path for mismatch in mismatches} | {doubt.path for doubt in doubts}
    findings = [_as_conjugate(finding, unsettled) for finding in findings]
    return _report(
        objective, mismatches=tuple(mismatches), findings=tuple(findings), doubts=tuple(doubts)
    )


def _as_conjugate(finding: Finding, unsettled: set[nest.Path]) -> Finding:
    """Rename a flipped sign that is in the imaginary part alone."""
    array, part = finding.path[:-1], finding.path[-1:]
    flipped = finding.pattern is Pattern.SIGN_FLIPPED and part == (nest.Part.IMAG,)
    if flipped and (*array, nest.Part.REAL) not in unsettled:
        return Finding(path=array, pattern=Pattern.CONJUGATED)
    return finding


def _is_random(objective: Objective, scales: Scales) -> bool:
    return objective.scatter > c.RANDOM_SCATTER * scales.magnitude


def severity(mismatch: Mismatch) -> float:
    gap = abs(mismatch.claimed - mismatch.estimate)
    return math.inf if math.isnan(gap) else gap


def _report(objective: Objective, **found: Any) -> Report:
    return Report(
        elements=sum(leaf.values.size for leaf in objective.leaves),
        evaluations=objective.evaluations,
        low_precision=objective.low_precision,
        masked_outputs=objective.masked_outputs,
        **found,
    )
