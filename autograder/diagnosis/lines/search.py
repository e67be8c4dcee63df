"""From a failed mark to its faulty line, or else to the few lines that may be it."""

import ast
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any

from autograder.cases.case import Case
from autograder.cases.compare import Pair
from autograder.cases.edits import EditKind
from autograder.cases.loaded import NO_PATCHES, Patches
from autograder.cases.trial import Trial
from autograder.diagnosis.lines.code import Function, Line, Trace, functions_of
from autograder.diagnosis.lines.engines import (
    engine_repairs,
    influencing,
    passing_on,
    unattached_rule,
)
from autograder.diagnosis.lines.feeding import Assignment, Feeders, computes
from autograder.diagnosis.lines.repair import Repair, rounds
from autograder.diagnosis.lines.slopes import TrueGradient, true_gradients
from autograder.kinds.functions.grading import FunctionGrader
from autograder.kinds.kind import Grading, Mark, ProblemCases
from autograder.nests import leaves
from autograder.result import LineEvidence, Status, Symptom
from autograder.sandbox.worker.script import EngineNames, WatchLines

# Counts, and not times, so that every run finds the same.
MOST_TRIES = 2_000
MOST_LINES_RUN = 400_000  # in all the tries together, so a slow case gets fewer
LINES_FOR_AN_ARRAY = 20  # what it costs to send one back and compare it
MOST_CONFIRMATIONS = 12  # each runs all the cases
MOST_DEATHS = 2  # each costs seconds
MOST_SUSPECTS = 6
REMEMBERED = 500

_NOT_IN_A_LINE = (Symptom.FORBIDDEN, Symptom.AUTODIFF, Symptom.DIED)


@dataclass(frozen=True)
class Finding:
    line: Line | None = None
    evidence: LineEvidence | None = None
    repair: Repair | None = None
    suspects: Sequence[Line] = ()  # if no one line is established
    right_so_far: Sequence[TrueGradient] = ()


