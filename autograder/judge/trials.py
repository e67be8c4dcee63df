"""Put the cases of a Function, Layer or Loss to the student, and line up the answers."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

import msgspec
import numpy as np

from autograder.assignment.signatures import Call, Task
from autograder.assignment.sizes import calculate
from autograder.judge.bench import Bench
from autograder.judge.compare import Pair, all_right, as_array, pair_up
from autograder.judge.stand_ins import StandIns
from autograder.key.banks import Case, FunctionBank
from autograder.nests import leaves, map_leaves
from autograder.sandbox import Fault


class Convention(NamedTuple):
    """One accepted way to scale a problem's value and gradients."""

    scale: float | str = 1
    penalty_scale: float | str = 1

    def expected(self, case: Case) -> dict[str, Any]:
        if self == (1, 1):
            return case.expected
        scale, penalty_scale = (calculate(formula, case.sizes.__getitem__) for formula in self)
        penalty = leaves(case.penalty)

        def rescale(label: str, whole: Any) -> Any:
            part = penalty.get(label, 0)
            return scale * (whole - part) + penalty_scale * part

        return dict(map_leaves(rescale, case.expected))


class Returned(msgspec.Struct, frozen=True):
    values: dict[str, Any] = {}
    malformed: tuple[str, str] | None = None  # the function, and what it returned
    changed: list[tuple[str, str]] = []  # the function, and its argument


@dataclass(frozen=True)
class Trial:
    """One case, and what came back for it."""

    task: Task
    calls: Sequence[Call]
    case: Case
    convention: Convention
    returned: Returned
    fault: Fault | None
    printed: str

    @cached_property
    def values(self) -> list[Pair]:
        return self._pairs(self.task.values)

    @cached_property
    def gradients(self) -> list[Pair]:
        return self._pairs(self.task.gradients)

    @cached_property
    def values_are_right(self) -> bool:
        return all_right(self.values)

    @cached_property
    def gradients_are_right(self) -> bool:
        return all_right(self.gradients)

    def _pairs(self, names: Iterable[str]) -> list[Pair]:
        expected = self.convention.expected(self.case)
        return pair_up(self.returned.values, {name: expected[name] for name in names})


class Examiner:
    """Runs one problem's functions."""

    def __init__(self, bench: Bench, bank: FunctionBank, stand_ins: StandIns) -> None:
        self.bench, self.bank, self.task, self.stand_ins = bench, bank, bank.task, stand_ins
        self.convention = Convention(bank.scales[0], bank.penalty_scales[0])

    def run(self, cases: Sequence[Case], calls: Sequence[Call] = ()) -> list[Trial]:
        """Make all the task's calls, or just the given ones."""
        task, calls = self.task, calls or self.task.calls
        request = {
            "calls": calls,
            "wanted": [*self.task.values, *self.task.gradients],
            "put_right": self.stand_ins.calls,
        }
        requests = [request | {"inputs": case.inputs} for case in cases]
        outcomes = self.bench.call("calls.run", requests, Returned, self.stand_ins.answer)
        return [
            Trial(task, calls, case, self.convention, o.answer or Returned(), o.fault, o.printed)
            for case, o in zip(cases, outcomes, strict=False)
        ]

    def ask(self, inputs: dict[str, Any], calls: Sequence[Call] = ()) -> dict[str, Any]:
        """What the student returns, by name, for inputs of our choosing. Empty if it fails."""
        (trial,) = self.run([Case(inputs=inputs)], calls)
        return trial.returned.values

    def adopt_convention(self, trials: Sequence[Trial]) -> None:
        """Take the accepted convention that fits best. The values decide, then the gradients."""

        def fit(convention: Convention) -> tuple[int, int]:
            seen = self.reread(trials, convention)
            return sum(t.values_are_right for t in seen), sum(t.gradients_are_right for t in seen)

        accepted = [Convention(*c) for c in product(self.bank.scales, self.bank.penalty_scales)]
        if len(accepted) > 1:
            self.convention = max(accepted, key=fit)

    def reread(self, trials: Sequence[Trial], convention: Convention) -> list[Trial]:
        return [replace(trial, convention=convention) for trial in trials]


def flat_numbers(values: dict[str, Any], names: Iterable[str]) -> Any:
    """All the numbers under these names in one flat array, or None if any are missing."""
    parts = [as_array(leaf) for leaf in leaves({n: values.get(n) for n in names}).values()]
    if not parts or any(isinstance(part, str) for part in parts):
        return None
    return np.concatenate([part.ravel() for part in parts])
