"""A scalar graph as a flat list of plain data, which can be stored or sent to another process.

`(x + 2) ** 3` is `[("variable", "x"), ("constant", 2.0), ("add", 0, 1), ("pow", 2, 3)]`.
A gate names its inputs by their places in the list, and the last step is the root.
"""

from collections.abc import Iterable, Sequence
from itertools import chain, count
from typing import Any

import numpy as np

from reference.graph import Constant, Gate, Node, Variable, constant, variable
from reference.scalar_ops import OPS

Step = tuple[Any, ...]

_STEP_NAMES = {spec.op: name for name, spec in OPS.items()}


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


def sources(step: Sequence[Any]) -> Sequence[int]:
    """The places of a step's inputs."""
    return step[1 : 1 + OPS[step[0]].op.input_count] if step[0] in OPS else ()


def node_names(steps: Sequence[Sequence[Any]]) -> list[str]:
    """Variables keep their names, inner nodes are a, b, c and so on, and the root is `out`."""
    inner = (letter + suffix for suffix in chain([""], map(str, count(2))) for letter in "abcdefgh")
    names = [next(inner) if step[0] in OPS else str(step[1]) for step in steps]
    return [*names[:-1], "out"]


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
        case (str(name), *places) if name in OPS and name != "pow":
            op = OPS[name].op
            if len(places) == op.input_count and all(place in earlier for place in places):
                return op(*(earlier[place] for place in places))
    raise ValueError(f"step {len(earlier)} is not a leaf or an op on earlier steps: {step!r}")
