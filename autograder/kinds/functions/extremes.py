"""Whether code holds up on inputs that overflow a careless formula.

It must give the right numbers, except that a loss may guard its logarithm, as log(p + 1e-12) does.
A guard cuts a huge loss short, and changes the gradient of the samples that caused it. The
solution may have one too, so the gradients of such a loss need only be usable.
"""

import numpy as np

from autograder.cases.compare import DEEP, Pair
from autograder.cases.trial import Trial
from autograder.kinds.functions.call_case import CallCase
from autograder.nests import leaves

LEAST_GUARDED = -np.log(1e-6)  # what one hopeless sample costs under the coarsest guard
UNUSABLE = 1e30  # `nan_to_num` makes more than this of an infinity


def with_room(case: CallCase) -> CallCase:
    """Large inputs round coarsely, and an answer of 1e-300 may as well be 1e-12."""
    return case.but(scale=1.0, looseness=DEEP)


def holds_up(trial: Trial[CallCase]) -> bool:
    case = trial.case
    numbers = trial.numbers(*case.values, *case.gradients)
    if numbers is None or not np.isfinite(numbers).all():
        return False
    if all(pair.has_right_numbers for pair in trial.values + trial.gradients):
        return True
    # A mean shares one sample's cost among all, and there are no more samples than entries.
    least = LEAST_GUARDED / max([1, *map(np.size, leaves(case.inputs).values())])
    guarded = [pair for pair in trial.values if _are_large_losses(pair, least)]
    others_are_right = all(x.has_right_numbers for x in trial.values if x not in guarded)
    return bool(guarded) and others_are_right and bool(np.abs(numbers).max() < UNUSABLE)


def _are_large_losses(pair: Pair, least: float) -> bool:
    if not pair.is_numeric or pair.yours.size != 1 or pair.expected.size != 1:
        return False
    yours, right = pair.yours.item(), pair.expected.item()
    return bool(min(yours, right) >= least or max(yours, right) <= -least)
