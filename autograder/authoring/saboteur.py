"""Wrap a right solution so that it makes one mistake.

This file is copied beside the solution and runs in its process, so it imports nothing of ours.
"""

import itertools
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any

Function = Callable[..., Any]
FACTORS = {"sign": -1, "scale": 2}


def spoil(value: Any, bug: str) -> Any:
    """Every array in a nest, with the bug."""
    if isinstance(value, dict):
        return {key: spoil(part, bug) for key, part in value.items()}
    if isinstance(value, list | tuple | Iterator):
        return [spoil(part, bug) for part in value]
    if value is None or isinstance(value, str):
        return value
    if bug == "upstream":
        return value * 0 + 1
    return getattr(value, "T", value) if bug == "transpose" else value * FACTORS[bug]


def in_argument(function: Function, bug: str, place: int) -> Function:
    def planted(*arguments: Any) -> Any:
        return function(*arguments[:place], spoil(arguments[place], bug), *arguments[place + 1 :])

    return planted


def in_result(function: Function, bug: str, place: int, results: int) -> Function:
    def planted(*arguments: Any) -> Any:
        if results == 1:
            return spoil(function(*arguments), bug)
        parts = list(function(*arguments))
        parts[place] = spoil(parts[place], bug)
        return parts

    return planted


def in_update(function: Function, bug: str, place: int) -> Function:
    """For a function that changes an argument. The spoilt argument becomes its only result."""

    def planted(*arguments: Any) -> Any:
        function(*arguments)
        return spoil(arguments[place], bug)

    return planted


def in_step(function: Function, bug: str, weights: str, results: Sequence[str]) -> Function:
    """For an optimiser. Spoiling its gradient would not do, since Adam ignores the scale."""

    def planted(w: Any, *others: Any) -> Any:
        before = w * 1
        returned = function(w, *others)
        if len(results) <= 1:
            after = returned if results and returned is not None else w
            return before + spoil(after - before, bug)
        named = dict(zip(results, returned, strict=True))
        named[weights] = before + spoil(named[weights] - before, bug)
        return list(named.values())

    return planted


def in_training(function: Function, bug: str, place: int) -> Function:
    """For a training loop, whose argument at `place` gives a loss and its gradients."""

    def planted(*arguments: Any) -> Any:
        gradient = in_result(arguments[place], bug, place=1, results=2)
        return function(*arguments[:place], gradient, *arguments[place + 1 :])

    return planted


def in_engine(solution: Any, bug: str, problem: str, names: dict[str, str]) -> type:
    """An engine that takes each op's value and slopes from the solution, but chains them itself."""
    data, grad, clock = names["data"], names["grad"], itertools.count()

    class Node:
        def __init__(self, value: float) -> None:
            setattr(self, data, value)
            setattr(self, grad, 0.0)
            self.birth = next(clock)
            self.slopes: list[tuple[Node, float]] = []
            self.users = 0
            self.bug = ""

    def method(name: str, op: Function) -> Function:
        def apply(*operands: Any) -> Node:
            leaves = [solution(getattr(x, data)) if isinstance(x, Node) else x for x in operands]
            out = op(*leaves)
            getattr(out, names["backward"])()
            node = Node(getattr(out, data))
            pairs = zip(operands, leaves, strict=True)
            node.slopes = [(x, getattr(leaf, grad)) for x, leaf in pairs if isinstance(x, Node)]
            for source, _ in node.slopes:
                source.users += 1
            has_constant = len(node.slopes) < len(operands) and name != "pow"
            shares_inner_node = any(x.slopes and x.users > 1 for x, _ in node.slopes)
            if problem in ("constants" if has_constant else name, shares_inner_node and "graphs"):
                node.bug = bug
            return node

        return apply

    def backward(root: Node) -> None:
        setattr(root, grad, 1.0)
        waiting = {root}
        while waiting:
            node = max(waiting, key=lambda each: each.birth)  # all its users are younger
            waiting.remove(node)
            upstream = getattr(node, grad)
            if node.bug not in ("", "overwrite"):
                upstream = spoil(upstream, node.bug)
            for source, slope in node.slopes:
                so_far = 0.0 if node.bug == "overwrite" else getattr(source, grad)
                setattr(source, grad, so_far + upstream * slope)
                waiting.add(source)

    methods: dict[str, Function] = {names["backward"]: backward}
    methods["__neg__"] = method("sub", operator.neg)
    for name in ("add", "sub", "mul", "truediv", "pow"):
        apply = method(name.removeprefix("true"), getattr(operator, name))
        methods[f"__{name}__"] = apply
        methods[f"__r{name}__"] = lambda node, number, apply=apply: apply(number, node)
    for name in ("exp", "log", "tanh", "relu", "sigmoid"):
        methods[names[name]] = method(name, operator.methodcaller(names[name]))
    for name, function in methods.items():
        setattr(Node, name, function)
    return Node
