"""Write up a failing graph: the code to paste, both sets of numbers, and the node to blame."""

from textwrap import indent
from typing import Any

import numpy as np

from autograder import snippets
from autograder.judge.compare import stored, stored_number
from autograder.judge.engine.runs import Reading, Run, Runner
from autograder.key.banks import GraphCase
from autograder.loading.lookalikes import method_like
from autograder.result import Comparison, Failure, Graph, Number, Symptom
from autograder.sandbox import ABSENT

_METHODS = {"add": "add", "sub": "sub", "mul": "mul", "div": "truediv", "pow": "pow", "neg": "neg"}


def method_of(case: GraphCase, names: dict[str, str]) -> str:
    """The student's method behind the tested op, such as "Value.__rsub__"."""
    op, first, *_ = case.steps[case.tested[0]]
    reflected = "r" if case.steps[first][0] == "constant" else ""
    return f"{names['Value']}." + (
        f"__{reflected}{_METHODS[op]}__" if op in _METHODS else names[op]
    )


def graph_failure(runner: Runner, run: Run, function: str, forward: bool = False) -> Failure:
    bench, names, traced = runner.bench, runner.names, run.traced
    forward = forward or (bool(traced.values and run.wrong_values) and not run.case.tested)
    if "." in function and run.fault and not bench.definition(function).exists:
        return _undefined_method(runner, function)

    wrong = run.wrong_values if forward else run.wrong_gradients
    readings, attribute = (traced.values, "data") if forward else (traced.gradients, "grad")
    labels = [f"{name}.{names[attribute]}" for name in snippets.node_names(run.case.steps)]
    shown = (wrong[:1] if readings else wrong[-1:]) if forward else run.inputs
    shown = sorted(shown, key=lambda step: step not in wrong)
    printing = snippets.printing(labels[step] for step in shown)
    code = snippets.script(_code(runner, run.case, forward), printing)
    facts: dict[str, Any] = {"code": code, "printed": run.printed}
    if run.fault:
        return bench.fault_failure(run.fault, function, **facts)

    is_nothing = traced.malformed == "None" or (not forward and run.gradients_are_zero)
    is_only_backward = function.endswith(f".{names['backward']}")
    if is_nothing and (forward or is_only_backward) and bench.looks_blank(function):
        return bench.failure(Symptom.UNWRITTEN, function)
    if len(readings) != len(labels):
        detail = f"{traced.malformed} instead of a {names['Value']}"
        return bench.failure(Symptom.FORM, function, detail=detail, **facts)
    if words := [step for step in shown if isinstance(readings[step], str)]:
        found, label = readings[words[0]], labels[words[0]]
        detail = f"no attribute {label}" if found == ABSENT else f"{found} for {label}"
        return bench.failure(Symptom.FORM, function, detail=detail, **facts)

    expected = run.case.values if forward else run.case.gradients
    comparisons = tuple(
        Comparison(
            label=labels[step],
            yours=stored(np.array(readings[step])),
            expected=stored(np.array(expected[step])),
            wrong=(0,) if step in wrong else (),
        )
        for step in shown
    )
    return bench.failure(
        Symptom.VALUE if forward else Symptom.GRADIENT,
        function,
        comparisons=comparisons,
        graph=_picture(run, forward),
        **facts,
    )


def _undefined_method(runner: Runner, function: str) -> Failure:
    siblings = runner.bench.definition(function).siblings
    # The engine's other names, and Python's other operators, are there for their own sake.
    spare = set(siblings).difference(runner.names.values(), dir(np.ndarray))
    lookalike = method_like(function.partition(".")[2], spare)
    return Failure(symptom=Symptom.UNDEFINED, function=function, detail=lookalike or "")


def _code(runner: Runner, case: GraphCase, forward: bool) -> str:
    names = runner.names
    backward = "" if forward else f"out.{names['backward']}()"
    if not runner.twice:
        return snippets.script(snippets.graph_lines(case.steps, case.inputs, names), backward)
    zeroing = " = ".join(f"{name}.{names['grad']}" for name in case.inputs) + " = 0.0"
    body = snippets.script(zeroing, snippets.gate_lines(case.steps, names), backward)
    return (
        f"{snippets.leaf_lines(case.inputs, names)}\nfor step in range(2):\n{indent(body, '    ')}"
    )


def _picture(run: Run, forward: bool) -> Graph:
    steps = run.case.steps
    gates = [n for n, step in enumerate(steps) if step[0] not in ("variable", "constant")]
    gradients = _numbers([] if forward else run.traced.gradients, run.case)
    if not any(gradients[n] for n in gates):  # some engines free these as they go
        gradients = tuple(None if n in gates else number for n, number in enumerate(gradients))
    known = [n for n, number in enumerate(gradients) if number is not None]
    wrong = run.wrong_gradients_among(known)

    def spoils_an_input(gate: int) -> bool:
        inputs = steps[gate][1:2] if steps[gate][0] == "pow" else steps[gate][1:]
        return any(source in wrong for source in inputs)

    suspects = [gate for gate in run.case.tested or gates if spoils_an_input(gate)]
    # Values go wrong from the left, and gradients from the right.
    first_wrong = run.wrong_values[0] if forward else max(suspects or wrong)
    return Graph(
        steps=steps,
        inputs=run.case.inputs,
        values=_numbers(run.traced.values, run.case),
        gradients=gradients,
        first_wrong=first_wrong,
    )


def _numbers(readings: list[Reading], case: GraphCase) -> tuple[Number | None, ...]:
    found = {n: x for n, x in enumerate(readings) if n in case.nodes and not isinstance(x, str)}
    return tuple(stored_number(found[n]) if n in found else None for n in range(len(case.steps)))
