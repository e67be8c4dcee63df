"""Evidence from a Function, Layer or Loss: every array that it returned, beside the right one."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from autograder.judge.compare import Pair
from autograder.judge.consistency import moved
from autograder.diagnosis.arrays import close, is_vector
from autograder.diagnosis.evidence.faults import require_responsive
from autograder.judge.functions import FunctionExam
from autograder.judge.trials import Convention, Trial
from autograder.key.banks import Case
from autograder.nests import leaves
from reference.arrays import Array, unbroadcast

STEP = 1e-4  # clear of the nearest kink, yet wide enough for float32


@dataclass(frozen=True)
class Answer:
    """One value or gradient, in one case."""

    trial: Trial
    pair: Pair
    target: str | None = None  # the input that it is the gradient of
    x: Array = None  # that input's array

    @property
    def yours(self) -> Array:
        return self.pair.yours

    @property
    def right(self) -> Array:
        return self.pair.expected

    @property
    def inputs(self) -> dict[str, Any]:
        return self.trial.case.inputs

    @property
    def upstream(self) -> Array:
        name = self.trial.task.upstream
        return np.asarray(self.inputs[name] if name else 1.0)

    @property
    def out(self) -> Array:
        """The right result of the forward pass."""
        return self.trial.values[0].expected

    @property
    def others(self) -> list[Array]:
        """The forward pass's other numbers and arrays."""
        names = (name for name in self.trial.task.forward.parameters if name != self.target)
        given = (self.inputs[name] for name in names)
        return [np.asarray(x) for x in given if isinstance(x, np.ndarray | float)]

    @cached_property
    def penalty(self) -> Array:
        """The part of the right answer that comes from a weight penalty."""
        without = Convention(self.trial.convention.scale, 0).expected(self.trial.case)
        return self.right - leaves(without)[self.pair.label]

    @property
    def bias_shape(self) -> tuple[int, ...] | None:
        """How the input lines up with the output, if it is a bias that is added last."""
        ndim, size = self.upstream.ndim, np.size(self.x)
        for axis in np.flatnonzero(np.equal(self.upstream.shape, size)):
            shape = tuple(size if n == axis else 1 for n in range(ndim))
            summed = unbroadcast(self.upstream, np.empty(shape))
            if is_vector(self.x) and close(summed.ravel(), self.right.ravel()):
                return shape
        return None


Model = Callable[[Answer], Array]  # what code with some mistake would return


class Calls:
    def __init__(self, exam: FunctionExam) -> None:
        self.exam, self.task = exam, exam.task
        self.trials = exam.forward + exam.backward
        require_responsive(trial.fault for trial in self.trials)
        self.values = [Answer(trial, pair) for trial in exam.forward for pair in trial.values]
        trials = exam.backward or exam.forward
        self.gradients = [answer for trial in trials for answer in gradients_of(trial)]
        self.wrong_values, self.wrong_gradients = wrong(self.values), wrong(self.gradients)
        if self.wrong_values and not any(answer.pair.is_numeric for answer in self.gradients):
            self.wrong_gradients = []  # students write the forward pass first, and check it
        self.wrong = self.wrong_values + self.wrong_gradients

    def all_are(self, test: Callable[[Answer], bool]) -> bool:
        """Whether each result that is ever wrong passes the test in every case, right ones too."""
        labels = {answer.pair.label for answer in self.wrong}
        suspects = (a for a in self.values + self.gradients if a.pair.label in labels)
        return bool(labels) and all(map(test, suspects))

    def follow(self, model: Model) -> bool:
        return self.all_are(lambda answer: close(answer.yours, model(answer)))

    def gradients_are(self, test: Callable[[Answer], bool]) -> bool:
        return not self.wrong_values and self.all_are(test)

    def gradients_follow(self, model: Model) -> bool:
        return not self.wrong_values and self.follow(model)

    def run(self, cases: Sequence[Case], forward_only: bool = False) -> list[Trial]:
        """Put new cases to the student's code."""
        trials = self.exam.run(cases, [self.task.forward] if forward_only else ())
        require_responsive(trial.fault for trial in trials)
        return trials

    def outputs_along(self, answer: Answer, distances: Iterable[float]) -> list[Array]:
        """The student's outputs as the answer's input moves along `direction(answer)`."""
        point = {str(answer.target): answer.x}
        cases = [Case(inputs=answer.inputs | moved(point, distance)) for distance in distances]
        trials = self.run(cases, forward_only=True)
        return [np.asarray(t.returned.values[self.task.values[0]], dtype=float) for t in trials]

    def rate_of_change(self, answer: Answer) -> Array:
        """Of each of the student's outputs, along `direction(answer)`."""
        below, above = self.outputs_along(answer, (-STEP, STEP))
        return (above - below) / (2 * STEP)

    @cached_property
    def biases(self) -> set[str]:
        """The inputs that hold one number for each unit, to be added for every sample."""
        others = {answer.target for answer in self.gradients if not _is_bias(answer)}
        return {target for target in self.task.gradients.values() if target not in others}


def direction(answer: Answer) -> Array:
    target = str(answer.target)
    return moved({target: answer.x}, 1)[target] - answer.x


def gradients_of(trial: Trial) -> Iterator[Answer]:
    """In the order of the inputs."""
    for name, target in trial.task.gradients.items():
        inputs = leaves(trial.case.inputs[target], name)
        pairs = {pair.label: pair for pair in trial.gradients}
        # A list or dict of the wrong form makes a single pair, under the result's own name.
        for label in [name] if name in pairs else inputs:
            yield Answer(trial, pairs[label], target, inputs.get(label))


def wrong(answers: Iterable[Answer]) -> list[Answer]:
    return [answer for answer in answers if not answer.pair.is_right]


def _is_bias(answer: Answer) -> bool:
    """A bias's gradient is that of whatever it is added to, summed over the samples."""
    if not is_vector(answer.x):
        return False
    wider = (
        pair.expected
        for pair in answer.trial.gradients
        if np.ndim(pair.expected) == 2 and pair.label != answer.pair.label
    )
    return answer.bias_shape is not None or any(
        close(answer.right.ravel(), gradient.sum(axis)) for gradient in wider for axis in (0, 1)
    )
