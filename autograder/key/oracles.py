"""Where right answers come from: `reference`, or the instructor's solution."""

from collections.abc import Callable, Mapping
from typing import Any, Protocol

import numpy as np

from autograder.assignment.signatures import Task
from autograder.errors import UserError
from autograder.nests import leaves, map_leaves
from autograder.sandbox import Session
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
    def __init__(self, task: Task, solution: Session) -> None:
        self.task, self.solution = task, solution

    def values(self, inputs: Mapping[str, Any]) -> dict[str, Any]:
        return self._run(inputs, self.task.calls[:1], self.task.values)

    def answer(self, inputs: Mapping[str, Any]) -> dict[str, Any]:
        return self._run(inputs, self.task.calls, (*self.task.values, *self.task.gradients))

    def _run(self, inputs: Mapping[str, Any], calls: Any, wanted: Any) -> dict[str, Any]:
        case = {"calls": calls, "inputs": inputs, "wanted": wanted}
        answer = ask_solution(self.solution, "calls.run", case, calls[-1].function)
        values: dict[str, Any] = answer["values"]
        return values


class SolutionFailed(UserError):
    """The solution gave no answer. In finite differences, this marks the edge of a domain."""


def ask_solution(solution: Session, driver: str, case: dict[str, Any], function: str) -> Any:
    (reply,) = solution.call(driver, [case])
    if fault := reply.fault:
        place = f" (at `{fault.location.text}`)" if fault.location else ""
        causes = "".join(
            f" Loading it, `{statement.location.text}` failed: {cause.type} {cause.message}."
            for statement, cause in solution.load_faults[:1]
        )
        what = {
            "undefined": f"does not define {fault.message}",
            "forbidden": f"imports {fault.message}, which the assignment forbids",
        }.get(
            fault.kind, f"fails in {function}{place}: {fault.type or fault.kind}: {fault.message}"
        )
        raise SolutionFailed(f"the solution {what}.{causes}")
    if malformed := reply.value.get("malformed"):
        name, what = malformed if isinstance(malformed, list) else (function, malformed)
        raise SolutionFailed(f"the solution's {name} returns {what}.")
    return reply.value
