"""Mistakes in an optimiser or a training loop."""

import math

import msgspec
import numpy as np

from autograder.judge.batches import batches_drawn, without_measurements
from autograder.judge.descent import Walk
from autograder.diagnosis.arrays import close
from autograder.diagnosis.evidence.graphs import SecondPass
from autograder.diagnosis.evidence.updates import Descent, Training, Update
from autograder.diagnosis.mistake import Mistake
from autograder.key.banks import DescentCase
from reference.arrays import Array

UPDATE_SIGN = Mistake(
    "update-sign",
    "The update goes uphill",
    "The gradient points to where the loss grows fastest. Which way do you want to go?",
)


@UPDATE_SIGN.shows_in(Descent)
def walks_uphill(descent: Descent) -> bool:
    is_opposite = descent.first_steps_are(lambda _, yours, right: close(yours, -right))
    return is_opposite and descent.is_cured_by_a_sign()


@UPDATE_SIGN.shows_in(Training)
def trains_uphill(training: Training) -> bool:
    return training.follows(lambda update: -update.rate * update.mean)


VELOCITY_LOST = Mistake(
    "velocity-lost",
    "The optimiser forgets its state between steps",
    "Your first step is right. How does the second one find out what the first one did?",
)


@VELOCITY_LOST.shows_in(Descent)
def takes_every_step_as_its_first(descent: Descent) -> bool:
    def restarted(walk: Walk, step: int) -> DescentCase:
        """A fresh walk from where this one stood. Its answer is the student's own next step."""
        path, weights = walk.walked.path, next(iter(walk.case.inputs))
        inputs = walk.case.inputs | {weights: path[step - 1]}
        return msgspec.structs.replace(walk.case, inputs=inputs, paths=(np.array([path[step]]),))

    if descent.exam.bank.engine or not descent.first_steps_are(lambda _, a, b: close(a, b)):
        return False
    walks = descent.run([restarted(walk, step) for walk in descent.walks for step in (1, 2)])
    return all(walk.steps_along(walk.case.paths[0]) == 1 for walk in walks)


STALE_GRADIENTS = Mistake(
    "stale-gradients",
    "Gradients from earlier steps leak into later ones",
    "Your first step is right. What is left over from it when the second begins?",
)


@STALE_GRADIENTS.shows_in(SecondPass)
def runs_the_first_graph_again(graphs: SecondPass) -> bool:
    """The old graph's nodes still hold their gradients, so each leaf gets a whole multiple."""
    right = [graph.case.gradients[step] for graph in graphs.all for step in graph.run.inputs]
    ratios = np.concatenate([graph.yours for graph in graphs.all]) / right
    return bool((ratios > 1).all()) and close(2 * ratios, np.round(2 * ratios))


@STALE_GRADIENTS.shows_in(Training)
def steps_by_all_the_gradients_so_far(training: Training) -> bool:
    def follows(cleared_each_epoch: bool) -> bool:
        def piled_up(now: Update) -> list[Update]:
            return [
                u for u in (*now.earlier, now) if u.epoch == now.epoch or not cleared_each_epoch
            ]

        return training.follows(
            lambda now: now.rate * sum(u.total for u in piled_up(now)) / now.size
        ) or training.follows(lambda now: now.rate * sum(u.mean for u in piled_up(now)))

    return follows(cleared_each_epoch=False) or follows(cleared_each_epoch=True)


UPDATE_REPEATED = Mistake(
    "update-repeated",
    "The update is applied once for each sample of the batch",
    "Which loop is your update inside, and how often does it run for one batch?",
)


@UPDATE_REPEATED.shows_in(Training)
def steps_n_times_the_mean(training: Training) -> bool:
    """If it was handed a sum, the likelier story is that it never took the mean."""
    return training.exam.bank.averaged and training.follows(lambda u: u.rate * u.total)


@UPDATE_REPEATED.shows_in(Training)
def makes_one_update_for_each_sample(training: Training) -> bool:
    counts = []
    for case, outcome in zip(training.exam.bank.cases, training.exam.outcomes, strict=True):
        if (trained := outcome.answer) is None:
            return False
        drawn = batches_drawn(trained.drawn, case.inputs)
        batches = without_measurements(drawn, case.inputs, trained.values["params"])
        counts.append((len(batches), case.inputs["epochs"] * case.inputs["X"].shape[1]))
    return all(updates == samples for updates, samples in counts)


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


SHORT_BATCH_DIVISOR = Mistake(
    "short-batch-divisor",
    "A short last batch is divided by the full batch size",
    "How many samples are in the last batch of an epoch?",
)


@SHORT_BATCH_DIVISOR.shows_in(Training)
def divides_by_the_nominal_size(training: Training) -> bool:
    return training.follows(lambda u: u.rate * u.total / u.inputs["batch_size"])
