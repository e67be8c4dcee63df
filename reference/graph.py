"""Computational graphs as data. Building a graph computes nothing: `engine` does that."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from numpy.typing import ArrayLike

from reference.arrays import Array, Axes, as_array

# From the upstream gradient to one gradient for each input.
Backward = Callable[[Array], tuple[Array, ...]]
# From the inputs' values to the output's value, and the way back.
Rule = Callable[..., tuple[Array, Backward]]


class Node:
    """A variable, a constant or a gate. Arithmetic on nodes builds more nodes."""

    inputs: tuple[Node, ...]

    # Without this, NumPy would answer `array * node` itself, with an array of nodes.
    __array_ufunc__ = None

    @cached_property
    def order(self) -> tuple[Node, ...]:
        """This node and all that feed it, each one after its inputs: a topological order."""
        order: list[Node] = []
        seen: set[Node] = set()
        # Our own stack, because Python's overflows on a chain of a thousand gates.
        stack = [(self, False)]
        while stack:
            node, inputs_are_placed = stack.pop()
            if inputs_are_placed:
                order.append(node)
            elif node not in seen:
                seen.add(node)
                stack.append((node, True))
                stack.extend((source, False) for source in reversed(node.inputs))
        return tuple(order)

    def __add__(self, other: Operand) -> Node:
        return ops.add(self, other)

    def __radd__(self, other: Operand) -> Node:
        return ops.add(other, self)

    def __sub__(self, other: Operand) -> Node:
        return ops.sub(self, other)

    def __rsub__(self, other: Operand) -> Node:
        return ops.sub(other, self)

    def __mul__(self, other: Operand) -> Node:
        return ops.mul(self, other)

    def __rmul__(self, other: Operand) -> Node:
        return ops.mul(other, self)

    def __truediv__(self, other: Operand) -> Node:
        return ops.div(self, other)

    def __rtruediv__(self, other: Operand) -> Node:
        return ops.div(other, self)

    def __matmul__(self, other: Operand) -> Node:
        return ops.matmul(self, other)

    def __rmatmul__(self, other: Operand) -> Node:
        return ops.matmul(other, self)

    def __pow__(self, exponent: float) -> Node:
        return ops.power(self, exponent)

    def __neg__(self) -> Node:
        return ops.neg(self)

    def exp(self) -> Node:
        return ops.exp(self)

    def log(self) -> Node:
        return ops.log(self)

    def tanh(self) -> Node:
        return ops.tanh(self)

    def relu(self) -> Node:
        return ops.relu(self)

    def sigmoid(self) -> Node:
        return ops.sigmoid(self)

    def sum(self, axis: Axes = None, keepdims: bool = False) -> Node:
        return ops.total(self, axis, keepdims)

    def mean(self, axis: Axes = None, keepdims: bool = False) -> Node:
        return ops.mean(self, axis, keepdims)

    def reshape(self, *shape: int | tuple[int, ...]) -> Node:
        return ops.reshape(self, shape[0] if len(shape) == 1 else shape)

    def transpose(self, axes: tuple[int, ...] | None = None) -> Node:
        return ops.transpose(self, axes)

    def __getitem__(self, index: Any) -> Node:
        return ops.select(self, index)

    __iter__ = None  # or Python would index a node for ever, since it has no length

    @property
    def T(self) -> Node:
        return ops.transpose(self)


Operand = Node | ArrayLike


# Nodes are compared by identity: two gates that look alike are still two gates.
@dataclass(frozen=True, eq=False)
class Variable(Node):
    name: str
    inputs = ()


@dataclass(frozen=True, eq=False)
class Constant(Node):
    value: Array
    inputs = ()


@dataclass(frozen=True, eq=False)
class Gate(Node):
    op: Op
    inputs: tuple[Node, ...]
    settings: Mapping[str, Any]

    def __repr__(self) -> str:
        return f"Gate({self.op.name})"  # spelling out the inputs would walk the whole graph


def variable(name: str) -> Node:
    """An input of the graph. Its value is given, under this name, when the graph is run."""
    if not isinstance(name, str):
        raise TypeError(f"a variable takes a name, not {name!r}; for a value, use constant()")
    return Variable(name)


def constant(value: ArrayLike) -> Node:
    """A number or array that is part of the graph."""
    return Constant(as_array(value, "a constant"))


class Op:
    """A kind of gate. Calling it adds such a gate to a graph."""

    def __init__(self, rule: Rule) -> None:
        self.rule = rule
        self.name = rule.__name__
        self.__doc__ = rule.__doc__
        self._signature = inspect.signature(rule)
        parameters = self._signature.parameters.values()
        self.setting_names = [p.name for p in parameters if p.kind is p.KEYWORD_ONLY]
        self.input_count = len(parameters) - len(self.setting_names)

    def __call__(self, *arguments: Any, **named: Any) -> Node:
        if len(arguments) > len(self._signature.parameters):
            raise TypeError(f"too many arguments for {self!r}")
        inputs, rest = arguments[: self.input_count], arguments[self.input_count :]
        settings = dict(zip(self.setting_names, rest, strict=False))
        try:
            call = self._signature.bind(*inputs, **settings, **named)
        except TypeError as error:
            raise TypeError(f"{self!r}: {error}") from None
        call.apply_defaults()
        for name, setting in call.kwargs.items():
            if isinstance(setting, Node):
                raise TypeError(f"{self!r}: {name} gets no gradient, so it cannot be a node")
        nodes = tuple(x if isinstance(x, Node) else constant(x) for x in call.args)
        return Gate(self, nodes, call.kwargs)

    def __repr__(self) -> str:
        return f"{self.name}({', '.join(self._signature.parameters)})"


def op(rule: Rule) -> Op:
    """Make an op from a rule: a function that returns a value and its `backward`.

    The rule's keyword-only parameters are settings, such as a stride. They get no gradient.
    """
    return Op(rule)


# Last, because the ops are built from the classes above, whose operators call them in turn.
from reference import ops  # noqa: E402
