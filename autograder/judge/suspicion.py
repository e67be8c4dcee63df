"""Answers that need a person's eye, whether they are right or wrong. No mark changes here."""

from collections.abc import Callable, Sequence
from statistics import median
from typing import Any

import numpy as np

ROUNDING = 3e-14  # two formulas for one derivative agree to about this, relative to its size
NUDGES = 1e-10 * np.arange(8) ** 1.5  # uneven, so that rounding cannot fall into step with them


def varying(function: str, answers: Sequence[Any]) -> tuple[str, ...]:
    """`answers` are flat arrays from repeated runs of one case; None stands for no numbers."""
    first = answers[0]
    for again in answers[1:]:
        if np.shape(again) != np.shape(first) or (first is None) != (again is None):
            return (f"{function} answers the same input in different ways from run to run.",)
        if first is not None and not (same := np.isclose(again, first, 1e-11, 1e-13, True)).all():
            place = int(np.argmin(same))
            return (
                f"{function} varies from run to run: on one input it gave {first[place]:.12g}, "
                f"then {again[place]:.12g}.",
            )
    return ()


def is_inexact(errors: Sequence[float]) -> bool:
    return bool(errors) and median(errors) > ROUNDING


def finite_differences(
    function: str,
    value_errors: Sequence[float],
    gradient_errors: Sequence[float],
    gradients_near: Callable[[float], Any],
) -> tuple[str, ...]:
    """Finite differences lose digits that the forward pass has, and lose them erratically.

    `gradients_near(t)` gives the student's gradients, flat, with the input moved by t.
    """
    if is_inexact(value_errors) or not is_inexact(gradient_errors):
        return ()
    nearby = [gradients_near(nudge) for nudge in NUDGES.tolist()]
    at = nearby[0]
    if any(g is None or np.shape(g) != np.shape(at) for g in nearby):
        return ()
    error, is_float32 = median(gradient_errors), (at.astype(np.float32) == at).all()
    # A formula that is slightly off, say by an epsilon in a denominator, still moves smoothly.
    line = at + np.outer(NUDGES / NUDGES[-1], nearby[-1] - at)
    is_jittery = np.abs(nearby - line).max() > ROUNDING * np.abs(at).max()
    # On a straight line there is no jitter, only the rounding of the step itself.
    is_rounded_step = (nearby[-1] == at).all() and error < 1e-7
    if is_float32 or not (is_rounded_step or (is_jittery and error < 1e-2)):
        return ()
    return (
        f"{function} seems to use finite differences. Its values are exact, yet its gradients are "
        f"off by {error:.0e} of their size, and the error does not move smoothly with the input.",
    )
