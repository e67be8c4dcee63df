"""Put scalar graphs to the student's class."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import msgspec
import numpy as np

from autograder.judge.bench import Bench
from autograder.judge.compare import OF_LARGEST, RELATIVE
from autograder.judge.stand_ins import OpStandIns
from autograder.key.banks import GraphCase
from autograder.sandbox import ABSENT, Fault

Reading = float | str  # a number, or a few words on what stood in its place
DEPTH_SLACK = 20  # rounding grows with depth, whereas faults in traversal are never subtle


class Traced(msgspec.Struct, frozen=True):
    values: list[Reading] = []
    gradients: list[Reading] = []
    malformed: str | None = None


class Readings(msgspec.Struct, frozen=True):
    readings: Any  # each graph's values, then its gradients


class Run(msgspec.Struct, frozen=True):
    """One graph, and the student's numbers at each of its steps."""

    case: GraphCase
    traced: Traced
    fault: Fault | None
    printed: str

    @property
    def inputs(self) -> list[int]:
        """The steps whose gradients count. An engine need not keep those of inner nodes."""
        return self.case.graded_inputs

    @property
    def wrong_values(self) -> list[int]:
        return self._wrong(self.traced.values, self.case.values, self.case.nodes)

    @property
    def wrong_gradients(self) -> list[int]:
        return self.wrong_gradients_among(self.inputs)

    @property
    def is_right(self) -> bool:
        return not self.wrong_values and not self.wrong_gradients

    @property
    def gradients_are_zero(self) -> bool:
        nothing = ([0.0], ["None"], [ABSENT])
        return all(self.traced.gradients[n : n + 1] in nothing for n in self.inputs)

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
    twice: bool = False  # report the second of two passes over the same leaves
    stand_ins: OpStandIns | None = None  # in force while the tested steps run

    def run(self, cases: Sequence[GraphCase], **options: Any) -> list[Run]:
        request = {"names": self.names, "preset": self.preset, **options}
        requests = [request | {"steps": case.steps, "inputs": case.inputs} for case in cases]
        driver, answer = "engine.graph_twice" if self.twice else "engine.graph", None
        if self.stand_ins:
            driver, answer = "engine_put_right.graph", self.stand_ins.answer
            for each, case in zip(requests, cases, strict=True):
                each |= {"tested": case.tested, "put_right": self.stand_ins.ops}
        outcomes = self.bench.call(driver, requests, Traced, answer)
        return [
            Run(case, outcome.answer or Traced(), outcome.fault, outcome.printed)
            for case, outcome in zip(cases, outcomes, strict=False)
        ]

    def run_many(self, cases: Sequence[GraphCase]) -> list[Run]:
        """The same in one message. If anything but numbers comes of it, go graph by graph."""
        if self.stand_ins or len(cases) < 2:
            return self.run(cases)
        graphs = [(case.steps, case.inputs) for case in cases]
        request = {"names": self.names, "cases": graphs, "preset": self.preset}
        (outcome,) = self.bench.call("engine.graphs", [request], Readings)
        found = outcome.answer and outcome.answer.readings
        count = 2 * sum(len(case.steps) for case in cases)
        is_plain = (
            isinstance(found, np.ndarray) and found.dtype == float and found.shape == (count,)
        )
        if outcome.printed or not is_plain:
            return self.run(cases)
        readings, runs = iter(np.asarray(found).tolist()), []
        for case in cases:
            values = list(islice(readings, len(case.steps)))
            runs.append(Run(case, Traced(values, list(islice(readings, len(values)))), None, ""))
        return runs

    def run_at(self, case: GraphCase, inputs: dict[str, float], **options: Any) -> Traced:
        """The same graph at another point."""
        return self.run([msgspec.structs.replace(case, inputs=inputs)], **options)[0].traced
