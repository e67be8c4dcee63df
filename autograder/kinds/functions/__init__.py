"""Function, Layer and Loss: one call, or a forward call and a backward one.

call_case  such calls as the steps of a case
oracles    where the right answers come from
building   which cases to make, and their proof
grading    the two halves of the marks, and the small faults
extremes   what passes on inputs that overflow
stand_ins  right answers in place of a faulty function
recorded   the solution's own answers, where there is no reference
mutants    the bugs that the cases must catch
"""

import dataclasses
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import product
from typing import Any, ClassVar, Self

from msgspec.structs import replace

import reference
from autograder.assignment.problems import Calculation, Differentiable, Layer, Loss
from autograder.assignment.signatures import Task, head
from autograder.cases.case import Case
from autograder.cases.loaded import LoadedSubmission, Patches
from autograder.kinds.builder import KeyBuilder
from autograder.kinds.functions.building import CallCaseMaker
from autograder.kinds.functions.call_case import CallCase, Convention
from autograder.kinds.functions.grading import FunctionGrader
from autograder.kinds.functions.mutants import function_mutants
from autograder.kinds.functions.recorded import RecordedCall, Recording
from autograder.kinds.functions.stand_ins import StandIns, measured_backward
from autograder.kinds.kind import Grading, Mark, Mutant, ProblemCases


class FunctionCases(ProblemCases, frozen=True, kw_only=True):
    declared_by: ClassVar[tuple[type, ...]] = (Calculation,)

    task: Task
    cases: tuple[CallCase, ...]
    scales: tuple[float | str, ...] = (1,)
    penalty_scales: tuple[float | str, ...] = (1,)
    forward_is_given: bool = False  # then it earns nothing
    may_change: tuple[str, ...] = ()  # the arguments that the solution changes
    reference: str | None = None  # a function of `reference` that can stand in for the student's
    recorded: tuple[RecordedCall, ...] = ()  # or else these answers of the solution's can
    also: tuple["FunctionCases", ...] = ()
    in_use: tuple[CallCase, ...] = ()  # as a training loop calls it; tried once all else is right
    # These decide no mark.
    extreme: tuple[CallCase, ...] = ()
    tied: tuple[CallCase, ...] = ()
    probes: tuple[CallCase, ...] = ()  # for diagnosis: all sizes equal, so wrong shapes still fit
    never_one: tuple[str, ...] = ()  # the sizes that the solution cannot take at 1

    @classmethod
    def build(cls, declared: Calculation, builder: KeyBuilder) -> Iterable["FunctionCases"]:
        yield cls.made_by(CallCaseMaker(declared, builder))

    @classmethod
    def made_by(cls, maker: CallCaseMaker) -> Self:
        declared, builder = maker.problem, maker.builder
        cases = maker.wide_cases() if builder.is_wide else maker.graded_cases()
        fields: dict[str, Any] = {"extreme": maker.special_cases("extreme")}
        if isinstance(declared, Differentiable):
            fields |= {
                "scales": maker.formulas("scales", cases),
                "forward_is_given": declared.forward_is_given,
                "tied": maker.special_cases("tied"),
                "probes": maker.square_cases(cases),
                "in_use": maker.second_rounds(),
            }
        if isinstance(declared, Loss):
            fields["penalty_scales"] = maker.formulas("penalty_scales", cases)
        also = declared.also if isinstance(declared, Layer) else ()
        extras = (dataclasses.replace(x, sizes={**declared.sizes, **x.sizes}) for x in also)
        named = (x for x in reference.__all__ if getattr(reference, x) is declared.reference)
        return cls(
            name=declared.name,
            points=declared.points,
            needs=builder.needs(declared.name, declared.functions),
            task=maker.task,
            cases=cases,
            may_change=maker.changed_arguments(cases),
            reference=next(named, None),
            also=tuple(each for extra in extras for each in FunctionCases.build(extra, builder)),
            never_one=tuple(maker.never_one),
            **fields,
        )

    @cached_property
    def conventions(self) -> dict[Convention, list[CallCase]]:
        """The cases, with the answers that each accepted convention gives."""
        accepted = map(Convention._make, product(self.scales, self.penalty_scales))
        return {each: [case.under(each) for case in self.cases] for each in accepted}

    def grade(self, grading: Grading) -> Mark:
        return FunctionGrader(self, grading).mark()

    def mutants(self, work: LoadedSubmission) -> Iterable[Mutant]:
        return function_mutants(self.task, self.cases)

    def definitions(self) -> tuple[str, ...]:
        """Behind glue, all that it needs."""
        named = tuple(dict.fromkeys(map(self.task.definition, self.task.calls)))
        return named if all(head(name) in self.needs for name in named) else self.needs

    def among(self, problems: Sequence[ProblemCases], builder: KeyBuilder) -> "FunctionCases":
        """Record what the solution's other problems ask of this one."""
        stand_ins, users = self._stand_ins_among(problems), builder.users_of(self.needs)
        if stand_ins.first is not self:
            return self
        callers = (x for x in problems if x.cases and (x.is_cell or users & {*x.needs}))
        recorded = stand_ins.record([(x, _every_case(x)) for x in callers], builder)
        return replace(self, recorded=recorded)

    def stand_ins(self, grading: Grading) -> Patches:
        return self._stand_ins_among(grading.problems.values()).patches(grading.work)

    def _stand_ins_among(self, problems: Iterable[ProblemCases]) -> StandIns:
        return StandIns(self, (x for x in problems if isinstance(x, FunctionCases)))

    def measured_backward(self) -> Patches:
        return measured_backward(self)

    @cached_property
    def recording(self) -> Recording:
        return Recording(self.recorded)


def _every_case(problem: ProblemCases) -> list[Case]:
    if not isinstance(problem, FunctionCases):
        return list(problem.cases)
    further = (case for each in problem.also for case in each.cases)
    return [*problem.cases, *problem.in_use, *problem.extreme, *further]
