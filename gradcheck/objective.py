"""The user's function, made safe to probe: every call gets a fresh copy of x."""

import math
import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from gradcheck import constants as c
from gradcheck import nest
from gradcheck.findings import Reason
from gradcheck.nest import Array
from gradcheck.point import Claims, Leaf, Point


class OutOfEvaluationsError(Exception):
    """The user's limit on calls of f has been reached."""


class Objective:
    """A scalar function near x, seen as its rise above f(x)."""

    size: float  # of f(x)
    epsilon: float  # of the type of f(x)
    allows_empty_arrays = False
    failure_budget = math.inf  # evaluations, after which a failure ends the search
    gain = 1.0  # the largest factor by which a small output of f has been scaled up
    masked_outputs = 0
    unchecked: Reason | None = None  # why some of f's outputs had to be left out
    gradient: Callable[[Any], Any] | None = None  # the claim at any x, if the user gave a function

    def __init__(self, f: Callable[[Any], Any], x: Any, limit: int | None = None) -> None:
        self.f, self.point = f, Point(x)
        self.leaves = self.point.leaves
        if not (self.point.size or (self.leaves and self.allows_empty_arrays)):
            raise ValueError("x is empty, so there is no gradient to check.")
        self.evaluations, self._limit = 1, limit or math.inf
        self.scatter = 0.0  # the most that f(x) has differed from call to call
        self._set_base(f(self.argument()))

    @property
    def coarsest_epsilon(self) -> float:
        """Among the float types of x and f(x)."""
        return max([self.epsilon, *(epsilon_of(leaf.values) for leaf in self.leaves)])

    @property
    def low_precision(self) -> bool:
        """Whether x or f(x) is less than float64, or f(x) has just the digits of a float32."""
        mantissa, _ = math.frexp(self.size)

        def fits(bits: int) -> bool:
            return math.ldexp(mantissa, bits).is_integer()

        looks_like_float32 = fits(c.FLOAT32_BITS) and not fits(c.ROUND_NUMBER_BITS)
        return self.coarsest_epsilon > c.FLOAT64_EPSILON or looks_like_float32

    def argument(self, moved: Leaf | None = None, where: Any = None, by: Any = None) -> Any:
        """A copy of x for f to do as it likes with, with some elements of one leaf moved."""
        return self.point.copy(moved, moved and moved.moved(where, by))

    @property
    def has_spent_failure_budget(self) -> bool:
        return self.evaluations > self.failure_budget

    def can_afford(self, evaluations: int) -> bool:
        return self.evaluations + evaluations <= self._limit

    def spend(self, evaluations: int) -> None:
        if not self.can_afford(evaluations):
            raise OutOfEvaluationsError
        self.evaluations += evaluations

    def call(self, argument: Any) -> Any:
        """f(argument), or None outside f's domain."""
        self.spend(1)
        try:
            return self.f(argument)
        except Exception:
            # f worked at x, so whatever it raises here is its way to refuse a point that we chose.
            return None

    def rise(self, argument: Any) -> float:
        """f(argument) - f(x), or NaN outside f's domain."""
        output = self.call(argument)
        return math.nan if output is None else self._above_base(output)

    def rises(self, argument: Any) -> Array:
        """The same, with one term for each output of f."""
        return np.array([self.rise(argument)])

    def claim_at(self, values: list[Array]) -> Claims | None:
        """The claim when the leaves have other values, or None if there is none."""
        # f goes first, since its gradient may read a cache.
        if self.gradient is None or self.call(self.point.at(map(np.copy, values))) is None:
            return None
        try:
            return self.point.flatten(self.gradient(self.point.at(values)))
        except OutOfEvaluationsError:
            raise
        except Exception:
            return None  # as in `call`

    def repeat(self, times: int) -> None:
        """Call f at x again, to learn whether it is random."""
        for _ in range(times):
            if not self.can_afford(1):
                return
            rise = self.rise(self.argument())
            self.scatter = max(self.scatter, abs(rise) if math.isfinite(rise) else math.inf)

    def _set_base(self, output: Any) -> None:
        """Remember f(x), its size and the precision of its type."""
        if isinstance(output, tuple):
            raise ValueError(
                "f must return one number, not a tuple. If f returns (loss, grad), call "
                "check(lambda x: f(x)[0], lambda x: f(x)[1], x). For arrays, use check_vjp."
            )
        if isinstance(output, dict | list) or np.asarray(output).size != 1:
            shape = getattr(output, "shape", None)
            what = f"an array of shape {tuple(shape)}" if shape else f"a {type(output).__name__}"
            raise ValueError(f"f must return one number, not {what}. For arrays, use check_vjp.")
        value = nest.float_array(output, "f(x)")
        if value.dtype.kind == "c":
            raise TypeError("f(x) is complex. Return a real number, or use check_vjp.")
        self._base = float(value.item())
        self.size, self.epsilon = abs(self._base), epsilon_of(value)
        if math.isnan(self._base):
            self.unchecked = Reason.EDGE

    def _above_base(self, output: Any) -> float:
        value = output if isinstance(output, float) else np.asarray(output).item()
        # Python's answer to (-1.0) ** 0.5 is a complex number.
        return math.nan if isinstance(value, complex) else float(value) - self._base


@contextmanager
def undisturbed() -> Iterator[None]:
    """Silence the NumPy warnings that probes cause, and put global random state back after."""
    numpy_state, python_state = np.random.get_state(legacy=False), random.getstate()
    try:
        with np.errstate(all="ignore"):
            yield
    finally:
        np.random.set_state(numpy_state)
        random.setstate(python_state)


def random_weights(rng: np.random.Generator, shape: int | tuple[int, ...]) -> Array:
    """Sizes up to 1, of either sign, and none near zero."""
    draws = np.asarray(rng.uniform(c.LEAST_WEIGHT - 1, 1 - c.LEAST_WEIGHT, shape))
    draws += np.copysign(c.LEAST_WEIGHT, draws)
    return draws


def epsilon_of(array: Array) -> float:
    return float(np.finfo(array.dtype).eps)


def largest(values: Array) -> float:
    """The largest size among the finite values."""
    return float(np.abs(values).max(initial=0, where=np.isfinite(values)))


def norm(values: Array) -> float:
    """The Euclidean length, even where the squares would overflow or underflow."""
    scale = float(np.abs(values).max(initial=0))
    return scale * float(np.linalg.norm(values / scale)) if 0 < scale < math.inf else scale
