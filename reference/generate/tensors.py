"""Grow a graph whose ops may change the shapes of their arrays. Its root is an array too."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from reference.array_ops import ARITHMETIC, ARRAY_OPS, Conventions, choices_of_settings
from reference.arrays import Array, Shape
from reference.generate.choices import Choices
from reference.generate.growth import TRIES_PER_NODE, Example, random_array
from reference.generate.parts import DIGITS, LARGEST, SMALLEST, largest
from reference.graph import Node, Variable, variable
from reference.scalar_ops import OPS

SHAPES = ((2, 2), (3,), (2, 3), (3, 3), (3, 1), (1, 2), (2, 3, 2), (2, 1, 3))
MOST_ENTRIES = 24
NAMES = "xyzuv"


class _Part(NamedTuple):
    node: Node
    value: Array


def tensor_graph(
    choices: Choices, ops: Sequence[str], gates: int, rules: Conventions
) -> Example | None:
    """A graph of at most that many gates, or None if no op suited the arrays that were picked."""
    inputs = {"x": random_array(choices, choices.pick(SHAPES))}
    parts = [_Part(variable("x"), inputs["x"])]  # the newest first
    for _ in range(TRIES_PER_NODE * gates):
        op, first = choices.pick(ops), choices.pick(parts[:1] * 3 * len(parts) + parts)
        operands = [first]
        if ARRAY_OPS[op].input_count == 2:
            if not (partners := _partners(choices, op, first, parts, len(inputs), rules)):
                continue
            operands.append(choices.pick(partners))
            if op != "matmul" and choices.pick([False, True]):
                operands.reverse()
        if part := _gate(choices, op, operands, rules):
            parts.insert(0, part)
            inputs |= {x.node.name: x.value for x in operands if isinstance(x.node, Variable)}
            if len(parts) > gates or not choices.go_on():
                break
    root = parts[0].node
    names = {node.name for node in root.order if isinstance(node, Variable)}
    return Example(root, {x: inputs[x] for x in inputs if x in names}) if root.inputs else None


def _partners(
    choices: Choices, op: str, first: _Part, parts: list[_Part], variables: int, rules: Conventions
) -> list[_Part]:
    """What the second operand may be: an earlier part, which is then shared, or a new variable."""
    partners = [part for part in parts if _fit(op, first.value.shape, part.value.shape, rules)]
    shapes = [shape for shape in SHAPES if _fit(op, first.value.shape, shape, rules)]
    if shapes and variables < len(NAMES):
        value = random_array(choices, choices.pick(shapes))
        partners.append(_Part(variable(NAMES[variables]), value))
    return partners


def _fit(op: str, left: Shape, right: Shape, rules: Conventions) -> bool:
    """Whether the op can join arrays of these shapes."""
    if op not in ARITHMETIC:
        ranks = (2, 3) if rules.batched_matmul else (2,)
        return len(left) in ranks and len(right) == 2 and left[-1] == right[0]
    pairs = zip(reversed(left), reversed(right), strict=False)
    return left == right or (rules.broadcasting and all(a == b or 1 in (a, b) for a, b in pairs))


def _gate(choices: Choices, op: str, operands: list[_Part], rules: Conventions) -> _Part | None:
    """The op applied to the operands, or None if that would not be a fair test."""
    values = [np.round(operand.value, DIGITS) for operand in operands]
    if not (options := choices_of_settings(op, values[0].shape, rules)):
        return None
    settings = dict(zip(ARRAY_OPS[op].setting_names, choices.pick(options), strict=True))
    if op in OPS and not np.all(OPS[op].is_smooth(*values, **settings)):
        return None
    if op == "exp" and values[0].max() > math.log(LARGEST):
        return None
    value, _ = ARRAY_OPS[op].rule(*values, **settings)
    if not (SMALLEST <= largest(value) <= LARGEST and value.ndim and value.size <= MOST_ENTRIES):
        return None
    return _Part(ARRAY_OPS[op](*(operand.node for operand in operands), **settings), value)
