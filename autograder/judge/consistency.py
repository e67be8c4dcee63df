"""Is a backward pass the true derivative of the student's own forward pass, right or wrong?"""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

import gradcheck
from autograder.key.streams import stream
from autograder.nests import leaves, map_leaves

Point = Mapping[str, Any]
Claim = tuple[Callable[[Point], float], Point, Point]  # forward, point, gradient at that point


def is_own_derivative(claims: Iterable[Claim]) -> bool:
    confirmed = False
    for forward, point, gradient in claims:
        verdict = _along_one_direction(forward, point, gradient)
        if verdict is gradcheck.Verdict.FAIL:
            return False
        # A constant with a zero gradient is consistent too, but shows no understanding.
        is_alive = any(np.any(part) for part in leaves(gradient).values())
        confirmed |= verdict is gradcheck.Verdict.PASS and is_alive
    return confirmed


def moved(point: Point, distance: float) -> dict[str, Any]:
    """The point, some way along a fixed direction in which every entry moves differently."""
    return dict(map_leaves(lambda label, x: x + distance * _direction(label, x), dict(point)))


def _direction(label: str, like: Any) -> Any:
    direction = stream("direction", label).uniform(0.5, 1.5, np.shape(like))
    return direction if np.ndim(like) else float(direction)


def _along_one_direction(
    forward: Callable[[Point], float], point: Point, gradient: Point
) -> gradcheck.Verdict:
    """Each evaluation is a call into another process, so one direction stands for them all."""
    slope = sum(np.sum(g * _direction(label, g)) for label, g in leaves(dict(gradient)).items())
    if not np.isfinite(forward(point)):
        return gradcheck.Verdict.FAIL
    return gradcheck.check(lambda t: forward(moved(point, t)), float(slope), 0.0).verdict
