"""The table of ops on arrays, and the settings that each may be given."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, permutations
from typing import Any

from reference import ops
from reference.arrays import Shape
from reference.scalar_ops import OPS

ARITHMETIC = ("add", "sub", "mul", "div")  # these may broadcast
ENTRYWISE = (*ARITHMETIC, "neg", "pow", "exp", "log", "tanh", "sigmoid", "relu")
MOST_AXES = 4

ARRAY_OPS = {name: OPS[name].op for name in ENTRYWISE} | {
    "matmul": ops.matmul,
    "sum": ops.total,
    "mean": ops.mean,
    "broadcast_to": ops.broadcast_to,
    "reshape": ops.reshape,
    "transpose": ops.transpose,
    "swapaxes": ops.swapaxes,
    "index": ops.select,
}


@dataclass(frozen=True, kw_only=True)
class Conventions:
    """What a tensor engine is asked to handle."""

    broadcasting: bool = True  # in + - * and /
    negative_axes: bool = True  # and -1 in a shape
    several_axes: bool = False  # a reduction takes a tuple of axes, in place of one
    keepdims: tuple[bool, ...] = (False, True)  # the values that a reduction may be given
    batched_matmul: bool = False


def choices_of_settings(op: str, shape: Shape, rules: Conventions) -> list[tuple[Any, ...]]:
    """Ways to apply an op to an array of this shape, with the simplest first."""
    rank = len(shape)
    match op:
        case "pow":
            return [(exponent,) for exponent in (2, 3, -1, 0.5, -2)]
        case "sum" | "mean":
            return list(_reductions(rank, rules))
        case "broadcast_to":
            stretched = tuple(3 if size == 1 else size for size in shape)
            targets = [stretched, (2, *shape), (2, *stretched), (1, *shape), (2, 2, *shape), shape]
            return _usable_shapes(targets)
        case "reshape":
            size = math.prod(shape)
            targets = [shape[::-1], (size,), (1, size), (*shape, 1)]
            if rules.negative_axes:
                targets.append((-1, *shape[:1]))
            return _usable_shapes(targets)
        case "transpose":
            orders = list(permutations(range(rank)))[::-1]
            if rules.negative_axes and rank > 1:
                orders.append((-1, *range(rank - 1)))
            return [(order,) for order in orders]
        case "swapaxes":
            pairs = [None, *combinations(range(rank), 2), (rank - 1, 0)]
            if rules.negative_axes:
                pairs.append((0, -1))
            return [(pair,) for pair in pairs] if rank > 1 else []
        case "index":
            return [(index,) for index in _indices(shape)]
    return [()]


def _usable_shapes(shapes: list[Shape]) -> list[tuple[Any, ...]]:
    return [(shape,) for shape in dict.fromkeys(shapes) if 0 < len(shape) <= MOST_AXES]


def _reductions(rank: int, rules: Conventions) -> Iterator[tuple[Any, bool]]:
    """Pairs of `axis` and `keepdims`."""
    axes: list[Any] = list(range(rank))
    if rules.negative_axes:
        axes += [-1, -2][:rank]
    if rules.several_axes:
        several = (each for n in range(2, rank + 1) for each in combinations(range(rank), n))
        axes = [*((axis,) for axis in axes), *several]
    yield None, False
    yield from ((axis, keepdims) for axis in axes for keepdims in rules.keepdims)
    if len(rules.keepdims) > 1:
        yield None, True


def _indices(shape: Shape) -> Iterator[Any]:
    """Slices, and lists that pick one entry twice: along the rows, then along the columns."""
    last, everything = shape[0] - 1, slice(None)
    yield from [slice(min(1, last), None), [last, 0, last], slice(None, None, -2), [-1, last]]
    if len(shape) == 1:
        yield [[0, last], [last, last]]
    else:
        column = shape[1] - 1
        yield from [last, (everything, slice(column, None)), (everything, [column, 0, column])]
        yield [0, last, 0], [column, 0, column]
