"""Recognise a whole network of dense layers, by rebuilding it until it gives the key's answers."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import permutations, product
from typing import Any

import numpy as np

from autograder.diagnosis.arrays import close, is_vector, softmax
from autograder.diagnosis.evidence.calls import Answer, Calls, gradients_of
from autograder.diagnosis.evidence.perceptron import BENDS, Backward, Layer, backpropagate, forward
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

    def gradients(self, backward: Backward) -> dict[str, Array]:
        """By their labels. Those of the biases are flat."""
        flows = backward(self.layers, self.upstream)
        pairs = zip(self.weights, flows, self.layers, strict=True)
        found = {label: self.turn(flow @ layer.x.T) for label, flow, layer in pairs}
        return found | {b: flow.sum(axis=1) for b, flow in zip(self.biases, flows, strict=False)}


@dataclass(frozen=True)
class Network:
    calls: Calls
    rebuilt: dict[int, Rebuilt]  # by the id of the case

    def follows(self, backward: Backward) -> bool:
        predicted = {case: net.gradients(backward) for case, net in self.rebuilt.items()}
        return all(
            _agrees(answer.yours, predicted[id(answer.trial.case)][answer.pair.label], answer)
            for answer in self.calls.gradients
        )

    def has_slopes(self, slope: Callable[[Layer], Array]) -> bool:
        """Whether these are the slopes of one kind of activation, of all, or of the last layer."""

        def backward(kinds: Sequence[str], layers: Sequence[Layer], upstream: Array) -> list[Array]:
            def mixed(layer: Layer) -> Array:
                is_faulty = np.isin(layer.kinds, kinds) | ("last" in kinds and layer is layers[-1])
                return np.where(is_faulty, slope(layer), layer.slope)

            return backpropagate(layers, upstream, mixed)

        choices = [list(BENDS), ["sigmoid", "tanh"], ["last"], *([kind] for kind in BENDS)]
        return any(self.follows(partial(backward, kinds)) for kinds in choices)


def network_in(calls: Calls) -> Network | None:
    if calls.wrong_values or not calls.gradients:
        return None
    rebuilt = {}
    for trial in calls.exam.backward:
        answers = _parameters(trial)
        fitting = (net for net in _rebuildings(trial, answers) if _is_right(net, answers))
        if (net := next(fitting, None)) is None:
            return None
        rebuilt[id(trial.case)] = net
    return Network(calls, rebuilt)


def _parameters(trial: Trial) -> list[Answer]:
    """The key's answers, as if they were the student's, whose own may be out of order."""
    key = replace(trial, returned=Returned(values=trial.convention.expected(trial.case)))
    return list(gradients_of(key))


def _agrees(gradient: Any, predicted: Array, answer: Answer) -> bool:
    predicted = np.squeeze(predicted)
    if answer.trial.case.penalty:
        predicted = predicted + np.squeeze(answer.penalty)
    return close(np.squeeze(gradient), predicted)


def _is_right(net: Rebuilt, answers: Sequence[Answer]) -> bool:
    predicted = net.gradients(backpropagate)
    return all(_agrees(answer.right, predicted[answer.pair.label], answer) for answer in answers)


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
