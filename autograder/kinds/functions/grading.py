"""Mark a Function, Layer or Loss: each half, and then the faults that cost a little."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np
from msgspec import structs

from autograder.cases.case import Call
from autograder.cases.compare import Pair
from autograder.cases.conditions import separating, settings_of, size_of_one
from autograder.cases.failure import load_failure, shown_failure
from autograder.cases.trial import Trial
from autograder.kinds import suspicion
from autograder.kinds.functions.call_case import CallCase, Convention, real_sizes, resized
from autograder.kinds.functions.extremes import holds_up, with_room
from autograder.kinds.kind import HALF, Evidence, FailedTrial, Grading, Mark, forward_and_backward
from autograder.result import Condition, Failure, Remark, Symptom

if TYPE_CHECKING:
    from autograder.kinds.functions import FunctionCases

CallTrial = Trial[CallCase]


class FunctionGrader(Evidence):
    convention: Convention  # the accepted one that fits the student's answers best
    forward: list[CallTrial]  # in which the values are judged
    backward: list[CallTrial]  # and the gradients; the same trials, unless something crashed
    extras: list["FunctionGrader"]  # for the `also` checks

    def __init__(self, problem: "FunctionCases", grading: Grading) -> None:
        self.problem, self.grading = problem, grading
        self.task, self.work = problem.task, grading.work
        self.forward, self.backward = [], []

    def name_of(self, call: Call) -> str:
        name = self.task.definition(call)
        behind = name.replace(".__call__", ".forward")
        return self.work.student_name(
            behind if self.work.is_defined(behind) else name, self.problem.needs
        )

    def mark(self) -> Mark:
        task, problem = self.task, self.problem
        if unloadable := self._unloadable(*task.student_setup, task.forward):
            return Mark(share=0, failed=unloadable)
        no_backward = self._unloadable(task.calls[-1])
        self._run_cases(has_backward=no_backward is None)
        self.extras = [FunctionGrader(extra, self.grading) for extra in problem.also]

        forward = self._wrong_value() or next(filter(None, map(_further_check, self.extras)), None)
        backward = no_backward or self._wrong_gradient()
        has_halves = bool(task.gradients) and not problem.forward_is_given
        if not forward and not backward:
            if in_use := self._wrong_in_use():
                return Mark(share=HALF * has_halves, failed=in_use)
            return self._less_small_faults(Mark(evidence=self))
        earned = (forward is None) + (backward is None) if has_halves else 0
        failed = forward or backward
        return Mark(share=HALF * earned, failed=failed, forward_is_right=not forward, evidence=self)

    def _unloadable(self, *calls: Call) -> FailedTrial | None:
        failures = (load_failure(self.work, self.task.definition(call)) for call in calls)
        return FailedTrial.at_load(next(filter(None, failures), None))

    def _run_cases(self, has_backward: bool) -> None:
        task, run, cases = self.task, self.grading.run, self.problem.cases
        if has_backward:
            forward, backward = forward_and_backward(run, cases)
        else:
            forward, backward = run([case.forward_only for case in cases]), []
        if task.backward and backward and not all(trial.has_values for trial in forward):
            if task.setup or {*task.backward.parameters} & {*task.forward.results}:
                backward = [t for t in backward if not self._crashed_in_between(t)] or backward
            else:
                backward = run([case.backward_only for case in cases])
        places = {id(case.inputs): place for place, case in enumerate(cases)}

        def under(convention: Convention, trials: list[CallTrial]) -> list[CallTrial]:
            """The same replies, set against that convention's answers."""
            if convention == (1, 1):
                return trials
            scaled = self.problem.conventions[convention]
            return [_rescaled(trial, scaled[places[id(trial.case.inputs)]]) for trial in trials]

        def fit(convention: Convention) -> tuple[int, int]:
            """The values decide, and then the gradients."""
            trials = under(convention, forward)
            return sum(t.values_are_right for t in trials), sum(t.is_right for t in trials)

        self.convention, *others = self.problem.conventions
        if others and fit(self.convention)[1] < len(forward):
            self.convention = max(self.problem.conventions, key=fit)
        self.forward, self.backward = (
            under(self.convention, forward),
            under(self.convention, backward),
        )

    def _crashed_in_between(self, trial: CallTrial) -> bool:
        """A case may have a second forward pass before the backward one."""
        has_crashed = trial.fault and trial.has_values and not trial.is_fatal
        return bool(has_crashed and self.grading.run([trial.case.before_backward])[0].fault)

    def _wrong_value(self) -> FailedTrial | None:
        wrong = (t for t in self.forward if not (t.is_right or _right_numbers(t.values)))
        return self._failed(next(wrong, None), of_gradients=False)

    def _wrong_gradient(self) -> FailedTrial | None:
        wrong = (t for t in self.backward if not (t.is_right or _right_numbers(t.gradients)))
        return self._failed(next(wrong, None), of_gradients=True)

    def _wrong_in_use(self) -> FailedTrial | None:
        """Either pass may have left something behind, so this costs one half, whichever fails."""
        cases = [case.under(self.convention) for case in self.problem.in_use]
        for trial in map(self._judged, self.grading.run(cases)):
            if not (trial.is_right or _right_numbers(trial.values + trial.gradients)):
                return self._failed(trial, of_gradients=_right_numbers(trial.values))
        return None

    def _judged(self, trial: CallTrial) -> CallTrial:
        """The trial with its right answers, for a kind in which those depend on the run."""
        return trial

    def _failed(self, trial: CallTrial | None, of_gradients: bool) -> FailedTrial | None:
        function = self.name_of(self.task.calls[-1 if of_gradients else 0])
        symptom = Symptom.GRADIENT if of_gradients else Symptom.VALUE
        return FailedTrial.of(self.work, trial, function, symptom) if trial else None

    def _less_small_faults(self, mark: Mark) -> Mark:
        """The numbers are right. What remains costs little or, as a remark, nothing."""
        costs, trials = self.grading.costs, self.forward + self.backward
        misshapen = (each for grader in (self, *self.extras) for each in grader._misshapen())
        for failed, label in islice(misshapen, 1):
            mark = mark.less(costs.shape, failed, Remark("shape", label))
        if changed := next((trial for trial in trials if self._changes(trial)), None):
            failed = FailedTrial(changed, self._mutation)
            mark = mark.less(costs.mutation, failed, Remark("mutation", self._changed(changed)[1]))
        for trial in map(self._judged, self.grading.run(self._extreme_cases())):
            if not holds_up(trial):
                failed = self._failed(trial, of_gradients=trial.values_are_right)
                function = self.name_of(self.task.calls[-1 if trial.values_are_right else 0])
                return mark.less(costs.overflow, failed, Remark("overflow", function))
        return mark

    def _extreme_cases(self) -> list[CallCase]:
        if not self.problem.extreme:
            return []
        cases = resized(self.problem.extreme, self.problem.cases)
        return [with_room(case.under(self.convention)) for case in cases]

    def _misshapen(self) -> Iterator[tuple[FailedTrial | None, str]]:
        """A loss is one number, whatever array holds it."""
        for trial in (t for t in self.forward + self.backward if not t.is_right):
            for of_gradients, pairs in ((False, trial.values), (True, trial.gradients)):
                for pair in pairs:
                    if not pair.is_right and pair.label != self.task.loss:
                        yield self._failed(trial, of_gradients), pair.label

    def _changes(self, trial: CallTrial) -> list[tuple[str, str]]:
        return [each for each in trial.reply.changed if each[1] not in self.problem.may_change]

    def _changed(self, trial: CallTrial) -> tuple[Call, str]:
        """The call and its argument, in our own words: the worker's could say anything."""
        function, argument = self._changes(trial)[0]
        call = self.task.calls[0 if function == self.task.forward.function else -1]
        return call, argument if argument in trial.case.inputs else "?"

    def _mutation(self, trial: CallTrial) -> Failure | None:
        if not self._changes(trial):
            return None
        call, argument = self._changed(trial)
        function, case = self.name_of(call), trial.case
        failure = shown_failure(self.work, trial, function, Symptom.MUTATION, case, [argument])
        return structs.replace(failure, detail=argument)

    def look_closer(self, mark: Mark) -> Mark:
        run, function = self.grading.run, self.name_of(self.task.calls[-1])
        typical = [trial for trial in self.backward or self.forward if not trial.case.is_edge]
        mark = mark.noting(concerns=suspicion.concerns(run, function, typical[:7], mark.trial))
        if mark.share > HALF:
            return mark.noting(*self._tie_remarks())
        is_wrong_twice = self._wrong_value() and self._wrong_gradient()
        if is_wrong_twice and not self.problem.forward_is_given and self._is_written():
            return replace(mark, is_consistent=suspicion.is_own_derivative(run, typical))
        return mark

    def conditions(self, mark: Mark) -> tuple[Condition, ...]:
        assert mark.failed and mark.trial
        if mark.trial.values_are_right:
            outcomes = {trial: trial.gradients_are_right for trial in self.backward}
        else:
            trials = (trial for grader in (self, *self.extras) for trial in grader.forward)
            outcomes = {trial: trial.values_are_right for trial in trials}
        if outcomes.get(mark.trial, True):  # a small fault, which these trials do not show
            return ()
        sizes = dict(zip(outcomes, real_sizes([trial.case for trial in outcomes]), strict=True))
        failing = [trial for trial, is_right in outcomes.items() if not is_right]
        passing = [trial for trial, is_right in outcomes.items() if is_right]
        wrong, right = ([settings_of(t.case) | sizes[t] for t in x] for x in (failing, passing))
        found = separating(wrong, right, sizes=list(sizes[failing[0]]))
        if found or mark.failed.failure.symptom not in (Symptom.RAISED, Symptom.SHAPE):
            return found
        return size_of_one([sizes[t] for t in failing], [sizes[t] for t in passing])

    def _is_written(self) -> bool:
        """`return x` and `return dout` agree with each other, but nothing has been written."""
        functions = map(self.task.definition, self.task.calls)
        return any(name in self.work.glue or not self.work.looks_blank(name) for name in functions)

    def _tie_remarks(self) -> Iterator[Remark]:
        for trial in self.grading.run(self.problem.tied):
            if all(pair.fits for pair in trial.gradients):
                yours = sum(np.abs(pair.yours).sum() for pair in trial.gradients)
                if yours > 1.001 * sum(np.abs(pair.expected).sum() for pair in trial.gradients):
                    yield Remark("tie", self.name_of(self.task.calls[-1]))


def _right_numbers(pairs: Iterable[Pair]) -> bool:
    return all(pair.has_right_numbers for pair in pairs)


def _further_check(extra: FunctionGrader) -> FailedTrial | None:
    if unloadable := extra._unloadable(*extra.task.student_setup, extra.task.forward):
        return unloadable
    extra._run_cases(has_backward=True)
    return extra._wrong_value()


def _rescaled(trial: CallTrial, scaled: CallCase) -> CallTrial:
    """The trial may be of only the forward or only the backward part of its case."""
    is_whole = len(trial.case.steps) == len(scaled.steps)
    part = scaled.forward_only if trial.case.values else scaled.backward_only
    return Trial(scaled if is_whole else part, trial.reply)
