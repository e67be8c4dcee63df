"""Name the way in which a whole array is wrong, when a probe confirms it."""

import math
from collections.abc import Iterator

import numpy as np

from gradcheck import constants as c
from gradcheck.findings import Finding, Mismatch, Pattern
from gradcheck.line import Line
from gradcheck.nest import Array
from gradcheck.search import Search
from gradcheck.slope import measure


def find_pattern(search: Search) -> Finding | None:
    """Repair the claim in each usual way, and see whether f agrees along a fresh direction."""
    path, claim, mismatches = search.leaf.path, search.tolerances.claim, search.mismatches
    if not (mismatches or search.is_wrong_overall):
        return None
    if not all(math.isfinite(mismatch.claimed) for mismatch in mismatches):
        return Finding(path=path, pattern=Pattern.NOT_FINITE)
    if not claim.any():
        return Finding(path=path, pattern=Pattern.ZERO)
    if not any(m.estimate for m in mismatches) and search.tolerances.far.largest_change == 0:
        return Finding(path=path, pattern=Pattern.UNUSED)
    line = search.line(np.arange(claim.size))
    slope = measure(line, search.tolerances.scales.term_size)
    for finding, repaired, precision in _repairs(search):
        expected = float(repaired @ line.direction)
        error = slope.error + precision * abs(expected)
        confirmed = (
            abs(slope.value - expected) <= error < abs(expected - line.claimed) / c.CLEAR_MARGIN
        )
        if confirmed and all(_fits(m, repaired.reshape(search.leaf.shape)) for m in mismatches):
            return finding
    if _is_right_if_kept_symmetric(search, line):
        return Finding(path=path, pattern=Pattern.SYMMETRIC_ONLY)
    return Finding(path=path, pattern=Pattern.WRONG_OVERALL) if search.is_wrong_overall else None


def _is_right_if_kept_symmetric(search: Search, line: Line) -> bool:
    """Whether x holds symmetric matrices, and f agrees with the claim along a symmetric line."""
    leaf, tolerances = search.leaf, search.tolerances
    if len(leaf.shape) < 2 or leaf.shape[-1] != leaf.shape[-2]:
        return False
    x = leaf.values.reshape(leaf.shape)
    if np.abs(x - x.swapaxes(-1, -2)).max() > c.MANY_ROUNDINGS * line.epsilon * np.abs(x).max():
        return False
    lower = np.tril(line.direction.reshape(leaf.shape))
    direction = lower + np.tril(lower, -1).swapaxes(-1, -2)
    mirrored = Line(search.objective, leaf, line.where, direction.ravel(), tolerances.claim)
    slope = measure(mirrored, tolerances.scales.term_size)
    error = slope.error + tolerances.slack_along(mirrored)
    effects = (abs((m.claimed - m.estimate) * direction[m.index]) for m in search.mismatches)
    return bool(
        abs(slope.value - mirrored.claimed) <= error < max(effects, default=0) / c.CLEAR_MARGIN
    )


def _repairs(search: Search) -> Iterator[tuple[Finding, Array, float]]:
    """Each suspected pattern, the claim with it undone, and the relative precision of that."""
    path, shape, claim = search.leaf.path, search.leaf.shape, search.tolerances.claim
    yield Finding(path=path, pattern=Pattern.SIGN_FLIPPED), -claim, c.CLAIM_ROUNDING
    if len(shape) >= 2:
        swapped = claim.reshape(*shape[:-2], shape[-1], shape[-2]).swapaxes(-1, -2)
        yield Finding(path=path, pattern=Pattern.TRANSPOSED), swapped.ravel(), c.CLAIM_ROUNDING
    if measured := [m for m in search.mismatches if abs(m.estimate) > m.uncertainty and m.claimed]:
        best = min(measured, key=lambda m: m.uncertainty / abs(m.estimate))
        factor = best.claimed / best.estimate
        # One number is always some multiple of another: only a round one means anything.
        if len(measured) > 1 or _is_round(factor):
            finding = Finding(path=path, pattern=Pattern.CONSTANT_FACTOR, factor=factor)
            yield finding, claim / factor, c.CLAIM_ROUNDING + best.uncertainty / abs(best.estimate)


def _fits(mismatch: Mismatch, repaired: Array) -> bool:
    gap = abs(float(repaired[mismatch.index]) - mismatch.estimate)
    return gap <= c.WRONG * mismatch.uncertainty + c.SAME_NUMBER * abs(mismatch.estimate)


def _is_round(factor: float) -> bool:
    times = max(abs(factor), 1 / abs(factor))
    least, most = c.ROUND_FACTORS
    return least < times < most and abs(times - round(times)) < c.SAME_NUMBER
