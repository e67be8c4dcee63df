"""Backpropagation: values flow forward through the graph, then gradients flow back."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from reference.arrays import Array, as_array, plain, require_shape
from reference.graph import Backward, Constant, Gate, Node, Variable

Inputs = Mapping[str, ArrayLike]

MOST_NODES_DRAWN = 60


@dataclass(frozen=True, kw_only=True, eq=False)
class Trace:
    """Everything that one forward and one backward pass found."""

    value: Array  # of the root
    grads: dict[str, Array]  # of each input, by name
    nodes: tuple[Node, ...] = field(repr=False)  # each after its inputs, so the root is last
    values: dict[Node, Array] = field(repr=False)
    gradients: dict[Node, Array] = field(repr=False)

    def _repr_svg_(self) -> str | None:
        """How Jupyter shows a trace. Given None, it falls back to text."""
        from reference.drawing import draw  # here, since drawing imports this module

        return draw(self) if len(self.nodes) <= MOST_NODES_DRAWN else None


def evaluate(root: Node, inputs: Inputs) -> Array:
    """The value of the root, given a value for each variable."""
    values, _ = _forward(root, inputs)
    return plain(values[root])


def backprop(root: Node, inputs: Inputs, upstream: ArrayLike | None = None) -> Trace:
    """The value and the gradient of every node, given a value for each variable.

    `upstream` is the gradient that arrives at the root. For a loss it is dL/dL = 1, the default.
    """
    values, backwards = _forward(root, inputs)
    gradients = _backward(root, values, backwards, _root_gradient(upstream, values[root]))

    grads = {name: np.zeros(np.shape(value)) for name, value in inputs.items()}
    for node in root.order:
        if isinstance(node, Variable):
            grads[node.name] += gradients[node]  # several nodes may carry one name

    return Trace(
        value=plain(values[root]),
        grads={name: plain(gradient) for name, gradient in grads.items()},
        nodes=root.order,
        values={node: plain(value) for node, value in values.items()},
        gradients={node: plain(gradient) for node, gradient in gradients.items()},
    )


def _forward(root: Node, inputs: Inputs) -> tuple[dict[Node, Array], dict[Gate, Backward]]:
    """Compute each node's value, and keep each gate's `backward` for later."""
    if not isinstance(root, Node):
        raise TypeError(f"the root must be a node of a graph, not {root!r}")
    values: dict[Node, Array] = {}
    backwards: dict[Gate, Backward] = {}
    for node in root.order:
        if isinstance(node, Gate):
            values[node], backwards[node] = _apply(node, [values[x] for x in node.inputs])
        elif isinstance(node, Variable):
            values[node] = _look_up(node.name, inputs)
        elif isinstance(node, Constant):
            values[node] = node.value.copy()
    return values, backwards


def _backward(
    root: Node, values: dict[Node, Array], backwards: dict[Gate, Backward], upstream: Array
) -> dict[Node, Array]:
    """Compute each node's gradient."""
    gradients: dict[Node, Array] = {node: np.zeros(value.shape) for node, value in values.items()}
    gradients[root] += upstream
    # In reverse order, every user of a gate has added to its gradient before we read it.
    for gate, backward in reversed(backwards.items()):
        shares = backward(gradients[gate])
        _check_shares(gate, shares, values)
        for source, share in zip(gate.inputs, shares, strict=True):
            gradients[source] += share  # a node that is used twice gets both gradients
    return gradients


def _apply(gate: Gate, arguments: list[Array]) -> tuple[Array, Backward]:
    try:
        value, backward = gate.op.rule(*arguments, **gate.settings)
    except ValueError as error:
        shapes = " and ".join(str(x.shape) for x in arguments)
        raise ValueError(f"{gate.op.name} of shapes {shapes}: {error}") from error
    return as_array(value, "the value of an op"), backward


def _look_up(name: str, inputs: Inputs) -> Array:
    if name not in inputs:
        raise ValueError(f"no value for the variable {name!r}; the inputs are {list(inputs)}")
    return as_array(inputs[name], f"the input {name!r}")


def _root_gradient(upstream: ArrayLike | None, value: Array) -> Array:
    if upstream is None and value.ndim > 0:
        raise ValueError(
            f"the root has shape {value.shape}: pass an upstream gradient of that shape, "
            "or reduce the root to a number with .sum()"
        )
    gradient = as_array(1.0 if upstream is None else upstream, "upstream")
    require_shape("upstream", gradient, value.shape)
    return gradient


def _check_shares(gate: Gate, shares: tuple[Array, ...], values: dict[Node, Array]) -> None:
    """Catch a new op's mistake here, before `+=` hides it by broadcasting."""
    if not isinstance(shares, tuple) or len(shares) != len(gate.inputs):
        raise ValueError(f"{gate.op.name}'s backward must return a tuple of one gradient per input")
    for source, share in zip(gate.inputs, shares, strict=True):
        require_shape(f"a gradient from {gate.op.name}", share, values[source].shape)
