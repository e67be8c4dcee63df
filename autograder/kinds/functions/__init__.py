"""Function, Layer and Loss: one call, or a forward call and a backward one.

call_case  such calls as the steps of a case
oracles    where the right answers come from
building   which cases to make, and their proof
grading    the two halves of the marks, and the small faults
extremes   what passes on inputs that overflow
recorded   answers that can stand in for a faulty function
mutants    the bugs that the cases must catch
"""

import dataclasses
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial
from itertools import product
from typing import Any, ClassVar, Self

import numpy as np
from msgspec.structs import asdict, replace

import reference
from autograder.assignment.problems import Calculation, Differentiable, Layer, Loss
from autograder.assignment.signatures import Task, head
from autograder.cases.loaded import NO_PATCHES, LoadedSubmission, Patches
from autograder.kinds.builder import KeyBuilder
from autograder.kinds.functions.building import CallCaseMaker
from autograder.kinds.functions.call_case import CallCase, Convention
from autograder.kinds.functions.grading import FunctionGrader
from autograder.kinds.functions.mutants import function_mutants
from autograder.kinds.functions.oracles import ReferenceOracle
from autograder.kinds.functions.recorded import RecordedCall, Recording
from autograder.kinds.kind import Grading, Mark, Mutant, ProblemCases
from autograder.sandbox.worker.script import MeasureGradients, UseReference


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
        own, users = set(self.definitions()), builder.users_of(self.needs)
        callers = [x for x in problems if x.cases and (x.is_cell or users & {*x.needs})]
        callers = [x for x in callers if own.isdisjoint(x.definitions())]
        if self.reference or not callers or own != set(self._patch.calls):
            return self
        calls: list[RecordedCall] = []

        def note(definition: str, inputs: dict[str, Any], results: dict[str, Any]) -> None:
            calls.append(RecordedCall(definition, inputs, results))

        listening = replace(self._patch, only_listens=True)
        patches = Patches((listening,), {name: partial(note, name) for name in own})
        for caller in callers:
            cases = list(caller.cases)
            if isinstance(caller, FunctionCases):
                cases += [*caller.in_use, *caller.extreme]
                cases += [case for each in caller.also for case in each.cases]
            builder.solution([*caller.needs, *self.needs]).run(cases, patches)
        return replace(self, recorded=tuple(calls))

    def stand_ins(self, work: LoadedSubmission) -> Patches:
        names = list(self._patch.calls)
        is_there = (work.start_of(name) or work.methods(head(name)) for name in names)
        if not all(is_there) or not (self.reference or self.recorded):
            return NO_PATCHES
        answers: dict[str, Callable[..., Any]]
        if self.reference:
            answers = {name: partial(self._answer, name == names[-1]) for name in names}
        else:
            answers = {name: partial(self._recording.answer, name) for name in names}
        return Patches((self._patch,), answers)

    def measured_backward(self) -> Patches:
        task, usual = self.task, self._patch
        if not task.backward or set(self.definitions()) != set(usual.calls):
            return NO_PATCHES
        patch = MeasureGradients(**asdict(usual), targets=task.gradients, upstreams=task.upstreams)
        return Patches((patch,))

    @cached_property
    def _patch(self) -> UseReference:
        task = self.task
        caches = (x for x in task.forward.returned if x not in (*task.values, *task.gradients))
        calls = {task.definition(call): call for call in task.calls}
        return UseReference(calls, tuple(caches), task.attributes)

    @cached_property
    def _recording(self) -> Recording:
        return Recording(self.recorded)

    def _answer(self, with_gradients: bool, inputs: dict[str, Any]) -> dict[str, Any]:
        if all(isinstance(x, float) for x in self.cases[0].inputs.values()):
            # A gate for numbers works on arrays too, entry by entry, and students use it so.
            inputs = dict(zip(inputs, np.broadcast_arrays(*inputs.values()), strict=True))
        oracle = ReferenceOracle(self.task, getattr(reference, str(self.reference)))
        return oracle.answer(inputs) if with_gradients else oracle.values(inputs)
