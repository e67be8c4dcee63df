"""The exam for generated networks, wired from the layers that the student got right."""

from collections.abc import Collection
from typing import Any

from autograder import snippets
from autograder.assignment.signatures import Call
from autograder.judge.bench import Bench
from autograder.judge.compare import all_right, mismatch, pair_up
from autograder.judge.finding import Finding, blocked_by
from autograder.judge.trials import Returned
from autograder.key.banks import NetworkBank, NetworkCase
from autograder.result import Symptom

DEPTH_SLACK = 200  # rounding grows with depth, whereas faults in wiring are never subtle


def examine_networks(bench: Bench, bank: NetworkBank, right_layers: Collection[str]) -> Finding:
    cases = [case for case in bank.cases if all(name in right_layers for name in _layers(case))]
    if not cases:
        return blocked_by(next(name for name in bank.layers if name not in right_layers))
    layers = {
        name: (*task.calls, task.upstream, task.gradients) for name, task in bank.layers.items()
    }
    requests = [
        {"layers": layers, "wires": case.wires, "inputs": case.inputs, "upstream": case.upstream}
        for case in cases
    ]
    for case, outcome in zip(cases, bench.call("network.run", requests, Returned), strict=False):
        pairs = pair_up((outcome.answer or Returned()).values, case.expected, DEPTH_SLACK)
        if all_right(pairs):
            continue
        of_gradients = pairs[0].is_right or outcome.fault is not None
        # Each layer is right on its own, so we cannot tell which of them is at fault.
        passes = (bank.layers[name].calls[of_gradients] for name in dict.fromkeys(_layers(case)))
        function = " with ".join(bench.student_name(call.function) for call in passes)
        wrong = [pair.label for pair in pairs if not pair.is_right]
        facts: dict[str, Any] = {
            "code": _code(bench, bank, case, wrong),
            "printed": outcome.printed,
        }
        if outcome.fault:
            failure = bench.fault_failure(outcome.fault, function, **facts)
        else:
            symptom, numbers = mismatch(pairs, Symptom.GRADIENT if of_gradients else Symptom.VALUE)
            failure = bench.failure(symptom, function, **facts, **numbers)
        return Finding(share=0, failure=failure)
    return Finding()


def _layers(case: NetworkCase) -> list[str]:
    return [layer for _, layer, _ in case.wires if layer]


def _code(bench: Bench, bank: NetworkBank, case: NetworkCase, shown: list[str]) -> str:
    """The network as a student would wire it by hand."""
    forward: list[str] = []
    backward: list[list[str]] = []
    flows: list[list[tuple[str, str]]] = []  # for each wire: the sources, and what flows to each
    for result, layer, sources in case.wires:
        if layer is None:
            forward.append(f"{result} = {' + '.join(sources)}")
            backward.append([])
            flows.append([(source, f"d{result}") for source in sources])
            continue
        task = bank.layers[layer]
        ahead, back = task.calls
        names = dict(zip(ahead.parameters, sources, strict=True))
        names |= {name: f"{name}_{result}" for name in (*ahead.results, *back.results)}
        names |= {ahead.results[0]: result, str(task.upstream): f"d{result}"}
        forward.append(snippets.call_line(_renamed(ahead, names)))
        backward.append([snippets.call_line(_renamed(back, names))])
        flows.append([(names[x], names[gradient]) for gradient, x in task.gradients.items()])

    reached = set()
    for lines, flow in zip(reversed(backward), reversed(flows), strict=True):
        for source, share in flow:
            lines.append(f"d{source} = {f'd{source} + ' if source in reached else ''}{share}")
            reached.add(source)
    functions = [call.function for layer in _layers(case) for call in bank.layers[layer].calls]
    return snippets.script(
        bench.glue.pasteable(functions),
        snippets.assignments(case.inputs),
        *forward,
        snippets.assignments({f"d{case.wires[-1][0]}": case.upstream}),
        *(line for lines in reversed(backward) for line in lines),
        snippets.printing(shown),
    )


def _renamed(call: Call, names: dict[str, str]) -> Call:
    return Call(call.function, *(tuple(names[name] for name in part) for part in call[1:]))
