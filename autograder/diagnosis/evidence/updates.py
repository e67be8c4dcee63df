"""Evidence from an optimiser's walks, and from a training loop's updates."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import msgspec
import numpy as np

from autograder.judge.descent import DescentExam, Walk
from autograder.diagnosis.arrays import close
from autograder.diagnosis.evidence.faults import require_responsive
from autograder.judge.training import Replay, TrainingExam
from autograder.judge.trials import flat_numbers
from autograder.key.banks import DescentCase
from autograder.nests import leaves, map_leaves
from reference import decayed_rate
from reference.arrays import Array


class Descent:
    def __init__(self, exam: DescentExam) -> None:
        require_responsive(walk.fault for walk in exam.walks)
        self.exam, self.walks = exam, exam.walks

    def run(self, cases: Sequence[DescentCase]) -> list[Walk]:
        walks = self.exam.run(cases)
        require_responsive(walk.fault for walk in walks)
        return walks

    def first_steps_are(self, test: Callable[[Array, Array, Array], bool]) -> bool:
        """The test is given the weights, the student's first step, and a right one."""
        return all(
            any(
                test(walk.start, walk.walked.path[0] - walk.start, path[0] - walk.start)
                for path in walk.case.paths
            )
            for walk in self.walks
        )

    def is_cured_by_a_sign(self) -> bool:
        """Whether every step comes out right once we negate one of the settings."""
        _, *settings = leaves(self.walks[0].case.inputs).items()
        for label in (label for label, value in settings if isinstance(value, float)):
            walks = self.run([_negated(walk.case, label) for walk in self.walks])
            if all(any(w.steps_along(p) == len(p) for p in w.case.paths) for w in walks):
                return True
        return False


def _negated(case: DescentCase, setting: str) -> DescentCase:
    inputs = map_leaves(lambda label, x: -x if label == setting else x, case.inputs)
    return msgspec.structs.replace(case, inputs=inputs)


@dataclass(frozen=True)
class Update:
    """One update of a training loop, with all the parameters in one flat array."""

    inputs: dict[str, Any]
    epoch: int
    size: int  # of this batch
    total: Array  # the gradient at the student's own parameters, summed over the batch
    step: Array  # what the student subtracted
    earlier: tuple["Update", ...]

    @property
    def mean(self) -> Array:
        return self.total / self.size

    @property
    def rate(self) -> float:
        return self.rate_at(self.epoch)

    def rate_at(self, epoch: int) -> float:
        return decayed_rate(self.inputs["rate"], self.inputs["decay"], epoch)


class Training:
    def __init__(self, exam: TrainingExam) -> None:
        require_responsive(outcome.fault for outcome in exam.outcomes)
        self.exam = exam

    @cached_property
    def updates(self) -> list[Update]:
        """Empty unless the batches were in order, and some update is wrong."""
        if len(self.exam.replays) < len(self.exam.bank.cases):
            return []
        updates = [update for replay in self.exam.replays for update in _updates(replay)]
        return [] if all(close(u.step, u.rate * u.mean) for u in updates) else updates

    def follows(self, model: Callable[[Update], Array]) -> bool:
        """Whether every step is the one that the model predicts."""
        return bool(self.updates) and all(close(u.step, model(u)) for u in self.updates)


def _updates(replay: Replay) -> Iterator[Update]:
    params = [*(batch.params for batch in replay.batches), replay.final]
    points = [flat_numbers({"params": each}, ["params"]) for each in params]
    earlier: tuple[Update, ...] = ()
    for n, batch in enumerate(replay.batches):
        grads = replay.summed(batch.params, batch.samples).grads
        total = np.concatenate([gradient.ravel() for gradient in grads.values()])
        step = points[n] - points[n + 1]
        update = Update(replay.inputs, replay.epoch_of(n), len(batch.samples), total, step, earlier)
        earlier += (update,)
        yield update
