"""A graph as a flat list of plain data, which can be stored or sent to another process.

`(x + 2) ** 3` is `[("variable", "x"), ("constant", 2.0), ("add", 0, 1), ("pow", 2, 3)]`.
A gate names its inputs by their places in the list, and the last step is the root.
"""

from collections.abc import Iterable, Sequence
from itertools import chain, count
from typing import Any

import numpy as np

from reference.array_ops import ARRAY_OPS
from reference.graph import Constant, Gate, Node, Variable, constant, variable
from reference.scalar_ops import OPS

Step = tuple[Any, ...]

_OPS = {name: spec.op for name, spec in OPS.items()} | ARRAY_OPS
_STEP_NAMES = {op: name for name, op in _OPS.items()}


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
    return step[1 : 1 + _OPS[step[0]].input_count] if step[0] in _OPS else ()


def settings(step: Sequence[Any]) -> dict[str, Any]:
    """The settings of a gate, by name, as its op takes them."""
    op = _OPS[step[0]]
    stored = zip(op.setting_names, step[1 + op.input_count :], strict=True)
    return {name: _restored(setting) for name, setting in stored}


def node_names(steps: Sequence[Sequence[Any]]) -> list[str]:
    """Variables keep their names, inner nodes are a, b, c and so on, and the root is `out`."""
    inner = (letter + suffix for suffix in chain([""], map(str, count(2))) for letter in "abcdefgh")
    names = [next(inner) if step[0] in _OPS else str(step[1]) for step in steps]
    return [*names[:-1], "out"]


def _step(node: Node, places: dict[Node, int]) -> Step:
    match node:
        case Variable(name):
            return ("variable", name)
        case Constant(value) if value.ndim == 0:
            return ("constant", float(value))
        case Gate(op, inputs, given) if op in _STEP_NAMES:
            return (_STEP_NAMES[op], *(places[x] for x in inputs), *map(_stored, given.values()))
    raise ValueError(f"only numbers, variables and the usual ops can be flattened, not {node!r}")


def _stored(setting: Any) -> Any:
    """Storage turns tuples into lists, so the lists and slices of an index are labelled."""
    if isinstance(setting, slice):
        return {"slice": [setting.start, setting.stop, setting.step]}
    if isinstance(setting, tuple):
        return tuple(map(_stored, setting))
    plain = np.asarray(setting).tolist()
    return {"list": plain} if isinstance(plain, list) else plain


def _restored(stored: Any) -> Any:
    if isinstance(stored, dict):
        return slice(*stored["slice"]) if "slice" in stored else stored["list"]
    return tuple(map(_restored, stored)) if isinstance(stored, list | tuple) else stored


def _node(step: Sequence[Any], earlier: dict[int, Node]) -> Node:
    match step:
        case ("variable", str(name)):
            return variable(name)
        case ("constant", int(value) | float(value)):
            return constant(value)
        case ("pow", int(i), int(exponent) | float(exponent)) if i in earlier:
            return earlier[i] ** exponent
        case (str(name), *rest) if name in _OPS and name != "pow":
            op, places = _OPS[name], sources(step)
            is_whole = len(rest) == op.input_count + len(op.setting_names)
            if is_whole and all(place in earlier for place in places):
                return op(*(earlier[place] for place in places), **settings(step))
    raise ValueError(f"step {len(earlier)} is not a leaf or an op on earlier steps: {step!r}")
