"""The exam for a Function, Layer or Loss."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from autograder import snippets
from autograder.assignment.signatures import Call
from autograder.assignment.sizes import calculate
from autograder.judge import suspicion
from autograder.judge.compare import Pair, mismatch
from autograder.judge.consistency import Claim, Point, is_own_derivative, moved
from autograder.judge.finding import HALF, Finding
from autograder.judge.stand_ins import StandIns
from autograder.judge.trials import Examiner, Trial, flat_numbers
from autograder.nests import map_leaves
from autograder.result import Failure, Remark, Symptom


class FunctionExam(Examiner):
    forward: list[Trial]  # in which the values are judged
    backward: list[Trial]  # and the gradients; the same trials, unless something raised

    def finding(self) -> Finding:
        task = self.task
        if unloadable := self.bench.unloadable(task.forward.function):
            return Finding(share=0, failure=unloadable)
        no_backward = self.bench.unloadable(task.calls[-1].function)
        self._run_cases(has_backward=no_backward is None)

        bad_value = next((t for t in self.forward if not t.values_are_right), None)
        bad_gradient = next((t for t in self.backward if not t.gradients_are_right), None)
        forward = self._failure(bad_value, task.forward) if bad_value else self._further_checks()
        backward = (
            self._failure(bad_gradient, task.calls[-1], True) if bad_gradient else no_backward
        )
        concerns = self._concerns(bad_value or bad_gradient or self.forward[0])
        if not forward and not backward:
            return replace(self._finishing_touches(), concerns=concerns)
        has_halves = bool(task.gradients) and not self.bank.forward_is_given
        earned = (forward is None) + (backward is None) if has_halves else 0
        return Finding(
            share=HALF * earned,
            failure=forward or backward,
            is_consistent=bool(has_halves and bad_value and bad_gradient) and self._is_consistent(),
            concerns=concerns,
            evidence=self,
        )

    def _run_cases(self, has_backward: bool) -> None:
        task, cases = self.task, self.bank.cases
        self.forward = self.run(cases, task.calls if has_backward else [task.forward])
        self.backward = self.forward if has_backward else []
        if task.backward and any(t.fault or t.returned.malformed for t in self.backward):
            self.forward = self.run(cases, [task.forward])
            if not set(task.backward.parameters) & set(task.forward.results):
                self.backward = self.run(cases, [task.backward])
        self.adopt_convention(self.forward)
        self.forward = self.reread(self.forward, self.convention)
        self.backward = self.reread(self.backward, self.convention)

    def _further_checks(self) -> Failure | None:
        findings = (FunctionExam(self.bench, b, StandIns()).finding() for b in self.bank.also)
        failures = (finding.failure for finding in findings if finding.failure)
        return next((f for f in failures if f.symptom is not Symptom.MUTATION), None)

    def _failure(self, trial: Trial, call: Call, of_gradients: bool = False) -> Failure:
        pairs = trial.gradients if of_gradients else trial.values
        wrong = next(pair for pair in pairs if not pair.is_right)
        facts: dict[str, Any] = {
            "code": self._code(trial, call, [pair.label for pair in pairs if not pair.is_right]),
            "printed": trial.printed,
        }
        if trial.fault:
            return self.bench.fault_failure(trial.fault, call.function, **facts)
        if self._is_placeholder(trial, call, wrong, of_gradients):
            return self.bench.failure(Symptom.UNWRITTEN, call.function)
        if trial.returned.malformed:
            detail = trial.returned.malformed[1]
            return self.bench.failure(Symptom.FORM, call.function, detail=detail, **facts)
        symptom, numbers = mismatch(pairs, Symptom.GRADIENT if of_gradients else Symptom.VALUE)
        return self.bench.failure(symptom, call.function, **facts, **numbers)

    def _is_placeholder(self, trial: Trial, call: Call, wrong: Pair, of_gradients: bool) -> bool:
        """Starter code returns None, or zeros, and does no arithmetic."""
        if malformed := trial.returned.malformed:
            return malformed[1] == "None" and self.bench.looks_blank(call.function)
        if not wrong.is_numeric:
            is_spelt_out = len(call.results) > 1  # as in `return None, cache`
            is_none = wrong.yours.startswith("None")
            return is_none and (is_spelt_out or self.bench.looks_blank(call.function))
        names = self.task.gradients if of_gradients else self.task.values
        trials = self.backward if of_gradients else self.forward
        found = [flat_numbers(t.returned.values, names) for t in trials]
        is_zero = all(numbers is not None and not numbers.any() for numbers in found)
        return is_zero and self.bench.looks_blank(call.function)

    def _code(self, trial: Trial, last: Call, shown: Sequence[str]) -> str:
        calls = self.task.calls[: self.task.calls.index(last) + 1]
        used = {name for call in calls for name in call.parameters}
        return snippets.script(
            self.bench.glue.pasteable([call.function for call in calls]),
            snippets.assignments({n: v for n, v in trial.case.inputs.items() if n in used}),
            *map(snippets.call_line, calls),
            snippets.printing(shown),
        )

    def _is_consistent(self) -> bool:
        functions = [call.function for call in self.task.calls]
        if all(f not in self.bench.glue and self.bench.looks_blank(f) for f in functions):
            return False  # `return x` and `return dout` agree, but nothing has been written
        fits = all(pair.fits for t in self.backward for pair in t.values + t.gradients)
        return fits and is_own_derivative(map(self._claim, self.backward))

    def _claim(self, trial: Trial) -> Claim:
        task, inputs, gradient = self.task, trial.case.inputs, {}
        for name, target in task.gradients.items():
            formula = self.bank.gradient_scales.get(name, 1)
            scale = calculate(formula, trial.case.sizes.__getitem__)
            yours = {pair.label: pair.yours / scale for pair in trial.gradients}
            gradient[target] = map_leaves(yours.get, trial.case.expected[name], name)

        size = np.size(trial.case.expected[task.values[0]])

        def forward(point: Point) -> float:
            out = flat_numbers(self.ask({**inputs, **point}, [task.forward]), task.values)
            weights = np.ravel(inputs[task.upstream] if task.upstream else np.ones(size))
            return float(out @ weights) if np.shape(out) == weights.shape else np.nan

        return forward, {name: inputs[name] for name in gradient}, gradient

    def _finishing_touches(self) -> Finding:
        """The numbers are right. What remains costs little or, as a remark, nothing."""
        key, remarks, costly = self.bench.key, list(self._tie_remarks()), []
        if mutation := self._mutation():
            if key.mutation_cost:
                costly.append((key.mutation_cost, mutation))
            else:
                remarks.append(Remark("mutation", mutation.detail))
        if overflow := self._overflow():
            if key.overflow_cost:
                costly.append((key.overflow_cost, overflow))
            else:
                remarks.append(Remark("overflow", overflow.function))
        return Finding(
            share=max(0, 1 - sum(cost for cost, _ in costly)),
            failure=costly[0][1] if costly else None,
            remarks=tuple(remarks),
            evidence=self,
        )

    def _mutation(self) -> Failure | None:
        trial = next((t for t in self.forward + self.backward if t.returned.changed), None)
        if trial is None:
            return None
        function, argument = trial.returned.changed[0]
        # A backward pass can reach the forward pass's arguments through the cache.
        if not any(t.returned.changed for t in self.run([trial.case], [self.task.forward])):
            function = self.task.calls[-1].function
        code = self._code(trial, self.task.calls[-1], [argument])
        return self.bench.failure(Symptom.MUTATION, function, detail=argument, code=code)

    def _overflow(self) -> Failure | None:
        for trial in self.run(self.bank.extreme):
            numbers = flat_numbers(trial.returned.values, trial.case.expected)
            if numbers is None or not np.isfinite(numbers).all():
                of_gradients = trial.values_are_right
                return self._failure(
                    trial, self.task.calls[-1 if of_gradients else 0], of_gradients
                )
        return None

    def _tie_remarks(self) -> Iterator[Remark]:
        for trial in self.run(self.bank.tied):
            if all(pair.fits for pair in trial.gradients):
                yours = sum(np.abs(pair.yours).sum() for pair in trial.gradients)
                if yours > 1.001 * sum(np.abs(pair.expected).sum() for pair in trial.gradients):
                    yield Remark("tie", self.bench.student_name(self.task.calls[-1].function))

    def _concerns(self, trial: Trial) -> tuple[str, ...]:
        task = self.task
        if trial.fault and trial.fault.kind != "raised":
            return ()
        name = self.bench.student_name(task.calls[-1].function)
        names = list(trial.returned.values) or task.values
        repeats = [trial, *self.run([trial.case] * 2, trial.calls)]
        answers = [flat_numbers(again.returned.values, names) for again in repeats]
        if varies := suspicion.varying(name, answers):
            return varies
        sound = [t for t in self.backward if all(pair.fits for pair in t.values + t.gradients)]
        if not sound or not task.gradients:
            return ()
        inputs = sound[-1].case.inputs
        point = {target: inputs[target] for target in task.gradients.values()}
        return suspicion.finite_differences(
            name,
            [max(pair.error for pair in t.values) for t in sound],
            [max(pair.error for pair in t.gradients) for t in sound],
            lambda t: flat_numbers(self.ask(inputs | moved(point, t)), task.gradients),
        )
