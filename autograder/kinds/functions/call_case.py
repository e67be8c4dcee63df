"""A problem's calls, as the steps of a case."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from msgspec import field
from msgspec.structs import replace

from autograder.assignment.signatures import IGNORED, LIST, Task, head
from autograder.assignment.sizes import calculate
from autograder.cases.case import Call, Case, Step, Verb, call_step, read_step
from autograder.nests import leaves, map_leaves


class Convention(NamedTuple):
    """One accepted way to scale a problem's value and gradients."""

    scale: float | str = 1
    penalty_scale: float | str = 1


class CallCase(Case, frozen=True, kw_only=True):
    sizes: dict[str, int] = field(default_factory=dict)
    penalty: dict[str, Any] = field(default_factory=dict)  # its part of each answer
    is_edge: bool = False  # it has a size of 1, a zero, a large number or a second forward pass
    kept_scale: float | None = None  # in a random layer, of the entries that are not dropped

    @property
    def is_random(self) -> bool:
        return self.kept_scale is not None

    def under(self, convention: Convention) -> "CallCase":
        if convention == (1, 1):
            return self
        scale, penalty_scale = (calculate(each, self.sizes.__getitem__) for each in convention)
        penalty = leaves(self.penalty)

        def rescale(label: str, whole: Any) -> Any:
            part = penalty.get(label, 0)
            return scale * (whole - part) + penalty_scale * part

        return self.but(
            values=map_leaves(rescale, self.values),
            gradients=map_leaves(rescale, self.gradients),
            penalty=map_leaves(lambda _, part: penalty_scale * part, self.penalty),
        )

    @cached_property
    def backward_only(self) -> "CallCase":
        """For a backward pass that needs nothing from the forward one."""
        return self.but(steps=self.steps[-2:], values={})

    def interleaved_with(self, other: "CallCase") -> Self:
        """The other case's forward pass runs before this one's backward pass, as in a network."""
        ahead, theirs = self.forward_only.steps, other.forward_only.steps[:-1]
        variables = {head(str(x)) for step in theirs for x in (*step.args, *step.results)}

        def renamed(*names: Any) -> tuple[str, ...]:
            return tuple(f"other_{x}" if head(x) in variables - {IGNORED} else x for x in names)

        between = (
            replace(
                step,
                name=renamed(step.name)[0] if step.verb is Verb.CALL else step.name,
                args=renamed(*step.args),
                results=renamed(*step.results),
                lent=renamed(*step.lent),
            )
            for step in theirs
        )
        more = {f"other_{x}": value for x, value in other.inputs.items() if head(x) in variables}
        return self.but(
            steps=(*ahead, *between, *self.steps[len(ahead) :]),
            inputs=self.inputs | more,
            is_edge=True,
        )


def real_sizes(cases: Sequence[CallCase]) -> list[dict[str, int]]:
    """An example may bring arrays of other sizes than were drawn, so each size is read off an axis.

    It is the axis that has that size in the most cases.
    """
    axes = [
        {
            (name, axis): length
            for name, value in leaves(case.inputs).items()
            for axis, length in enumerate(np.shape(value))
        }
        for case in cases
    ]
    sizes = [dict(case.sizes) for case in cases]
    for name in set.intersection(*map(set, sizes)):
        pairs = list(zip(axes, sizes, strict=True))
        votes = Counter(x for lengths, drawn in pairs for x in lengths if lengths[x] == drawn[name])
        most = max(votes.values(), default=0)
        best = [axis for axis, count in votes.items() if count == most > len(cases) / 2]
        for lengths, drawn in pairs:
            drawn[name] = max((lengths[x] for x in best if x in lengths), default=drawn[name])
    return sizes


def call_case(
    task: Task, inputs: dict[str, Any], answers: Mapping[str, Any] = {}, **facts: Any
) -> CallCase:
    """With no answers, it only asks."""
    return CallCase(
        steps=tuple(_steps(task, inputs)),
        inputs=inputs,
        prelude=task.prelude,
        values={name: answers.get(name) for name in task.values},
        gradients={name: answers.get(name) for name in task.gradients},
        targets=task.gradients,
        upstreams=task.upstreams,
        **facts,
    )


def _steps(task: Task, inputs: Mapping[str, Any]) -> Iterator[Step]:
    def lent(call: Call, made: tuple[str, ...]) -> Iterator[str]:
        """An argument that is graded is one that the function is asked to update."""
        updated = (*made, *map(head, task.values))
        given = (name for name in call.parameters if name not in updated)
        return (name for name in given if isinstance(inputs.get(name), np.ndarray | list | dict))

    for call in task.setup:
        is_list = call.function == LIST
        yield Step(Verb.OP, "list", call.parameters, call.results) if is_list else call_step(call)
        for owner, _, path in (name.partition(".") for name in inputs):
            if owner in call.results:
                yield Step(Verb.SET, path, (owner, f"{owner}.{path}"))
    yield call_step(task.forward, lent(task.forward, ()))
    yield read_step(task.values)
    if task.backward:
        yield call_step(task.backward, lent(task.backward, task.forward.results))
    if task.gradients:
        yield read_step(task.gradients)
