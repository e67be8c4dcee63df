"""Mistakes in one gate's use of the chain rule."""

import numpy as np

from autograder.cases.compare import close
from autograder.diagnosis.evidence.calls import Answer, Calls, broadcasts
from autograder.diagnosis.evidence.gates import Gate, Gates
from autograder.diagnosis.mistake import Mistake
from autograder.kinds.suspicion import direction
from reference.arrays import Array, unbroadcast

UPSTREAM_DROPPED = Mistake(
    "upstream-dropped",
    "The upstream gradient is left out",
    "That is the local slope alone. How does the chain rule bring in the rest of the graph?",
)


@UPSTREAM_DROPPED.shows_in(Gates)
def passes_the_slope_alone(gates: Gates) -> bool:
    return gates.follow(lambda gate: gate.slope)


@UPSTREAM_DROPPED.shows_in(Calls)
def differentiates_the_sum_of_the_outputs(calls: Calls) -> bool:
    """Where an input reaches many outputs, the key does not give its slopes one by one."""

    def is_slope_of_sum(answer: Answer) -> bool:
        if not answer.fits:
            return False
        terms = answer.yours * direction(answer.source, answer.x)
        error = terms.sum() - calls.rate_of_change(answer).sum()
        return bool(abs(error) < 1e-3 * np.abs(terms).sum())

    return calls.task.upstream is not None and calls.gradients_are(is_slope_of_sum)


UPSTREAM_ADDED = Mistake(
    "upstream-added",
    "The upstream gradient is added to the local slope",
    "Suppose the gradient that arrives is 0. What should you pass back, and what do you pass?",
)


@UPSTREAM_ADDED.shows_in(Gates)
def passes_slope_plus_upstream(gates: Gates) -> bool:
    return gates.follow(lambda gate: gate.slope + gate.upstream)


SUB_SIGN = Mistake(
    "sub-sign",
    "The subtracted operand's gradient has the wrong sign",
    "If y grows a little, does x - y go up or down?",
)


@SUB_SIGN.shows_in(Gates)
def passes_upstream_where_the_slope_is_minus_one(gates: Gates) -> bool:
    return gates.follow(lambda gate: gate.upstream if close(-gate.right, gate.upstream) else np.nan)


MUL_OWN_VALUE = Mistake(
    "mul-own-value",
    "Each factor is given its own value as its slope",
    "In 3 * y, how much does the result move when y moves by 1?",
)


@MUL_OWN_VALUE.shows_in(Gates)
def scales_by_the_same_factor(gates: Gates) -> bool:
    def rule(gate: Gate) -> Array:
        is_product = any(close(gate.out, gate.x * other) for other in gate.others)
        return gate.upstream * gate.x if is_product else np.nan

    return gates.follow(rule)


BROADCAST_NOT_REDUCED = Mistake(
    "broadcast-not-reduced",
    "The gradient of a broadcast input is not summed back to its shape",
    "Each entry of this input was used in several places. How do their gradients combine?",
)


@BROADCAST_NOT_REDUCED.shows_in(Calls)
def has_the_shape_of_the_output(calls: Calls) -> bool:
    def sums_to_the_right_one(answer: Answer) -> bool:
        shape = answer.shape_as_bias(answer.upstream) or answer.right.shape
        if answer.yours.shape != answer.out.shape or not broadcasts(shape, answer.out.shape):
            return False
        return close(unbroadcast(answer.yours, np.empty(shape)).ravel(), answer.right.ravel())

    is_too_large = any(answer.yours.size > answer.right.size for answer in calls.wrong)
    return is_too_large and calls.gradients_are(sums_to_the_right_one)
