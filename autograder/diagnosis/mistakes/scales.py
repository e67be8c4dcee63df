"""Mistakes that leave a gradient too large or too small by a telling factor."""

from collections.abc import Callable

import numpy as np

from autograder.cases.compare import close
from autograder.diagnosis.evidence.calls import Answer, Calls
from autograder.diagnosis.mistake import Mistake

Factor = Callable[[Answer], float]


def _is_scaled(calls: Calls, factor: Factor, power: int = 1) -> bool:
    """The whole answer is, or all of it but the penalty."""
    return calls.follow(lambda a: factor(a) ** power * a.right) or calls.follow(
        lambda a: factor(a) ** power * (a.right - a.penalty) + a.penalty
    )


def _is_scaled_by_batch(calls: Calls, power: int) -> bool:
    return any(_is_scaled(calls, size, power) for size in calls.batch_sizes)


BATCH_MEAN_MISSING = Mistake(
    "batch-mean-missing",
    "A sum is used in place of the mean over the batch",
    "If every sample appeared twice, the mean loss would stay the same. Would your result?",
)


@BATCH_MEAN_MISSING.shows_in(Calls)
def is_n_times_too_large(calls: Calls) -> bool:
    if any(answer.out.ndim for answer in calls.values):
        # No loss, so it takes a mean only if the assignment says that its gradients do.
        has_mean = bool(calls.trials[0].case.multiples) and not calls.wrong_values
        return has_mean and _is_scaled_by_batch(calls, 1)
    return _is_scaled_by_batch(calls, 1) or _is_scaled(
        calls, lambda a: a.others[0].size if a.others else np.nan
    )


BATCH_MEAN_TWICE = Mistake(
    "batch-mean-twice",
    "The gradient is divided by the batch size once too often",
    "Follow the 1/N from the loss to this gradient. How many times is it applied?",
)


@BATCH_MEAN_TWICE.shows_in(Calls)
def is_n_times_too_small(calls: Calls) -> bool:
    return not calls.wrong_values and _is_scaled_by_batch(calls, -1)


BIAS_MEAN_WEIGHT_SUM = Mistake(
    "bias-mean-weight-sum",
    "The bias and weight gradients treat the batch differently",
    "Every sample uses the same bias and the same weights. Why would their gradients combine "
    "differently?",
    refines=("batch-mean-missing", "batch-mean-twice"),
)


@BIAS_MEAN_WEIGHT_SUM.shows_in(Calls)
def scales_either_biases_or_weights(calls: Calls) -> bool:
    wrong_targets = {answer.target for answer in calls.wrong}
    if not calls.biases or calls.wrong_values:
        return False
    if wrong_targets == calls.biases and calls.follow(
        lambda a: a.right * a.right.size / a.out.size
    ):
        return True  # a mean over every use of the bias, which in an image is more than N
    # The samples' own gradient has an entry for each of them, and a weight's has not.
    per_sample = {
        target
        for target in wrong_targets
        for size in calls.batch_sizes
        if all(size(a) in a.right.shape for a in calls.gradients if a.target == target)
    }
    is_one_sort = wrong_targets == calls.biases or not wrong_targets & (calls.biases | per_sample)
    return is_one_sort and (_is_scaled_by_batch(calls, 1) or _is_scaled_by_batch(calls, -1))


LOSS_HALF_MISMATCH = Mistake(
    "loss-half-mismatch",
    "The loss and its gradient disagree by a factor of 2",
    "Differentiate the line that computes your loss. What happens to the exponent?",
)


@LOSS_HALF_MISMATCH.shows_in(Calls)
def is_a_square_with_half_or_twice_its_slope(calls: Calls) -> bool:
    is_loss = calls.gradients and not calls.task.upstream
    if not is_loss or bool(calls.wrong_values) == bool(calls.wrong_gradients):
        return False
    is_off_by_two = _is_scaled(calls, lambda _: 2) or _is_scaled(calls, lambda _: 0.5)
    return is_off_by_two and _is_a_squared_error(calls)


def _is_a_squared_error(calls: Calls) -> bool:
    """Along its targets, such a loss is a parabola."""
    answer = calls.gradients[-1]
    for name, x in answer.inputs.items():
        is_real = isinstance(x, np.ndarray | float) and np.asarray(x).dtype.kind == "f"
        if is_real and name not in calls.task.gradients.values():
            losses = calls.outputs_along(answer, name, (0, 1, 2, 3))
            curvatures = np.diff(losses.reshape(4, -1).sum(axis=1), 2)
            if curvatures[0] > 1e-6 and close(*curvatures):
                return True
    return False


L2_FACTOR = Mistake(
    "l2-factor",
    "The penalty and its gradient use different constants",
    "With the penalty off you are right. What is the derivative of the penalty as you wrote it?",
)


@L2_FACTOR.shows_in(Calls)
def scales_the_penalty_in_one_of_the_two(calls: Calls) -> bool:
    is_one_of_two = bool(calls.wrong_values) != bool(calls.wrong_gradients)
    return is_one_of_two and any(
        _has_penalty_scaled(calls, factor, power)
        for factor in (lambda _: 2, *calls.batch_sizes)
        for power in (1, -1)
    )


def _has_penalty_scaled(calls: Calls, factor: Factor, power: int = 1) -> bool:
    return calls.follow(lambda a: a.right + (factor(a) ** power - 1) * a.penalty)


DECAY_SIGN = Mistake(
    "decay-sign",
    "Weight decay makes the weights grow",
    "If the data's gradient were 0, which way should the penalty move a positive weight?",
)


@DECAY_SIGN.shows_in(Calls)
def subtracts_the_penalty(calls: Calls) -> bool:
    return _has_penalty_scaled(calls, lambda _: -1)
