"""Parts of a growing graph, and what makes a part a fair test of backpropagation."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from reference.arrays import Array
from reference.graph import Node, constant, variable
from reference.scalar_ops import OPS

SMALLEST = 0.05  # a value or slope below this could hide a mistake
LARGEST = 200.0  # one above this would hide the others
MOST_PATHS = 200  # some right engines walk every path from the root, one at a time
# The last digits of exp and log differ between machines, and a seed must give one graph on all.
DIGITS = 9


@dataclass(frozen=True, eq=False)
class Part:
    """A node, with what the generator needs to know about the graph that feeds it."""

    node: Node
    value: Array
    slopes: dict[str, Array]  # of each entry of the value, by variable
    nodes: frozenset[Node]
    paths: int

    @property
    def is_far_from_zero(self) -> bool:
        """Whether the value, and the slopes of most variables, are well away from zero."""
        nonzero = sum(largest(slope) >= SMALLEST for slope in self.slopes.values())
        return 2 * nonzero > len(self.slopes) and largest(self.value) >= SMALLEST


def variable_part(name: str, value: Array) -> Part:
    node = variable(name)
    return Part(node, value, {name: 1.0}, frozenset([node]), paths=1)


def constant_part(value: float) -> Part:
    node = constant(value)
    return Part(node, value, {}, frozenset([node]), paths=1)


def gate_part(name: str, operands: list[Part], settings: dict[str, Any]) -> Part | None:
    """The op applied to the operands, or None if that would not be a fair test."""
    values = np.broadcast_arrays(*(operand.value for operand in operands))
    paths = sum(operand.paths for operand in operands)
    rounded = (np.round(value, DIGITS) for value in values)
    if paths > MOST_PATHS or not np.all(OPS[name].is_smooth(*rounded, **settings)):
        return None

    op = OPS[name].op
    value, backward = op.rule(*values, **settings)
    slopes = _chain(backward(np.ones_like(value)), operands)
    if any(largest(number) > LARGEST for number in [value, *slopes.values()]):
        return None

    node = op(*(operand.node for operand in operands), **settings)
    nodes = frozenset([node]).union(*(operand.nodes for operand in operands))
    part = Part(node, value, slopes, nodes, paths)
    # A ReLU below 0 and `x - x` are flat, but worth testing as one branch of a larger graph.
    may_be_flat = name == "relu" or (len(operands) == 2 and operands[0] is operands[1])
    is_fair = part.is_far_from_zero or (may_be_flat and operands[0].is_far_from_zero)
    return part if is_fair else None


def _chain(local_slopes: tuple[Array, ...], operands: list[Part]) -> dict[str, Array]:
    """The chain rule run forwards, which spares a backward pass for each gate that is tried."""
    slopes: dict[str, Array] = {}
    for local, operand in zip(local_slopes, operands, strict=True):
        for name, slope in operand.slopes.items():
            slopes[name] = slopes.get(name, 0.0) + local * slope
    return slopes


def largest(value: Array) -> float:
    """The largest size of an entry, without the digits that differ between machines."""
    return round(float(np.abs(value).max()), DIGITS)
