"""Right answers in place of a student's faulty function, for the problems that call it.

They come from `reference`, or else from what the instructor's solution answered.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from msgspec.structs import asdict, replace

import reference
from autograder.assignment.signatures import Task, head
from autograder.cases.case import Case
from autograder.cases.loaded import NO_PATCHES, LoadedSubmission, Patches
from autograder.kinds.builder import KeyBuilder
from autograder.kinds.functions.oracles import ReferenceOracle
from autograder.kinds.functions.recorded import RecordedCall
from autograder.kinds.kind import ProblemCases
from autograder.sandbox.worker.script import MeasureGradients, UseReference

if TYPE_CHECKING:
    from autograder.kinds.functions import FunctionCases


class StandIns:
    """For a problem, and those that grade another way to write its backward pass.

    These are replaced together, since any of them may be handed the stand-in's cache. The one that
    grades the most results of the forward pass answers for all.
    """

    def __init__(self, problem: "FunctionCases", problems: Iterable["FunctionCases"]) -> None:
        group = (x for x in problems if x.name == problem.name or _share_forward(x, problem))
        self.group = sorted(group, key=lambda each: -len(each.task.forward.results))
        self.first = self.group[0]
        self.names = list(_patch(self.first.task).calls)

    def record(
        self, callers: Sequence[tuple[ProblemCases, Sequence[Case]]], builder: KeyBuilder
    ) -> tuple[RecordedCall, ...]:
        """What the solution's other problems ask on these cases, and what it answers."""
        own = {name for each in self.group for name in each.definitions()}
        listening = replace(self._patch_for(self.group), only_listens=True)
        if self.first.reference or own != set(listening.calls):
            return ()
        calls: list[RecordedCall] = []

        def note(definition: str, inputs: dict[str, Any], results: dict[str, Any]) -> None:
            calls.append(RecordedCall(definition, inputs, results))

        patches = Patches((listening,), {x: partial(note, self._first_name(x)) for x in own})
        needs = [name for each in self.group for name in each.needs]
        for caller, cases in callers:
            if own.isdisjoint(caller.definitions()):
                builder.solution([*caller.needs, *needs]).run(cases, patches)
        return tuple(calls)

    def patches(self, work: LoadedSubmission) -> Patches:
        def is_there(problem: "FunctionCases") -> bool:
            names = _patch(problem.task).calls
            return all(work.start_of(name) or work.methods(head(name)) for name in names)

        patch = self._patch_for(filter(is_there, self.group))
        if not patch.calls or not (self.first.reference or self.first.recorded):
            return NO_PATCHES
        return Patches((patch,), {x: self._answerer(self._first_name(x)) for x in patch.calls})

    def _patch_for(self, problems: Iterable["FunctionCases"]) -> UseReference:
        usual = _patch(self.first.task)
        calls = {name: call for each in problems for name, call in _patch(each.task).calls.items()}
        return replace(usual, calls={name: usual.calls.get(name, calls[name]) for name in calls})

    def _first_name(self, definition: str) -> str:
        """Every way to write the backward pass has the same answers."""
        return definition if definition in self.names else self.names[-1]

    def _answerer(self, name: str) -> Callable[..., Any]:
        if self.first.reference:
            return partial(reference_answer, self.first, name == self.names[-1])
        return partial(self.first.recording.answer, name)


def reference_answer(
    problem: "FunctionCases", with_gradients: bool, inputs: dict[str, Any]
) -> dict[str, Any]:
    if all(isinstance(x, float) for x in problem.cases[0].inputs.values()):
        # A gate for numbers works on arrays too, entry by entry, and students use it so.
        inputs = dict(zip(inputs, np.broadcast_arrays(*inputs.values()), strict=True))
    oracle = ReferenceOracle(problem.task, getattr(reference, str(problem.reference)))
    return oracle.answer(inputs) if with_gradients else oracle.values(inputs)


def measured_backward(problem: "FunctionCases") -> Patches:
    task, usual = problem.task, _patch(problem.task)
    if not task.backward or set(problem.definitions()) != set(usual.calls):
        return NO_PATCHES
    patch = MeasureGradients(**asdict(usual), targets=task.gradients, upstreams=task.upstreams)
    return Patches((patch,))


def _patch(task: Task) -> UseReference:
    caches = (x for x in task.forward.returned if x not in (*task.values, *task.gradients))
    calls = {task.definition(call): call for call in task.calls}
    return UseReference(calls, tuple(caches), task.attributes)


def _share_forward(*problems: "FunctionCases") -> bool:
    """And their backward passes differ only in name: both must give the true gradients."""
    one, other = (problem.task for problem in problems)
    is_scaled = any(case.multiples for problem in problems for case in problem.cases[:1])
    if is_scaled or not (one.backward and other.backward):
        return False
    return (
        one.definition(one.forward) == other.definition(other.forward)
        and one.definition(one.backward) != other.definition(other.backward)
        and one.backward == other.backward._replace(function=one.backward.function)
    )
