"""Put graphs to the student's class, as it is or with some of its parts replaced."""

from collections.abc import Collection, Sequence
from functools import partial
from typing import Any

import numpy as np

from autograder.cases.loaded import NO_PATCHES, LoadedSubmission, Patches
from autograder.cases.trial import Trial
from autograder.kinds.engine.graph_case import GraphCase, Names, problem_of
from autograder.sandbox.worker.script import OpMethods, UseReferenceOps
from reference.scalar_ops import OPS

GraphTrial = Trial[GraphCase]


class Runner:
    """It remembers its trials, since blame asks about the same graphs many times."""

    def __init__(
        self, work: LoadedSubmission, patches: Patches = NO_PATCHES, plain: "Runner | None" = None
    ) -> None:
        self.work, self.patches = work, patches
        self.asked: set[str] = set()  # the problems whose stand-ins have answered
        self.hang: GraphTrial | None = None  # of a backward pass that never ends on any graph
        self._plain = plain  # what passes on the class as it is needs no stand-ins
        self._trials: dict[int, GraphTrial] = {}

    def run(self, cases: Sequence[GraphCase]) -> list[GraphTrial]:
        """A timeout or a death cuts the list short."""
        if self.hang and cases and cases[0].gradients:
            return [Trial(cases[0], self.hang.reply)]
        trials = []
        for place, case in enumerate(cases):
            if not (trial := self._known(case)):
                self._run_new(cases[place:])
                trial = self._trials[id(case)]
            trials.append(trial)
            if trial.is_fatal:
                break
        return trials

    def _run_new(self, cases: Sequence[GraphCase]) -> None:
        """In one batch, up to any case that is known to be fatal."""
        new = []
        for case in cases:
            if not (trial := self._known(case)):
                new.append(case)
            elif trial.is_fatal:
                break
        self._trials |= {id(trial.case): trial for trial in self.afresh(new)}

    def afresh(self, cases: Sequence[Any]) -> list[Trial[Any]]:
        return self.work.run(cases, self.patches)

    def again(self, cases: Sequence[Any]) -> list[Trial[Any]]:
        """Afresh, and as in `run`, with no stand-ins for a case that has passed without them."""
        needs_none = self._plain and all(self._plain._has_passed(case) for case in cases)
        return self.work.run(cases) if needs_none else self.afresh(cases)

    def _has_passed(self, case: GraphCase) -> bool:
        return id(case) in self._trials and self._trials[id(case)].is_right

    def _known(self, case: GraphCase) -> GraphTrial | None:
        owner = self._plain if self._plain and self._plain._has_passed(case) else self
        return owner._trials.get(id(case))

    def replacing(
        self, names: Names, problems: Collection[str], on_numbers: bool = True
    ) -> "Runner":
        """A runner with stand-ins for these problems' ops too."""
        runner = Runner(self.work, self.patches, self._plain or self)
        ops = [op for op in OPS if problem_of(op) in problems]
        methods = [OpMethods(op, (names.method(op), *(OPS[op].helpers or [op]))) for op in ops]
        changes = [UseReferenceOps(names, tuple(methods), on_numbers=on_numbers)] if ops else []
        if "constants" in problems:
            binary = [op for op, spec in OPS.items() if spec.is_binary and spec.operator]
            methods = [OpMethods(op, (names.method(op),), names.method(op, True)) for op in binary]
            changes.append(UseReferenceOps(names, tuple(methods), on_nodes=False))
        runner.patches += Patches(tuple(changes), {op: partial(runner._answer, op) for op in OPS})
        return runner

    def _answer(self, op: str, *numbers: Any) -> tuple[float, list[float]]:
        """An op's value and local slopes. A number beyond its inputs is an exponent."""
        self.asked.add(problem_of(op))
        rule, count = OPS[op].op.rule, OPS[op].op.input_count
        inputs, rest = [np.float64(x) for x in numbers[:count]], numbers[count:]
        value, backward = rule(*inputs, **({"exponent": float(*rest)} if rest else {}))
        return float(value), [float(slope) for slope in backward(np.float64(1))]
