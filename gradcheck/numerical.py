"""A gradient from finite differences alone."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from gradcheck import constants as c
from gradcheck.findings import Reason
from gradcheck.line import axis
from gradcheck.objective import Objective, undisturbed
from gradcheck.slope import measure


@dataclass(frozen=True, kw_only=True)
class NumericalGradient:
    """`estimate` and `uncertainty` both have the structure of x."""

    estimate: Any
    uncertainty: Any
    evaluations: int


def numerical_gradient(f: Callable[[Any], Any], x: Any) -> NumericalGradient:
    """Estimate the gradient of a scalar function, element by element, with error bars.

    At a kink the error bar covers both one-sided slopes. On a jump or on the edge of f's domain
    it is infinite.
    """
    with undisturbed():
        objective = Objective(f, x)
        objective.repeat(c.REPEATS_FOR_SCATTER)
        estimates, errors = [], []
        for leaf in objective.leaves:
            estimate, error, no_claim = np.zeros((3, leaf.values.size))
            for position in range(leaf.values.size):
                line = axis(objective, leaf, position, claim=no_claim)
                slope = measure(
                    line, objective.size, lambda slope: slope.is_precise(c.FULL_PRECISION)
                )
                width = np.inf if slope.obstacle is Reason.JUMP else slope.error
                estimate[position], error[position] = (slope.value, width) / line.direction
            estimates.append(estimate)
            errors.append(error)
    return NumericalGradient(
        estimate=objective.point.unflatten(estimates),
        uncertainty=objective.point.unflatten(errors),
        evaluations=objective.evaluations,
    )
