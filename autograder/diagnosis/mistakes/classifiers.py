"""Mistakes with softmax and the hinge loss."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from autograder.cases.compare import close
from autograder.cases.trial import Trial
from autograder.diagnosis.arrays import softmax
from autograder.diagnosis.evidence.calls import Answer, Calls
from autograder.diagnosis.evidence.failure import ShownFailure, raised
from autograder.diagnosis.mistake import Mistake
from autograder.kinds.functions.grading import CallTrial
from autograder.nests import leaves
from reference.arrays import Array

LARGEST_EXPONENT = 709  # exp of anything more is no float

Axes = tuple[int | None, ...]  # along which the maximum is taken, and along which the sum
AXES = list(product((0, -1, None), repeat=2))
PullBack = Callable[[Array], Array]  # from the gradient of the scores to that of the input


@dataclass(frozen=True)
class Scores:
    """One case, with a sample in each row and a class in each column."""

    table: Array
    is_true: Array
    share: float  # of one sample in the loss: 1, or 1/N
    pull_back: PullBack

    def slopes(self, kind: str) -> Array:
        if kind == "softmax":
            return softmax(self.table, axis=1) - self.is_true
        too_close = (self.table + 1 > self.table[self.is_true][:, None]) & ~self.is_true
        return too_close - self.is_true * too_close.sum(axis=1, keepdims=True)

    def gradient(self, slopes: Array) -> Array:
        return self.share * self.pull_back(slopes)


@dataclass(frozen=True)
class Classifier:
    calls: Calls
    kind: str  # "softmax" or "hinge"
    scores: dict[CallTrial, Scores]

    def follows(
        self,
        loss: Callable[[Scores, Array], Array],
        gradient: Callable[[Scores, Array], Array],
    ) -> bool:
        """Each model is given the right answer too. Neither needs to know of a penalty."""

        def model(answer: Answer) -> Array:
            scores, predict = self.scores[answer.trial], gradient if answer.target else loss
            return predict(scores, answer.right - answer.penalty) + answer.penalty

        return self.calls.follow(model)


def classifier_in(calls: Calls) -> Classifier | None:
    if calls.task.upstream or not len(calls.gradients) == len(calls.values) == len(calls.trials):
        return None
    for kind in ("softmax", "hinge"):
        found = {}
        for answer in calls.gradients:
            right = answer.right - answer.penalty
            fitting = (
                s for s in _possible_scores(answer) if close(s.gradient(s.slopes(kind)), right)
            )
            if (scores := next(fitting, None)) is None:
                break
            found[answer.trial] = scores
        else:
            return Classifier(calls, kind, found)
    return None


def _possible_scores(answer: Answer) -> Iterator[Scores]:
    """Every way in which the inputs could be scores and labels."""
    arrays = [x for x in answer.inputs.values() if isinstance(x, np.ndarray | int)]
    for (table, pull_back), labels in product(_tables(answer), arrays):
        for is_true in _one_hot(np.asarray(labels), table.shape):
            for share in (1 / len(table), 1):
                yield Scores(table, is_true, share, pull_back)


def _tables(answer: Answer) -> Iterator[tuple[Array, PullBack]]:
    """The input may be the scores themselves, or weights that turn samples into scores."""
    if np.ndim(answer.x) != 2:
        return
    for layout in (np.asarray, np.transpose):
        yield layout(answer.x), layout
        for data in map(np.atleast_2d, answer.others):
            for rows in (data, data.T):
                if rows.shape[1:] == layout(answer.x).shape[:1]:
                    yield rows @ layout(answer.x), partial(_through_product, rows, layout)


def _through_product(rows: Array, layout: PullBack, gradient: Array) -> Array:
    return layout(rows.T @ gradient)


def _one_hot(labels: Array, shape: tuple[int, ...]) -> Iterator[Array]:
    is_index = labels.dtype.kind == "i" and labels.size == shape[0]
    tables = [labels.reshape(-1, 1) == np.arange(shape[1])] if is_index else [labels, labels.T]
    for table in tables:
        if table.shape == shape and ((table == 1).sum(axis=1) == 1).all():
            yield table == 1


SOFTMAX_DIAGONAL = Mistake(
    "softmax-diagonal",
    "Softmax is differentiated as if each output had one input",
    "The outputs always add up to 1. If one of them rises, what must the others do?",
)


@SOFTMAX_DIAGONAL.shows_in(Calls)
def has_the_slope_of_a_sigmoid(calls: Calls) -> bool:
    return calls.gradients_follow(
        lambda a: a.upstream * a.out * (1 - a.out) if _is_softmax(a.out, a.x) else None
    )


def _is_softmax(out: Array, scores: Array) -> bool:
    return scores.ndim > 0 and any(close(out, softmax(scores, axis)) for axis in (0, -1))


SOFTMAX_WRONG_AXIS = Mistake(
    "softmax-wrong-axis",
    "Softmax works along the wrong axis",
    "Which numbers belong to one sample? Should its probabilities depend on any others?",
)


@SOFTMAX_WRONG_AXIS.shows_in(Calls)
def layer_normalises_other_entries(calls: Calls) -> bool:
    def is_normalised(axes: Axes, answer: Answer) -> bool:
        scores = (x for x in answer.others if _is_softmax(answer.right, x))
        return any(close(answer.yours, _softmax_along(x, *axes)) for x in scores)

    return bool(calls.wrong_values) and any(
        all(is_normalised(axes, answer) for answer in calls.values) for axes in AXES
    )


@SOFTMAX_WRONG_AXIS.shows_in(Classifier)
def loss_normalises_other_entries(classifier: Classifier) -> bool:
    def loss(axes: Axes, scores: Scores, right: Array) -> Array:
        return -scores.share * np.log(_softmax_along(scores.table, *axes)[scores.is_true]).sum()

    def gradient(axes: Axes, scores: Scores, right: Array) -> Array:
        return scores.gradient(_softmax_along(scores.table, *axes) - scores.is_true)

    return classifier.kind == "softmax" and any(
        classifier.follows(partial(loss, axes), partial(gradient, axes)) for axes in AXES
    )


def _softmax_along(scores: Array, axis_of_max: int | None, axis_of_sum: int | None) -> Array:
    return softmax(scores - scores.max(axis_of_max, keepdims=True), axis_of_sum)


EXP_OVERFLOW = Mistake(
    "exp-overflow",
    "An exponential overflows, or vanishes, on large inputs",
    "Can you keep the input of exp near 0, for each sample, without changing the result?",
)


@EXP_OVERFLOW.shows_in(ShownFailure)
def fails_only_on_huge_inputs(shown: ShownFailure) -> bool:
    def overflows(trial: Trial[Any]) -> bool:
        given = (x for x in leaves(trial.case.inputs).values() if isinstance(x, np.ndarray | float))
        numbers = trial.numbers(*trial.case.values, *trial.case.gradients)
        is_lost = numbers is not None and not np.isfinite(numbers).all()
        is_huge = any(np.any(np.abs(x) > LARGEST_EXPONENT) for x in given)
        return is_huge and (is_lost or raised(trial, "OverflowError"))

    return shown.trial is not None and all(map(overflows, shown.misses))


TRUE_CLASS_TWICE = Mistake(
    "true-class-twice",
    "The true class is corrected twice",
    "Add up one sample's gradient over the classes. What should the total be, and where does "
    "the rest come from?",
)


@TRUE_CLASS_TWICE.shows_in(Classifier)
def subtracts_the_labels_again(classifier: Classifier) -> bool:
    return classifier.kind == "softmax" and classifier.follows(lambda _, right: right, _one_too_low)


HINGE_COUNTS_TRUE_CLASS = Mistake(
    "hinge-counts-true-class",
    "The true class is counted as one of the wrong classes",
    "What margin does the true class have against itself, and should that count?",
)


@HINGE_COUNTS_TRUE_CLASS.shows_in(Classifier)
def has_one_more_margin_for_each_sample(classifier: Classifier) -> bool:
    def one_margin_too_high(scores: Scores, right: Array) -> Array:
        return right + scores.share * len(scores.table)

    return classifier.kind == "hinge" and classifier.follows(one_margin_too_high, _one_too_low)


def _one_too_low(scores: Scores, right: Array) -> Array:
    return right - scores.gradient(1.0 * scores.is_true)
