"""Evidence from a Function, Layer or Loss: every array that it returned, beside the right one."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache, cached_property, partial
from typing import Any

import numpy as np

from autograder.cases.compare import Pair, close
from autograder.cases.trial import Trial
from autograder.diagnosis.arrays import is_vector
from autograder.diagnosis.evidence.failure import responsive
from autograder.kinds.functions.call_case import CallCase
from autograder.kinds.functions.grading import CallTrial, FunctionGrader
from autograder.kinds.suspicion import direction
from autograder.nests import leaves, map_leaves
from reference.arrays import Array, unbroadcast

STEP = 1e-4  # clear of the nearest kink, yet wide enough for float32


class Answer:
    """One value or gradient, in one case."""

    def __init__(self, trial: CallTrial, label: str, right: Array, pair: Pair | None) -> None:
        self.trial, self.case, self.inputs, self.label = trial, trial.case, trial.case.inputs, label
        self.right: Array = np.asarray(right, dtype=float)
        self.yours: Array = pair.yours if pair and pair.is_numeric else np.array(np.nan)
        self.is_numeric = bool(pair and pair.is_numeric)
        self.fits, self.is_right = bool(pair and pair.fits), bool(pair and pair.has_right_numbers)
        name = label.partition("[")[0]
        self.target = self.case.targets.get(name, "")  # the input that it is the gradient of
        self.source = self.target + label.removeprefix(name)  # within that input, as in "Ws[0]"

    @cached_property
    def x(self) -> Array:
        """The array that it is the gradient of."""
        return np.asarray(leaves(self.inputs)[self.source] if self.target else np.nan, dtype=float)

    @property
    def upstream(self) -> Array:
        return np.asarray(self.inputs[self.case.upstream] if self.case.upstream else 1.0)

    @property
    def out(self) -> Array:
        """The right result of the forward pass."""
        return np.asarray(next(iter(leaves(self.case.values).values())), dtype=float)

    @property
    def others(self) -> list[Array]:
        """The forward pass's other numbers and arrays."""
        given = (
            x for name, x in self.inputs.items() if name not in (self.target, self.case.upstream)
        )
        return [np.asarray(x, dtype=float) for x in given if isinstance(x, np.ndarray | float)]

    @property
    def penalty(self) -> Array:
        """The part of the right answer that comes from a weight penalty."""
        return leaves(self.case.penalty).get(self.label, 0.0)

    def shape_as_bias(self, gradient: Array) -> tuple[int, ...] | None:
        """How x lines up with the array that has this gradient, if x is a bias that is added."""
        axes, size = range(gradient.ndim), self.x.size
        shapes = [tuple(size if n == axis else 1 for n in axes) for axis in axes]
        for shape in sorted(shapes, key=lambda shape: shape != self.x.shape):
            if is_vector(self.x) and broadcasts(shape, gradient.shape):
                summed = unbroadcast(gradient, np.empty(shape))
                if close(summed.ravel(), self.right.ravel()):
                    return shape
        return None


Model = Callable[[Answer], Array]  # what code with some mistake would return; None if it cannot say


