"""Mistakes in max pooling."""

import numpy as np

from autograder.diagnosis.evidence.calls import Answer
from autograder.diagnosis.evidence.pooling import Pooling
from autograder.diagnosis.mistake import Mistake
from reference.arrays import Array

POOL_OVERWRITE = Mistake(
    "pool-overwrite",
    "Overlapping windows overwrite each other's gradients",
    "When two windows cover the same entry, what should the second do to the gradient from "
    "the first?",
)


@POOL_OVERWRITE.shows_in(Pooling)
def lets_the_last_window_win(pooling: Pooling) -> bool:
    def writing_windows(answer: Answer) -> Array:
        dx = np.zeros(answer.x.shape)
        for place, gradient in pooling.windows(answer):
            dx[place] = gradient
        return dx

    def writing_winners(answer: Answer) -> Array:
        dx = np.zeros(answer.x.shape)
        for place, gradient in pooling.windows(answer):
            dx[place] = np.where(gradient, gradient, dx[place])
        return dx

    return any(map(pooling.calls.gradients_follow, (writing_windows, writing_winners)))


POOL_AXES_SWAPPED = Mistake(
    "pool-axes-swapped",
    "Height and width are mixed up",
    "Square shapes work. Which index runs down the image, and which size limits it?",
)


@POOL_AXES_SWAPPED.shows_in(Pooling)
def is_right_whenever_all_is_square(pooling: Pooling) -> bool:
    calls = pooling.calls
    failed = {id(answer.trial.case) for answer in calls.wrong}
    answers = [answer for answer in calls.gradients if id(answer.trial.case) in failed]
    squares = (pooling.square_case(a, side) for a in answers for side in ("height", "width"))
    trials = (trial for case in squares for trial in calls.run([case]))
    return bool(answers) and all(t.values_are_right and t.gradients_are_right for t in trials)
