"""A problem's calls, as the steps of a case."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from msgspec import field
from msgspec.structs import replace

from autograder.assignment.signatures import IGNORED, LIST, Task, head
from autograder.assignment.sizes import calculate
from autograder.cases.case import Call, Case, Step, Verb, call_step, read_step
from autograder.nests import leaves, map_leaves
from autograder.sandbox.worker.frameworks import FLOAT64
from autograder.sandbox.worker.script import tail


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

    @cached_property
    def before_backward(self) -> "CallCase":
        return self.but(steps=self.steps[:-2], gradients={})

    def interleaved_with(self, other: "CallCase") -> Self:
        """The other case's forward pass runs before this one's backward pass, as in a network."""
        ahead = self.forward_only.steps
        between, inputs = _renamed(other.forward_only.steps[:-1], other.inputs, "other_")
        steps = (*ahead, *between, *self.steps[len(ahead) :])
        return self.but(steps=steps, inputs=self.inputs | inputs, is_edge=True)

    def after_a_round_on(self, earlier: Mapping[str, Any], attributes: Mapping[str, Any]) -> Self:
        """The same objects first make the calls on the earlier inputs, with these attributes."""
        start = len(self.forward_only.steps) - 2  # the place of the forward call
        setup, calls = self.steps[:start], self.steps[start:]
        objects = {name for step in setup for name in step.results}
        unread = [step for step in calls if step.verb is not Verb.READ]
        first_round, inputs = _renamed(unread, earlier, "earlier_", kept=objects)
        changes = [Step(Verb.SET, tail(x), (head(x), f"<{x}>")) for x in attributes]
        inputs |= {f"<{name}>": self.inputs[name] for name in attributes}
        return self.but(
            steps=(*setup, *first_round, *changes, *calls),
            inputs={**self.inputs, **attributes, **inputs},
            prelude=f"{self.prelude}\n# One object is used twice, as in training.".lstrip(),
        )

    def without(self, inputs: Collection[str]) -> Self:
        """The gradients of these inputs are not judged."""
        targets = {name: x for name, x in self.targets.items() if x not in inputs}
        return self.but(gradients={name: self.gradients[name] for name in targets}, targets=targets)


def _renamed(
    steps: Sequence[Step], inputs: Mapping[str, Any], prefix: str, kept: Collection[str] = ()
) -> tuple[list[Step], dict[str, Any]]:
    """The steps and the inputs that they use, with a prefix on every variable but the `kept`."""
    variables = {
        head(str(x)) for step in steps for x in (*step.args, *step.results) if x not in FLOAT64
    }
    variables -= {IGNORED, *kept}

    def prefixed(*names: Any) -> tuple[str, ...]:
        return tuple(prefix + name if head(name) in variables else name for name in names)

    renamed = [
        replace(
            step,
            name=prefixed(step.name)[0] if step.verb is Verb.CALL else step.name,
            args=prefixed(*step.args),
            results=prefixed(*step.results),
            lent=prefixed(*step.lent),
        )
        for step in steps
    ]
    return renamed, {prefix + x: value for x, value in inputs.items() if head(x) in variables}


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


def resized(fixed: Sequence[CallCase], drawn: Sequence[CallCase]) -> list[CallCase]:
    """The fixed cases with their real sizes, which a scale such as "N" depends on."""
    sizes = real_sizes([*fixed, *drawn])
    return [case.but(sizes=real) for case, real in zip(fixed, sizes, strict=False)]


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
