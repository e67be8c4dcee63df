"""Work out which axis of a problem counts its samples."""

from collections.abc import Callable
from functools import partial

import numpy as np

from autograder.diagnosis.arrays import close
from autograder.diagnosis.evidence.calls import Answer, Calls
from reference.arrays import Array


def batch_sizes(calls: Calls) -> list[Callable[[Answer], int]]:
    """Ways to read the batch size off a case. There are two if rows and columns could both be."""
    answers = calls.gradients
    axes = [0, 1] if all(_per_sample(answer).ndim == 2 for answer in answers) else [0]
    biases = [answer for answer in answers if answer.target in calls.biases]
    if biases:  # there is one for each unit, so the samples lie along the other axis
        axes = [n for n in axes if any(_per_sample(a).shape[n] != a.x.size for a in biases)]
    axes = [n for n in axes if all(_is_averaged_along(n, a) for a in answers)] or axes
    return [partial(_length_along, axis) for axis in axes]


def _length_along(axis: int, answer: Answer) -> int:
    return int(_per_sample(answer).shape[axis])


def _per_sample(answer: Answer) -> Array:
    """An array that has an axis of samples: the upstream gradient, the labels or the targets."""
    inputs, parameters = answer.inputs, answer.trial.task.gradients.values()
    data = [x for name, x in inputs.items() if isinstance(x, np.ndarray) and name not in parameters]
    labels = [x for x in data if x.dtype.kind == "i"]
    return answer.upstream if answer.upstream.ndim else (labels or data)[-1]


def _is_averaged_along(axis: int, answer: Answer) -> bool:
    """Whether the key's loss is a squared error, divided by the length of this axis."""
    targets = _per_sample(answer)
    if answer.upstream.ndim or np.shape(answer.x) != targets.shape:
        return False
    mean = np.sum((answer.x - targets) ** 2) / targets.shape[axis]
    loss = answer.trial.case.expected[answer.trial.task.values[0]]
    return close(loss, mean) or close(loss, mean / 2)
