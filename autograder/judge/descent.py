"""The exam for an optimiser: many steps down a bowl, beside the reference's."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np

from autograder import snippets
from autograder.judge import suspicion
from autograder.judge.bench import Bench
from autograder.judge.compare import Pair, as_array, mismatch, pair_up, stored_number
from autograder.judge.finding import Finding
from autograder.judge.stand_ins import StandIns
from autograder.judge.trials import flat_numbers
from autograder.key.banks import DescentBank, DescentCase
from autograder.result import Curves, Failure, Symptom
from autograder.sandbox import Fault


class Walked(msgspec.Struct, frozen=True):
    path: list[Any] = []
    malformed: str | None = None


@dataclass(frozen=True)
class Walk:
    """One case, and the weights after each of the student's steps."""

    case: DescentCase
    walked: Walked
    fault: Fault | None
    printed: str

    @property
    def start(self) -> Any:
        return next(iter(self.case.inputs.values()))

    def steps(self, path: Any) -> list[Pair]:
        """The student's weights beside those of `path`, step by step."""
        yours = self.walked.path + [None] * len(path)
        return [pair_up({"w": w}, {"w": right})[0] for w, right in zip(yours, path, strict=False)]

    def steps_along(self, path: Any) -> int:
        """How many steps agree before the first that diverges."""
        if Pair("path", as_array(self.walked.path), path).is_right:
            return len(path)
        return next((n for n, pair in enumerate(self.steps(path)) if not pair.is_right), len(path))


class DescentExam:
    walks: list[Walk]

    def __init__(self, bench: Bench, bank: DescentBank, stand_ins: StandIns) -> None:
        self.bench, self.bank, self.stand_ins = bench, bank, stand_ins
        self.function = bank.call.function

    def run(self, cases: Sequence[DescentCase]) -> list[Walk]:
        request: dict[str, Any]
        if self.bank.engine:
            driver, request = "nodes", {"function": self.function, "names": self.bank.engine}
        else:
            driver, request = "arrays", {"call": self.bank.call, "put_right": self.stand_ins.calls}
        requests = [
            request | {"inputs": case.inputs, "target": case.target, "steps": len(case.paths[0])}
            for case in cases
        ]
        outcomes = self.bench.call(f"descent.{driver}", requests, Walked, self.stand_ins.answer)
        return [
            Walk(case, outcome.answer or Walked(), outcome.fault, outcome.printed)
            for case, outcome in zip(cases, outcomes, strict=False)
        ]

    def finding(self) -> Finding:
        if unloadable := self.bench.unloadable(self.function):
            return Finding(share=0, failure=unloadable)
        self.walks = self.run(self.bank.cases)
        # One accepted formula must fit every case.
        progress = [
            [walk.steps_along(walk.case.paths[formula]) for walk in self.walks]
            for formula in range(len(self.bank.cases[0].paths))
        ]
        best = max(progress, key=sum)
        for walk, steps in zip(self.walks, best, strict=True):
            path = walk.case.paths[progress.index(best)]
            if steps < len(path):
                failure = self._failure(walk, path, steps + 1)
                return Finding(
                    share=0, failure=failure, concerns=self._concerns(walk), evidence=self
                )
        return Finding()

    def _failure(self, walk: Walk, path: Any, step: int) -> Failure:
        bench, pairs = self.bench, walk.steps(path)
        wrong = Pair(self._label(), pairs[step - 1].yours, pairs[step - 1].expected)
        facts: dict[str, Any] = {"code": self._code(walk.case, step), "printed": walk.printed}
        if walk.fault:
            facts["code"] = self._code(walk.case, len(path))
            return bench.fault_failure(walk.fault, self.function, **facts)
        if not wrong.is_numeric:
            detail = walk.walked.malformed or wrong.yours
            is_spelt_out = not walk.walked.malformed and len(self.bank.call.results) > 1
            if detail == "None" and (is_spelt_out or bench.looks_blank(self.function)):
                return bench.failure(Symptom.UNWRITTEN, self.function)
            return bench.failure(Symptom.FORM, self.function, detail=detail, **facts)
        if np.array_equal(wrong.yours, walk.start) and bench.looks_blank(self.function):
            return bench.failure(Symptom.UNWRITTEN, self.function)
        curves = Curves(
            yours=_curve(walk, [pair.yours for pair in pairs if pair.fits]),
            expected=_curve(walk, path),
        )
        symptom, numbers = mismatch([wrong], Symptom.UPDATE)
        return bench.failure(symptom, self.function, curves=curves, step=step, **facts, **numbers)

    def _label(self) -> str:
        weights, engine = self.bank.call.parameters[0], self.bank.engine
        return f"[p.{engine['data']} for p in {weights}]" if engine else weights

    def _code(self, case: DescentCase, steps: int) -> str:
        call, engine = self.bank.call, self.bank.engine
        weights, second = call.parameters[:2]
        if engine:
            setup = snippets.assignments(
                {second: case.inputs[second], "targets": case.target.tolist()}
            )
            start = case.inputs[weights].tolist()
            setup = f"{weights} = [{engine['Value']}(w) for w in {start}]\n{setup}"
            gradient = (
                f"for p, target in zip({weights}, targets):\n"
                f"        p.{engine['grad']} = p.{engine['data']} - target"
            )
        else:
            setup = snippets.assignments(case.inputs | {"target": case.target})
            gradient = f"{second} = {weights} - target"
        return snippets.script(
            self.bench.glue.pasteable([self.function]),
            setup,
            f"for step in range({steps}):\n    {gradient}\n    {snippets.call_line(call)}",
            snippets.printing([self._label()]),
        )

    def _concerns(self, walk: Walk) -> tuple[str, ...]:
        if walk.fault:
            return ()
        repeats = [walk, *self.run([walk.case] * 2)]
        answers = [flat_numbers({"path": again.walked.path}, ["path"]) for again in repeats]
        return suspicion.varying(self.bench.student_name(self.function), answers)


def _curve(walk: Walk, path: Any) -> tuple[float | str, ...]:
    losses = (np.sum((w - walk.case.target) ** 2) / 2 for w in [walk.start, *path])
    return tuple(stored_number(float(loss)) for loss in losses)
