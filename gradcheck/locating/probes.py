"""A few slopes of the loss, against which any number of claimed gradients are tested for free."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gradcheck.nest import Array

DIRECTIONS = 4
SLACK = 1e-4  # of a gradient's size; log(p + 1e-7) in a loss is not a bug


@dataclass(frozen=True, eq=False)
class Probe:
    """The slopes of the loss along random directions in one array."""

    directions: Array  # one to a row
    slopes: Array
    errors: Array
    has_effect: bool  # the loss changed at all

    @property
    def relative_error(self) -> float:
        size = float(np.linalg.norm(self.slopes))
        return float(np.linalg.norm(self.errors)) / size if size > 0 else math.inf

    @property
    def is_precise(self) -> bool:
        return self.relative_error < 0.05

    def agrees(self, gradient: Array, factor: float, rounding: float = 0) -> bool:
        """Whether the gradient is `factor` times the true one, given its rounding per element."""
        gaps = np.abs(self.directions @ gradient.ravel() - factor * self.slopes)
        allowed = abs(factor) * (self.errors + SLACK * np.linalg.norm(self.slopes))
        return bool(np.all(gaps <= allowed + rounding * np.sqrt(gradient.size) + 1e-15))

    def factor(self, gradient: Array, rounding: float = 0) -> float | None:
        """The constant by which the gradient is a multiple of the true one, if it is one."""
        if not self.is_precise or gradient.size != self.directions.shape[1]:
            return None
        along = self.directions @ gradient.ravel()
        factor = float(along @ self.slopes / (self.slopes @ self.slopes))
        return factor if factor and self.agrees(gradient, factor, rounding) else None


def probe(loss_at: Callable[[Array], float], start: Array, loss: float) -> Probe:
    """Measure the slopes at `start`, where the loss is `loss`."""
    epsilon = float(np.finfo(start.dtype).eps)
    if float(np.float32(loss)) == loss:
        epsilon = max(epsilon, float(np.finfo(np.float32).eps))
    step = 10 * epsilon**0.5 if epsilon < 1e-10 else epsilon**0.5
    directions, slopes, errors, losses = [], [], [], {loss}
    for draw in np.random.default_rng(start.size).normal(size=(DIRECTIONS, *start.shape)):
        above, below = (np.asarray(start + s * draw, start.dtype) for s in (step, -step))
        high, low = loss_at(above), loss_at(below)
        losses |= {high, low}
        directions.append(np.ravel(above.astype(float) - below) / (2 * step))
        slopes.append((high - low) / (2 * step))
        # The two one-sided slopes differ at a kink, and wherever the step is too long.
        errors.append((abs(high + low - 2 * loss) + 4 * epsilon * abs(loss)) / step)
    return Probe(np.array(directions), np.array(slopes), np.array(errors), len(losses) > 1)
