"""Narrow the lines that the failing case runs down to those that may be at fault."""

import ast
from collections.abc import Sequence
from functools import cached_property

from autograder.cases.case import Verb
from autograder.cases.loaded import Patches
from autograder.diagnosis.lines.code import Function, Line, Trace
from autograder.diagnosis.lines.engines import influencing
from autograder.diagnosis.lines.feeding import Assignment, Feeders, computes
from autograder.diagnosis.lines.scope import Scope
from autograder.diagnosis.lines.slopes import TrueGradient, true_gradients
from autograder.diagnosis.lines.trying import RepairTester, result_of
from autograder.kinds.kind import Mark
from autograder.kinds.optimizers import OptimizerGrader

MOST_SUSPECTS = 6


class Suspects:
    """From most lines to fewest: `ran`, `feeding`, `feeding_only_wrong`. Each is found once."""

    def __init__(self, tester: RepairTester, mark: Mark, cleared: Sequence[str]) -> None:
        self.work, self.run, self.grader = tester.grading.work, tester.run, tester.grader
        self.trial, self.case, self.failure = tester.shown, tester.shown.case, tester.failed.failure
        self.optimiser = mark.evidence if isinstance(mark.evidence, OptimizerGrader) else None
        self.scope = Scope(tester, cleared)
        self.engine, self.functions = self.scope.scalar_engine, self.scope.functions

    @property
    def trace(self) -> Trace:
        return self.scope.trace

    @property
    def own(self) -> list[Function]:
        return self.scope.own

    @cached_property
    def ran(self) -> list[Line]:
        """Every line that ran, but for those of problems that are right or are replaced."""
        cleared, unseen = self.scope.cleared, self.scope.never_right
        return [line for line in self.trace.runs if line.function not in cleared or line in unseen]

    @cached_property
    def wrong(self) -> list[str]:
        """The labels of the wrong results."""
        pairs = self.trial.values + self.trial.gradients
        return [pair.label for pair in pairs if not pair.is_right]

    @cached_property
    def _in_forward(self) -> Trace:
        return Trace(self.run, self.case.forward_only, self.functions)

    @property
    def _fails_backward(self) -> bool:
        return bool(self.case.gradients) and self.trial.values_are_right

    @cached_property
    def _in_failing_pass(self) -> list[Line]:
        """If the values are right, the pass that fails is the backward one."""
        if not self._fails_backward:
            return self.ran
        later = [x for x in self.ran if self.trace.runs[x] > self._in_forward.runs.get(x, 0)]
        return later if self.grader is None or self.grader.task.backward else self.ran

    @cached_property
    def relevant(self) -> list[Line]:
        """Those of the failing pass, unless the function has none there, as an op with no rule."""
        if any(map(self.scope.is_own, self._in_failing_pass)):
            return self._in_failing_pass
        if self.engine and not self.scope.holds_the_rules:
            return [line for line in self.ran if line not in self._in_failing_pass]
        return self.ran

    @cached_property
    def helpers(self) -> list[Line]:
        """Lines of other functions that may do a part of the failing one's work."""
        scope = self.scope
        if self.grader:
            graded = scope.find([self.grader.name_of(call) for call in self.grader.task.calls])
        elif self.engine:
            graded = scope.graded
        else:
            return []
        others = {*scope.named, *graded} - scope.holds_the_rules
        lines = (line for line in self.relevant if line.function not in others)
        return [line for line in lines if not line.function.is_constructor]

    def _feeders_of(self, label: str, known: Sequence[Assignment] = ()) -> Feeders | None:
        """None if we cannot tell how the function gives this result."""
        if self.grader is None or len(self.own) != 1:
            return None
        call = self.grader.task.calls[-1 if self.trial.values_are_right else 0]
        node, name = self.own[0].node, result_of(label)
        if self.grader.name_of(call) != self.grader.task.definition(call):  # glue lies between
            return None
        feeders = Feeders({line.statement for line in self.trace.runs}, known)
        parameters = [each.arg for each in node.args.args][-len(call.parameters) :]
        if name in call.returned:
            feeders.of_result(node, call.returned.index(name), len(call.returned))
        elif name in call.results:
            feeders.of_variable(node, "self." + name.partition(".")[2])
        elif own := dict(zip(call.parameters, parameters, strict=False)).get(name):
            feeders.of_variable(node, own + label.removeprefix(name))
        return feeders if feeders.found else None

    @property
    def _feeders_of_the_step(self) -> Feeders | None:
        """An optimiser's first step rests on no stored state, so only its new weights count."""
        if not self.optimiser or self.failure.step != 1 or len(self.own) != 1:
            return None
        results = next(step.results for step in self.case.steps if step.verb is Verb.CALL)
        feeders = Feeders({line.statement for line in self.trace.runs})
        is_traced = results and feeders.of_result(self.own[0].node, 0, len(results))
        return feeders if is_traced and any(map(computes, feeders.found)) else None

    @cached_property
    def feeding(self) -> list[Line]:
        """The lines of the failing function that feed its first wrong result."""
        own = list(filter(self.scope.is_own, self.relevant))
        if self.scope.is_engine and self._fails_backward:
            # A rule may use its own op, as that of `matmul` does, but the op's values are right.
            own = [line for line in own if line not in self._in_forward.runs] or own
        feeders = self._feeders_of(self.wrong[0]) if self.wrong and not self.trial.fault else None
        feeders = feeders or self._feeders_of_the_step
        return [line for line in own if feeders is None or line.statement in feeders.found]

    @cached_property
    def _true_gradients(self) -> list[TrueGradient]:
        is_worth_it = sum(computes(line.statement) for line in self.feeding) > 1
        if self.grader is None or not self.trial.values_are_right or not is_worth_it:
            return []
        functions = [each for each in self.trace.functions if each not in self.scope.cleared]
        return true_gradients(self.run, self.case, functions)

    @cached_property
    def _feeders_since_true_gradients(self) -> Feeders | None:
        known = [(x.gradient.line.statement, x.gradient.variable) for x in self._true_gradients]
        return self._feeders_of(self.wrong[0], known) if self.wrong else None

    @cached_property
    def right_so_far(self) -> list[TrueGradient]:
        """The last true gradients on the way to the wrong result."""
        ends = (
            self._feeders_since_true_gradients.stopped_at
            if self._feeders_since_true_gradients
            else []
        )
        by_end = {(x.gradient.line.statement, x.gradient.variable): x for x in self._true_gradients}
        return [each for end, each in by_end.items() if end in ends]

    @cached_property
    def feeding_only_wrong(self) -> list[Line]:
        """Without those that lead to a true gradient, or to a result that is right."""
        is_short = len(self.feeding) <= MOST_SUSPECTS
        if self.engine and self.wrong and self.trial.values_are_right and is_short:
            return influencing(self.feeding, self._changes_first_wrong) or self.feeding
        if self._feeders_since_true_gradients is None:
            return self.feeding
        pairs = self.trial.gradients if self.trial.values_are_right else []
        right = [pair.label for pair in self.trial.values + pairs if pair.is_right]
        names = {result_of(label) for label in self.wrong}
        apart = (x for x in right if result_of(x) not in names)
        of_right_results = {x for each in map(self._feeders_of, apart) if each for x in each.found}
        of_right_results = {each for each in of_right_results if not isinstance(each, ast.Return)}
        return [
            x
            for x in self.feeding
            if x.statement in self._feeders_since_true_gradients.found - of_right_results
        ]

    @cached_property
    def feeding_all_wrong(self) -> list[Line]:
        """If there is only one bug, it is among these."""
        feeders = list(filter(None, map(self._feeders_of, self.wrong)))
        lines = (line for line in self.feeding if computes(line.statement))
        return [line for line in lines if all(line.statement in each.found for each in feeders)]

    def _changes_first_wrong(self, patches: Patches) -> bool:
        label, trial = self.wrong[0], self.run(self.case, patches)
        return repr(trial.yours.get(label)) != repr(self.trial.yours.get(label))
