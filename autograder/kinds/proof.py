"""Finite differences confirm every gradient before it goes into a key."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

import gradcheck
from autograder.nests import leaves, map_leaves
from reference import Node, backprop, evaluate

STEP = 1e-5
AGREEMENT = 1e-7  # of the quick look, relative to the gradient; far finer than any mark

Objective = Callable[[dict[str, Any]], Any]


def objection(
    f: Objective, claimed: dict[str, Any], point: dict[str, Any]
) -> gradcheck.Report | None:
    """The checker's report, if the gradient is wrong or if it cannot tell, as on a kink.

    A key has hundreds of cases, and nearly all are smooth. So a quick look comes first.
    """
    if _is_plainly_right(f, claimed, point):
        return None
    report = gradcheck.check(f, claimed, point)
    return None if report else report


def _is_plainly_right(f: Objective, claimed: dict[str, Any], point: dict[str, Any]) -> bool:
    """Along one line on which every entry moves, the slope is as claimed on both sides."""
    entries, gradients = leaves(point), leaves(claimed)
    shapes = {label: np.shape(x) for label, x in entries.items()}
    if shapes != {label: np.shape(x) for label, x in gradients.items()}:
        return False
    direction = _direction(shapes)
    terms = np.concatenate([np.ravel(gradients[x] * direction[x]) for x in entries])
    allowed = AGREEMENT * np.linalg.norm(terms)

    def at(distance: float) -> float:
        return float(f(map_leaves(lambda label, x: x + distance * direction[label], point)))

    if not 0 < allowed < math.inf:
        return False
    here = at(0.0)
    slopes = ((4 * at(h) - at(2 * h) - 3 * here) / (2 * h) for h in (STEP, -STEP))
    return all(abs(slope - terms.sum()) <= allowed for slope in slopes)


def _direction(shapes: Mapping[str, tuple[int, ...]]) -> dict[str, Any]:
    """No two entries move alike, so a tie comes apart, and errors do not cancel."""
    direction, start = {}, 1
    for label, shape in shapes.items():
        turns = np.arange(start, start := start + math.prod(shape))
        speeds = (1 + np.sin(turns**2) / 2).reshape(shape)
        direction[label] = speeds if shape else float(speeds)
    return direction


def is_proved(root: Node, inputs: Mapping[str, Any], upstream: Any = 1.0) -> bool:
    """Whether finite differences confirm the reference here. They must never contradict it."""
    claimed = backprop(root, inputs, upstream).grads
    report = objection(lambda x: np.sum(evaluate(root, x) * upstream), claimed, dict(inputs))
    if report is not None and report.verdict is gradcheck.Verdict.FAIL:
        raise AssertionError(f"the reference is wrong on {root.order} at {inputs}:\n{report}")
    return report is None
