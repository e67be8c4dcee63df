"""Recognise max pooling, and find which settings give its window and stride."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

import reference
from autograder.diagnosis.arrays import close
from autograder.diagnosis.evidence.calls import Answer, Calls
from autograder.key.banks import Case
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

    def square_case(self, answer: Answer, side: str) -> Case:
        """Like the answer's case, but with images and windows square, as "height" or "width" is."""
        window = self.geometry(answer)[side]
        length = answer.x.shape[2 if side == "height" else 3]
        shape = (*answer.x.shape[:2], length, length)
        entries = np.linspace(answer.x.min(), answer.x.max(), np.prod(shape))
        x = np.random.RandomState(0).permutation(entries).reshape(shape)
        geometry = self.geometry(answer) | {"height": window, "width": window}
        out, backward = reference.max_pool.rule(x, **geometry)

        task, upstream = self.calls.task, np.resize(answer.upstream, out.shape)
        changes = {self.settings[name]: value for name, value in geometry.items()}
        changes |= {str(answer.target): x, str(task.upstream): upstream}
        expected = {task.values[0]: out, answer.pair.label: backward(upstream)[0]}
        return Case(inputs=map_leaves(changes.get, answer.inputs), expected=expected)

    def gives(self, answer: Answer) -> bool:
        try:
            out, _ = reference.max_pool.rule(answer.x, **self.geometry(answer))
        except ValueError:  # the window does not fit
            return False
        return close(out, answer.out)


def pooling_in(calls: Calls) -> Pooling | None:
    answers = calls.gradients
    if len(calls.task.gradients) != 1 or not answers or any(np.ndim(a.x) != 4 for a in answers):
        return None
    whole_numbers = [label for label, x in leaves(answers[0].inputs).items() if isinstance(x, int)]
    for height, width, stride in product(whole_numbers, repeat=3):
        pooling = Pooling(calls, {"height": height, "width": width, "stride": stride})
        if all(map(pooling.gives, answers)):
            return pooling
    return None
