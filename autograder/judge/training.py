"""The exam for a training loop: replay the batches that it drew, in the reference."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import msgspec
import numpy as np

import reference
from autograder import snippets
from autograder.judge.batches import (
    BadBatches,
    Batch,
    batches_drawn,
    check_epochs,
    without_measurements,
)
from autograder.judge.bench import Bench, Outcome
from autograder.judge.compare import Pair, all_right, mismatch, pair_up, stored_number
from autograder.judge.finding import Finding
from autograder.judge.stand_ins import StandIns
from autograder.key.banks import TrainingBank
from autograder.result import Curves, Failure, Symptom

CURVE_COST = 0.2  # the share of the marks lost when every update is right but the curve is not

_GRADIENT_SOURCE = """def gradient(params, X, Y):
    W, b = params
    X, Y = {reshape}
    print("a batch of", X.shape[1], "at", W.tolist(), b.tolist())
    error = W @ X + b - Y
    return (error**2).sum() / 2{mean}, [error @ X.T{mean}, error.sum(axis=1, keepdims=True){mean}]
"""


class Trained(msgspec.Struct, frozen=True):
    drawn: list[tuple[Any, Any, Any]] = []  # the parameters, X and Y of each call for gradients
    values: dict[str, Any] = {}
    malformed: str | None = None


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
        return [pair_up({"params": params}, {"params": right}) for params, right in pairs]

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


class TrainingExam:
    def __init__(self, bench: Bench, bank: TrainingBank, stand_ins: StandIns) -> None:
        self.bench, self.bank, self.stand_ins = bench, bank, stand_ins
        self.function = bank.call.function
        self.replays: list[Replay] = []  # of the cases whose batches were in order

    def finding(self) -> Finding:
        bank = self.bank
        if unloadable := self.bench.unloadable(self.function):
            return Finding(share=0, failure=unloadable)
        request = {
            "call": bank.call,
            "in_rows": bank.in_rows,
            "averaged": bank.averaged,
            "put_right": self.stand_ins.calls,
        }
        requests = [request | {"inputs": case.inputs} for case in bank.cases]
        self.outcomes = self.bench.call("training.run", requests, Trained, self.stand_ins.answer)
        judged = zip(bank.cases, self.outcomes, strict=False)
        failures = [self._update_failure(case.inputs, outcome) for case, outcome in judged]
        if failure := next(filter(None, failures), None):
            return Finding(share=0, failure=failure, evidence=self)
        if "curve" in bank.call.results:
            curves = map(self._curve_failure, self.replays, self.outcomes)
            if failure := next(filter(None, curves), None):
                return Finding(share=1 - CURVE_COST, failure=failure, evidence=self)
        return Finding()

    def _update_failure(self, inputs: dict[str, Any], outcome: Outcome[Trained]) -> Failure | None:
        trained, failure = outcome.answer or Trained(), partial(self._failure, inputs, outcome)
        if outcome.fault:
            facts = {"code": self._code(inputs), "printed": outcome.printed}
            return self.bench.fault_failure(outcome.fault, self.function, **facts)
        if not trained.drawn and self.bench.looks_blank(self.function):
            return self.bench.failure(Symptom.UNWRITTEN, self.function)
        if not trained.drawn:
            return failure(Symptom.BATCHES, detail="it never asks for a gradient")
        if trained.malformed:
            return failure(Symptom.FORM, detail=trained.malformed)
        final = trained.values.get("params")
        try:
            batches = without_measurements(batches_drawn(trained.drawn, inputs), inputs, final)
            check_epochs(batches, inputs)
        except BadBatches as rule:
            return failure(Symptom.BATCHES, detail=str(rule))

        self.replays.append(replay := Replay(inputs, batches, final))
        for step, pairs in enumerate(replay.steps):
            if not all_right(pairs):
                symptom, facts = mismatch(pairs, Symptom.UPDATE)
                return failure(symptom, step=step, curves=_curves(replay), **facts)
        return None

    def _curve_failure(self, replay: Replay, outcome: Outcome[Trained]) -> Failure | None:
        values = (outcome.answer or Trained()).values
        options = [pair_up(values, {"curve": curve}) for curve in replay.accepted_curves()]
        if any(map(all_right, options)):
            return None
        symptom, facts = mismatch(options[0], Symptom.VALUE)
        return self._failure(replay.inputs, outcome, symptom, **facts)

    def _failure(
        self, inputs: dict[str, Any], outcome: Outcome[Trained], symptom: Symptom, **facts: Any
    ) -> Failure:
        facts |= {"code": self._code(inputs), "printed": outcome.printed}
        return self.bench.failure(symptom, self.function, **facts)

    def _code(self, inputs: dict[str, Any]) -> str:
        bank = self.bank
        shown = {name: value for name, value in inputs.items() if name in bank.call.parameters}
        reshape = "np.reshape(X, (W.shape[1], -1)), np.reshape(Y, (len(W), -1))"
        if bank.in_rows:
            shown |= {"X": inputs["X"].T, "Y": inputs["Y"].T}
            reshape = "np.atleast_2d(X).T, np.atleast_2d(Y).T"
        return snippets.script(
            self.bench.glue.pasteable([self.function]),
            _GRADIENT_SOURCE.format(reshape=reshape, mean=" / X.shape[1]" if bank.averaged else ""),
            snippets.assignments(shown),
            snippets.call_line(bank.call),
            snippets.printing(name for name in ("params", "curve") if name in bank.call.results),
        )


def _curves(replay: Replay) -> Curves:
    sound = ([pair.yours for pair in pairs] for pairs in replay.steps if all(p.fits for p in pairs))
    return Curves(
        yours=tuple(stored_number(replay.mean_loss(params)) for params in sound),
        expected=tuple(stored_number(replay.mean_loss(params)) for params in replay.path),
    )
