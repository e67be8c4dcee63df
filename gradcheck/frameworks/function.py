"""What the checks need from a framework: f and its derivatives, on lists of NumPy arrays."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np
from numpy.random import Generator

from gradcheck import nest
from gradcheck.findings import Finding, Mode
from gradcheck.line import evened_sizes
from gradcheck.nest import Array
from gradcheck.objective import random_weights
from gradcheck.point import is_mask
from gradcheck.report import Report

EPSILONS = {"bfloat16": 2.0**-7, "float16": 2.0**-10, "float32": 2.0**-23, "float64": 2.0**-52}
NO_FLOATS = "None of the inputs holds floats, so there is nothing to check."
NO_OUTPUT = "f returns None, so there is no gradient to check."


class Function(ABC):
    """f near the point x. Arrays of bfloat16, which NumPy lacks, are held as float32."""

    paths: list[nest.Path]  # where the user will find each array of x
    x: list[Array]
    precision: str  # the name of the coarsest float type in x
    output_precision: str  # likewise among the outputs, once `forward` has run
    calls_per_backward = 1  # of the user's f
    skipped_outputs = 0  # floats that the framework does not differentiate

    @property
    def coarsest_precision(self) -> str:
        return coarsest([self.precision, self.output_precision])

    @abstractmethod
    def forward(self, x: list[Array]) -> list[Array]:
        """The outputs that have a derivative."""

    @abstractmethod
    def backward(self, x: list[Array], upstream: list[Array]) -> list[Array]:
        """The gradient of the real part of sum(conj(upstream) * forward(x))."""

    @abstractmethod
    def tangents(self, x: list[Array], moved: int, direction: Array) -> list[Array]:
        """By forward mode, how fast the outputs change as x[moved] goes along the direction."""

    @abstractmethod
    def copies(self, precision: str) -> Iterator["Function"]:
        """Ways to run f with every float in a wider type. f may refuse any of them."""

    def broken_rules(self, rng: Generator) -> Iterator[Finding]:
        """What the backward pass does wrong besides its numbers, such as overwriting upstream."""
        yield from ()

    def runs(self, upstream: list[Array] | None = None) -> bool:
        """Whether this copy works at x. The real f does, so any error is due to the type."""
        try:
            self.forward(self.x)
            if upstream is not None:
                self.backward(self.x, upstream)
        except Exception:
            return False
        return True

    def blank_report(self) -> Report:
        return Report(elements=sum(array.size for array in self.x), evaluations=0)


class Differentiable(Function):
    """A function whose derivatives the framework can differentiate again."""

    @abstractmethod
    def derivatives(
        self, modes: Sequence[Mode], rng: Generator
    ) -> Iterator[tuple[Mode, "Differentiable"]]:
        """Each derivative, as a function of x and of a random upstream gradient or tangent."""


class AlongLines(Function):
    """f as a function of one number t for each array, which moves it along a random line.

    Forward mode gives the slope for a whole line at once, so this is where it can be checked.
    """

    def __init__(self, function: Function, directions: list[Array]) -> None:
        self.function, self.directions = function, directions
        self.paths, self.precision = function.paths, function.precision
        # Starting at 1, t rounds about as the elements that it moves do.
        self.x = [np.ones((), array.real.dtype) for array in function.x]
        self.calls_per_backward = len(self.x)

    @classmethod
    def at_random(cls, function: Function, rng: Generator) -> "AlongLines":
        directions = []
        for array in function.x:
            size = evened_sizes(np.where(is_mask(array), 0, np.abs(array)).ravel())
            direction = np.where(
                is_mask(array), 0, size.reshape(array.shape) * random_like(array, rng)
            )
            directions.append(direction.astype(array.dtype))
        return cls(function, directions)

    def forward(self, x: list[Array]) -> list[Array]:
        outputs = self.function.forward(self._point(x))
        self.output_precision = self.function.output_precision
        return outputs

    def backward(self, x: list[Array], upstream: list[Array]) -> list[Array]:
        slopes = []
        for moved, t in enumerate(x):
            pairs = zip(upstream, self.tangents(x, moved, np.ones_like(t)), strict=True)
            slope = sum(np.vdot(widen(u[u != 0]), rate[u != 0]).real for u, rate in pairs)
            slopes.append(np.asarray(slope, t.dtype))
        return slopes

    def tangents(self, x: list[Array], moved: int, direction: Array) -> list[Array]:
        return self.function.tangents(self._point(x), moved, direction * self.directions[moved])

    def copies(self, precision: str) -> Iterator[Function]:
        return (AlongLines(copy, self.directions) for copy in self.function.copies(precision))

    def _point(self, x: list[Array]) -> list[Array]:
        lines = zip(self.function.x, x, self.directions, strict=True)
        return [np.asarray(start + (t - 1) * way, start.dtype) for start, t, way in lines]


def random_like(array: Array, rng: Generator) -> Array:
    """Random weights with so few digits that every float type holds them exactly."""
    weights = random_weights(rng, array.shape)
    if array.dtype.kind == "c":
        weights = weights + 1j * random_weights(rng, array.shape)
    return np.asarray(np.round(weights * 128) / 128, array.dtype)


def coarsest(precisions: Iterable[str]) -> str:
    return max(precisions, key=EPSILONS.__getitem__, default="float64")


def widen(array: Array, precision: str = "float64") -> Array:
    return np.asarray(array, np.promote_types(array.dtype, precision))


@contextmanager
def as_wrong_shape(message: str) -> Iterator[None]:
    """Both libraries refuse a gradient of the wrong shape before we can see it.

    An error whose text matches `message` is such a refusal.
    """
    try:
        yield
    except (RuntimeError, TypeError, ValueError) as error:
        if not re.search(message, str(error)):
            raise
        raise nest.StructureError((), str(error).splitlines()[0].rstrip(".")) from error
