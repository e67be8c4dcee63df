"""Nests: a number, an array, or any mix of dicts, lists and tuples of them."""

import copy
from collections.abc import Hashable, Iterable, Iterator, Mapping
from enum import Enum
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Path = tuple[Hashable, ...]


class Part(Enum):
    """The last key in the path to one half of a complex array."""

    REAL = "real"
    IMAG = "imag"


class StructureError(Exception):
    """A gradient does not have the structure of x."""

    def __init__(self, path: Path, detail: str) -> None:
        super().__init__(path, detail)
        self.path, self.detail = path, detail


def name(root: str, path: Path, index: tuple[int, ...] = ()) -> str:
    """The Python expression for a leaf or an element, such as x['w'][0, 2]."""
    keys = "".join(f".{key.value}" if isinstance(key, Part) else f"[{key!r}]" for key in path)
    return root + keys + (str(list(index)) if index else "")


def leaves(nest: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """Every number or array in the nest, with the keys that lead to it."""
    if isinstance(nest, dict | list | tuple):
        for key in _keys(nest):
            yield from leaves(nest[key], (*path, key))
    else:
        yield path, nest


def rebuild(template: Any, values: Iterable[Any]) -> Any:
    """A nest with the template's containers and these values for leaves."""
    values = iter(values)
    if isinstance(template, dict):
        rebuilt = copy.copy(template)  # keeps an OrderedDict or a defaultdict what it is
        for key, child in template.items():
            rebuilt[key] = rebuild(child, values)
        return rebuilt
    if isinstance(template, list | tuple):
        children = [rebuild(child, values) for child in template]
        return getattr(template, "_make", type(template))(children)
    return next(values)


def float_array(value: Any, label: str) -> Array:
    """The value as real or complex floats. Low precision is kept; integers become doubles."""
    array = np.asarray(value)
    if array.dtype.kind not in "fiuc":
        kind = f"an array of {array.dtype}" if array.ndim else type(value).__name__
        raise TypeError(f"{label} must be a real number or an array of real numbers, not {kind}.")
    if array.dtype in (np.float16, np.float32, np.complex64):
        return array
    return array.astype(complex if array.dtype.kind == "c" else float, copy=False)


def parts(array: Array) -> list[tuple[Path, Array]]:
    """The real arrays that make up an array, each with what it adds to the array's path."""
    if array.dtype.kind == "c":
        return [((Part.REAL,), array.real), ((Part.IMAG,), array.imag)]
    return [((), array)]


def like(original: Any, array: Array) -> Any:
    """The array as the same sort of thing as the original: number, NumPy scalar or array."""
    if isinstance(original, np.generic):
        return array[()]
    return array.item() if isinstance(original, int | float | complex) else array


def matching_leaves(x: Any, gradient: Any, path: Path = ()) -> Iterator[Array]:
    """The gradient's leaves in the order of x's, whichever kind of sequence holds them."""
    if not isinstance(x, dict | list | tuple):
        yield _matching_array(x, gradient, path)
        return
    same_kind = isinstance(x, dict) == isinstance(gradient, Mapping)
    if not same_kind or set(_keys(x)) != set(_keys(gradient)):
        raise StructureError(path, f"it is {_describe(gradient)}, but should be {_describe(x)}")
    for key in _keys(x):
        yield from matching_leaves(x[key], gradient[key], (*path, key))


def _matching_array(x: Any, gradient: Any, path: Path) -> Array:
    not_real = StructureError(path, f"it is {_describe(gradient)}, but should hold real numbers")
    try:
        array = float_array(np.asarray(gradient) * 1, "it")  # "* 1" makes booleans count as numbers
    except (TypeError, ValueError):
        raise not_real from None
    if np.iscomplexobj(array) and not np.iscomplexobj(x):
        raise not_real
    if array.shape != np.shape(x):
        hint = ". It may be transposed" if array.T.shape == np.shape(x) else ""
        raise StructureError(path, f"it is {array.shape}, but should be {np.shape(x)}{hint}")
    return array


def _keys(node: Any) -> Iterable[Any]:
    if isinstance(node, Mapping):
        return node.keys()
    is_sequence = isinstance(node, list | tuple) or getattr(node, "ndim", 0) > 0
    return range(len(node)) if is_sequence else ()


def _describe(node: Any) -> str:
    if isinstance(node, Mapping):
        return f"a dict with keys {list(node)}"
    if isinstance(node, list | tuple):
        return f"a sequence of {len(node)}"
    if isinstance(node, np.ndarray):
        return f"an array of {node.dtype} with shape {node.shape}"
    return "None" if node is None else f"a {type(node).__name__}"
