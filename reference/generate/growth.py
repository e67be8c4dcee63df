"""Grow one graph, a gate at a time, from any source of choices."""

import math
from collections.abc import Callable, Collection, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from reference.arrays import Array
from reference.generate.choices import Choices, pick_distinct
from reference.generate.parts import Part, constant_part, gate_part, variable_part
from reference.graph import Node
from reference.scalar_ops import OPS

ENGINE_OPS = ("add", "sub", "mul", "div", "neg", "pow", "exp", "log", "tanh", "relu")

NAMES = "xyzw"
# Round numbers come first, because Hypothesis shrinks towards the front of a list.
TENTHS = (20, 30, 10, 5, 15, 25, *(n for n in range(3, 30) if n % 5))
NUMBERS = tuple(sign * tenths / 10 for tenths in TENTHS for sign in (1, -1))
EXPONENTS = (2, 3, -1, -2, 0.5, -0.5, 1.5, 2.5, 2.0, -3, 4, 5, 7, 10)
# Any two of these broadcast together, and no two axes can be mistaken for each other.
SHAPES = ((3,), (2, 3), (2, 1), (1, 3), (), (4, 1, 1), (4, 1, 3))
TRIES_PER_NODE = 6


class Example(NamedTuple):
    """A graph, and a value for each of its variables."""

    root: Node
    inputs: dict[str, Array]


Grower = Callable[[Choices, Sequence[str], int, bool], Example | None]


def scalar_graph(
    choices: Choices, ops: Sequence[str], size: int, constants: bool
) -> Example | None:
    """A graph of at most `size` nodes, or None if no op suited the numbers that were picked."""
    numbers = pick_distinct(choices, NUMBERS, _variable_count(choices, size))
    return _grow(choices, dict(zip(NAMES, numbers, strict=False)), ops, size, constants)


def array_graph(choices: Choices, ops: Sequence[str], size: int, constants: bool) -> Example | None:
    """The same on arrays of different shapes, with a sum at the root."""
    shapes = pick_distinct(choices, SHAPES, max(2, _variable_count(choices, size)))
    inputs = {
        name: random_array(choices, shape) for name, shape in zip(NAMES, shapes, strict=False)
    }
    example = _grow(choices, inputs, ops, size - 1, constants)
    return example and Example(example.root.sum(), example.inputs)


def checked_ops(ops: Collection[str], max_size: int, *, least_size: int) -> list[str]:
    """Refuse what no graph could satisfy, and put the ops in an order that a set would lack."""
    if not ops or not set(ops) <= set(OPS):
        raise ValueError(f"ops must be some of {list(OPS)}, not {ops!r}")
    if max_size < least_size:
        raise ValueError(f"max_size counts nodes and must be at least {least_size}")
    return [name for name in OPS if name in ops]


def _variable_count(choices: Choices, size: int) -> int:
    return choices.pick(range(1, min(len(NAMES), 2 + size // 6) + 1))


def random_array(choices: Choices, shape: tuple[int, ...]) -> Array:
    # With mixed signs in every array, log and fractional powers would hardly ever be defined.
    numbers = choices.pick([[number for number in NUMBERS if number > 0], list(NUMBERS)])
    return np.reshape([choices.pick(numbers) for _ in range(math.prod(shape))], shape)


def _grow(
    choices: Choices, inputs: dict[str, Array], ops: Sequence[str], size: int, constants: bool
) -> Example | None:
    parts = [variable_part(name, value) for name, value in inputs.items()]
    root = None
    for _ in range(TRIES_PER_NODE * size):
        part = _try_gate(choices, parts, ops, constants)
        if part is not None and len(part.nodes) <= size:
            parts.insert(0, part)
            if part.is_far_from_zero:
                root = part
        goes_on = choices.go_on()  # asked even of a full graph, so that shrinking can end it here
        if root is not None and (len(root.nodes) == size or not goes_on):
            break
    if root is None:
        return None
    return Example(root.node, {name: inputs[name] for name in inputs if name in root.slopes})


def _try_gate(
    choices: Choices, parts: list[Part], ops: Sequence[str], constants: bool
) -> Part | None:
    # Always three picks, so that Hypothesis can change one gate without disturbing the next.
    name = choices.pick(ops)
    # Favouring the newest part makes the graph deep. Reaching back to any other makes fan-out,
    # and diamonds whose branches differ in length.
    first = choices.pick(parts + parts[:1] * 2 * len(parts))
    if not OPS[name].is_binary:
        exponent = choices.pick(EXPONENTS)
        return gate_part(name, [first], {"exponent": exponent} if name == "pow" else {})
    other, swap = choices.pick(list(product(_partners(first, parts, constants), [False, True])))
    second = other if isinstance(other, Part) else constant_part(other)
    return gate_part(name, [second, first] if swap else [first, second], {})


def _partners(first: Part, parts: list[Part], constants: bool) -> list[Part | float]:
    # Favour the parts that do not feed the first operand yet, so that few are left unused.
    unused = [part for part in parts if part.node not in first.nodes]
    partners: list[Part | float] = [*parts, *unused, *unused]
    if constants:
        return [*partners * (len(NUMBERS) // len(partners) + 1), *NUMBERS]  # about half of each
    return partners
