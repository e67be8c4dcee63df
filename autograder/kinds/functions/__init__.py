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
        group, users = self._sharing_forward(problems), builder.users_of(self.needs)
        own = {name for each in group for name in each.definitions()}
        callers = [x for x in problems if x.cases and (x.is_cell or users & {*x.needs})]
        callers = [x for x in callers if own.isdisjoint(x.definitions())]
        patch = replace(self._patch_for(group), only_listens=True)
        if self.reference or group[0] is not self or not callers or own != set(patch.calls):
            return self
        calls: list[RecordedCall] = []

        def note(definition: str, inputs: dict[str, Any], results: dict[str, Any]) -> None:
            calls.append(RecordedCall(self._own_name(definition), inputs, results))

        patches = Patches((patch,), {name: partial(note, name) for name in own})
        needs = [name for each in group for name in each.needs]
        for caller in callers:
            cases = list(caller.cases)
            if isinstance(caller, FunctionCases):
                cases += [*caller.in_use, *caller.extreme]
                cases += [case for each in caller.also for case in each.cases]
            builder.solution([*caller.needs, *needs]).run(cases, patches)
        return replace(self, recorded=tuple(calls))

    def stand_ins(self, grading: Grading) -> Patches:
        work, group = grading.work, self._sharing_forward(grading.problems.values())
        first = group[0]
        patch = first._patch_for(
            each
            for each in group
            if all(work.start_of(name) or work.methods(head(name)) for name in each._patch.calls)
        )
        if not patch.calls or not (first.reference or first.recorded):
            return NO_PATCHES
        return Patches((patch,), {name: first._answerer(name) for name in patch.calls})

    def _sharing_forward(self, problems: Iterable[ProblemCases]) -> list["FunctionCases"]:
        """This problem, and those that grade another way to write its backward pass.

        They are replaced together, since any of them may be handed the stand-in's cache. The one
        that grades the most results of the forward pass comes first, and answers for all.
        """
        group = (x for x in problems if isinstance(x, FunctionCases) and x._shares_forward(self))
        return sorted(group, key=lambda each: -len(each.task.forward.results))

    def _shares_forward(self, other: "FunctionCases") -> bool:
        ours, theirs = self.task, other.task
        if self.name == other.name or not (ours.backward and theirs.backward):
            return self.name == other.name
        return (
            ours.definition(ours.forward) == theirs.definition(theirs.forward)
            and ours.definition(ours.backward) != theirs.definition(theirs.backward)
            and ours.backward == theirs.backward._replace(function=ours.backward.function)
        )

    def _patch_for(self, group: Iterable["FunctionCases"]) -> UseReference:
        calls = {name: call for each in group for name, call in each._patch.calls.items()}
        own = {name: call for name, call in self._patch.calls.items() if name in calls}
        return replace(self._patch, calls=calls | own)

    def _own_name(self, definition: str) -> str:
        """Every other way to write the backward pass has the same answers as this one."""
        names = list(self._patch.calls)
        return definition if definition in names else names[-1]

    def _answerer(self, definition: str) -> Callable[..., Any]:
        name = self._own_name(definition)
        if self.reference:
            return partial(self._answer, name == list(self._patch.calls)[-1])
        return partial(self._recording.answer, name)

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
