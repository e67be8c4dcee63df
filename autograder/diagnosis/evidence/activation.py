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
    activation, trials = Activation(calls), calls.exam.forward
    if any(np.shape(a.x) != a.upstream.shape for a in calls.gradients if _is_main(a, calls)):
        return None
    gates = [activation.gate(trial) for trial in trials]
    if calls.wrong_values:  # the student's forward pass cannot tell us, so go by the key's
        return activation if any(is_squashed(gate.x, gate.out).any() for gate in gates) else None
    slopes = np.concatenate([np.ravel(gate.slope) for gate in gates])
    is_straight = all(close(gate.out, gate.slope * gate.x) for gate in gates) and not any(
        close(np.maximum(gate.out, 0), np.maximum(gate.x, 0)) for gate in gates
    )
    if is_straight or same(slopes, slopes[0]).all():
        return None
    main = activation.main(trials[-1])
    change = calls.rate_of_change(main)
    is_entrywise = np.allclose(change, gates[-1].slope * direction(main), rtol=0.02, atol=0.02)
    return activation if is_entrywise else None


def _is_main(answer: Answer, calls: Calls) -> bool:
    return answer.target not in calls.biases


def is_squashed(x: Array, out: Array) -> Array:
    """True at each entry that went through a sigmoid or a tanh."""
    return (same(out, sigmoid(x)) | same(out, np.tanh(x))) & ~same(out, np.maximum(x, 0))
