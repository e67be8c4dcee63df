"""Try candidate repairs on the cases, within a budget."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import Any

from autograder.cases.case import Case
from autograder.cases.compare import Pair
from autograder.cases.edits import EditKind
from autograder.cases.loaded import NO_PATCHES, Patches
from autograder.cases.trial import Trial
from autograder.diagnosis.lines.code import Line, Trace
from autograder.diagnosis.lines.detours import Detours
from autograder.diagnosis.lines.repair import Repair
from autograder.kinds.engine.graph_case import GraphCase
from autograder.kinds.functions.grading import FunctionGrader
from autograder.kinds.kind import FailedTrial, Grading, ProblemCases
from autograder.kinds.optimizers import OptimizerGrader, steps_right
from autograder.nests import leaves
from autograder.result import Status, Symptom
from autograder.sandbox.worker.script import WatchLines

# Counts, and not times, so that every run finds the same.
MOST_TRIES = 900
MOST_LINES_RUN = 150_000  # in all the tries together, so a slow case gets fewer
LINES_FOR_AN_ARRAY = 5  # what it costs to send one back and compare it
TRIES_AFTER_A_PARTIAL_REPAIR = 200  # in search of one that repairs every result
TRIES_FOR_A_SECOND_BUG = 150
MOST_CONFIRMATIONS = 12  # each runs all the cases
MOST_DEATHS = 2  # each costs seconds

_SIGNS = {EditKind.OPERATOR, EditKind.SIGN, EditKind.SWAPPED}


class RepairTester:
    """Only a function, a layer or a loss has a `grader`. Its results can be repaired one by one."""

    def __init__(
        self,
        problem: ProblemCases,
        grading: Grading,
        failed: FailedTrial,
        grader: FunctionGrader | None,
    ) -> None:
        assert failed.trial
        self.problem, self.grading, self.failed, self.grader = problem, grading, failed, grader
        self.shown: Trial[Any] = failed.trial
        self.first_wrong = next(iter(_wrong_results(self.shown)), None)
        self.deaths = self.confirmations = self.tried = 0
        self.line_limit = NO_PATCHES
        self.refuted: list[tuple[Repair, Trial[Any]]] = []  # each with a case that still fails
        self.detours: Detours | None = None  # once edits are tried

    def run(self, case: Case, patches: Patches = NO_PATCHES) -> Trial[Any]:
        (trial,) = self._patched(patches).run([case])
        self.deaths += trial.is_fatal
        return trial

    def _patched(self, patches: Patches) -> Grading:
        return replace(self.grading, work=self.grading.work.patched(patches), shared={})

    @property
    def _trials(self) -> list[Trial[Any]]:
        """Those of the pass that fails."""
        if self.grader is None:
            return []
        return list(self.grader.backward if self.shown.values_are_right else self.grader.forward)

    def repairs(
        self,
        groups: Iterable[Sequence[Repair]],
        trace: Trace,
        likely: Callable[[], Collection[Line]],
    ) -> list[Repair]:
        """The confirmed repairs of the first group that has any, one for each line."""
        smallest, budget = self._prepare(trace)
        self.detours = Detours(self.run, self._is_correct_with, self.shown.case, trace)
        partial: list[Repair] = []  # each repairs the first wrong result, but not all
        failed: list[Repair] = []
        is_misshapen = self.failed.failure.symptom is Symptom.SHAPE
        for group in groups:
            found: dict[Line, Repair] = {}
            for repair in group:
                if self.tried >= budget:
                    break
                if not _is_worth_a_try(repair, found, likely):
                    continue
                if is_misshapen and repair.kind is EditKind.ACCUMULATION:
                    continue  # adding to zeros of the right shape would only hide that
                after = self._try(repair, smallest)
                if after is None or not self._is_confirmed(repair):
                    continue
                if self._passes(after):
                    found[repair.line] = repair
                else:
                    partial.append(repair)
                    spare = 0 if repair.mistake else TRIES_AFTER_A_PARTIAL_REPAIR
                    budget = min(budget, self.tried + spare)
            if found:
                return list(found.values())
            failed += group
            if self.tried >= budget:
                break
        return partial[:1] or self._with_a_second_bug(failed)

    def of_the_first_step(
        self, known: Iterable[Sequence[Repair]], optimiser: OptimizerGrader
    ) -> Repair | None:
        """One that puts the first step right in every case, though a second bug spoils the next."""
        cases = [self.shown.case, *(trial.case for trial in optimiser.trials)]
        for repair in islice(chain.from_iterable(known), TRIES_FOR_A_SECOND_BUG):
            if self.deaths >= MOST_DEATHS:
                break
            trials = (self.run(case, repair.patches + self.line_limit) for case in cases)
            if all(steps_right(trial, optimiser.formula) for trial in trials):
                return repair
        return None

    def repairs_the_problem(self, repair: Repair) -> bool:
        if self.grader is None:  # then it was confirmed on the whole problem
            return repair.is_whole
        return self._is_correct_with(repair.patches)

    def _is_correct_with(self, patches: Patches) -> bool:
        grading = self._patched(self.line_limit + patches)
        return self.problem.grade(grading).status is Status.CORRECT

    def _prepare(self, trace: Trace) -> tuple[Trial[Any], int]:
        """The smallest case that fails as the shown one does, and how many tries it gets."""
        if any(function.may_loop_for_ever for function in trace.functions):
            # An edit can make a `while` endless, and counting lines stops it at once.
            self.line_limit = Patches((WatchLines(100 * trace.total + 10_000, only_stops=True),))
        kind = _wrong_results(self.shown), bool(self.shown.fault)
        alike = [x for x in self._trials if (_wrong_results(x), bool(x.fault)) == kind]
        smallest = min([self.shown, *(alike if self.first_wrong else ())], key=_size)
        lines = (trace if smallest is self.shown else Trace(self.run, smallest.case, ())).total
        cost = 1 + lines + LINES_FOR_AN_ARRAY * len(leaves(smallest.reply.readings))
        return smallest, min(MOST_TRIES, MOST_LINES_RUN // cost)

    def _try(self, repair: Repair, before: Trial[Any]) -> Trial[Any] | None:
        """The trial with the repair, if it repairs at least the first wrong result."""
        self.tried += 1
        if self.deaths >= MOST_DEATHS:
            return None
        after = self.run(before.case, repair.patches + self.line_limit)
        return after if self._passes(after) or self._repairs_first_result(before, after) else None

    def _passes(self, trial: Trial[Any]) -> bool:
        if trial.case is self.shown.case:
            return self.failed.passes(trial)
        return trial.is_right

    def _repairs_first_result(self, before: Trial[Any], after: Trial[Any]) -> bool:
        """The first wrong result is right now, and no other has turned wrong."""
        if self.grader is None or self.first_wrong is None or (after.fault and not before.fault):
            return False
        return set(_wrong_results(after)) <= set(_wrong_results(before)) - {self.first_wrong}

    def _is_confirmed(self, repair: Repair) -> bool:
        """On every case. One that has refuted an earlier repair is a cheap first test."""
        patches = repair.patches + self.line_limit
        for _, before in self.refuted[-1:]:
            again = self.run(before.case, patches)
            if not (self._repairs_first_result(before, again) if self.grader else again.is_right):
                return False
        if self.confirmations >= MOST_CONFIRMATIONS:
            return False
        if self.detours and self.detours.include(repair):
            return False
        self.confirmations += 1
        confirm = self._repairs_it_in_every_case if self.grader else self._leaves_nothing_failing
        return confirm(repair, self._patched(patches))

    def _leaves_nothing_failing(self, repair: Repair, grading: Grading) -> bool:
        failing = self.problem.failing_trial(grading)
        if failing is None:
            return True
        # That quick test knows of no stand-ins, so the failure may be another problem's.
        if grading.replaced and self.problem.grade(grading).status is Status.CORRECT:
            return True
        if isinstance(failing.case, GraphCase):
            self.refuted.append((repair, self.run(failing.case)))
        return False

    def _repairs_it_in_every_case(self, repair: Repair, grading: Grading) -> bool:
        """That is, the first wrong result."""
        after = grading.run([trial.case for trial in self._trials])
        if len(after) < len(self._trials):
            return False
        if self.failed.failure.symptom is Symptom.MUTATION:
            return all(trial.is_right and not trial.reply.changed for trial in after)
        pairs = zip(self._trials, after, strict=True)
        against = [before for before, now in pairs if not self._repairs_first_result(before, now)]
        if against:
            self.refuted.append((repair, min(against, key=_size)))
        return not against

    def _with_a_second_bug(self, candidates: Sequence[Repair]) -> list[Repair]:
        """An edit that repairs only some of the failing cases may need another beside it."""
        # In an engine, each has passed the case that refuted the one before, so the last is best.
        for first, before in self.refuted[:1] if self.grader else self.refuted[-1:]:
            if before.is_right:  # the edit broke this case, so it was a coincidence
                continue
            pairs = filter(None, map(first.together_with, candidates))
            for both in islice(pairs, TRIES_FOR_A_SECOND_BUG):
                if self._try(both, before) and self._is_confirmed(both):
                    return [both]
            is_known = first.mistake or first.kind is EditKind.INPUTS
            if is_known and self.raises_in(first.line):  # the edit has at least ended the crash
                return [replace(first, is_whole=False)]
        return []

    def raises_in(self, line: Line) -> bool:
        """Whether the shown case crashes on that line, or in a call from it."""
        fault, place = self.shown.fault, line.location(self.grading.work)
        return fault is not None and place in (*fault.callers, fault.location)


def _is_worth_a_try(
    repair: Repair, found: Mapping[Line, Repair], likely: Callable[[], Collection[Line]]
) -> bool:
    """Once a likely line is repaired, only a similar edit of another line could do as well."""
    if repair.line in found:
        return False
    if all(line not in likely() for line in found):
        return True
    first = next(iter(found.values()))
    is_alike = repair.kind is first.kind or {repair.kind, first.kind} <= _SIGNS
    return is_alike and len(repair.edits) <= len(first.edits)


def result_of(label: str) -> str:
    """Such as "dweights" for "dweights[0]"."""
    return label.partition("[")[0]


def _wrong_results(trial: Trial[Any]) -> list[str]:
    pairs: list[Pair] = trial.values + trial.gradients
    return [result_of(pair.label) for pair in pairs if not pair.is_right]


def _size(trial: Trial[Any]) -> int:
    return len(trial.case.script)
