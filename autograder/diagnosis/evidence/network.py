"""Recognise a whole network of dense layers, by rebuilding it until it gives the key's answers."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import permutations, product, zip_longest
from typing import Any

import numpy as np

import reference
from autograder.cases.compare import close
from autograder.diagnosis.arrays import activate, is_vector, softmax
from autograder.diagnosis.evidence.calls import Answer, Calls
from autograder.kinds.functions.grading import CallTrial
from autograder.nests import leaves
from reference.arrays import Array
from reference.layers import ACTIVATIONS

Layout = Callable[[Array], Array]  # between the assignment's layout and ours


@dataclass(frozen=True)
class Layer:
    w: Array
    kinds: Any  # the name of its activation, or a column of names
    x: Array
    z: Array
    out: Array
    slope: Array


# From the layers and the upstream gradient, to what each layer's parameters take as their own.
Backward = Callable[[Sequence[Layer], Array], list[Array]]


@reference.op
def _curve(z: Array, *, out: Array, slope: Array) -> tuple[Array, reference.Backward]:
    return out, lambda upstream: (upstream * slope,)


def gradients_at_z(
    layers: Sequence[Layer], upstream: Array, slopes: Sequence[Array] = ()
) -> list[Array]:
    """The gradient at each layer's z, by the true slopes unless others are given."""
    node, zs = reference.constant(layers[0].x), []
    for n, layer in enumerate(layers):
        zs.append(layer.w @ node)
        node = _curve(zs[-1], layer.out, slopes[n] if slopes else layer.slope)
    gradients = reference.backprop(node, {}, upstream).gradients
    return [gradients[z] for z in zs]


@dataclass(frozen=True)
class Rebuilt:
    """One case, as a network with samples in columns."""

    layers: list[Layer]
    upstream: Array
    weights: list[Answer]  # layer by layer
    biases: list[Answer]
    layout: Layout

    def gives(self, backward: Backward, numbers: Callable[[Answer], Array]) -> bool:
        """Whether that backward pass gives these numbers. It knows of no penalty."""
        dzs = backward(self.layers, self.upstream)
        predicted = [
            self.layout(dz @ layer.x.T) for dz, layer in zip(dzs, self.layers, strict=True)
        ]
        predicted += [dz.sum(axis=1) for dz in dzs]
        return all(
            close(np.squeeze(numbers(answer)), np.squeeze(gradient))
            for answer, gradient in zip(self.weights + self.biases, predicted, strict=False)
        )


@dataclass(frozen=True)
class Network:
    rebuilt: dict[CallTrial, Rebuilt]

    def follows(self, backward: Backward) -> bool:
        return all(
            net.gives(backward, lambda a: a.yours - a.penalty if a.fits else a.yours)
            for net in self.rebuilt.values()
        )

    def has_slopes(self, slope: Callable[[Layer], Array]) -> bool:
        """Whether it uses these slopes throughout, for some kinds of unit, or in some layers."""

        def backward(
            kinds: Sequence[str], place: slice, layers: Sequence[Layer], upstream: Array
        ) -> list[Array]:
            slopes = [layer.slope for layer in layers]
            slopes[place] = [
                np.where(np.isin(layer.kinds, kinds), slope(layer), layer.slope)
                for layer in layers[place]
            ]
            return gradients_at_z(layers, upstream, slopes)

        everywhere, hidden, last = slice(None), slice(-1), slice(-1, None)
        choices = [(list(ACTIVATIONS), place) for place in (everywhere, hidden, last)]
        for kinds in (["sigmoid", "tanh"], ["sigmoid"], ["tanh"], ["relu"]):
            choices.append((kinds, everywhere))
        return any(self.follows(partial(backward, *choice)) for choice in choices)


