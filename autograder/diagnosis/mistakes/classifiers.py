"""Mistakes with softmax and the hinge loss."""

from functools import partial
from itertools import product

import numpy as np

from autograder.diagnosis.arrays import close, softmax
from autograder.diagnosis.evidence.calls import Answer, Calls
from autograder.diagnosis.evidence.classifier import Classifier, Scores
from autograder.diagnosis.evidence.faults import raised
from autograder.diagnosis.mistake import Mistake
from autograder.judge.trials import Trial, flat_numbers
from autograder.nests import leaves
from reference.arrays import Array

LARGEST_EXPONENT = 709  # exp of anything more is no float

Axes = tuple[int | None, ...]  # along which the maximum is taken, and along which the sum
AXES = list(product((0, -1, None), repeat=2))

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
    return any(close(out, softmax(scores, axis)) for axis in (0, -1))


SOFTMAX_WRONG_AXIS = Mistake(
    "softmax-wrong-axis",
    "Softmax works along the wrong axis",
    "Which numbers belong to one sample? Should its probabilities depend on any others?",
)


@SOFTMAX_WRONG_AXIS.shows_in(Calls)
def layer_normalises_other_entries(calls: Calls) -> bool:
    def is_normalised(axes: Axes, answer: Answer) -> bool:
        (scores,) = (x for x in answer.others if _is_softmax(answer.right, x))
        return close(answer.yours, _softmax_along(scores, *axes))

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
    "Is there an equal expression that keeps what exp sees near 0, for each sample on its own?",
)


@EXP_OVERFLOW.shows_in(Calls)
def fails_only_on_huge_inputs(calls: Calls) -> bool:
    def overflows(trial: Trial) -> bool:
        given = (x for x in leaves(trial.case.inputs).values() if isinstance(x, np.ndarray | float))
        numbers = flat_numbers(trial.returned.values, trial.case.expected)
        is_lost = raised(trial.fault, "OverflowError") or not np.isfinite(numbers).all()
        return is_lost and any(np.abs(x).max() > LARGEST_EXPONENT for x in given)

    if any(trial.returned.changed for trial in calls.trials):
        return False  # that is the failure which the student is shown
    trials = [answer.trial for answer in calls.wrong] or calls.run(calls.exam.bank.extreme)
    return bool(trials) and all(map(overflows, trials))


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
    "The true class is counted among its own rivals",
    "What margin does the true class have against itself, and should that count?",
)


@HINGE_COUNTS_TRUE_CLASS.shows_in(Classifier)
def has_one_more_rival_for_each_sample(classifier: Classifier) -> bool:
    def one_margin_too_high(scores: Scores, right: Array) -> Array:
        return right + scores.share * len(scores.table)

    return classifier.kind == "hinge" and classifier.follows(one_margin_too_high, _one_too_low)


def _one_too_low(scores: Scores, right: Array) -> Array:
    return right - scores.gradient(1.0 * scores.is_true)
