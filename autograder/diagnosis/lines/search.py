"""From a failed mark to its faulty line, or else to the few lines that may be it."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import Any

from autograder.cases.case import Verb
from autograder.cases.edits import EditKind
from autograder.cases.failure import is_none
from autograder.cases.loaded import Patches
from autograder.cases.trial import Trial
from autograder.diagnosis.lines.code import Function, Line, Trace, functions_of
from autograder.diagnosis.lines.engines import (
    engine_repairs,
    influencing,
    misplaced_rule,
    passing_on,
    unattached_rule,
)
from autograder.diagnosis.lines.feeding import Assignment, Feeders, computes
from autograder.diagnosis.lines.finding import Finding
from autograder.diagnosis.lines.mending import Mender, result_of
from autograder.diagnosis.lines.repair import Repair, rounds
from autograder.diagnosis.lines.rewriting import Rewriter, known_repairs, two_at_once
from autograder.diagnosis.lines.slopes import TrueGradient, true_gradients
from autograder.kinds.functions.grading import FunctionGrader
from autograder.kinds.kind import Grading, Mark, ProblemCases
from autograder.kinds.optimizers import OptimizerGrader
from autograder.result import LineEvidence, Symptom
from autograder.sandbox.worker.script import EngineNames

MOST_SUSPECTS = 6

_NOT_IN_A_LINE = (Symptom.FORBIDDEN, Symptom.AUTODIFF, Symptom.DIED)


def find_line(
    problem: ProblemCases,
    mark: Mark,
    grading: Grading,
    cleared: Sequence[str],
    rewriters: Sequence[tuple[str, Rewriter]],
    is_out_of_order: bool = False,
) -> Finding:
    """`grading` replaces the other faulty problems, and `cleared` are the definitions that pass."""
    failed = mark.failed
    if (
        not failed
        or not failed.trial
        or mark.is_unwritten
        or failed.failure.symptom in _NOT_IN_A_LINE
    ):
        return Finding()
    try:
        return Search(problem, mark, grading, cleared).finding(rewriters, is_out_of_order)
    finally:
        grading.work.session.close()  # a bad edit may have spoilt a global


class Search:
    def __init__(
        self, problem: ProblemCases, mark: Mark, grading: Grading, cleared: Sequence[str]
    ) -> None:
        assert mark.failed and mark.failed.trial
        self.work = grading.work
        self.failed, self.trial, self.failure = mark.failed, mark.failed.trial, mark.failed.failure
        self.case = self.trial.case
        self.grader = _grader_of(mark, self.trial)
        self.engine: EngineNames | None = getattr(problem, "names", None)
        self.functions = list(functions_of(self.work))
        self.own = self._named([self.failure.function])
        others = (x for name in grading.replaced for x in grading.problems[name].definitions())
        own = {*self.own, *self._named(problem.definitions())}
        self.cleared = set(self._named([*cleared, *others])) - own
        self.mender = Mender(problem, grading, self.failed, self.grader)
        self.run = self.mender.run
        self.optimiser = mark.evidence if isinstance(mark.evidence, OptimizerGrader) else None

    def finding(self, rewriters: Sequence[tuple[str, Rewriter]], is_out_of_order: bool) -> Finding:
        if self.trial.is_fatal:
            return self._endless_loop()
        if misplaced := self._misplaced_rule():
            return Finding(misplaced, "rule-misplaced")
        groups = self._candidates(rewriters)
        if is_out_of_order:  # most candidates add a factor or a term, which changes no order
            groups = ([x for x in group if x.kind < EditKind.FACTOR] for group in groups)
        if repairs := self.mender.repairs(groups, self.trace, lambda: self.feeding_only_wrong):
            return self._best_of(repairs)
        if self.optimiser and self.failure.step == 1:
            known = known_repairs([*self.feeding, *self.helpers], rewriters)
            if repair := self.mender.of_the_first_step(known, self.optimiser):
                return Finding(repair.line, "partial-edit", replace(repair, is_whole=False))
        if ending := self._wrong_ending():
            return Finding(ending, "returned")
        if self.trial.fault or self.failure.symptom is Symptom.MUTATION:
            return Finding()
        if self.engine and self.trial.values_are_right:
            for line in filter(None, (unattached_rule(each, self.trace) for each in self.own)):
                return Finding(line, "rule-not-run")
            if is_out_of_order and (loop := passing_on(self.feeding, self.engine)):
                return Finding(loop, "wrong-order")
        suspects = [line for line in self.feeding_only_wrong if computes(line.statement)]
        suspects = suspects or self.feeding_only_wrong[-1:]
        if len(suspects) == 1 and not self.helpers and self.failure.symptom is not Symptom.FORM:
            return Finding(suspects[0], "first-wrong", right_so_far=self.right_so_far)
        if len(suspects) > MOST_SUSPECTS:
            suspects = [line for line in suspects if line in self.feeding_all_wrong]
        shown = suspects if len(suspects) <= MOST_SUSPECTS else []
        return Finding(suspects=shown, right_so_far=self.right_so_far)

    def _named(self, names: Sequence[str]) -> list[Function]:
        starts = [self.work.session.definitions.get(name) for name in names]
        return [each for each in self.functions if any(map(each.covers, starts))]

    def _misplaced_rule(self) -> Line | None:
        if not self.engine or not self.trial.values_are_right:
            return None
        lines = (misplaced_rule(each, self.functions) for each in self.own)
        return next((line for line in lines if line in self.trace.runs), None)

    def _wrong_ending(self) -> Line | None:
        """Where the function returns too few or too many results, or ends with no `return`."""
        if self.failure.symptom is not Symptom.FORM or len(self.own) != 1:
            return None
        (own,) = self.own
        inner = (x for x in own.node.body if isinstance(x, ast.FunctionDef))
        nested = {node for each in inner for node in ast.walk(each)}
        ran = [x for x in self.trace.runs if x.function == own and x.statement not in nested]
        returns = [line for line in ran if isinstance(line.statement, ast.Return)]
        is_miscounted = self.trial.fault is not None and self.trial.fault.kind == "miscounted"
        if returns:
            return returns[0] if is_miscounted and len(returns) == 1 else None
        needs_result = is_miscounted or any(is_none(x.yours) for x in self.trial.values)
        return ran[-1] if ran and needs_result and not self.optimiser else None

    def _endless_loop(self) -> Finding:
        """The loop that was still going round when its lines ran out."""
        loops = [line for line in self.trace.runs if isinstance(line.statement, ast.While)]
        if not loops or self.trace.trial.is_fatal or not self.trace.trial.fault:
            return Finding()
        most = max(self.trace.runs[line] for line in loops)
        busy = [line for line in loops if self.trace.runs[line] > most / 100]
        return Finding(busy[0], "endless-loop") if len(busy) == 1 else Finding(suspects=busy)

    # Which lines may be at fault

    @cached_property
    def trace(self) -> Trace:
        return Trace(self.run, self.case, self.functions)

    @cached_property
    def suspected(self) -> list[Line]:
        """Every line that ran, but for those of problems that are right or are replaced."""
        return [line for line in self.trace.runs if line.function not in self.cleared]

    @cached_property
    def wrong(self) -> list[str]:
        pairs = self.trial.values + self.trial.gradients
        return [pair.label for pair in pairs if not pair.is_right]

    @cached_property
    def _in_failing_pass(self) -> list[Line]:
        """With right values, that is the backward pass."""
        if not self.case.gradients or not self.trial.values_are_right:
            return self.suspected
        ahead = Trace(self.run, self.case.forward_only, self.functions).runs
        later = [x for x in self.suspected if self.trace.runs[x] > ahead.get(x, 0)]
        return later if self.grader is None or self.grader.task.backward else self.suspected

    @cached_property
    def helpers(self) -> list[Line]:
        """Lines of other functions that the failing one may call."""
        if self.grader is None:  # in an engine, those are the traversal and the constructor
            return []
        passes = self._named([self.grader.name_of(call) for call in self.grader.task.calls])
        return [x for x in self._in_failing_pass if x.function not in passes and _is_no_setup(x)]

    def _feeding(self, label: str, known: Sequence[Assignment] = ()) -> Feeders | None:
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
    def _feeding_the_step(self) -> Feeders | None:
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
        own = [line for line in self._in_failing_pass if line.function in self.own]
        own = own or [line for line in self.suspected if line.function in self.own]
        feeders = self._feeding(self.wrong[0]) if self.wrong and not self.trial.fault else None
        feeders = feeders or self._feeding_the_step
        return [line for line in own if feeders is None or line.statement in feeders.found]

    @cached_property
    def _true_gradients(self) -> list[TrueGradient]:
        is_worth_it = sum(computes(line.statement) for line in self.feeding) > 1
        if self.grader is None or not self.trial.values_are_right or not is_worth_it:
            return []
        functions = [each for each in self.trace.functions if each not in self.cleared]
        return true_gradients(self.run, self.case, functions)

    @cached_property
    def _since_right(self) -> Feeders | None:
        known = [(x.gradient.line.statement, x.gradient.variable) for x in self._true_gradients]
        return self._feeding(self.wrong[0], known) if self.wrong else None

    @cached_property
    def right_so_far(self) -> list[TrueGradient]:
        """The last true gradients on the way to the wrong result."""
        ends = self._since_right.stopped_at if self._since_right else []
        by_end = {(x.gradient.line.statement, x.gradient.variable): x for x in self._true_gradients}
        return [each for end, each in by_end.items() if end in ends]

    @cached_property
    def feeding_only_wrong(self) -> list[Line]:
        """Less those that lead to a true gradient, or to a result that is right."""
        is_short = len(self.feeding) <= MOST_SUSPECTS
        if self.engine and self.wrong and self.trial.values_are_right and is_short:
            return influencing(self.feeding, self._changes_first_wrong) or self.feeding
        if self._since_right is None:
            return self.feeding
        pairs = self.trial.gradients if self.trial.values_are_right else []
        right = [pair.label for pair in self.trial.values + pairs if pair.is_right]
        names = {result_of(label) for label in self.wrong}
        apart = (x for x in right if result_of(x) not in names)
        innocent = {x for each in map(self._feeding, apart) if each for x in each.found}
        innocent = {each for each in innocent if not isinstance(each, ast.Return)}
        return [x for x in self.feeding if x.statement in self._since_right.found - innocent]

    @cached_property
    def feeding_all_wrong(self) -> list[Line]:
        """If there is only one bug, it is among these."""
        feeders = list(filter(None, map(self._feeding, self.wrong)))
        lines = (line for line in self.feeding if computes(line.statement))
        return [line for line in lines if all(line.statement in each.found for each in feeders)]

    def _changes_first_wrong(self, patches: Patches) -> bool:
        label, trial = self.wrong[0], self.run(self.case, patches)
        return repr(trial.yours.get(label)) != repr(self.trial.yours.get(label))

    # Which edit repairs it

    def _candidates(self, rewriters: Sequence[tuple[str, Rewriter]]) -> Iterator[list[Repair]]:
        near = [*self.feeding, *self.helpers]
        far = [line for line in self.suspected if line not in near]
        near_rounds, far_rounds = rounds(near), rounds(far)
        known = [] if self.engine else known_repairs(near, rewriters)
        yield from known
        if self.engine:
            own = [line for line in self.suspected if line.function in self.own]
            yield [*next(near_rounds), *engine_repairs(own, self.functions, self.engine)]
        else:
            if not self.trial.fault and 3 * len(self.feeding_all_wrong) < len(near):
                yield from islice(rounds(self.feeding_all_wrong), 2)
            yield next(near_rounds)
        yield two_at_once(known)
        for source in (near_rounds, far_rounds, near_rounds, near_rounds, far_rounds):
            yield next(source)

    def _best_of(self, repairs: Sequence[Repair]) -> Finding:
        """What is left out can often be put in on several lines, and then none is singled out."""
        least = min(map(self._unlikeliness, repairs))
        best = [each for each in repairs if self._unlikeliness(each) == least]
        best.sort(key=lambda each: each.line.statement.lineno)
        repair = best[-1 if best[0].kind is EditKind.SEED else 0]
        repair = replace(repair, is_whole=self.mender.mends_the_problem(repair))
        earlier = [x for x in self.right_so_far if _precedes(x.gradient.line, repair.line)]
        if len(best) > 1 and repair.only_adds:
            return Finding(repair=repair, suspects=[x.line for x in best], right_so_far=earlier)
        evidence: LineEvidence = (
            "edit" if repair.is_whole and repair.is_in_one_line else "partial-edit"
        )
        return Finding(repair.line, evidence, repair, right_so_far=earlier)

    def _unlikeliness(self, repair: Repair) -> tuple[bool, ...]:
        """Of several lines that an edit can mend, the one where a right value turns wrong."""
        line = repair.line
        is_idle = repair.only_adds and not computes(line.statement)
        return line not in self.feeding_only_wrong, is_idle, repair.only_adds


def _precedes(first: Line, second: Line) -> bool:
    return first.function != second.function or first.statement.lineno < second.statement.lineno


def _is_no_setup(line: Line) -> bool:
    return line.function.node.name != "__init__"


def _grader_of(mark: Mark, trial: Trial[Any]) -> FunctionGrader | None:
    """That of the problem, or of the `also` check that the trial belongs to."""
    if not isinstance(grader := mark.evidence, FunctionGrader):
        return None
    tried = (x for x in (grader, *grader.extras) if hasattr(x, "forward"))
    return next((x for x in tried if trial in x.forward + x.backward), None)