def network_in(calls: Calls) -> Network | None:
    if calls.wrong_values or any(answer.x.ndim > 2 for answer in calls.gradients):
        return None
    rebuilt = {}
    for trial in sorted(calls.trials, key=lambda trial: trial.is_right):
        nets = _possible_networks(calls.values_of(trial)[0], calls.gradients_of(trial))
        net = next(
            (net for net in nets if net.gives(gradients_at_z, lambda a: a.right - a.penalty)), None
        )
        if net is None:
            return None
        rebuilt[trial] = net
    return Network(rebuilt)


def _possible_networks(value: Answer, answers: list[Answer]) -> Iterator[Rebuilt]:
    """Every way in which these inputs could make a network."""
    weights = [a for a in answers if a.x.ndim == 2 and not is_vector(a.x)] or answers[:1]
    biases = [a for a in answers if a not in weights]
    if len(biases) > len(weights):
        return
    columns = [a.x.reshape(-1, 1) for a in biases]
    for (x, target, data_layout), layout in product(_data(value.trial), (np.asarray, np.transpose)):
        matrices = [layout(np.atleast_2d(a.x)) for a in weights]
        widths = [len(matrix) for matrix in matrices]
        is_chain = x.ndim == 2 and [w.shape[1] for w in matrices] == [len(x), *widths[:-1]]
        if is_chain and [len(b) for b in columns] == widths[: len(columns)]:
            for kinds in _kinds(value.trial, widths):
                layers = list(_forward(matrices, columns, kinds, x))
                for upstream in _upstreams(value, layers[-1].out, target, data_layout):
                    yield Rebuilt(layers, upstream, weights, biases, layout)


def _forward(ws: list[Array], bs: list[Array], kinds: list[Any], x: Array) -> Iterator[Layer]:
    for w, b, layer_kinds in zip_longest(ws, bs, kinds, fillvalue=0.0):
        z = w @ x + b
        layer = Layer(w, layer_kinds, x, z, *activate(layer_kinds, z))
        yield layer
        x = layer.out


def _data(trial: CallTrial) -> Iterator[tuple[Array, Array, Layout]]:
    """The samples, and then the targets or the upstream gradient."""
    inputs, parameters = trial.case.inputs, trial.case.targets.values()
    arrays = [x for n, x in inputs.items() if n not in parameters and isinstance(x, np.ndarray)]
    numbers = [x for n, x in inputs.items() if n not in parameters and isinstance(x, float)]
    for (x, target), layout in product(
        permutations(arrays or numbers, 2), (np.asarray, np.transpose)
    ):
        yield layout(np.atleast_2d(x)), target, layout


def _kinds(trial: CallTrial, widths: Sequence[int]) -> Iterator[list[Any]]:
    """The activation of each layer. Text among the inputs may give one for all, or one a unit."""
    named = [
        x for x in leaves(trial.case.inputs).values() if isinstance(x, str) and x in ACTIVATIONS
    ]
    if len(named) == sum(widths[:-1]) > 1:
        yield [*np.split(np.array(named)[:, None], np.cumsum(widths[:-2], dtype=int)), "identity"]
    for hidden in named[:1] or ("sigmoid", "tanh", "relu"):
        for last in dict.fromkeys(("identity", hidden, "sigmoid")):
            yield [*[hidden] * (len(widths) - 1), last]


def _upstreams(value: Answer, out: Array, target: Array, layout: Layout) -> Iterator[Array]:
    """What arrives at the last layer: a given gradient, or that of one of the usual losses."""
    is_index = np.asarray(target).dtype.kind == "i" and np.ndim(target) == 1
    y = target == np.arange(len(out))[:, None] if is_index else layout(np.atleast_2d(target))
    if y.shape != out.shape:
        return
    y = y.astype(float)
    if value.case.upstream:
        yield y
        return
    probabilities = softmax(out, axis=0)
    losses = [
        (np.sum((out - y) ** 2) / 2, out - y),
        (-np.sum(y * np.log(probabilities)), probabilities - y),
        (-np.sum(np.log(np.where(y, out, 1 - out))), np.where(y, -1 / out, 1 / (1 - out))),
    ]
    for loss, gradient in losses:
        yield gradient * np.sum(value.right - value.penalty) / loss
