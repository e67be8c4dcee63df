"""Decide which parameters have a wrong gradient."""

import math
from dataclasses import dataclass

import numpy as np

from gradcheck.checks import check
from gradcheck.findings import Mismatch, Reason, Verdict
from gradcheck.locating.network import Network, Parameter
from gradcheck.locating.probes import SLACK
from gradcheck.nest import Array

Claims = dict[Parameter, Array]


@dataclass(frozen=True, kw_only=True)
class ParameterResult:
    """The verdict on one parameter's gradient."""

    name: str
    verdict: Verdict
    worst: Mismatch | None = None
    factor: float | None = None  # claimed / true, if a wrong gradient is a multiple of the true one
    is_zero: bool = False
    shapes: tuple[tuple[int, ...], tuple[int, ...]] | None = None  # claimed and true, if unequal
    reason: Reason | None = None  # why it is inconclusive


def verdicts_on(network: Network, claims: Claims, rate: float) -> dict[Parameter, ParameterResult]:
    fitting = [each for each, claim in claims.items() if claim.shape == each.start.shape]
    report = (
        check(
            lambda values: network.loss(dict(zip(fitting, values, strict=True))),
            [claims[each] / rate for each in fitting],
            [each.start for each in fitting],
        )
        if fitting
        else None
    )

    # A rate is only as exact as the probes that it was read from.
    errors = [network.probes[p].relative_error for p in claims if network.probes[p].is_precise]
    rate_error = min(errors, default=0.05) if network.stepped else 0

    def result(each: Parameter) -> ParameterResult:
        claim, name, probe = claims[each] / rate, each.name, network.probes[each]
        if report is None or each not in fitting:
            shapes = (claim.shape, each.start.shape)
            return ParameterResult(name=name, verdict=Verdict.FAIL, shapes=shapes)
        path = (fitting.index(each),)
        size = float(np.abs(claim[np.isfinite(claim)]).max(initial=0))
        rounding = _rounding(network, each) / rate
        slack = (SLACK + rate_error) * size + rounding
        mismatches = [x for x in report.mismatches if x.path == path]
        wrong = [x for x in mismatches if not abs(x.claimed - x.estimate) <= slack + x.uncertainty]
        is_close = probe.is_precise and probe.agrees(claim, 1, rounding)
        is_flagged = any(finding.path == path for finding in report.findings)
        is_far = probe.is_precise and not is_close
        if wrong or (is_flagged and not mismatches) or (mismatches and is_far):
            return ParameterResult(
                name=name,
                verdict=Verdict.FAIL,
                worst=next(iter(wrong or mismatches), None),
                factor=probe.factor(claim, rounding),
                is_zero=not claim.any(),
            )
        reasons = [doubt.reason for doubt in report.doubts if doubt.path in (path, ())]
        if mismatches and rounding > size / 100:
            reasons = [Reason.NOISE]
        elif is_close:
            reasons = []  # every element has a share in each probe
        verdict = Verdict.INCONCLUSIVE if reasons else Verdict.PASS
        return ParameterResult(name=name, verdict=verdict, reason=next(iter(reasons), None))

    return {each: result(each) for each in claims}


def common_factor(network: Network, claims: Claims) -> float | None:
    """The multiple of the true gradient that most claims are: for a descent step, its rate."""
    found = {p: network.probes[p].factor(x, _rounding(network, p)) for p, x in claims.items()}
    # A single number is a multiple of anything, so arrays count first.
    votes = [(p.start.size > 1, factor) for p, factor in found.items() if factor is not None]

    def support(factor: float) -> tuple[int, bool, bool, int]:
        alike = [is_array for is_array, x in votes if math.isclose(x, factor, rel_tol=1e-2)]
        has_rate = not math.isclose(factor, 1, rel_tol=1e-3)  # or the line may have forgotten it
        return sum(alike), factor > 0, has_rate, len(alike)

    # In a tie the last layer wins, since the backward pass has had less time to go wrong.
    winner = max((factor for _, factor in reversed(votes)), key=support, default=None)
    alike = [p for p, x in found.items() if x and winner and math.isclose(x, winner, rel_tol=1e-2)]
    return found[min(alike, key=lambda p: network.probes[p].relative_error)] if alike else None


def rate_of(network: Network, claims: Claims) -> float:
    """What the claims must be divided by to give gradients."""
    if not network.stepped:
        return 1.0
    if factor := common_factor(network, claims):
        return abs(factor)
    # No step has the right direction. Compare lengths, so that the numbers shown are alike.
    steps = math.hypot(*(np.linalg.norm(claim) for claim in claims.values()))
    slopes = math.hypot(*(np.sqrt(np.mean(network.probes[p].slopes ** 2)) for p in claims))
    return steps / slopes if 0 < steps < math.inf and 0 < slopes < math.inf else 1.0


def is_multiple(network: Network, claims: Claims) -> bool:
    """Whether all the claims are one positive multiple of the true gradient."""
    largest = max(claims, key=lambda each: float(np.abs(network.probes[each].slopes).max()))
    factor = network.probes[largest].factor(claims[largest], _rounding(network, largest))
    return factor is not None and factor > 0 and all_agree(network, claims, factor)


def all_agree(network: Network, claims: Claims, factor: float) -> bool:
    """Whether every claim is `factor` times the true gradient."""
    return all(
        claim.shape == each.start.shape
        and network.probes[each].agrees(claim, factor, _rounding(network, each))
        for each, claim in claims.items()
    )


def _rounding(network: Network, each: Parameter) -> float:
    """A step is read as the difference of two rounded numbers."""
    return float(np.spacing(np.abs(each.start).max())) if network.stepped else 0.0
