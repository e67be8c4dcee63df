"""Function, Layer and Loss: one call, or a forward call and a backward one.

call_case  such calls as the steps of a case
oracles    where the right answers come from
building   which cases to make, and their proof
grading    the two halves of the marks, and the small faults
mutants    the bugs that the cases must catch
"""

from collections.abc import Iterable
from functools import cached_property, partial
from itertools import product
from typing import Any

import numpy as np

import reference
from autograder.assignment.problems import Calculation, Differentiable, Layer, Loss
from autograder.assignment.signatures import Task
from autograder.cases.loaded import NO_PATCHES, LoadedSubmission, Patches
from autograder.kinds.builder import KeyBuilder
from autograder.kinds.functions.building import CaseMaker
from autograder.kinds.functions.call_case import CallCase, Convention
from autograder.kinds.functions.grading import FunctionGrader
from autograder.kinds.functions.mutants import function_mutants
from autograder.kinds.functions.oracles import ReferenceOracle
from autograder.kinds.kind import Grading, Mark, Mutant, ProblemCases
from autograder.sandbox.worker.script import UseReference


class FunctionCases(ProblemCases, frozen=True, kw_only=True):
    declared_by = (Calculation,)

    task: Task
    cases: tuple[CallCase, ...]
    scales: tuple[float | str, ...] = (1,)
    penalty_scales: tuple[float | str, ...] = (1,)
    forward_is_given: bool = False  # then it earns nothing
    reference: str | None = None  # a function of `reference` that can stand in for the student's
    also: tuple["FunctionCases", ...] = ()
    # These decide no mark.
    extreme: tuple[CallCase, ...] = ()
    tied: tuple[CallCase, ...] = ()
    probes: tuple[CallCase, ...] = ()  # for diagnosis: all sizes equal, so wrong shapes still fit
    never_one: tuple[str, ...] = ()  # the sizes that the solution cannot take at 1

    @classmethod
    def build(cls, declared: Calculation, builder: KeyBuilder) -> Iterable["FunctionCases"]:
        maker = CaseMaker(declared, builder)
        cases = maker.wide_cases() if builder.is_wide else maker.graded_cases()
        fields: dict[str, Any] = {"extreme": maker.special_cases("extreme")}
        if isinstance(declared, Differentiable):
            fields |= {
                "scales": maker.formulas("scales", cases),
                "forward_is_given": declared.forward_is_given,
                "tied": maker.special_cases("tied"),
                "probes": maker.square_cases(cases),
            }
        if isinstance(declared, Loss):
            fields["penalty_scales"] = maker.formulas("penalty_scales", cases)
        extras = declared.also if isinstance(declared, Layer) else ()
        named = (x for x in reference.__all__ if getattr(reference, x) is declared.reference)
        yield cls(
            name=declared.name,
            points=declared.points,
            needs=builder.needs(declared.name, declared.functions),
            task=maker.task,
            cases=cases,
            reference=next(named, None),
            also=tuple(each for extra in extras for each in cls.build(extra, builder)),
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

    def stand_ins(self, work: LoadedSubmission) -> Patches:
        calls = self.task.calls
        if self.reference is None or not all(work.start_of(call.function) for call in calls):
            return NO_PATCHES
        return Patches(
            tuple(UseReference(call, self.task.forward) for call in calls),
            {call.function: partial(self._answer, call is calls[-1]) for call in calls},
        )

    def _answer(self, with_gradients: bool, inputs: dict[str, Any]) -> dict[str, Any]:
        if all(isinstance(x, float) for x in self.cases[0].inputs.values()):
            # A gate for numbers works on arrays too, entry by entry, and students use it so.
            inputs = dict(zip(inputs, np.broadcast_arrays(*inputs.values()), strict=True))
        oracle = ReferenceOracle(self.task, getattr(reference, str(self.reference)))
        return oracle.answer(inputs) if with_gradients else oracle.values(inputs)
