"""From a failed mark to its faulty line, or else to the few lines that may be it."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import filterfalse
from typing import Any

from autograder.cases.edits import EditKind
from autograder.cases.failure import is_none
from autograder.cases.loaded import Patches
from autograder.cases.trial import Trial
from autograder.diagnosis.lines.candidates import Candidates
from autograder.diagnosis.lines.code import Line
from autograder.diagnosis.lines.engines import (
    engine_repairs,
    loop_over_rules,
    misplaced_rule,
    unattached_rule,
)
from autograder.diagnosis.lines.feeding import computes
from autograder.diagnosis.lines.finding import Finding
from autograder.diagnosis.lines.repair import Repair
from autograder.diagnosis.lines.rewriting import Rewriter, known_repairs, two_at_once
from autograder.diagnosis.lines.shortlist import Shortlist
from autograder.diagnosis.lines.suspects import Suspects
from autograder.diagnosis.lines.trying import RepairTester
from autograder.kinds.functions.grading import FunctionGrader
from autograder.kinds.kind import Grading, Mark, ProblemCases
from autograder.result import Symptom
from autograder.sandbox.worker.script import ReadOnly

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
    failed, trial = mark.failed, mark.trial
    if not failed or not trial or mark.is_unwritten or failed.failure.symptom in _NOT_IN_A_LINE:
        return Finding()
    try:
        tester = RepairTester(problem, grading, failed, _grader_of(mark, trial))
        return Search(tester, Suspects(tester, mark, cleared), rewriters, is_out_of_order).finding()
    finally:
        grading.work.session.close()  # a bad edit may have spoilt a global


class Search:
    def __init__(
        self,
        tester: RepairTester,
        lines: Suspects,
        rewriters: Sequence[tuple[str, Rewriter]],
        is_out_of_order: bool,
    ) -> None:
        self.tester, self.lines, self.rewriters = tester, lines, rewriters
        self.trial, self.failure = lines.trial, lines.failure
        self.shortlist = Shortlist(lines)
        self.is_out_of_order = is_out_of_order  # an engine's traversal is known to be

    def finding(self) -> Finding:
        """From the first kind of evidence that there is."""
        if self.trial.is_fatal:
            return self._endless_loop()
        return (
            self._misplaced_rule()
            or self._write_into_an_argument()
            or self._repaired_line()
            or self._repaired_first_step()
            or self._wrong_ending()
            or self._fault_in_running_the_rules()
            or self._lines_that_feed_it()
        )

    def _endless_loop(self) -> Finding:
        """The loop that was still going round when its lines ran out."""
        trace = self.lines.trace
        loops = [line for line in trace.runs if isinstance(line.statement, ast.While)]
        if not loops or trace.trial.is_fatal or not trace.trial.fault:
            return Finding()
        most = max(trace.runs[line] for line in loops)
        busy = [line for line in loops if trace.runs[line] > most / 100]
        return Finding(busy[0], "endless-loop") if len(busy) == 1 else Finding(suspects=busy)

    def _misplaced_rule(self) -> Finding | None:
        if not self.lines.engine or not self.trial.values_are_right:
            return None
        found = (misplaced_rule(each, self.lines.functions) for each in self.lines.own)
        ran = (line for line in found if line and line in self.lines.trace.runs)
        return next((Finding(line, "rule-misplaced") for line in ran), None)

    def _write_into_an_argument(self) -> Finding | None:
        if self.failure.symptom is not Symptom.MUTATION:
            return None
        fault = self.tester.run(self.trial.case, Patches((ReadOnly(self.failure.detail),))).fault
        place = fault.location if fault and "read-only" in fault.message else None
        lines = (x for x in self.lines.trace.runs if x.location(self.lines.work) == place)
        return next((Finding(line, "writes") for line in lines), None)

    def _repaired_line(self) -> Finding | None:
        groups, lines = self._candidates(), self.lines
        if self.is_out_of_order:  # most candidates add a factor or a term, which changes no order
            groups = ([x for x in group if x.kind < EditKind.FACTOR] for group in groups)
        if self.failure.exception == "RecursionError":  # a number squared at each call would hang
            groups = ([x for x in group if x.kind < EditKind.POWER] for group in groups)
        repairs = self.tester.repairs(groups, lines.trace, lambda: lines.feeding_only_wrong)
        repairs = list(filter(lines.scope.spares_right_work, repairs))
        return self._best_of(repairs) if repairs else None

    def _candidates(self) -> Iterator[list[Repair]]:
        """In groups, from the likeliest to the least. A group is made only when it is needed."""
        lines = self.lines
        feeding, rest, shared = self._lines_to_edit()
        near, far = Candidates(feeding), Candidates(rest)
        if lines.engine:
            own = [line for line in lines.ran if line.function in lines.own]
            yield [*near.tokens(), *engine_repairs(own, lines.functions, lines.engine)]
        else:
            known = known_repairs(near.lines, self.rewriters)
            yield from known
            if not self.trial.fault and 3 * len(lines.feeding_all_wrong) < len(near.lines):
                nearest = Candidates(lines.feeding_all_wrong)  # so few that they are worth a turn
                yield nearest.tokens()
                yield nearest.larger()
            yield near.tokens()
            yield two_at_once(known, self.tester.raises_in)
        for group in near.larger, far.tokens, near.factors, near.rest, far.larger:
            yield group()
        yield Candidates(shared).tokens()

    def _lines_to_edit(self) -> tuple[list[Line], list[Line], list[Line]]:
        """Those near the failure, the rest, and last what an op's class shares with right ops."""
        lines, scope = self.lines, self.lines.scope
        near = lines.feeding if lines.engine else [*lines.feeding, *lines.helpers]
        rest = [line for line in lines.ran if line not in near]
        if not scope.is_op or not self.shortlist.function_to_show():
            return near, rest, []
        # An edit to the wrapper of another op could only bypass that op.
        bypasses = [
            x for x in lines.ran if x.function not in scope.own and self.shortlist.is_between(x)
        ]
        near, rest = ([x for x in each if x not in bypasses] for each in (near, rest))
        return near, list(filter(scope.is_own, rest)), list(filterfalse(scope.is_own, rest))

    def _best_of(self, repairs: Sequence[Repair]) -> Finding:
        """A sign, or what is left out, often fits several lines. Then none is singled out."""
        least = min(map(self._unlikeliness, repairs))
        best = [each for each in repairs if self._unlikeliness(each) == least]
        best.sort(key=lambda each: each.line.statement.lineno)
        repair = best[-1 if best[0].kind is EditKind.SEED else 0]  # a seed belongs by the last loop
        repair = replace(repair, is_whole=self.tester.repairs_the_problem(repair))
        earlier = [x for x in self.lines.right_so_far if _precedes(x.gradient.line, repair.line)]
        if len(best) > 1 and (repair.only_adds or repair.flips_a_sign):
            return Finding(repair=repair, suspects=[x.line for x in best], right_so_far=earlier)
        return Finding(repair.line, repair.evidence, repair, right_so_far=earlier)

    def _unlikeliness(self, repair: Repair) -> tuple[bool, ...]:
        """Of several lines that an edit can repair, prefer one where a right value turns wrong."""
        line = repair.line
        is_idle = repair.only_adds and not computes(line.statement)
        return line not in self.lines.feeding_only_wrong, is_idle, repair.only_adds

    def _repaired_first_step(self) -> Finding | None:
        lines = self.lines
        if not lines.optimiser or self.failure.step != 1:
            return None
        known = known_repairs([*lines.feeding, *lines.helpers], self.rewriters)
        if repair := self.tester.of_the_first_step(known, lines.optimiser):
            repair = replace(repair, is_whole=False)
            return Finding(repair.line, repair.evidence, repair)
        return None

    def _wrong_ending(self) -> Finding | None:
        """Where the function returns too few or too many results, or ends with no `return`."""
        if self.failure.symptom is not Symptom.FORM or len(self.lines.own) != 1:
            return None
        (own,) = self.lines.own
        inner = (x for x in own.node.body if isinstance(x, ast.FunctionDef))
        nested = {node for each in inner for node in ast.walk(each)}
        ran = [x for x in self.lines.trace.runs if x.function == own and x.statement not in nested]
        returns = [line for line in ran if isinstance(line.statement, ast.Return)]
        is_miscounted = self.trial.fault is not None and self.trial.fault.kind == "miscounted"
        if returns:
            return Finding(returns[0], "returned") if is_miscounted and len(returns) == 1 else None
        needs_result = is_miscounted or any(is_none(x.yours) for x in self.trial.values)
        is_at_fault = ran and needs_result and not self.lines.optimiser
        return Finding(ran[-1], "returned") if is_at_fault else None

    def _fault_in_running_the_rules(self) -> Finding | None:
        """An engine's rule never runs, or the rules run in a wrong order."""
        lines = self.lines
        if not lines.engine or self.trial.fault or not self.trial.values_are_right:
            return None
        for function in lines.own:
            if line := unattached_rule(function, lines.trace, lines.engine):
                return Finding(line, "rule-not-run")
        named = [line for line in lines.feeding if line.function in lines.scope.named]
        loop = loop_over_rules(named, lines.engine) if self.is_out_of_order else None
        if loop is None or self.shortlist.leaves_it_to_a_helper(loop):
            return None
        return Finding(loop, "wrong-order")

    def _lines_that_feed_it(self) -> Finding:
        if self.trial.fault or self.failure.symptom is Symptom.MUTATION:
            return Finding()
        lines = self.lines
        suspects = [line for line in lines.feeding_only_wrong if computes(line.statement)]
        suspects = suspects or lines.feeding_only_wrong  # as when zeros are never filled in
        shortlist = self.shortlist
        # Either such a condition is wrong, or the code that it chooses is.
        conditions = self.tester.detours.lines if self.tester.detours else []
        suspects = [*(line for line in conditions if line not in suspects), *suspects]
        is_only_one = len(suspects) == 1 and not conditions
        # What a traversal lacks is a visit or an order, which no one value shows.
        is_a_value = not lines.scope.is_traversal and self.failure.symptom is not Symptom.FORM
        if is_only_one and is_a_value and shortlist.does_it_alone(suspects[0]):
            return Finding(suspects[0], "first-wrong", right_so_far=lines.right_so_far)
        function = shortlist.function_to_show()
        heading = Line(function, function.node) if function else None
        return Finding(heading, suspects=shortlist.of(suspects), right_so_far=lines.right_so_far)


def _precedes(first: Line, second: Line) -> bool:
    return first.function != second.function or first.statement.lineno < second.statement.lineno


def _grader_of(mark: Mark, trial: Trial[Any]) -> FunctionGrader | None:
    """That of the problem, or of the `also` check that the trial belongs to."""
    if not isinstance(grader := mark.evidence, FunctionGrader):
        return None
    tried = (x for x in (grader, *grader.extras) if hasattr(x, "forward"))
    return next((x for x in tried if trial in x.forward + x.backward), None)
