"""Build a graph from a student's scalar class, and run its backward pass."""

import itertools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..host import Host
from ..values import ABSENT

Step = Sequence[Any]  # ("variable", "x"), ("constant", 2.0), ("mul", 0, 1), ("pow", 2, -1)
Names = dict[str, str]  # what the assignment calls "Value", "data", "grad", "backward", "exp", ...

BINARY: dict[str, Callable[[Any, Any], Any]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": operator.truediv,
}


class NotANode(Exception):
    """An op returned something other than a node."""


class SetOrder:
    """Sets order nodes by their addresses, so a buggy engine would vary from run to run.

    We hash each node by its turn instead, and the same submission gets the same numbers.
    """

    turns = itertools.count()

    @classmethod
    def restart(cls, node_class: Any, direction: int) -> None:
        cls.turns = itertools.count(0, direction)
        if node_class.__hash__ is object.__hash__ and node_class.__dictoffset__:
            node_class.__hash__ = _hash_by_turn


def _hash_by_turn(node: Any) -> int:
    attributes: dict[str, int] = node.__dict__
    if "_hash_turn" not in attributes:
        attributes["_hash_turn"] = next(SetOrder.turns) % 2**30
    return attributes["_hash_turn"]


def graph(
    host: Host,
    names: Names,
    steps: Sequence[Step],
    inputs: dict[str, float],
    backward: bool = True,
    preset: bool = False,
    set_order: int = 1,
) -> dict[str, Any]:
    """Every node's value and gradient."""
    node_class, data = host.find(names["Value"]), names["data"]
    SetOrder.restart(node_class, set_order)
    nodes: list[Any] = []
    try:
        for step in steps:
            nodes.append(apply(node_class, names, step, nodes, inputs))
    except NotANode as problem:
        return {"malformed": str(problem)}
    values = read(nodes, data)
    if not backward:
        return {"values": values}
    run_backward(nodes[-1], names, preset)
    return {"values": values, "gradients": read(nodes, names["grad"])}


def graph_twice(
    host: Host,
    names: Names,
    steps: Sequence[Step],
    inputs: dict[str, float],
    first_backward: bool = True,
    **options: Any,
) -> dict[str, Any]:
    """The second of two graphs on the same leaves, as in a training loop."""
    node_class, grad = host.find(names["Value"]), names["grad"]
    SetOrder.restart(node_class, 1)
    leaves = {name: node_class(value) for name, value in inputs.items()}
    for runs_backward in (first_backward, True):
        nodes: list[Any] = []
        for leaf in leaves.values():
            setattr(leaf, grad, 0.0)
        for step in steps:
            is_leaf = step[0] == "variable"
            nodes.append(leaves[step[1]] if is_leaf else apply(node_class, names, step, nodes, {}))
        if runs_backward:
            run_backward(nodes[-1], names, preset=False)
        else:
            setattr(nodes[-1], grad, 1.0)  # bait, for a pass that visits every node ever made
    return {"values": read(nodes, names["data"]), "gradients": read(nodes, grad)}


def graphs(
    host: Host, names: Names, cases: Sequence[tuple[Sequence[Step], dict[str, float]]], preset: bool
) -> dict[str, Any]:
    """The same for many graphs, in one array: a message for each costs more than the graph."""
    node_class, data, grad = host.find(names["Value"]), names["data"], names["grad"]
    readings: list[Any] = []
    for steps, inputs in cases:
        SetOrder.restart(node_class, 1)
        nodes: list[Any] = []
        for step in steps:
            nodes.append(apply(node_class, names, step, nodes, inputs))
        readings += [getattr(node, data, np.nan) for node in nodes]  # a constant has neither
        run_backward(nodes[-1], names, preset)
        readings += [getattr(node, grad, np.nan) for node in nodes]
    return {"readings": np.array(readings)}


def apply(
    node_class: Any, names: Names, step: Step, nodes: list[Any], inputs: dict[str, float]
) -> Any:
    op = step[0]
    if op == "variable":
        return node_class(inputs[step[1]])
    if op == "constant":
        return step[1]
    x = nodes[step[1]]
    if op in BINARY:
        node = BINARY[op](x, nodes[step[2]])
    elif op == "pow":
        node = x ** step[2]
    elif op == "neg":
        node = -x
    else:
        node = getattr(x, names[op])()
    if not hasattr(node, names["data"]) or isinstance(node, np.generic):
        raise NotANode("None" if node is None or node is Ellipsis else f"a {type(node).__name__}")
    return node


def run_backward(root: Any, names: Names, preset: bool) -> None:
    if preset:  # for good, since `backward` may begin by zeroing every gradient
        always_one = property(lambda node: 1.0, lambda node, gradient: None)
        members = {names["grad"]: always_one, "__slots__": ()}
        object.__setattr__(root, "__class__", type(type(root).__name__, (type(root),), members))
    getattr(root, names["backward"])()


def read(nodes: Sequence[Any], attribute: str) -> list[float | str]:
    found = [getattr(node, attribute, ABSENT) for node in nodes]
    return [x if type(x) is float else as_number(x) for x in found]


def as_number(value: Any) -> float | str:
    """The number, or a few words on what stands in its place."""
    if value is None or value is ABSENT:
        return str(value)
    if isinstance(value, np.ndarray) and value.ndim > 0:
        return f"an array of shape {value.shape}"
    if isinstance(value, complex) or not hasattr(value, "__float__"):
        return f"a {type(value).__name__}"
    return float(value)
