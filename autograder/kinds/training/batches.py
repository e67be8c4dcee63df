"""Which batches a training loop really drew, and what the reference makes of them."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

import reference
from autograder.cases.compare import Pair, as_array, expect, flat_numbers, pair_up


class BadBatches(Exception):
    """The batches break a rule. The message says which."""


@dataclass
class Batch:
    params: Any  # as they stood when the batch was drawn
    call: int  # the first call of `gradient` at those parameters, from 0
    samples: list[int] = field(default_factory=list)


def batches_drawn(calls: Sequence[tuple[Any, Any, Any]], inputs: dict[str, Any]) -> list[Batch]:
    """Calls at the same parameters make one batch, so a loop may ask sample by sample."""
    batches: list[Batch] = []
    standing: Any = None
    for call, (params, x, y) in enumerate(calls):
        numbers = flat_numbers(params)
        if not batches or not np.array_equal(numbers, standing, equal_nan=numbers is not None):
            batches.append(Batch(params, call))
            standing = numbers
        batches[-1].samples += _identify(as_array(x), as_array(y), inputs["X"], inputs["Y"])
    return batches


def _identify(x: Any, y: Any, all_x: Any, all_y: Any) -> list[int]:
    if np.ndim(x) != 2 or np.ndim(y) != 2 or (len(x), len(y)) != (len(all_x), len(all_y)):
        raise BadBatches("a batch does not have the layout of X and Y")
    is_sample = np.isclose(x[:, :, None], all_x[:, None, :]).all(axis=0)
    if not is_sample.any(axis=1).all():
        raise BadBatches("a batch holds something that is not a sample of X")
    samples = is_sample.argmax(axis=1)
    if y.shape[1] != len(samples) or not np.allclose(y, all_y[:, samples]):
        raise BadBatches("a batch pairs samples of X with the targets of other samples")
    return list(samples.tolist())


def without_measurements(batches: list[Batch], inputs: dict[str, Any], final: Any) -> list[Batch]:
    """Leave out passes over all the data that only measure the loss for the learning curve."""
    everyone = list(range(inputs["X"].shape[1]))
    count = len(everyone)
    for batch in batches:
        while len(batch.samples) > count and sorted(batch.samples[:count]) == everyone:
            del batch.samples[:count]
        while len(batch.samples) > count and sorted(batch.samples[-count:]) == everyone:
            del batch.samples[-count:]
    ends = [flat_numbers(params) for params in (batches[-1].params, final)]
    return batches[:-1] if np.array_equal(*ends) else batches


def check_epochs(batches: Sequence[Batch], inputs: dict[str, Any]) -> None:
    count, size, epochs = inputs["X"].shape[1], inputs["batch_size"], inputs["epochs"]
    per_epoch = math.ceil(count / size)
    if not batches:
        raise BadBatches("it asks for gradients, but the parameters never change")
    if len(batches) != epochs * per_epoch:
        raise BadBatches(
            f"`gradient` is given new parameters {_times(len(batches))}, but {count} samples in "
            f"batches of {size} for {epochs} epochs make {epochs * per_epoch} updates"
        )
    for epoch in range(epochs):
        drawn = batches[epoch * per_epoch : (epoch + 1) * per_epoch]
        uses = Counter(sample for batch in drawn for sample in batch.samples)
        if odd := [sample for sample in range(count) if uses[sample] != 1]:
            raise BadBatches(
                f"epoch {epoch} uses sample {odd[0]} {_times(uses[odd[0]])}, "
                "but an epoch uses every sample once"
            )
        if (largest := max(len(batch.samples) for batch in drawn)) > size:
            raise BadBatches(f"a batch holds {largest} samples, but the batch size is {size}")


def _times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{count} times")


@dataclass(frozen=True)
class Replay:
    """The student's batches, run through the reference."""

    inputs: dict[str, Any]
    batches: Sequence[Batch]
    final: Any  # the parameters that the student returned

    def summed(self, params: Any, samples: Any = slice(None)) -> reference.Trace:
        """The loss and its gradients, summed over some samples."""
        w, b = reference.variable("w"), reference.variable("b")
        x, y = self.inputs["X"][:, samples], self.inputs["Y"][:, samples]
        loss = reference.squared_error(w @ x + b, y)
        return reference.backprop(loss, dict(zip("wb", params, strict=True)))

    def epoch_of(self, update: int) -> int:
        return int(update * self.inputs["epochs"] // len(self.batches))

    @cached_property
    def path(self) -> list[Any]:
        """The right parameters at the start and after each update."""
        path = [self.inputs["params"]]
        for update, batch in enumerate(self.batches):
            grads = self.summed(path[-1], batch.samples).grads
            mean = {name: total / len(batch.samples) for name, total in grads.items()}
            first_rate, decay = self.inputs["rate"], self.inputs["decay"]
            rate = reference.decayed_rate(first_rate, decay, self.epoch_of(update))
            params = dict(zip("wb", path[-1], strict=True))
            path.append(list(reference.sgd_step(params, mean, rate).values()))
        return path

    @cached_property
    def steps(self) -> list[list[Pair]]:
        """The student's parameters beside the right ones, at the start and after each update."""
        yours = [*(batch.params for batch in self.batches), self.final]
        pairs = zip(yours, self.path, strict=True)
        return [pair_up({"params": params}, expect({"params": right})) for params, right in pairs]

    def mean_loss(self, params: Any) -> float:
        return float(self.summed(params).value / self.inputs["X"].shape[1])

    def accepted_curves(self) -> list[Any]:
        """Each epoch's mean loss: as met, by sample or by batch, or measured at its end."""
        met = zip(self.path, self.batches, strict=False)
        losses = np.array([self.summed(params, batch.samples).value for params, batch in met])
        sizes = np.array([len(batch.samples) for batch in self.batches])
        losses, sizes = (a.reshape(self.inputs["epochs"], -1) for a in (losses, sizes))
        ends = self.path[sizes.shape[1] :: sizes.shape[1]]
        return [
            losses.sum(axis=1) / sizes.sum(axis=1),
            (losses / sizes).mean(axis=1),
            np.array([self.mean_loss(params) for params in ends]),
        ]
