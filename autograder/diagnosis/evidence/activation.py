"""Recognise a layer that bends each entry by itself, perhaps after adding a bias."""

from dataclasses import replace

import numpy as np

from autograder.diagnosis.arrays import close, same, sigmoid
from autograder.diagnosis.evidence.calls import Answer, Calls, direction, gradients_of
from autograder.diagnosis.evidence.gates import Gate, Gates, Rule, gate_of
from autograder.judge.trials import Trial
from autograder.nests import leaves
from reference.arrays import Array, unbroadcast


class Activation(Gates):
    is_activation = True

    def __init__(self, calls: Calls) -> None:
        self.calls = calls

    def main(self, trial: Trial) -> Answer:
        """The gradient of the input that is not a bias."""
        (answer,) = (a for a in gradients_of(trial) if np.shape(a.x) == a.upstream.shape)
        return answer

    def gate(self, trial: Trial) -> Gate:
        total = sum(answer.x for answer in gradients_of(trial))
        return replace(gate_of(self.main(trial)), x=np.asarray(total))

    def follow(self, rule: Rule) -> bool:
        return self.calls.gradients_follow(lambda answer: self._predicted(answer, rule))

    def _predicted(self, answer: Answer, rule: Rule) -> Array:
        main, gate = self.main(answer.trial), self.gate(answer.trial)
        predicted = rule(gate)
        if any(isinstance(setting, str) for setting in leaves(answer.inputs).values()):
            # Text chooses between kinds of activation, and the mistake may be in just one kind.
            predicted = np.where(same(main.yours, gate.right), gate.right, predicted)
        return unbroadcast(predicted, answer.x)


def activation_in(calls: Calls) -> Activation | None:
    if calls.task.upstream is None or len(calls.task.gradients) != 1 + len(calls.biases):
        return None
    mains = [answer for answer in calls.gradients if answer.target not in calls.biases]
    if any(np.shape(answer.x) != answer.upstream.shape for answer in mains):
        return None
    activation = Activation(calls)
    gates = [activation.gate(answer.trial) for answer in mains]
    if calls.wrong_values:  # the student's forward pass cannot tell us, so go by the key's
        return activation if any(is_squashed(gate.x, gate.out).any() for gate in gates) else None
    if not _bends(gates):
        return None
    # If each output depends on its own input alone, its slope accounts for all of its change.
    change, expected = calls.rate_of_change(mains[-1]), gates[-1].slope * direction(mains[-1])
    return activation if np.allclose(change, expected, rtol=0.02, atol=0.02) else None


def _bends(gates: list[Gate]) -> bool:
    """Unlike a shift, a scaling or a dropout mask."""
    slopes = np.concatenate([gate.slope for gate in gates], axis=None)
    is_proportional = all(close(gate.out, gate.slope * gate.x) for gate in gates)
    is_rectifier = any(close(np.maximum(gate.out, 0), np.maximum(gate.x, 0)) for gate in gates)
    return not same(slopes, slopes[0]).all() and (is_rectifier or not is_proportional)


def is_squashed(x: Array, out: Array) -> Array:
    """True at each entry that went through a sigmoid or a tanh."""
    return (same(out, sigmoid(x)) | same(out, np.tanh(x))) & ~same(out, np.maximum(x, 0))