class Calls:
    """Only the ordinary cases. On a size of 1 or a zero, many mistakes look alike."""

    def __init__(self, grader: FunctionGrader) -> None:
        self.grader, self.task = grader, grader.task
        self.values_of, self.gradients_of = cache(_values_of), cache(_gradients_of)
        # Whole cases, with the right gradients even if there is no backward pass yet.
        cases = zip(grader.problem.conventions[grader.convention], grader.forward, strict=False)
        self.trials = [Trial(case, trial.reply) for case, trial in cases if not case.is_edge]
        self.values = [answer for trial in self.trials for answer in self.values_of(trial)]
        self.gradients = [answer for trial in self.trials for answer in self.gradients_of(trial)]
        self.wrong_values, self.wrong_gradients = wrong(self.values), wrong(self.gradients)
        if self.wrong_values and not any(answer.is_numeric for answer in self.gradients):
            self.wrong_gradients = []  # students write the forward pass first, and check it
        self.wrong = self.wrong_values + self.wrong_gradients

    def all_are(self, test: Callable[[Answer], bool]) -> bool:
        """Whether each result that is ever wrong passes the test in every case, right ones too."""
        labels = {answer.label for answer in self.wrong}
        return all(test(a) for a in self.values + self.gradients if a.label in labels)

    def follow(self, model: Model) -> bool:
        return self.all_are(lambda answer: close(answer.yours, model(answer)))

    def gradients_are(self, test: Callable[[Answer], bool]) -> bool:
        return not self.wrong_values and self.all_are(test)

    def gradients_follow(self, model: Model) -> bool:
        return not self.wrong_values and self.follow(model)

    def run(self, cases: Sequence[CallCase]) -> list[CallTrial]:
        return responsive(self.grader.grading.run(cases))

    @cached_property
    def squares(self) -> list[CallTrial]:
        """Trials in which all sizes are equal, so that wrong shapes still fit."""
        return self.run([case.under(self.grader.convention) for case in self.grader.problem.probes])

    def outputs_along(self, answer: Answer, source: str, distances: Iterable[float]) -> Array:
        """The student's outputs, as one input of the answer's case moves along its `direction`."""

        def moved(distance: float, label: str, x: Any) -> Any:
            return x + distance * direction(label, x) if label == source else x

        points = (map_leaves(partial(moved, distance), answer.inputs) for distance in distances)
        trials = self.run([answer.case.but(inputs=inputs).forward_only for inputs in points])
        outputs, missing = (_values_of(trial)[0] for trial in trials), answer.out * np.nan
        return np.array([out.yours if out.fits else missing for out in outputs])

    def rate_of_change(self, answer: Answer) -> Array:
        """Of each of the student's outputs, along the `direction` of the answer's input."""
        below, above = self.outputs_along(answer, answer.source, (-STEP, STEP))
        return (above - below) / (2 * STEP)

    @cached_property
    def biases(self) -> set[str]:
        """The inputs that hold one number for each unit, to be added for every sample."""
        others = {answer.target for answer in self.gradients if not self._is_bias(answer)}
        return set(self.task.gradients.values()) - others

    def _is_bias(self, answer: Answer) -> bool:
        beside = (a.right for a in self.gradients_of(answer.trial) if a is not answer)
        return any(
            map(answer.shape_as_bias, [answer.upstream, *(g for g in beside if g.ndim == 2)])
        )

    @cached_property
    def batch_sizes(self) -> list[Callable[[Answer], int]]:
        """Ways to read the batch size off a case: two, if rows and columns could both be it."""
        answers = self.gradients or self.values
        ranks = {_per_sample(answer).ndim for answer in answers}
        axes = [] if 0 in ranks else [0, 1] if ranks == {2} else [0]
        # There is a bias for each unit, so the samples lie along the other axis.
        if biases := [answer for answer in answers if answer.target in self.biases]:
            axes = [n for n in axes if any(_length_along(n, a) != a.x.size for a in biases)]
        axes = [n for n in axes if all(_is_averaged_along(n, a) for a in answers)] or axes
        return [partial(_length_along, axis) for axis in axes]


def _values_of(trial: CallTrial) -> list[Answer]:
    return _answers(trial, trial.case.values, trial.values)


def _gradients_of(trial: CallTrial) -> list[Answer]:
    """In the order of the inputs, whichever order the solution's dict has."""
    places = {label: place for place, label in enumerate(leaves(trial.case.inputs))}
    answers = _answers(trial, trial.case.gradients, trial.gradients)
    # A model may also give gradients that are of no input.
    return sorted(answers, key=lambda answer: places.get(answer.source, len(places)))


def _answers(trial: CallTrial, right: dict[str, Any], pairs: list[Pair]) -> list[Answer]:
    by_label = {pair.label: pair for pair in pairs}
    return [Answer(trial, label, x, by_label.get(label)) for label, x in leaves(right).items()]


def wrong(answers: Iterable[Answer]) -> list[Answer]:
    return [answer for answer in answers if not answer.is_right]


def broadcasts(shape: tuple[int, ...], to: tuple[int, ...]) -> bool:
    lengths = zip(reversed(shape), reversed(to), strict=False)
    return len(shape) <= len(to) and all(length in (1, other) for length, other in lengths)


def _per_sample(answer: Answer) -> Array:
    """An array that has an axis of samples: the upstream gradient, the labels or the targets."""
    given = (x for name, x in answer.inputs.items() if name not in answer.case.targets.values())
    data = [x for x in given if isinstance(x, np.ndarray)]
    labels = [x for x in data if x.dtype.kind == "i"]
    return answer.upstream if answer.upstream.ndim or not data else (labels or data)[-1]


def _length_along(axis: int, answer: Answer) -> int:
    return int(_per_sample(answer).shape[axis])


def _is_averaged_along(axis: int, answer: Answer) -> bool:
    """Whether the key's loss is a squared error, divided by the length of this axis."""
    targets = _per_sample(answer)
    if answer.upstream.ndim or answer.x.shape != targets.shape:
        return False
    mean = np.sum((answer.x - targets) ** 2) / targets.shape[axis]
    return close(answer.out, mean) or close(answer.out, mean / 2)
