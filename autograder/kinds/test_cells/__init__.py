"""Tests: the instructor's own copy of a cell of assertions.

names       which of its names are the student's
rewriting   each assertion as operands for the worker and a condition for the judge
conditions  how the judge evaluates those
building    the cases, proved on the solution
judging     what a run of one case comes to
"""

from collections.abc import Iterable, Sequence
from typing import ClassVar

from msgspec.structs import replace

from autograder.assignment.cells import Tests
from autograder.assignment.fields import require
from autograder.cases.failure import load_failure
from autograder.cases.trial import Trial
from autograder.kinds.builder import KeyBuilder
from autograder.kinds.kind import FailedTrial, Grading, Mark, ProblemCases
from autograder.kinds.master import points_of
from autograder.kinds.test_cells.building import CellCaseMaker
from autograder.kinds.test_cells.judging import CellCase, concerns_about, describe, miss_in
from autograder.loading.replay import Wanted
from autograder.loading.sites import Site
from autograder.result import Remark


class TestCellCases(ProblemCases, frozen=True, kw_only=True):
    """A case for each cell, and another for its hidden part. A practice key lacks the hidden."""

    __test__ = False  # or pytest would take it for a test
    declared_by: ClassVar[tuple[type, ...]] = (Tests,)
    is_cell: ClassVar[bool] = True

    cases: tuple[CellCase, ...]
    site: Site
    variables: tuple[str, ...]  # the student's, beside the definitions in `needs`
    file: str
    cell: int  # the last one, in that file of the solution
    lacks_hidden: bool = False
    has_own_work: bool = True  # and does not only call what other problems grade

    @classmethod
    def build(cls, declared: Tests, builder: KeyBuilder) -> Iterable["TestCellCases"]:
        maker = CellCaseMaker(declared, builder)
        cases, last = maker.cases(), maker.part.cells[-1]
        wanted = maker.wanted
        is_about_the_work = wanted.definitions or wanted.variables or maker.lacks_hidden
        advice = "it uses nothing that students write. Put their part between solution markers"
        require(declared.name, "name", is_about_the_work or maker.imports_solution, advice)
        yield cls(
            name=declared.name,
            points=points_of(declared, maker.part),
            needs=wanted.definitions,
            cases=cases,
            site=wanted.site,
            variables=wanted.variables,
            file=last.file,
            cell=last.number,
            lacks_hidden=maker.lacks_hidden,
        )

    @property
    def wanted(self) -> Wanted:
        return Wanted(self.site, self.needs, self.variables)

    def among(self, problems: Sequence[ProblemCases], builder: KeyBuilder) -> "TestCellCases":
        graded = {name for each in problems if not each.is_cell for name in each.needs}
        return replace(self, has_own_work=bool(self.variables or set(self.needs) - graded))

    def takes_stand_ins(self) -> bool:
        return self.has_own_work  # or else it would be a test of our own code

    def grade(self, grading: Grading) -> Mark:
        remarks = (Remark("hidden"),) * self.lacks_hidden
        if not self.cases:
            return Mark(share=0, is_unmarked=True, remarks=remarks)
        work = grading.work
        trials = (self._trial(grading, n) for n in range(len(self.cases)))
        missed = [trial for trial in trials if miss_in(trial)]
        if not missed:
            return Mark(remarks=remarks)
        lost = {trial.case.cell: trial.case.share for trial in missed}
        shares = {case.cell: case.share for case in self.cases}
        share = 1 - (sum(lost.values()) / sum(shares.values()) if any(shares.values()) else 1)
        if not any(lost.values()) and share == 1 and not self.lacks_hidden:
            return Mark(remarks=remarks)  # Otter's cases may be worth nothing
        first = min(missed, key=lambda trial: trial.case.is_hidden)
        unloadable = next(filter(None, (load_failure(work, name) for name in self.needs)), None)
        failed = FailedTrial.at_load(unloadable) or FailedTrial(
            first, lambda again: describe(work, self.name, self.wanted, again)
        )
        concerns = () if unloadable else tuple(concerns_about(work, self.wanted, first))
        return Mark(share=share, failed=failed, remarks=remarks, concerns=concerns)

    def _trial(self, grading: Grading, number: int) -> Trial[CellCase]:
        """Blame asks many times, and a test can be slow. So each run is kept."""
        case, work = self.cases[number], grading.work
        helpers = frozenset(
            x for x in grading.replaced if grading.problems[x].stand_ins(grading).changes
        )
        memo = (self.name, number, helpers)
        if memo not in grading.shared:
            own = grading.replacing(helpers)
            (trial,) = own.run([case])
            replay = work.program.replays.get(self.name)
            has_more = replay is not None and replay.thorough not in ((), replay.needed)
            if has_more and miss_in(trial) and not (trial.is_fatal or case.is_thorough):
                (again,) = own.run([case.thorough])
                trial = again if again.is_fatal or not miss_in(again) else trial
            grading.shared[memo] = trial, own.used_stand_ins
        kept: tuple[Trial[CellCase], set[str]] = grading.shared[memo]
        grading.used_stand_ins.update(kept[1])
        return kept[0]
