"""Grow a graph whose ops may change the shapes of their arrays. Its root is an array too."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from reference.array_ops import ARITHMETIC, ARRAY_OPS, Conventions, choices_of_settings
from reference.arrays import Array, Shape
from reference.generate.choices import Choices
from reference.generate.growth import TRIES_PER_NODE, Example, random_array
from reference.generate.parts import DIGITS, LARGEST, SMALLEST
from reference.graph import Node, variable
from reference.scalar_ops import OPS

SHAPES = ((2, 2), (3,), (2, 3), (3, 3), (3, 1), (1, 2), (2, 3, 2), (2, 1, 3))
MOST_ENTRIES = 24
LEAVES = "xyzuv"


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
        operands, leaf = [first], {}
        if ARRAY_OPS[op].input_count == 2:
            # An earlier part makes a shared node, and so is the likelier choice.
            fitting = [x for x in parts if _fit(op, first.value.shape, x.value.shape, rules)]
            shapes = [x for x in SHAPES if _fit(op, first.value.shape, x, rules)]
            if shapes and len(inputs) < len(LEAVES):
                name, value = LEAVES[len(inputs)], random_array(choices, choices.pick(shapes))
                fitting, leaf = [*fitting, _Part(variable(name), value)], {name: value}
            if not fitting:
                continue
            operands.append(choices.pick(fitting))
            leaf = leaf if operands[1] is fitting[-1] else {}
            if op != "matmul" and choices.pick([False, True]):
                operands.reverse()
        if part := _gate(choices, op, operands, rules):
            parts.insert(0, part)
            inputs |= leaf
            if len(parts) > gates or not choices.go_on():
                break
    root = parts[0].node
    names = {getattr(node, "name", None) for node in root.order}
    return Example(root, {x: inputs[x] for x in inputs if x in names}) if root.inputs else None


def _fit(op: str, left: Shape, right: Shape, rules: Conventions) -> bool:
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
    is_tame = SMALLEST <= round(float(np.abs(value).max()), DIGITS) <= LARGEST
    if not (is_tame and value.ndim and value.size <= MOST_ENTRIES):
        return None
    return _Part(ARRAY_OPS[op](*(operand.node for operand in operands), **settings), value)
