"""The user's function, made safe to probe: every call gets a fresh copy of x."""

import math
import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from gradcheck import nest
from gradcheck.nest import Array

# The ways in which NumPy, math, SciPy, PyTorch and hand-written guards refuse an input.
DOMAIN_ERRORS = (ArithmeticError, AssertionError, IndexError, RuntimeError, ValueError)

CACHE_ADVICE = (
    "If f returns (out, cache), check `lambda x: f(x)[0]`, and let vjp(x, upstream) "
    "get the cache from f(x)[1]."
)


@dataclass(frozen=True, eq=False)
class Leaf:
    """One number or array of x."""

    path: nest.Path
    original: Any
    shape: tuple[int, ...]
    values: Array  # flat

    def index(self, position: int) -> tuple[int, ...]:
        return tuple(int(i) for i in np.unravel_index(position, self.shape))

    def copy(self) -> Any:
        return self.original if isinstance(self.original, float) else self.dress(self.values.copy())

    def moved(self, where: Array, by: Array) -> Any:
        values = self.values.copy()
        np.add.at(values, where, by)
        return self.dress(values)

    def dress(self, values: Array) -> Any:
        """Flat values in the form that the user gave this leaf."""
        return nest.like(self.original, values.reshape(self.shape))


class Objective:
    """A scalar function near x, seen as its rise above f(x)."""

    def __init__(self, f: Callable[[Any], Any], x: Any) -> None:
        self.f, self.x = f, x
        self.leaves = _read_leaves(x)
        self.evaluations = 1
        self.size, self.epsilon = self._set_base(f(self.argument()))
        self.scatter = 0.0  # the most that f(x) has differed from call to call

    @property
    def low_precision(self) -> bool:
        """Whether x or f(x) is less than float64, or f(x) has just the digits of a float32."""
        coarsest = max(self.epsilon, *(epsilon_of(leaf.values) for leaf in self.leaves))
        mantissa, _ = math.frexp(self.size)
        single = (mantissa * 2**24).is_integer() and not (mantissa * 2**18).is_integer()
        return coarsest > math.ulp(1) or single

    def argument(self, moved: Leaf | None = None, where: Any = None, by: Any = None) -> Any:
        """A copy of x for f to do as it likes with, with some elements of one leaf moved."""
        copies = (leaf.moved(where, by) if leaf is moved else leaf.copy() for leaf in self.leaves)
        return nest.rebuild(self.x, copies)

    def rise(self, argument: Any) -> float:
        """f(argument) - f(x), or NaN outside f's domain."""
        self.evaluations += 1
        try:
            output = self.f(argument)
        except DOMAIN_ERRORS:
            return math.nan
        return self._above_base(output)

    def repeat(self, times: int) -> None:
        """Call f at x again, to learn whether it is random."""
        for _ in range(times):
            rise = self.rise(self.argument())
            self.scatter = max(self.scatter, abs(rise) if math.isfinite(rise) else math.inf)

    def _set_base(self, output: Any) -> tuple[float, float]:
        """Remember f(x); return its size and the precision of its type."""
        if isinstance(output, tuple):
            raise ValueError(
                "f must return one number, not a tuple. If it returns (loss, grad), call "
                "check(lambda x: f(x)[0], lambda x: f(x)[1], x); for arrays use check_vjp"
            )
        if isinstance(output, dict | list) or np.asarray(output).size != 1:
            shape = getattr(output, "shape", None)
            what = f"shape {tuple(shape)}" if shape else f"a {type(output).__name__}"
            raise ValueError(f"f must return one number, not {what}; for arrays use check_vjp")
        value = nest.real_array(output, "f(x)")
        self._base = float(value.item())
        return abs(self._base), epsilon_of(value)

    def _above_base(self, output: Any) -> float:
        value = output if isinstance(output, float) else np.asarray(output).item()
        # Python's answer to (-1.0) ** 0.5 is a complex number.
        return math.nan if isinstance(value, complex) else float(value) - self._base


class WeightedObjective(Objective):
    """sum(upstream * f(x)) for a random upstream: its gradient is what a VJP computes."""

    def __init__(self, f: Callable[[Any], Any], x: Any, rng: np.random.Generator) -> None:
        self._rng = rng
        super().__init__(f, x)

    def upstream(self, factor: float = 1.0) -> Any:
        """A fresh copy of the upstream gradient, in the structure of f(x)."""
        pairs = zip(nest.leaves(self._output), self._weights, strict=True)
        values = [nest.like(leaf, np.asarray(factor * weight)) for (_, leaf), weight in pairs]
        return nest.rebuild(self._output, values)

    def _set_base(self, output: Any) -> tuple[float, float]:
        try:
            arrays = [nest.real_array(y, nest.name("f(x)", at)) for at, y in nest.leaves(output)]
        except TypeError as error:
            if isinstance(output, tuple):
                raise TypeError(f"{error}. {CACHE_ADVICE}") from None
            raise
        if not any(y.size for y in arrays):
            raise ValueError("f(x) is empty, so there is no gradient to check")
        self._output = output
        self._weights = [(2.5 * random_weights(self._rng, y.shape)).astype(y.dtype) for y in arrays]
        self._flat_weights, self._flat_base = _join(self._weights), _join(arrays)
        terms = self._flat_weights * self._flat_base
        # A constant infinity, such as a masked logit, does no harm.
        return norm(terms[~np.isinf(terms)]), max(epsilon_of(y) for y in arrays)

    def _above_base(self, output: Any) -> float:
        values = _join([y for _, y in nest.leaves(output)])
        if values.shape != self._flat_base.shape or values.dtype.kind == "c":
            return math.nan
        # Subtract before summing, so that outputs which did not move add no rounding error.
        moved = values != self._flat_base
        return float(self._flat_weights[moved] @ (values[moved] - self._flat_base[moved]))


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
    """Sizes from 0.5 to 1, of either sign: none is small enough to hide an error."""
    draws = np.asarray(rng.uniform(-0.5, 0.5, shape))
    draws += np.copysign(0.5, draws)
    return draws


def epsilon_of(array: Array) -> float:
    return float(np.finfo(array.dtype).eps)


def norm(values: Array) -> float:
    """The Euclidean length, even where the squares would overflow or underflow."""
    largest = float(np.abs(values).max(initial=0))
    return largest * float(np.linalg.norm(values / largest)) if 0 < largest < math.inf else largest


def _join(arrays: list[Any]) -> Array:
    # The empty array promotes everything to double precision.
    return np.concatenate([np.empty(0), *map(np.ravel, arrays)])


def _read_leaves(x: Any) -> list[Leaf]:
    leaves = []
    for path, original in nest.leaves(x):
        array = nest.real_array(original, nest.name("x", path))
        leaf = Leaf(path, original, array.shape, array.flatten())
        if (bad := np.flatnonzero(~np.isfinite(leaf.values))).size:
            label = nest.name("x", path, leaf.index(bad[0]))
            what = "NaN" if np.isnan(leaf.values[bad[0]]) else "infinite"
            raise ValueError(f"{label} is {what}; a gradient can be checked only at a finite point")
        leaves.append(leaf)
    if not any(leaf.values.size for leaf in leaves):
        raise ValueError("x is empty, so there is no gradient to check")
    return leaves
