"""Where right answers come from: `reference`, or the instructor's solution."""

from collections.abc import Callable, Mapping
from typing import Any, Protocol

import numpy as np

from autograder.assignment.signatures import Task
from autograder.cases.loaded import LoadedSubmission
from autograder.kinds.builder import ask_solution
from autograder.kinds.functions.call_case import call_case
from autograder.nests import leaves, map_leaves
from reference import Node, backprop, evaluate, variable


class Oracle(Protocol):
    def values(self, inputs: Mapping[str, Any]) -> dict[str, Any]:
        """The results of the forward pass, by name."""

    def answer(self, inputs: Mapping[str, Any]) -> dict[str, Any]:
        """Those, and the gradients."""


class ReferenceOracle:
    """`function` takes the forward call's arguments, and builds a graph from them."""

    def __init__(self, task: Task, function: Callable[..., Any]) -> None:
        self.task, self.function = task, function

    def values(self, inputs: Mapping[str, Any]) -> dict[str, Any]:
        returned = self.function(*(inputs[name] for name in self.task.forward.parameters))
        parts = returned if len(self.task.values) > 1 else [returned]
        return {
            name: map_leaves(lambda _, x: evaluate(x, {}) if isinstance(x, Node) else x, part)
            for name, part in zip(self.task.values, parts, strict=True)
        }

    def answer(self, inputs: Mapping[str, Any]) -> dict[str, Any]:
        task = self.task
        if not task.gradients:
            return self.values(inputs)
        varying = {name: inputs[name] for name in task.gradients.values()}
        arguments = {**inputs, **map_leaves(lambda label, _: variable(label), varying)}
        root = self.function(*(arguments[name] for name in task.forward.parameters))
        point = leaves(varying)
        upstream = inputs[task.upstream] if task.upstream else np.ones_like(evaluate(root, point))
        trace = backprop(root, point, upstream)
        grads = map_leaves(lambda label, _: trace.grads[label], varying)
        return {task.values[0]: trace.value} | {d: grads[x] for d, x in task.gradients.items()}


class SolutionOracle:
    def __init__(self, task: Task, solution: LoadedSubmission) -> None:
        self.task, self.solution = task, solution

    def values(self, inputs: Mapping[str, Any]) -> dict[str, Any]:
        case = call_case(self.task, dict(inputs)).forward_only
        return _graded(
            ask_solution(self.solution, case, self.task.definition(self.task.forward)).yours
        )

    def answer(self, inputs: Mapping[str, Any]) -> dict[str, Any]:
        case = call_case(self.task, dict(inputs))
        return _graded(
            ask_solution(self.solution, case, self.task.definition(self.task.calls[-1])).yours
        )


def _graded(results: dict[str, Any]) -> dict[str, Any]:
    """A dict that is updated may hold text too, such as a mode."""
    return {
        name: {k: x for k, x in result.items() if not isinstance(x, str)}
        if isinstance(result, dict)
        else result
        for name, result in results.items()
    }
