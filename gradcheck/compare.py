"""Set a whole claimed gradient against an objective, and gather what is found in a report."""

import math
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from gradcheck import constants as c
from gradcheck import nest
from gradcheck.findings import Doubt, Finding, Mismatch, Pattern, Reason, worst_first
from gradcheck.objective import Objective, OutOfEvaluationsError
from gradcheck.patterns import find_pattern
from gradcheck.point import Claims
from gradcheck.report import Report, undecided
from gradcheck.search import Search
from gradcheck.tolerances import Scales, Tolerances


def compare(objective: Objective, claims: Claims, rng: Generator, rtol: float) -> Report:
    if not math.isfinite(objective.size):
        return undecided(blank_report(objective), objective.unchecked or Reason.OVERFLOW)
    scales = Scales(objective, claims, rtol)
    objective.repeat(1)
    if not _is_random(objective, scales):
        report = _search(objective, claims, scales, rng)
        # Two calls of a random function can agree by luck. Make sure before we fail it.
        objective.repeat(0 if report else c.REPEATS_BEFORE_FAILING)
        if not _is_random(objective, scales):
            return replace(report, evaluations=objective.evaluations, stationary=scales.stationary)
    not_numbers = tuple(
        Finding(path=leaf.path, pattern=Pattern.NOT_FINITE)
        for leaf, claim in zip(objective.leaves, claims, strict=True)
        if np.isnan(claim).any()
    )
    return replace(undecided(blank_report(objective), Reason.RANDOMNESS), findings=not_numbers)


def _search(objective: Objective, claims: Claims, scales: Scales, rng: Generator) -> Report:
    mismatches: list[Mismatch] = []
    findings: list[Finding] = []
    doubts: list[Doubt] = []
    for leaf, claim in zip(objective.leaves, claims, strict=True):
        if not claim.size:
            continue
        if mismatches and objective.has_spent_failure_budget:
            doubts.append(Doubt(path=leaf.path, index=None, reason=Reason.BUDGET, count=claim.size))
            continue
        search = Search(Tolerances(objective, leaf, claim, scales), rng)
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
    not_passed = {mismatch.path for mismatch in mismatches} | {doubt.path for doubt in doubts}
    findings = [_as_conjugate(finding, not_passed) for finding in findings]
    return replace(
        blank_report(objective),
        mismatches=worst_first(mismatches),
        findings=tuple(findings),
        doubts=tuple(doubts),
    )


def _as_conjugate(finding: Finding, not_passed: set[nest.Path]) -> Finding:
    """Rename a flipped sign that is in the imaginary part alone."""
    array, part = finding.path[:-1], finding.path[-1:]
    flipped = finding.pattern is Pattern.SIGN_FLIPPED and part == (nest.Part.IMAG,)
    if flipped and (*array, nest.Part.REAL) not in not_passed:
        return Finding(path=array, pattern=Pattern.CONJUGATED)
    return finding


def _is_random(objective: Objective, scales: Scales) -> bool:
    return objective.scatter > c.RANDOM_SCATTER * scales.term_size


def blank_report(objective: Objective) -> Report:
    """What is known of f so far, with nothing found."""
    return Report(
        elements=sum(leaf.values.size for leaf in objective.leaves),
        evaluations=objective.evaluations,
        low_precision=objective.low_precision,
        masked_outputs=objective.masked_outputs,
    )
