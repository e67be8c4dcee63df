"""Networks, generated from an assignment's layers and wired as a student would wire them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from autograder.assignment.fields import require
from autograder.assignment.inputs import Array, Draw
from autograder.assignment.problems import Layer, Networks
from autograder.assignment.signatures import Task
from autograder.cases.case import Call, Case, Step, Verb, call_step, read_step
from autograder.cases.compare import DEEP
from autograder.cases.loaded import LoadedSubmission
from autograder.cases.streams import stream
from autograder.kinds.builder import KeyBuilder
from autograder.kinds.functions.building import FAR
from autograder.kinds.functions.mutants import bugs_in
from autograder.kinds.kind import FailedTrial, Grading, Mark, Mutant, ProblemCases
from autograder.kinds.proof import is_proved
from autograder.result import Symptom
from autograder.sandbox.worker.script import Bug
from reference import Node, backprop, evaluate, variable

NETWORKS = 16  # for each seed
ATTEMPTS = 5  # at a network that is clear of kinks, and whose numbers stay within FAR

# The name of a result, its layer (None for the sum of two branches), and the names of its inputs.
Wire = tuple[str, str | None, tuple[str, ...]]


class NetworkCase(Case, frozen=True, kw_only=True):
    layers: tuple[str, ...]  # the problem behind each of its layers, in order


class NetworkCases(ProblemCases, frozen=True, kw_only=True):
    declared_by = (Networks,)

    layers: dict[str, Task]
    cases: tuple[NetworkCase, ...]

    @classmethod
    def build(cls, declared: Networks, builder: KeyBuilder) -> Iterable["NetworkCases"]:
        layers = _layers_of(declared, builder)
        cases = []
        for seed in builder.seeds:
            for number in range(len(layers) + NETWORKS):
                random = stream(seed, declared.name, number)
                # First each layer on its own, so that any one right layer can be tested.
                extra = number - len(layers)
                chosen = [layers[number]] if extra < 0 else _a_few(layers, random)
                depth = 2 if extra < 0 else 1 + extra * 5 // NETWORKS
                grown = (Wiring(random).grow(chosen, depth) for _ in range(ATTEMPTS))
                if case := next(filter(None, grown), None):
                    cases.append(case)
        functions = [call.function for layer in layers for call in layer.task().calls]
        yield cls(
            name=declared.name,
            points=declared.points,
            needs=builder.needs(declared.name, functions),
            layers={layer.name: layer.task() for layer in layers},
            cases=tuple(cases),
        )

    def grade(self, grading: Grading) -> Mark:
        """Networks that need a replaced layer are left out: stand-ins would leave little."""
        cases = [case for case in self.cases if grading.replaced.isdisjoint(case.layers)]
        if not cases:
            return Mark(share=0, blocker=next(x for x in self.layers if x in grading.replaced))
        for trial in (trial for trial in grading.run(cases) if not trial.is_right):
            of_gradients = trial.values_are_right
            # Each layer is right on its own, so we cannot tell which of them is at fault.
            calls = (self.layers[x].calls[of_gradients] for x in dict.fromkeys(trial.case.layers))
            function = " with ".join(grading.work.student_name(call.function) for call in calls)
            symptom = Symptom.GRADIENT if of_gradients else Symptom.VALUE
            return Mark(share=0, failed=FailedTrial.of(grading.work, trial, function, symptom))
        return Mark()

    def mutants(self, work: LoadedSubmission) -> Iterable[Mutant]:
        """In the first layer. After a transpose, the next layer would only crash."""
        patches = (patch for _, patch in bugs_in(next(iter(self.layers.values()))))
        return (Mutant.of(patch) for patch in patches if patch.bug is not Bug.TRANSPOSE)

    def definitions(self) -> tuple[str, ...]:
        return ()


def network_case(
    wires: Sequence[Wire],
    tasks: Mapping[str, Task],
    inputs: dict[str, Any],
    upstream: Any,
    answers: dict[str, Any],
) -> NetworkCase:
    output, *gradients = answers
    return NetworkCase(
        steps=(*_steps(wires, tasks), read_step(gradients)),
        inputs=inputs | {f"d{output}": upstream},
        values={output: answers[output]},
        gradients={name: answers[name] for name in gradients},
        looseness=DEEP,
        layers=tuple(layer for _, layer, _ in wires if layer),
    )


def _steps(wires: Sequence[Wire], tasks: Mapping[str, Task]) -> Iterator[Step]:
    """Every forward pass runs before any backward one, so a cache kept in a global goes stale."""
    way_back: list[tuple[list[Step], list[tuple[str, str]]]] = []
    for result, layer, sources in wires:
        if layer is None:
            yield Step(Verb.OP, "add", sources, (result,))
            way_back.append(([], [(source, f"d{result}") for source in sources]))
            continue
        task = tasks[layer]
        forward, backward = task.calls
        names = dict(zip(forward.parameters, sources, strict=True))
        names |= {name: f"{name}_{result}" for name in (*forward.results, *backward.results)}
        names |= {forward.results[0]: result, str(task.upstream): f"d{result}"}
        # Changing an argument is charged to the layer that does it, so it must not matter here.
        step = partial(_renamed_call, names, {*sources, result, f"d{result}"})
        yield step(forward)
        flows = [(names[x], names[gradient]) for gradient, x in task.gradients.items()]
        way_back.append(([step(backward)], flows))
    yield read_step([wires[-1][0]])

    reached = set()
    for calls, flows in reversed(way_back):
        yield from calls
        for source, share in flows:
            op, args = (
                ("add", (f"d{source}", share)) if source in reached else ("asarray", (share,))
            )
            yield Step(Verb.OP, op, args, (f"d{source}",))
            reached.add(source)


def _renamed_call(names: Mapping[str, str], lent: set[str], call: Call) -> Step:
    renamed = call._replace(
        parameters=tuple(names[name] for name in call.parameters),
        results=tuple(names[name] for name in call.results),
    )
    return call_step(renamed, (name for name in renamed.parameters if name in lent))


def _layers_of(problem: Networks, builder: KeyBuilder) -> list[Layer]:
    declared = {p.name: p for p in builder.assignment.problems if isinstance(p, Layer)}
    for name in problem.layers:
        layer = declared.get(name)
        require(
            problem.name,
            "layers",
            layer and layer.reference and isinstance(_signal(layer), Array),
            f"{name!r} must be a Layer with a `reference`, whose first input is an array(...)",
        )
    return [declared[name] for name in problem.layers]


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
        self.wires: list[Wire] = []

    def grow(self, layers: Sequence[Layer], depth: int) -> NetworkCase | None:
        signal = "x"
        for _ in range(depth):
            signal = self._attach(layers[0], signal)
            if others := layers[1:]:
                signal = self._attach(others[self.random.randint(len(others))], signal)
            if depth > 1 and self.random.randint(2):
                signal = self._rejoin(signal)
        return self._proved(signal, {layer.name: layer.task() for layer in layers})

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

    def _proved(self, output: str, tasks: Mapping[str, Task]) -> NetworkCase | None:
        """None on a kink, or where a layer is fed more than its own cases cover."""
        root, upstream = self.nodes[output], self.draw.numbers(self._shape(output), -3, 3)
        trace = backprop(root, self._point(), upstream)
        signals = (x[node] for node in self.nodes.values() for x in (trace.values, trace.gradients))
        if any(np.abs(signal).max() > FAR for signal in signals):
            return None
        if not is_proved(root, self._point(), upstream):
            return None
        answers = {output: trace.value} | {f"d{name}": g for name, g in trace.grads.items()}
        return network_case(self.wires, tasks, self.inputs, upstream, answers)
