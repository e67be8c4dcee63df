"""Generate networks from an assignment's layers, from shallow to deep."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

import gradcheck
from autograder.assignment.inputs import Array, Draw
from autograder.assignment.problems import Layer, Networks, require
from autograder.key.banks import NetworkBank, NetworkCase
from autograder.key.streams import stream
from autograder.key.workshop import Workshop
from reference import Node, backprop, evaluate, variable

NETWORKS = 16  # for each seed


def network_bank(problem: Networks, workshop: Workshop) -> NetworkBank:
    declared = {p.name: p for p in workshop.assignment.problems if isinstance(p, Layer)}
    is_list = not isinstance(problem.layers, str) and problem.layers
    require(problem.name, "layers", is_list, "give a list of the names of Layer problems")
    for name in problem.layers:
        layer = declared.get(name)
        require(
            problem.name,
            "layers",
            layer and layer.reference and isinstance(_signal(layer), Array),
            f"{name!r} must be a Layer with a `reference`, whose first input is an array(...)",
        )
    layers = [declared[name] for name in problem.layers]

    cases = []
    for seed in workshop.seeds:
        for number in range(len(layers) + NETWORKS):
            random = stream(seed, problem.name, number)
            # First each layer on its own, so that any one right layer can be tested.
            extra = number - len(layers)
            chosen = [layers[number]] if extra < 0 else _a_few(layers, random)
            depth = 2 if extra < 0 else 1 + extra * 5 // NETWORKS
            if case := Wiring(random).grow(chosen, depth):
                cases.append(case)
    functions = [call.function for layer in layers for call in layer.task().calls]
    return NetworkBank(
        name=problem.name,
        points=problem.points,
        needs=workshop.needs(problem.name, functions),
        layers={layer.name: layer.task() for layer in layers},
        cases=tuple(cases),
    )


def _signal(layer: Layer) -> Any:
    """The description of the input that flows from layer to layer."""
    first = layer.task().forward.parameters[0]
    return layer.inputs.get(first) if isinstance(layer.inputs, Mapping) else None


def _a_few(layers: Sequence[Layer], random: np.random.RandomState) -> list[Layer]:
    """The first layer, which is usually the dense one, and one or two others."""
    others = random.permutation(len(layers) - 1)[: random.randint(1, 3)]
    return [layers[0], *(layers[1 + n] for n in others)]


class Wiring:
    """One network, grown both as wires for the student's layers and as a reference graph."""

    def __init__(self, random: np.random.RandomState) -> None:
        self.random = random
        self.draw = Draw(random, 1, {"N": (3, 5)})
        self.inputs: dict[str, Any] = {"x": self.draw(Array("N D", -2, 2))}
        self.nodes: dict[str, Node] = {"x": variable("x")}
        self.varying = ["x"]
        self.wires: list[tuple[str, str | None, tuple[str, ...]]] = []

    def grow(self, layers: Sequence[Layer], depth: int) -> NetworkCase | None:
        signal = "x"
        for _ in range(depth):
            signal = self._attach(layers[0], signal)
            if others := layers[1:]:
                signal = self._attach(others[self.random.randint(len(others))], signal)
            if depth > 1 and self.random.randint(2):
                signal = self._rejoin(signal)
        return self._proved(signal)

    def _attach(self, layer: Layer, source: str) -> str:
        task, result = layer.task(), f"h{len(self.wires) + 1}"
        shape, described = self._shape(source), _signal(layer).dimensions.split()
        ones = [1] * (len(described) - len(shape))
        sizes = dict(zip(described, [*shape, *ones], strict=False))
        drawn = Draw(self.random, 1, sizes)(layer.inputs)
        sources, arguments = [source], [self.nodes[source]]
        for parameter in task.forward.parameters[1:]:
            name = f"{parameter}{len(self.wires) + 1}"
            self.inputs[name] = drawn[parameter]
            is_learnt = parameter in task.gradients.values()
            self.varying += [name] if is_learnt else []
            sources.append(name)
            arguments.append(variable(name) if is_learnt else drawn[parameter])
        assert layer.reference is not None
        self.nodes[result] = layer.reference(*arguments)
        self.wires.append((result, layer.name, tuple(sources)))
        return result

    def _rejoin(self, signal: str) -> str:
        """Add an earlier value of the same shape, which then feeds two branches."""
        shape = self._shape(signal)
        earlier = [name for name in self.nodes if name != signal and self._shape(name) == shape]
        if not earlier:
            return signal
        shared, result = earlier[self.random.randint(len(earlier))], f"h{len(self.wires) + 1}"
        self.nodes[result] = self.nodes[signal] + self.nodes[shared]
        self.wires.append((result, None, (signal, shared)))
        return result

    def _point(self) -> dict[str, Any]:
        return {name: self.inputs[name] for name in self.varying}

    def _shape(self, name: str) -> tuple[int, ...]:
        return np.shape(evaluate(self.nodes[name], self._point()))

    def _proved(self, output: str) -> NetworkCase | None:
        """None where the network sits on a kink."""
        root, upstream = self.nodes[output], self.draw.numbers(self._shape(output), -3, 3)
        trace = backprop(root, self._point(), upstream)
        report = gradcheck.check(
            lambda point: np.sum(evaluate(root, point) * upstream), trace.grads, self._point()
        )
        if report.verdict is gradcheck.Verdict.FAIL:
            raise AssertionError(f"the reference is wrong on {self.wires}:\n{report}")
        expected = {output: trace.value} | {f"d{name}": g for name, g in trace.grads.items()}
        case = NetworkCase(
            wires=tuple(self.wires), inputs=self.inputs, upstream=upstream, expected=expected
        )
        return case if report else None
