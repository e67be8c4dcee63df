"""Mistakes in max pooling."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

import reference
from autograder.cases.compare import close
from autograder.diagnosis.evidence.calls import Answer, Calls
from autograder.diagnosis.mistake import Mistake
from autograder.kinds.functions.call_case import CallCase
from autograder.nests import leaves, map_leaves
from reference.arrays import Array


@dataclass(frozen=True)
class Pooling:
    calls: Calls
    settings: dict[str, str]  # where among the inputs "height", "width" and "stride" are

    def geometry(self, answer: Answer) -> dict[str, Any]:
        inputs = leaves(answer.inputs)
        return {name: inputs[label] for name, label in self.settings.items()}

    def windows(self, answer: Answer) -> Iterator[tuple[Any, Array]]:
        """Where each window lies in the images, and what it passes back."""
        height, width, stride = self.geometry(answer).values()
        for i, j in np.ndindex(answer.out.shape[2:]):
            top, left = i * stride, j * stride
            place = np.s_[..., top : top + height, left : left + width]
            is_winner = answer.x[place] == answer.out[..., i, j, None, None]
            yield place, is_winner * answer.upstream[..., i, j, None, None]

    def square_case(self, answer: Answer, side: str) -> CallCase:
        """Like the answer's case, but with images and windows square, as "height" or "width" is."""
        window = self.geometry(answer)[side]
        length = answer.x.shape[2 if side == "height" else 3]
        shape = (*answer.x.shape[:2], length, length)
        entries = np.linspace(answer.x.min(), answer.x.max(), np.prod(shape))
        x = np.random.RandomState(0).permutation(entries).reshape(shape)
        geometry = self.geometry(answer) | {"height": window, "width": window}
        out, backward = reference.max_pool.rule(x, **geometry)

        upstream = np.resize(answer.upstream, out.shape)
        changes = {self.settings[name]: value for name, value in geometry.items()}
        changes |= {answer.source: x, str(answer.case.upstream): upstream}
        return answer.case.but(
            inputs=map_leaves(changes.get, answer.inputs),
            values={self.calls.task.values[0]: out},
            gradients={answer.label: backward(upstream)[0]},
        )

    def gives(self, answer: Answer) -> bool:
        height, width, stride = (geometry := self.geometry(answer)).values()
        fits = 0 < height <= answer.x.shape[2] and 0 < width <= answer.x.shape[3] and stride > 0
        return fits and close(reference.max_pool.rule(answer.x, **geometry)[0], answer.out)


def pooling_in(calls: Calls) -> Pooling | None:
    answers = calls.gradients
    if len(answers) != len(calls.trials) or any(a.x.ndim != 4 for a in answers):
        return None
    inputs = [leaves(answer.inputs) for answer in answers]
    whole_numbers = [name for name in inputs[0] if all(type(x.get(name)) is int for x in inputs)]
    for height, width, stride in product(whole_numbers, repeat=3):
        pooling = Pooling(calls, {"height": height, "width": width, "stride": stride})
        if all(map(pooling.gives, answers)):
            return pooling
    return None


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
    answers = [answer for answer in calls.gradients if not answer.trial.is_right]
    squares = (pooling.square_case(a, side) for a in answers for side in ("height", "width"))
    return all(calls.run([case])[0].is_right for case in squares)
