"""Recognise a whole network of dense layers, by rebuilding it until it gives the key's answers."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import permutations, product
from typing import Any

import numpy as np

from autograder.diagnosis.arrays import close, is_vector, softmax
from autograder.diagnosis.evidence.calls import Answer, Calls, gradients_of
from autograder.diagnosis.evidence.perceptron import (
    BENDS,
    Backward,
    Layer,
    backpropagate,
    forward,
)
from autograder.judge.trials import Returned, Trial
from autograder.nests import leaves
from reference.arrays import Array

Turn = Callable[[Array], Array]  # between the assignment's layout and ours


@dataclass(frozen=True)
class Rebuilt:
    """One case, as a network with samples in columns."""

    layers: list[Layer]
    upstream: Array
    weights: list[str]  # the labels of their gradients, layer by layer
    biases: list[str]
    turn: Turn

    def gives(self, answers: Sequence[Answer], backward: Backward) -> bool:
        flows = backward(self.layers, self.upstream)
        pairs = zip(self.weights, flows, self.layers, strict=True)
        predicted = {label: self.turn(flow @ layer.x.T) for label, flow, layer in pairs}
        predicted |= {b: flow.sum(axis=1) for b, flow in zip(self.biases, flows, strict=False)}
        return all(_agrees(answer, predicted[answer.pair.label]) for answer in answers)


@dataclass(frozen=True)
class Network:
    calls: Calls
    rebuilt: dict[int, Rebuilt]  # by the id of the case

    def follows(self, backward: Backward) -> bool:
        return all(
            self.rebuilt[id(trial.case)].gives(list(gradients_of(trial)), backward)
            for trial in sorted(self.calls.exam.backward, key=lambda t: t.gradients_are_right)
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
            return backpropagate(layers, upstream, slopes)

        everywhere, hidden, last = slice(None), slice(-1), slice(-1, None)
        choices = [(list(BENDS), place) for place in (everywhere, hidden, last)]
        for kinds in (["sigmoid", "tanh"], ["sigmoid"], ["tanh"], ["relu"]):
            choices.append((kinds, everywhere))
        return any(self.follows(partial(backward, *choice)) for choice in choices)


def network_in(calls: Calls) -> Network | None:
    if calls.wrong_values or not calls.gradients:
        return None
    rebuilt = {}
    for trial in calls.exam.backward:
        answers = _right_answers(trial)
        fitting = (net for net in _rebuildings(trial, answers) if net.gives(answers, backpropagate))
        if (net := next(fitting, None)) is None:
            return None
        rebuilt[id(trial.case)] = net
    return Network(calls, rebuilt)


def _right_answers(trial: Trial) -> list[Answer]:
    """The key's answers, as if they were the student's, whose own may be out of order."""
    key = replace(trial, returned=Returned(values=trial.convention.expected(trial.case)))
    return list(gradients_of(key))


def _agrees(answer: Answer, predicted: Array) -> bool:
    """Our biases are flat, and our network knows of no penalty."""
    penalty = np.squeeze(answer.penalty) if answer.trial.case.penalty else 0
    return close(np.squeeze(answer.yours), np.squeeze(predicted) + penalty)


def _rebuildings(trial: Trial, answers: Sequence[Answer]) -> Iterator[Rebuilt]:
    """Every way in which these inputs could make a network."""
    weights = [a for a in answers if np.ndim(a.x) == 2 and not is_vector(a.x)] or answers[:1]
    biases = [a for a in answers if not any(a is w for w in weights)]
    labels = [a.pair.label for a in weights], [a.pair.label for a in biases]
    if len(biases) > len(weights):
        return
    for (x, target, turn_data), turn in product(_data(trial), (np.asarray, np.transpose)):
        matrices = [turn(np.atleast_2d(a.x)) for a in weights]
        columns = [np.reshape(a.x, (-1, 1)) for a in biases]
        for kinds in _kinds(trial, [len(matrix) for matrix in matrices]):
            try:
                layers = forward(matrices, columns, kinds, x)
            except ValueError:  # these shapes do not fit together
                break
            for upstream in _upstreams(answers[0], layers[-1].out, target, turn_data):
                yield Rebuilt(layers, upstream, *labels, turn)


def _data(trial: Trial) -> Iterator[tuple[Array, Array, Turn]]:
    """The samples, and then the targets or the upstream gradient."""
    inputs, parameters = trial.case.inputs, trial.task.gradients.values()
    arrays = [x for n, x in inputs.items() if n not in parameters and isinstance(x, np.ndarray)]
    numbers = [x for n, x in inputs.items() if n not in parameters and isinstance(x, float)]
    for (x, target), turn in product(
        permutations(arrays or numbers, 2), (np.asarray, np.transpose)
    ):
        yield turn(np.atleast_2d(x)), target, turn


def _kinds(trial: Trial, widths: Sequence[int]) -> Iterator[list[Any]]:
    """The activation of each layer. Text among the inputs may give one for all, or one a unit."""
    named = [x for x in leaves(trial.case.inputs).values() if isinstance(x, str) and x in BENDS]
    if len(named) == sum(widths[:-1]) > 1:
        yield [*np.split(np.array(named)[:, None], np.cumsum(widths[:-2], dtype=int)), "identity"]
    for hidden in named[:1] or ("sigmoid", "tanh", "relu"):
        for last in dict.fromkeys(("identity", hidden, "sigmoid")):
            yield [*[hidden] * (len(widths) - 1), last]


def _upstreams(answer: Answer, out: Array, target: Array, turn: Turn) -> Iterator[Array]:
    """What arrives at the last layer: a given gradient, or that of one of the usual losses."""
    is_index = np.asarray(target).dtype.kind == "i" and np.ndim(target) == 1
    y = target == np.arange(len(out))[:, None] if is_index else turn(np.atleast_2d(target))
    if y.shape != out.shape:
        return
    if answer.trial.task.upstream:
        yield y
        return
    probabilities = softmax(out, axis=0)
    losses = [
        (np.sum((out - y) ** 2) / 2, out - y),
        (-np.sum(y * np.log(probabilities)), probabilities - y),
        (-np.sum(np.log(np.where(y, out, 1 - out))), np.where(y, -1 / out, 1 / (1 - out))),
    ]
    value = Answer(answer.trial, answer.trial.values[0])
    for loss, gradient in losses:
        yield gradient * (value.right - value.penalty) / loss
