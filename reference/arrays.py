"""The numbers that flow through a graph."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

# A number or a NumPy array, always in double precision. Ops treat the two alike, which a type
# checker cannot follow through NumPy's overloads.
Array = Any
Axes = int | tuple[int, ...] | None  # one axis, several, or all
Shape = tuple[int, ...]


def as_array(value: ArrayLike, what: str) -> Array:
    """Copy a value as float64, so that nothing the caller holds is shared with a graph."""
    if isinstance(value, float):
        return np.float64(value)
    array = np.asarray(value)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{what} must be a real number or an array of them, not {value!r}")
    return array.astype(np.float64)[()]


def plain(value: Array) -> Array:
    """Turn a NumPy scalar into a Python float, and leave an array as it is."""
    return float(value) if value.ndim == 0 else value


def unbroadcast(gradient: Array, x: Array) -> Array:
    """Sum a gradient down to the shape of x.

    Broadcasting copies entries of x, and each entry gets back the gradients of all its copies.
    """
    shape = np.shape(x)
    if np.shape(gradient) == shape:
        return gradient
    added = gradient.ndim - len(shape)
    stretched = [added + axis for axis, size in enumerate(shape) if size == 1]
    return gradient.sum(axis=(*range(added), *stretched)).reshape(shape)


def require_shape(what: str, value: Array, shape: Shape) -> None:
    """Refuse a wrong shape, which broadcasting would often turn into a wrong answer."""
    if np.shape(value) != shape:
        raise ValueError(f"{what} must have shape {shape}, not {np.shape(value)}")


def require_axes(what: str, value: Array, *axes: str) -> None:
    """Refuse an array that does not have one axis for each name."""
    if np.ndim(value) != len(axes):
        raise ValueError(f"{what} must have shape ({', '.join(axes)}), not {np.shape(value)}")
