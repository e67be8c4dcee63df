"""From a reference graph to a proved case."""

from collections.abc import Collection, Mapping

import gradcheck
from autograder.key.banks import GraphCase
from reference import Node, Step, backprop, evaluate, flatten


def problem_of(op: str) -> str:
    return "sub" if op == "neg" else op


def graph_case(
    root: Node, inputs: Mapping[str, float], tested: Collection[Node] = (), pattern: str = ""
) -> GraphCase:
    trace = backprop(root, inputs)
    steps = [_with_whole_numbers(step) for step in flatten(root)]
    places = [place for place, node in enumerate(trace.nodes) if node in tested]
    uses = {
        problem_of(op)
        for place, (op, *_) in enumerate(steps)
        if place not in places and op not in ("variable", "constant")
    }
    if not tested and any(op == "constant" for op, *_ in steps):
        uses.add("constants")
    return GraphCase(
        steps=tuple(steps),
        inputs={step[1]: float(inputs[step[1]]) for step in steps if step[0] == "variable"},
        values=tuple(trace.values[node] for node in trace.nodes),
        gradients=tuple(trace.gradients[node] for node in trace.nodes),
        uses=tuple(sorted(uses)),
        tested=tuple(places),
        pattern=pattern,
    )


def _with_whole_numbers(step: Step) -> Step:
    """Students write `x + 2`, and an engine can handle 2.0 yet trip over 2."""
    return ("constant", int(step[1])) if step[0] == "constant" and step[1].is_integer() else step


def is_proved(root: Node, inputs: Mapping[str, float]) -> bool:
    """Whether finite differences confirm the reference here. They must never contradict it."""
    claimed = backprop(root, inputs).grads
    report = gradcheck.check(lambda x: evaluate(root, x), claimed, dict(inputs))
    if report.verdict is gradcheck.Verdict.FAIL:
        raise AssertionError(f"the reference is wrong on {root.order} at {inputs}:\n{report}")
    return bool(report)
