"""A problem's calls, as the steps of a case."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from msgspec import field

from autograder.assignment.signatures import IGNORED, Task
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

    def interleaved_with(self, other: "CallCase") -> "CallCase":
        """The other case's forward pass runs before this one's backward pass, as in a network."""
        first, second = self.steps[0], other.steps[0]
        names = {x: x if x == IGNORED else f"other_{x}" for x in (*second.args, *second.results)}
        args, results, lent = (
            tuple(names[x] for x in part) for part in (second.args, second.results, second.lent)
        )
        between = Step(Verb.CALL, first.name, args, results, lent)
        return self.but(
            steps=(*self.steps[:2], between, *self.steps[2:]),
            inputs=self.inputs | {names[x]: other.inputs[str(x)] for x in second.args},
            is_edge=True,
        )


def call_case(
    task: Task, inputs: dict[str, Any], answers: Mapping[str, Any] = {}, **facts: Any
) -> CallCase:
    """With no answers, it only asks."""
    return CallCase(
        steps=tuple(_steps(task, inputs)),
        inputs=inputs,
        values={name: answers.get(name) for name in task.values},
        gradients={name: answers.get(name) for name in task.gradients},
        targets=task.gradients,
        upstream=task.upstream,
        **facts,
    )


def _steps(task: Task, inputs: Mapping[str, Any]) -> Iterator[Step]:
    def lent(call: Call, made: tuple[str, ...]) -> Iterator[str]:
        """An argument that is graded is one that the function is asked to update."""
        given = (name for name in call.parameters if name not in (*made, *task.values))
        return (name for name in given if isinstance(inputs.get(name), np.ndarray | list | dict))

    yield call_step(task.forward, lent(task.forward, ()))
    yield read_step(task.values)
    if task.backward:
        yield call_step(task.backward, lent(task.backward, task.forward.results))
    if task.gradients:
        yield read_step(task.gradients)