def find_line(
    problem: ProblemCases,
    mark: Mark,
    grading: Grading,
    cleared: Sequence[str],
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
        search = Search(problem, mark, grading, cleared)
        search.is_out_of_order = is_out_of_order
        return search.finding()
    finally:
        grading.work.session.close()  # a bad edit may have spoilt a global


# Many students in a class hand in the same wrong code. This holds the place of its repair, if any.
_searched: OrderedDict[object, tuple[int, int] | None] = OrderedDict()


class Search:
    def __init__(
        self, problem: ProblemCases, mark: Mark, grading: Grading, cleared: Sequence[str]
    ) -> None:
        assert mark.failed and mark.failed.trial
        self.problem, self.grading, self.work = problem, grading, grading.work
        self.failed, self.trial, self.failure = mark.failed, mark.failed.trial, mark.failed.failure
        self.case = self.trial.case
        self.grader = _grader_of(mark, self.trial)
        self.engine: EngineNames | None = getattr(problem, "names", None)
        self.functions = list(functions_of(self.work))
        self.own = self._named([self.failure.function])
        others = (x for name in grading.replaced for x in grading.problems[name].definitions())
        own = {*self.own, *self._named(problem.definitions())}
        self.cleared = set(self._named([*cleared, *others])) - own
        self.is_out_of_order = False
        self.deaths = self.confirmations = 0

    def finding(self) -> Finding:
        if self.trial.is_fatal:
            return self._endless_loop()
        if repair := self._remembered_repair():
            earlier = [x for x in self.right_so_far if _precedes(x.gradient.line, repair.line)]
            return Finding(repair.line, "edit", repair, right_so_far=earlier)
        if self.trial.fault or self.failure.symptom is Symptom.MUTATION:
            return Finding()
        if self.engine and self.trial.values_are_right:
            for line in filter(None, (unattached_rule(each, self.trace) for each in self.own)):
                return Finding(line, "rule-not-run")
            if self.is_out_of_order and (loop := passing_on(self.feeding, self.engine)):
                return Finding(loop, "wrong-order")
        suspects = [line for line in self.feeding_only_wrong if computes(line.statement)]
        suspects = suspects or self.feeding_only_wrong[-1:]
        if len(suspects) == 1 and not self.helpers:
            return Finding(suspects[0], "first-wrong", right_so_far=self.right_so_far)
        shown = suspects if len(suspects) <= MOST_SUSPECTS else []
        return Finding(suspects=shown, right_so_far=self.right_so_far)

    def run(self, case: Case, patches: Patches = NO_PATCHES) -> Trial[Any]:
        (trial,) = self._patched(patches).run([case])
        self.deaths += trial.is_fatal
        return trial

    def _patched(self, patches: Patches) -> Grading:
        return replace(self.grading, work=self.work.patched(patches), shared={})

    def _named(self, names: Sequence[str]) -> list[Function]:
        starts = [self.work.session.definitions.get(name) for name in names]
        return [each for each in self.functions if any(map(each.covers, starts))]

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
        node, name = self.own[0].node, _result(label)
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

    @cached_property
    def feeding(self) -> list[Line]:
        """The lines of the failing function that feed its first wrong result."""
        own = [line for line in self._in_failing_pass if line.function in self.own]
        own = own or [line for line in self.suspected if line.function in self.own]
        feeders = self._feeding(self.wrong[0]) if self.wrong and not self.trial.fault else None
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
        if self.engine and self.trial.values_are_right and len(self.feeding) <= MOST_SUSPECTS:
            return influencing(self.feeding, self._changes_first_wrong) or self.feeding
        if self._since_right is None:
            return self.feeding
        pairs = self.trial.gradients if self.trial.values_are_right else []
        right = [pair.label for pair in self.trial.values + pairs if pair.is_right]
        names = {_result(label) for label in self.wrong}
        apart = (x for x in right if _result(x) not in names)
        innocent = {x for each in map(self._feeding, apart) if each for x in each.found}
        innocent = {each for each in innocent if not isinstance(each, ast.Return)}
        return [x for x in self.feeding if x.statement in self._since_right.found - innocent]

    def _changes_first_wrong(self, patches: Patches) -> bool:
        label, trial = self.wrong[0], self.run(self.case, patches)
        return repr(trial.yours.get(label)) != repr(self.trial.yours.get(label))

    # Which edit repairs it

    def _remembered_repair(self) -> Repair | None:
        code = tuple(ast.dump(function.node) for function in self.trace.functions)
        key = (
            bytes(self.case.script),
            len(self.problem.cases),
            code,
            repr(self.trial.reply.readings),
        )
        if key in _searched:
            place = _searched[key]
            if place is None:
                return None
            groups = (x for n, x in enumerate(self._candidates()) if n == place[0])
            for repair in next(groups, [])[place[1] : place[1] + 1]:
                if self._confirmed(repair):
                    return repair
        place, found = self._search()
        _searched[key] = place
        if len(_searched) > REMEMBERED:
            _searched.popitem(last=False)
        return found

    def _candidates(self) -> Iterator[list[Repair]]:
        near = [*self.feeding, *self.helpers]
        far = [line for line in self.suspected if line not in near]
        near_rounds, far_rounds = rounds(near), rounds(far)
        if self.engine:
            own = [line for line in self.suspected if line.function in self.own]
            yield [*next(near_rounds), *engine_repairs(own, self.functions, self.engine)]
            near_rounds = chain([[]], near_rounds)
        for source in (near_rounds, near_rounds, far_rounds, near_rounds, near_rounds, far_rounds):
            yield next(source)

    def _search(self) -> tuple[tuple[int, int] | None, Repair | None]:
        """An edit that mends every result is best. Otherwise there may be two bugs."""
        cost = 1 + self.trace.total + LINES_FOR_AN_ARRAY * len(leaves(self.trial.reply.readings))
        tries = min(MOST_TRIES, MOST_LINES_RUN // cost)
        partial: list[tuple[tuple[int, int], Repair]] = []
        for number, group in enumerate(self._candidates()):
            whole: dict[Line, tuple[tuple[int, int], Repair]] = {}
            for place, repair in enumerate(group):
                if tries == 0 or self.deaths >= MOST_DEATHS or repair.line in whole:
                    continue
                tries -= 1
                trial = self.run(self.case, self._guarded(repair))
                if self.failed.passes(trial) and self._confirmed(repair):
                    whole[repair.line] = (number, place), repair
                elif self._mends_first(self.trial, trial) and not trial.is_right:
                    partial.append(((number, place), repair))
            if whole:
                return min(whole.values(), key=lambda each: self._unlikeliness(each[1]))
        return next((each for each in partial if self._confirmed(each[1])), (None, None))

    def _unlikeliness(self, repair: Repair) -> tuple[bool, int]:
        """Of several lines that an edit can mend, the one where a right value turns wrong."""
        is_added = repair.kind >= EditKind.FACTOR or repair.kind is EditKind.SEED
        line = repair.line.statement.lineno
        return repair.line not in self.feeding_only_wrong, -line if is_added else line

    def _guarded(self, repair: Repair) -> Patches:
        """An edit can make a `while` endless, and counting lines stops it at once."""
        if not any(function.may_loop_for_ever for function in self.trace.functions):
            return repair.patches
        return repair.patches + Patches((WatchLines(100 * self.trace.total + 10_000),))

    def _mends_first(self, before: Trial[Any], after: Trial[Any]) -> bool:
        """The first wrong result is right now, and no other has turned wrong."""
        if self.grader is None or not self.wrong or (after.fault and not before.fault):
            return False
        still_wrong = {_result(pair.label) for pair in _pairs(before) if not pair.is_right}
        still_wrong.discard(_result(self.wrong[0]))
        return all(x.is_right for x in _pairs(after) if _result(x.label) not in still_wrong)

    def _confirmed(self, repair: Repair) -> bool:
        """On every case of the problem."""
        self.confirmations += 1
        if self.confirmations > MOST_CONFIRMATIONS:
            return False
        grading = self._patched(self._guarded(repair))
        if self.grader is None:
            is_right = self.problem.failing_trial(grading) is None
            is_among_others = not is_right and bool(grading.replaced)
            return is_right or (
                is_among_others and self.problem.grade(grading).status is Status.CORRECT
            )
        before = self.grader.backward if self.trial.values_are_right else self.grader.forward
        after = grading.run([trial.case for trial in before])
        if self.failure.symptom is Symptom.MUTATION:
            return all(trial.is_right and not trial.reply.changed for trial in after)
        return len(after) == len(before) and all(map(self._mends_first, before, after))


def _result(label: str) -> str:
    """Such as "dweights" for "dweights[0]"."""
    return label.partition("[")[0]


def _pairs(trial: Trial[Any]) -> list[Pair]:
    return trial.values + trial.gradients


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
