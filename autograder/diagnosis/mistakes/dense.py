"""Mistakes with the weights and biases of a layer."""

import numpy as np

from autograder.cases.compare import close
from autograder.diagnosis.arrays import is_vector, products
from autograder.diagnosis.evidence.calls import Answer, Calls
from autograder.diagnosis.evidence.failure import ShownFailure
from autograder.diagnosis.evidence.gates import Activation
from autograder.diagnosis.mistake import Mistake
from autograder.result import Symptom

BIAS_SUMMED_TO_SCALAR = Mistake(
    "bias-summed-to-scalar",
    "The bias gradient is summed down to one number",
    "Each unit has a bias of its own. Which axis should the sum leave alone?",
)


@BIAS_SUMMED_TO_SCALAR.shows_in(Calls)
def is_the_total_of_the_right_entries(calls: Calls) -> bool:
    def is_total(answer: Answer) -> bool:
        total = np.full(answer.yours.shape, answer.right.sum())
        return is_vector(answer.x) and close(answer.yours, total)

    has_bias = any(a.target in calls.biases and a.right.size > 1 for a in calls.wrong)
    return has_bias and calls.gradients_are(is_total)


BIAS_MISSING_FORWARD = Mistake(
    "bias-missing-forward",
    "The forward pass leaves out the bias",
    "Which of your arguments has no effect on the output?",
    refines=("activation-formula",),
)


@BIAS_MISSING_FORWARD.shows_in(Calls)
def is_off_by_the_bias(calls: Calls) -> bool:
    def lacks_bias(answer: Answer) -> bool:
        biases = (a for a in calls.gradients_of(answer.trial) if a.target in calls.biases)
        shapes = ((bias.x, bias.shape_as_bias(bias.upstream)) for bias in biases)
        return any(close(answer.yours, answer.out - x.reshape(to)) for x, to in shapes if to)

    return not calls.wrong_gradients and calls.all_are(lacks_bias)


@BIAS_MISSING_FORWARD.shows_in(Activation)
def is_right_once_we_add_the_bias(activation: Activation) -> bool:
    calls, cases = activation.calls, []
    if not calls.biases or not calls.wrong_values:
        return False
    for trial in calls.trials:
        shifted = {activation.main(trial).target: activation.gate(trial).x}
        cases.append(trial.case.but(inputs=trial.case.inputs | shifted).forward_only)
    return all(trial.values_are_right for trial in calls.run(cases))


TRANSPOSE_MISSING = Mistake(
    "transpose-missing",
    "A matrix is the wrong way round",
    "Label every axis with its size. Which axis must the product sum over, and which must be left?",
)


@TRANSPOSE_MISSING.shows_in(Calls)
def is_the_transpose_of_the_right_one(calls: Calls) -> bool:
    is_matrix = any(not is_vector(answer.right) for answer in calls.wrong)
    return is_matrix and calls.gradients_follow(lambda answer: answer.right.T)


FLAT_VECTOR_BROADCAST = Mistake(
    "flat-vector-broadcast",
    "A flat vector and a column are broadcast into a matrix",
    "Print the shapes on that line. Which shape does NumPy give for (n,) with (n, 1)?",
)


@FLAT_VECTOR_BROADCAST.shows_in(Calls)
def has_the_right_vector_on_its_diagonal(calls: Calls) -> bool:
    def is_spread_out(answer: Answer) -> bool:
        size, right = answer.right.size, answer.right.ravel()
        if answer.yours.shape != (size, size) or not is_vector(answer.right):
            return False
        # A mean is now taken over `size` times as many entries.
        is_right = any(close(answer.yours.diagonal() * scale, right) for scale in (1, size))
        return is_right and np.count_nonzero(answer.yours) > size

    # Whatever is computed from the square is wrong as well, in ways that depend on the code.
    arrays = [answer for answer in calls.wrong if answer.right.ndim > 0]
    first = [answer for answer in arrays if answer.label == arrays[0].label]
    return bool(first) and all(map(is_spread_out, first))


AXIS_OF_LENGTH_ONE = Mistake(
    "axis-of-length-one",
    "The numbers are right, but an axis of length 1 is extra or missing",
    "Print the shape of your result beside the one that is asked for. Which step adds or drops "
    "an axis?",
)


@AXIS_OF_LENGTH_ONE.shows_in(ShownFailure)
def has_the_right_numbers_in_every_case(shown: ShownFailure) -> bool:
    is_shape = shown.failure.symptom is Symptom.SHAPE
    pairs = [pair for trial in shown.misses for pair in trial.values + trial.gradients]
    return is_shape and bool(pairs) and all(pair.has_right_numbers for pair in pairs)


UPDATE_BEFORE_BACKWARD = Mistake(
    "update-before-backward",
    "Weights are updated before the backward pass has finished with them",
    "The gradient that you pass back depends on the weights. Should those be the old ones or "
    "the new?",
)


@UPDATE_BEFORE_BACKWARD.shows_in(Calls)
def passes_back_through_the_new_weights(calls: Calls) -> bool:
    def uses_updated_weights(answer: Answer) -> bool:
        rates = [other for other in answer.others if other.ndim == 0]
        matrices = (a for a in calls.gradients_of(answer.trial) if a.right.ndim == 2)
        return any(
            close(answer.right, before) and close(answer.yours, after)
            for weights in matrices
            for rate in rates
            for before, after in zip(
                products(answer.upstream, weights.x),
                products(answer.upstream, weights.x - rate * weights.right),
                strict=True,
            )
        )

    return calls.gradients_are(uses_updated_weights)
