"""Recognise a softmax or hinge loss, on scores that are given or that are linear in weights."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import product

import numpy as np

from autograder.diagnosis.arrays import close, softmax
from autograder.diagnosis.evidence.calls import Answer, Calls
from reference.arrays import Array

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
    scores: dict[int, Scores]  # by the id of the case

    def follows(
        self,
        loss: Callable[[Scores, Array], Array],
        gradient: Callable[[Scores, Array], Array],
    ) -> bool:
        """Each model is given the right answer too. Neither needs to know of a penalty."""

        def model(answer: Answer) -> Array:
            scores, predict = (
                self.scores[id(answer.trial.case)],
                gradient if answer.target else loss,
            )
            return predict(scores, answer.right - answer.penalty) + answer.penalty

        return self.calls.follow(model)


def classifier_in(calls: Calls) -> Classifier | None:
    if calls.task.upstream or len(calls.gradients) != len(calls.values):
        return None
    for kind in ("softmax", "hinge"):
        found = {}
        for answer in calls.gradients:
            right = answer.right - answer.penalty
            fitting = (s for s in _readings(answer) if close(s.gradient(s.slopes(kind)), right))
            if (scores := next(fitting, None)) is None:
                break
            found[id(answer.trial.case)] = scores
        else:
            return Classifier(calls, kind, found)
    return None


def _readings(answer: Answer) -> Iterator[Scores]:
    """Every way in which the inputs could be scores and labels."""
    for (table, pull_back), labels in product(_tables(answer), answer.inputs.values()):
        for is_true in _one_hot(np.asarray(labels), table.shape):
            for share in (1 / len(table), 1):
                yield Scores(table, is_true, share, pull_back)


def _tables(answer: Answer) -> Iterator[tuple[Array, PullBack]]:
    """The input may be the scores themselves, or weights that turn samples into scores."""
    if np.ndim(answer.x) != 2:
        return
    for turn in (np.asarray, np.transpose):
        yield turn(answer.x), turn
        for data in map(np.atleast_2d, answer.others):
            for rows in (data, data.T):
                if rows.shape[1:] == turn(answer.x).shape[:1]:
                    yield rows @ turn(answer.x), partial(_through_product, rows, turn)


def _through_product(rows: Array, turn: PullBack, gradient: Array) -> Array:
    return turn(rows.T @ gradient)


def _one_hot(labels: Array, shape: tuple[int, ...]) -> Iterator[Array]:
    is_index = labels.dtype.kind == "i" and labels.size == shape[0]
    tables = [labels.reshape(-1, 1) == np.arange(shape[1])] if is_index else [labels, labels.T]
    for table in tables:
        if table.shape == shape and ((table == 1).sum(axis=1) == 1).all():
            yield table == 1
