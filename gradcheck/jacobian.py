"""Judge a Jacobian: all rows at once as a backward pass, then fewer, to name the wrong entries."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.random import Generator

from gradcheck import constants as c
from gradcheck import nest
from gradcheck.compare import compare
from gradcheck.findings import Doubt, Finding, Mismatch, Pattern, Reason, Verdict, worst_first
from gradcheck.nest import Array
from gradcheck.report import Report
from gradcheck.weighted import WeightedObjective

# What holds for a random sum of the rows holds for the matrix.
SHARED_PATTERNS = {Pattern.SIGN_FLIPPED, Pattern.CONSTANT_FACTOR, Pattern.ZERO, Pattern.NOT_FINITE}


def one_array(f: Callable[[Any], Any]) -> Callable[[Any], Array]:
    """f, with a list of numbers for a result made an array."""

    def call(x: Any) -> Array:
        output = f(x)
        if isinstance(output, dict):
            raise TypeError("f must return one array, not a dict. For a dict, use check_vjp.")
        return nest.float_array(output, "f(x)")

    return call


def judge_jacobian(
    objective: WeightedObjective, jacobian: Any, rng: Generator, rtol: float
) -> Report:
    rows = _Rows(objective, jacobian, rng, rtol)
    whole = rows.check(rows.all)
    if np.iscomplexobj(objective.output) or any(map(np.iscomplexobj, rows.matrices)):
        return whole  # for complex numbers we name the wrong columns, and look no closer
    # The check of the sum counted one element for each column.
    failed = whole.verdict is Verdict.FAIL
    height = objective.output.size
    doubts = tuple(replace(doubt, count=doubt.count * height) for doubt in whole.doubts)
    report = replace(whole, elements=whole.elements * height, doubts=doubts)
    # Alone, a row is held to its own size. That is worth the evaluations if rows are few.
    if not (failed or (whole and 1 < rows.all.size <= c.FEW_ROWS)):
        return report
    mismatches, complete = rows.wrong_entries()
    if not mismatches:
        # Errors that `rtol` allows in each row can add up to more in their sum.
        excused = failed and complete and rtol
        return replace(report, mismatches=(), findings=(), doubts=()) if excused else report
    findings = tuple(found for found in whole.findings if found.pattern in SHARED_PATTERNS)
    if not findings and rows.is_transposed():
        findings = (Finding(path=(), pattern=Pattern.TRANSPOSED),)
    rest = () if complete else (Doubt(path=(), index=None, reason=Reason.BUDGET, count=0),)
    return replace(report, mismatches=mismatches, findings=findings, doubts=doubts or rest)


class _Rows:
    """A claimed Jacobian, with one row for each element of f(x)."""

    def __init__(self, objective: WeightedObjective, jacobian: Any, rng: Generator, rtol: float):
        self.objective, self.rng, self.rtol = objective, rng, rtol
        self.leaves = [leaf for _, leaf in nest.leaves(objective.point.x)]
        if callable(function := jacobian):
            objective.gradient = lambda x: self._weighted_sum(self._read(function(x)))
            objective.repeat(1)  # it may read what f cached
            jacobian = function(objective.argument())
        self.matrices = self._read(jacobian)
        self.weights = objective.weights
        masked = objective.upstream(objective.masks.astype(float)) != 0
        if any(matrix[masked].any() for matrix in self.matrices) and objective.can_afford(1):
            self.weights = self.weights + objective.weights_for_constant_masks()
        self.all = np.flatnonzero(self.weights)

    def check(self, rows: Array) -> Report:
        """Check a weighted sum of these rows, or one row as it is."""
        weights = np.zeros_like(self.weights)
        weights[rows] = self.weights[rows] if rows.size > 1 else 1
        self.objective.weigh(weights)
        claims = self.objective.point.flatten(self._weighted_sum(self.matrices))
        return compare(self.objective, claims, self.rng, self.rtol)

    def _read(self, jacobian: Any) -> list[Array]:
        """One matrix for each array of x."""
        x, y = self.objective.point.x, self.objective.output
        shapes = [np.broadcast_to(_zero(y, leaf), y.shape + np.shape(leaf)) for leaf in self.leaves]
        dense = jacobian.toarray() if hasattr(jacobian, "toarray") else jacobian  # SciPy's sparse
        return list(nest.matching_leaves(nest.rebuild(x, shapes), dense))

    def _weighted_sum(self, matrices: list[Array]) -> Any:
        """The sum of the rows under the objective's weights: a gradient, in the structure of x."""
        upstream = self.objective.upstream(self.objective.weights)
        used = upstream != 0  # zero times NaN would spoil the sum
        gradients = []
        for leaf, matrix in zip(self.leaves, matrices, strict=True):
            gradient = np.tensordot(upstream[used], matrix[used].conj(), axes=1)
            # The sum must still show that the claim has only the digits of a float32.
            dtype = matrix.dtype if matrix.dtype == np.float32 else None
            gradients.append(
                gradient if np.iscomplexobj(leaf) else np.asarray(gradient.real, dtype)
            )
        return nest.rebuild(self.objective.point.x, gradients)

    def wrong_entries(self) -> tuple[tuple[Mismatch, ...], bool]:
        """The wrong entries, worst first, and whether all the others are known to be right."""
        found: list[Mismatch] = []
        blocks, complete = _split(self.all), True
        while blocks and len(found) < c.ENOUGH_MISMATCHES and self.objective.can_afford(1):
            rows = blocks.pop(0)
            report = self.check(rows)
            if rows.size > 1 and report.verdict is Verdict.FAIL:
                blocks[:0] = _split(rows)
                continue
            output = tuple(map(int, np.unravel_index(rows[0], self.objective.output.shape)))
            found += [replace(mismatch, output=output) for mismatch in report.mismatches]
            complete &= not report.doubts
        return worst_first(found), complete and not blocks

    def is_transposed(self) -> bool:
        """Whether the Jacobian is one square matrix that is right once transposed."""
        matrix, *others = self.matrices
        if others or self.objective.output.ndim != 1 or matrix.shape != (len(matrix),) * 2:
            return False
        self.matrices = [matrix.T]
        report = self.check(self.all)
        self.matrices = [matrix]
        return bool(report)


def _split(rows: Array) -> list[Array]:
    """Halves or, if there are few, single rows."""
    return np.array_split(rows, max(rows.size, 1) if rows.size <= c.FEW_ROWS else 2)


def _zero(y: Array, leaf: Any) -> complex:
    """A zero of the type that the derivative of y by this leaf may have."""
    return 0j if np.iscomplexobj(y) or np.iscomplexobj(leaf) else 0.0
