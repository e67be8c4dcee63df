"""A scalar graph as a flat list of plain data, which can be stored or sent to another process.

`(x + 2) ** 3` is `[("variable", "x"), ("constant", 2.0), ("add", 0, 1), ("pow", 2, 3)]`.
A gate names its inputs by their places in the list, and the last step is the root.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from reference import ops
from reference.graph import Constant, Gate, Node, Variable, constant, variable

Step = tuple[Any, ...]

BINARY = {"add": ops.add, "sub": ops.sub, "mul": ops.mul, "div": ops.div, "max": ops.maximum}
UNARY = {op.name: op for op in (ops.neg, ops.exp, ops.log, ops.tanh, ops.relu, ops.sigmoid)}
SCALAR_OPS = BINARY | UNARY | {"pow": ops.power}

_STEP_NAMES = {op: name for name, op in SCALAR_OPS.items()}


def flatten(root: Node) -> list[Step]:
    """One step for each node, in the order of `Trace.nodes`."""
    places = {node: place for place, node in enumerate(root.order)}
    return [_step(node, places) for node in root.order]


def unflatten(steps: Iterable[Sequence[Any]]) -> Node:
    """The root of the graph that the steps describe."""
    nodes: dict[int, Node] = {}
    for place, step in enumerate(steps):
        nodes[place] = _node(step, nodes)
    if not nodes:
        raise ValueError("a graph needs at least one step")
    return nodes[len(nodes) - 1]


def _step(node: Node, places: dict[Node, int]) -> Step:
    match node:
        case Variable(name):
            return ("variable", name)
        case Constant(value) if value.ndim == 0:
            return ("constant", float(value))
        case Gate(op, inputs, settings) if op in _STEP_NAMES:
            numbers = [np.asarray(setting).item() for setting in settings.values()]
            return (_STEP_NAMES[op], *(places[source] for source in inputs), *numbers)
    raise ValueError(f"only scalar graphs can be flattened, and this one holds {node!r}")


def _node(step: Sequence[Any], earlier: dict[int, Node]) -> Node:
    match step:
        case ("variable", str(name)):
            return variable(name)
        case ("constant", int(value) | float(value)):
            return constant(value)
        case ("pow", int(i), int(exponent) | float(exponent)) if i in earlier:
            return earlier[i] ** exponent
        case (str(name), int(i)) if name in UNARY and i in earlier:
            return UNARY[name](earlier[i])
        case (str(name), int(i), int(j)) if name in BINARY and i in earlier and j in earlier:
            return BINARY[name](earlier[i], earlier[j])
    raise ValueError(f"step {len(earlier)} is not a leaf or an op on earlier steps: {step!r}")
