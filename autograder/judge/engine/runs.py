"""Put scalar graphs to the student's class."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import msgspec

from autograder.judge.bench import Bench
from autograder.judge.compare import OF_LARGEST, RELATIVE
from autograder.judge.stand_ins import OpStandIns
from autograder.key.banks import GraphCase
from autograder.key.engine_ops import HELPER_INPUT
from autograder.sandbox import Fault

Reading = float | str  # a number, or a few words on what stood in its place
DEPTH_SLACK = 20  # rounding grows with depth, whereas faults in traversal are never subtle


class Traced(msgspec.Struct, frozen=True):
    values: list[Reading] = []
    gradients: list[Reading] = []
    malformed: str | None = None


@dataclass(frozen=True, slots=True)
class Run:
    """One graph, and the student's numbers at each of its steps."""

    case: GraphCase
    traced: Traced
    fault: Fault | None
    printed: str

    @property
    def inputs(self) -> list[int]:
        """The steps whose gradients count. An engine need not keep those of inner nodes."""
        helper = ("variable", HELPER_INPUT) if self.case.tested else None
        return [
            n for n, step in enumerate(self.case.steps) if step[0] == "variable" and step != helper
        ]

    @property
    def wrong_values(self) -> list[int]:
        nodes = [n for n, step in enumerate(self.case.steps) if step[0] != "constant"]
        return self._wrong(self.traced.values, self.case.values, nodes)

    @property
    def wrong_gradients(self) -> list[int]:
        return self.wrong_gradients_among(self.inputs)

    @property
    def is_right(self) -> bool:
        return not self.wrong_values and not self.wrong_gradients

    @property
    def gradients_are_zero(self) -> bool:
        return all(self.traced.gradients[n : n + 1] in ([0.0], ["None"]) for n in self.inputs)

    def wrong_gradients_among(self, steps: Sequence[int]) -> list[int]:
        return self._wrong(self.traced.gradients, self.case.gradients, steps)

    def _wrong(
        self, yours: Sequence[Reading], expected: Sequence[float], steps: Sequence[int]
    ) -> list[int]:
        if len(yours) != len(expected):
            return list(steps)
        looser = 1 if self.case.tested else DEPTH_SLACK
        relative, slack = looser * RELATIVE, looser * OF_LARGEST / 5 * max(map(abs, expected))
        return [
            n
            for n in steps
            if isinstance(number := yours[n], str)
            or not abs(number - expected[n]) <= relative * abs(expected[n]) + slack
        ]


@dataclass(frozen=True)
class Runner:
    bench: Bench
    names: dict[str, str]
    preset: bool = False  # set the root's gradient to 1 before the backward pass
    stand_ins: OpStandIns | None = None  # in force while the tested steps run

    def run(self, cases: Sequence[GraphCase], **options: Any) -> list[Run]:
        request = {"names": self.names, "preset": self.preset, **options}
        requests = [request | {"steps": case.steps, "inputs": case.inputs} for case in cases]
        driver, answer = "engine.graph", None
        if self.stand_ins:
            driver, answer = "engine_put_right.graph", self.stand_ins.answer
            for each, case in zip(requests, cases, strict=True):
                each |= {"tested": case.tested, "put_right": self.stand_ins.ops}
        outcomes = self.bench.call(driver, requests, Traced, answer)
        return [
            Run(case, outcome.answer or Traced(), outcome.fault, outcome.printed)
            for case, outcome in zip(cases, outcomes, strict=False)
        ]

    def run_at(self, case: GraphCase, inputs: dict[str, float], **options: Any) -> Traced:
        """The same graph at another point."""
        return self.run([msgspec.structs.replace(case, inputs=inputs)], **options)[0].traced
