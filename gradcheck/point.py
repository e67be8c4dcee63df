"""The point x as flat real arrays, and the way back to the form that the user gave it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gradcheck import nest
from gradcheck.nest import Array

Claims = list[Array]  # a claimed gradient, as one flat array for each leaf of x


@dataclass(frozen=True, eq=False)
class Leaf:
    """One number or array of x, or the real or imaginary part of one."""

    path: nest.Path
    shape: tuple[int, ...]
    values: Array  # flat; 1 stands in for a masked element

    def index(self, position: int) -> tuple[int, ...]:
        return tuple(int(i) for i in np.unravel_index(position, self.shape))

    def moved(self, where: Array, by: Array) -> Array:
        values = self.values.copy()
        np.add.at(values, where, by)
        return values


class Point:
    """x, taken apart into `leaves`."""

    def __init__(self, x: Any) -> None:
        self.x = x
        self._given = [_GivenArray(path, original) for path, original in nest.leaves(x)]
        self.leaves = [leaf for given in self._given for leaf in given.leaves]
        self.size = sum(given.array.size for given in self._given)
        if self.size and not any(np.isfinite(given.array).any() for given in self._given):
            raise ValueError("x is infinite. Check the gradient at a finite point.")

    def copy(self, moved: Leaf | None = None, values: Any = None) -> Any:
        """A copy of x for f to do as it likes with, perhaps with other values in one leaf."""
        return self.at(values if leaf is moved else leaf.values.copy() for leaf in self.leaves)

    def at(self, values: Iterable[Array]) -> Any:
        """Another point, from one flat array for each leaf. Masked elements stay as they are."""
        pairs = zip(values, self.leaves, strict=True)
        parts = (array.astype(leaf.values.dtype, copy=False) for array, leaf in pairs)
        return nest.rebuild(self.x, [g.restore(g.join(parts)) for g in self._given])

    def all_nan(self) -> Any:
        """The structure of x with NaN in every element, masked or not."""
        nans = (nest.like(g.original, np.full_like(g.array, np.nan)) for g in self._given)
        return nest.rebuild(self.x, nans)

    def flatten(self, gradient: Any) -> Claims:
        """A gradient in the structure of x, as one flat array for each leaf."""
        arrays = nest.matching_leaves(self.x, gradient)
        return [
            part.ravel()
            for given, array in zip(self._given, arrays, strict=True)
            for part in (array.real, array.imag)[: len(given.leaves)]
        ]

    def unflatten(self, values: Iterable[Array]) -> Any:
        """The reverse of `flatten`."""
        parts = iter(values)
        return nest.rebuild(self.x, [nest.like(g.original, g.join(parts)) for g in self._given])


class _GivenArray:
    """One number or array as the user gave it: its type, its masks and its order in memory."""

    def __init__(self, path: nest.Path, original: Any) -> None:
        self.original = original
        self.array = array = nest.float_array(original, nest.name("x", path))
        if np.isnan(array).any():
            label = nest.name("x", path, tuple(np.argwhere(np.isnan(array))[0].tolist()))
            raise ValueError(f"{label} is NaN. Check the gradient at a point without NaN.")
        masked = is_mask(array)
        self._masked = masked if masked.any() else None
        self._strides = _unusual_strides(original)
        values = np.where(masked, 1, array).astype(array.dtype, copy=False)
        self.leaves = [
            Leaf((*path, *suffix), array.shape, part.ravel()) for suffix, part in nest.parts(values)
        ]

    def join(self, parts: Any) -> Array:
        values: Array = next(parts)
        if len(self.leaves) == 2:
            values = values.astype(np.result_type(values, np.complex64))
            values.imag = next(parts)
        return values.reshape(self.array.shape)

    def restore(self, values: Array) -> Any:
        if self._masked is not None:
            np.copyto(values, self.array, where=self._masked)
        if self._strides:
            values = with_strides(values, self._strides)
        return nest.like(self.original, values)


def is_mask(array: Array) -> Array:
    """The elements that cannot move. No step changes inf or NaN, and any overflows finfo.min."""
    return np.asarray(~np.isfinite(array) | (array.real <= np.finfo(array.dtype).min / 2))


def shares_memory(shape: Sequence[int], strides: Sequence[int]) -> bool:
    """Whether two elements may lie in one place, as after broadcasting. Strides count elements."""
    span = 0
    for stride, length in sorted(zip(map(abs, strides), shape, strict=True)):
        if length > 1 and stride <= span:
            return True
        span += max(length - 1, 0) * stride
    return False


def with_strides(values: Array, strides: tuple[int, ...]) -> Array:
    """A copy whose elements lie so many places apart in memory along each axis."""
    spans = [(length - 1) * stride for length, stride in zip(values.shape, strides, strict=True)]
    memory = np.zeros(1 + sum(map(abs, spans)), values.dtype)
    start = -sum(span for span in spans if span < 0)
    in_bytes = [stride * values.itemsize for stride in strides]
    copy = np.ndarray(values.shape, values.dtype, memory.data, start * values.itemsize, in_bytes)
    copy[...] = values
    return copy


def _unusual_strides(array: Any) -> tuple[int, ...] | None:
    """The strides, in elements, of an array that is not in C order."""
    if not isinstance(array, np.ndarray) or array.flags.c_contiguous:
        return None
    strides = tuple(stride // array.itemsize for stride in array.strides)
    return None if shares_memory(array.shape, strides) else strides  # each must move alone
