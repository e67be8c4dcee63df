"""Try one op of an engine in each of its roles."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from autograder.judge import suspicion
from autograder.judge.consistency import Claim, Point, is_own_derivative, moved
from autograder.judge.engine.runs import Reading, Run, Runner
from autograder.key.banks import OpBank, Role


@dataclass
class OpExam:
    runner: Runner
    bank: OpBank
    forward_misses: list[Run] = field(default_factory=list)
    # For each role that was tried: one run for each check, and those of them that failed.
    runs: dict[Role, list[Run]] = field(default_factory=dict)
    misses: dict[Role, list[Run]] = field(default_factory=dict)

    @property
    def is_right(self) -> bool:
        return not self.forward_misses and not any(self.misses.values())

    @property
    def backward_misses(self) -> list[Run]:
        return [run for role in Role for run in self.misses.get(role, ())]

    @property
    def has_faults(self) -> bool:
        return any(run.fault or run.traced.malformed for run in self.runs[Role.ALONE])

    @property
    def hangs(self) -> bool:
        return any(run.fault and run.fault.kind == "timeout" for run in self.runs[Role.ALONE])

    def passes_some(self, role: Role) -> bool:
        return len(self.misses[role]) < len(self.runs[role])

    def try_alone(self, backward: bool = True) -> None:
        cases = [check.forms[0] for check in self.bank.checks if check.role is Role.ALONE]
        runs = self.runs[Role.ALONE] = self.runner.run(cases, backward=backward)
        self.misses[Role.ALONE] = [run for run in runs if run.wrong_gradients]
        if backward and any(run.fault for run in runs):
            runs = self.runner.run(cases, backward=False)
        self.forward_misses = [run for run in runs if run.wrong_values]

    def try_role(self, role: Role, helpers: Collection[str]) -> None:
        """A check must fail with every helper to count, since a helper may be the faulty one."""
        if self.has_faults:
            return
        usable = (
            [form for form in check.forms if form.uses_only(helpers)]
            for check in self.bank.checks
            if check.role is role
        )
        checks = [forms for forms in usable if forms]
        runs = self.runner.run_many([forms[0] for forms in checks])
        self.misses[role] = []
        for n, (run, forms) in enumerate(zip(runs, checks, strict=False)):
            if not run.wrong_gradients:
                continue
            others = self.runner.run(forms[1:])
            runs[n] = next((other for other in others if not other.wrong_gradients), run)
            if runs[n] is run:
                self.misses[role].append(run)
        self.runs[role] = runs

    def is_consistent(self) -> bool:
        """Wherever the numbers are wrong, the gradients must be the derivatives of the values."""
        suspects = [run for role in Role for run in self.runs.get(role, ()) if not run.is_right]
        if any(numbers_of(run) is None for run in suspects):
            return False
        one_of_each_shape = {run.case.steps: run for run in suspects}.values()
        return is_own_derivative(map(self._claim, one_of_each_shape))

    def _claim(self, run: Run) -> Claim:
        def forward(point: Point) -> float:
            traced = self.runner.run_at(run.case, {**run.case.inputs, **point}, backward=False)
            root = numbers(traced.values, [len(run.case.steps) - 1])
            return np.nan if root is None else float(root[0])

        gradient = {run.case.steps[n][1]: run.traced.gradients[n] for n in run.inputs}
        return forward, {name: run.case.inputs[name] for name in gradient}, gradient

    def concerns(self, function: str) -> tuple[str, ...]:
        alone = [run for run in self.runs[Role.ALONE] if numbers_of(run) is not None]
        value_errors = [_error(run.traced.values, run.case.values, [-1]) for run in alone]
        errors = [_error(run.traced.gradients, run.case.gradients, run.inputs) for run in alone]
        is_off = suspicion.is_inexact(errors) or suspicion.is_inexact(value_errors)
        suspects = self.forward_misses or self.backward_misses or (alone if is_off else [])
        if not suspects:
            return ()

        def gradients_near(distance: float) -> Any:
            traced = self.runner.run_at(alone[0].case, moved(alone[0].case.inputs, distance))
            return numbers(traced.gradients, alone[0].inputs)

        return varying(self.runner, suspects[0], function) or suspicion.finite_differences(
            function, value_errors, errors, gradients_near
        )


def varying(runner: Runner, run: Run, function: str) -> tuple[str, ...]:
    if run.fault and run.fault.kind != "raised":
        return ()
    repeats = [run, *runner.run([run.case] * 2, backward=bool(run.traced.gradients or run.fault))]
    return suspicion.varying(function, [numbers_of(again) for again in repeats])


def numbers(readings: list[Reading], steps: Iterable[int]) -> Any:
    """The readings at these steps, or None unless all are numbers."""
    found = [readings[n] if n < len(readings) else "" for n in steps]
    return None if any(isinstance(x, str) for x in found) else np.array(found)


def numbers_of(run: Run) -> Any:
    """The root's value and the inputs' gradients."""
    value = numbers(run.traced.values, [len(run.case.steps) - 1])
    gradients = numbers(run.traced.gradients, run.inputs)
    return None if value is None or gradients is None else np.concatenate([value, gradients])


def _error(yours: list[Any], expected: Any, steps: Iterable[int]) -> float:
    return float(max(abs(yours[n] - expected[n]) / (abs(expected[n]) or 1) for n in steps))
