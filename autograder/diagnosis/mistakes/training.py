"""Mistakes in a training loop."""

import ast
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from autograder.cases.compare import close, flat_numbers
from autograder.diagnosis.evidence.failure import responsive
from autograder.diagnosis.evidence.graphs import SecondPass
from autograder.diagnosis.lines.feeding import stores
from autograder.diagnosis.lines.rewriting import Code, Rewrite, is_spelt
from autograder.diagnosis.mistake import Mistake
from autograder.diagnosis.mistakes.optimizers import UPDATE_SIGN
from autograder.diagnosis.mistakes.scales import BATCH_MEAN_MISSING, BATCH_MEAN_TWICE
from autograder.kinds.training import TrainingGrader
from autograder.kinds.training.batches import BadBatches, Replay
from gradcheck.locating.trees import expression
from reference import decayed_rate
from reference.arrays import Array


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
    def __init__(self, grader: TrainingGrader) -> None:
        self.grader, self.is_averaged = grader, grader.problem.averaged
        self.trials = responsive(grader.trials)

    @cached_property
    def updates(self) -> list[Update]:
        """Empty unless the batches were in order, and some update is wrong."""
        try:
            replays = [self.grader.replay(trial) for trial in self.trials]
        except BadBatches:
            return []
        if not all(pair.fits for replay in replays for pairs in replay.steps for pair in pairs):
            return []
        updates = [update for replay in replays for update in _updates(replay)]
        return [] if all(close(u.step, u.rate * u.mean) for u in updates) else updates

    def follows(self, model: Callable[[Update], Array]) -> bool:
        """Whether every step is the one that the model predicts."""
        return bool(self.updates) and all(close(u.step, model(u)) for u in self.updates)


def _updates(replay: Replay) -> Iterator[Update]:
    params = [[pair.yours for pair in pairs] for pairs in replay.steps]
    earlier: tuple[Update, ...] = ()
    for n, batch in enumerate(replay.batches):
        total = flat_numbers(replay.summed(params[n], batch.samples).grads)
        step = flat_numbers(params[n]) - flat_numbers(params[n + 1])
        update = Update(replay.inputs, replay.epoch_of(n), len(batch.samples), total, step, earlier)
        earlier += (update,)
        yield update


@BATCH_MEAN_MISSING.shows_in(Training)
def steps_by_the_total(training: Training) -> bool:
    return not training.is_averaged and training.follows(lambda u: u.rate * u.total)


@BATCH_MEAN_TWICE.shows_in(Training)
def steps_by_the_mean_over_n(training: Training) -> bool:
    return training.follows(lambda u: u.rate * u.mean / u.size) or training.follows(
        lambda u: u.rate * u.mean / u.inputs["batch_size"]
    )


@UPDATE_SIGN.shows_in(Training)
def trains_uphill(training: Training) -> bool:
    return training.follows(lambda update: -update.rate * update.mean)


STALE_GRADIENTS = Mistake(
    "stale-gradients",
    "Gradients from earlier steps are carried into later ones",
    "Your first step is right. What is left over from it when the second begins?",
)


@STALE_GRADIENTS.shows_in(SecondPass)
def runs_the_first_graph_again(graph: SecondPass) -> bool:
    """The old graph's nodes still hold their gradients, so each leaf gets a whole multiple."""
    ratios = (graph.gradients / graph.case.node_gradients)[graph.inputs]
    return bool((ratios > 1).all()) and close(2 * ratios, np.round(2 * ratios))


@STALE_GRADIENTS.shows_in(Training)
def steps_by_all_the_gradients_so_far(training: Training) -> bool:
    def follows(cleared_each_epoch: bool) -> bool:
        def accumulated(now: Update) -> list[Update]:
            return [
                u for u in (*now.earlier, now) if u.epoch == now.epoch or not cleared_each_epoch
            ]

        return training.follows(
            lambda now: now.rate * sum(u.total for u in accumulated(now)) / now.size
        ) or training.follows(lambda now: now.rate * sum(u.mean for u in accumulated(now)))

    return follows(cleared_each_epoch=False) or follows(cleared_each_epoch=True)


UPDATE_REPEATED = Mistake(
    "update-repeated",
    "The update is applied once for each sample of the batch",
    "Which loop is your update inside, and how often does it run for one batch?",
)


@UPDATE_REPEATED.shows_in(Training)
def steps_n_times_the_mean(training: Training) -> bool:
    """If it was handed a sum, the likelier story is that it never took the mean."""
    return training.is_averaged and training.follows(lambda u: u.rate * u.total)


@UPDATE_REPEATED.shows_in(Training)
def makes_one_update_for_each_sample(training: Training) -> bool:
    try:
        counts = [(len(training.grader.batches(t)), t.case.settings) for t in training.trials]
    except BadBatches:
        return False
    return all(count == inputs["epochs"] * inputs["X"].shape[1] for count, inputs in counts)


SCHEDULE_COMPOUNDED = Mistake(
    "schedule-compounded",
    "The rate is decayed from its latest value instead of its first",
    "Write down your rate for three epochs. Which rate does the schedule's formula start from?",
)


@SCHEDULE_COMPOUNDED.shows_in(Training)
def decays_the_decayed_rate(training: Training) -> bool:
    def step(update: Update, epochs: list[int]) -> Array:
        first = update.rate_at(0)
        return first * math.prod(update.rate_at(n) / first for n in epochs) * update.mean

    return (
        training.follows(lambda u: step(u, list(range(u.epoch + 1))))
        or training.follows(lambda u: step(u, list(range(u.epoch))))  # at each epoch's end
        or training.follows(lambda u: step(u, [each.epoch for each in (*u.earlier, u)]))
    )


DECAY_SCHEDULE = Mistake(
    "decay-schedule",
    "The learning rate does not follow the decay schedule",
    "Write down the rate that the schedule gives for epochs 0, 1 and 2. Which rates do you use?",
)
RATE = r"\w*(rate|lr|alpha|eta)_?\w?"


@DECAY_SCHEDULE.is_repaired_by
def decaying_by_the_epoch(code: Code) -> Iterator[Rewrite]:
    decay, epoch = code.setting(r"\w*decay\w*"), code.setting(r"e|ep|epoch(_?(num|index|idx))?")
    rate = next((x for x in code.parameters if is_spelt(x, RATE) and x != decay), None)
    if not (decay and epoch and rate):
        return
    places: list[ast.expr] = []
    for each in code.statements:
        if isinstance(each, ast.Assign) and any(is_spelt(x, RATE) for x in stores(each)):
            places.append(each.value)
    if epoch in code.parameters:  # the function is the schedule itself
        places += [x.value for x in code.formulas if isinstance(x, ast.Return) and x.value]
    uses = [x for x in code.nodes if isinstance(x, ast.Name) and isinstance(x.ctx, ast.Load)]
    schedule = f"{rate} / (1 + {decay} * {epoch})"
    yield from ({place: expression(schedule)} for place in places)
    yield from ({x: expression(schedule)} for x in uses if x.id == rate)


SHORT_BATCH_DIVISOR = Mistake(
    "short-batch-divisor",
    "A short last batch is divided by the full batch size",
    "How many samples are in the last batch of an epoch?",
)


@SHORT_BATCH_DIVISOR.shows_in(Training)
def divides_by_the_nominal_size(training: Training) -> bool:
    return training.follows(lambda u: u.rate * u.total / u.inputs["batch_size"])
