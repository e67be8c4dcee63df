"""From a graph of the reference to a case for the student's class."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from enum import StrEnum
from functools import cached_property
from typing import Any

from autograder.cases.case import Case, Step, Verb, read_step
from autograder.cases.compare import DEEP
from autograder.sandbox.worker.script import EngineNames, OrderSets
from reference import Node, backprop, flatten
from reference.scalar_ops import OPS
from reference.steps import node_names, sources

HELPER_INPUT = "w"  # its gradient is the business of an op that only helps to test another
_SIGNS = {"add": " + ", "sub": " - ", "mul": " * ", "div": " / "}

Graph = tuple[tuple[Any, ...], ...]  # as from `reference.flatten`


class Names(EngineNames, frozen=True):
    renamed: tuple[tuple[str, str], ...] = ()  # ops, such as ("log", "ln")
    prefix: str = ""  # of the names of its problems
    lacking: tuple[str, ...] = ()  # forms that the course does without, such as "2 - x"

    @classmethod
    def given(cls, names: Mapping[str, str], prefix: str = "") -> "Names":
        node, data, grad, backward = (
            names.get(x, x) for x in ("Value", "data", "grad", "backward")
        )
        ops = tuple((op, name) for op, name in names.items() if op in OPS)
        return cls(node, data, grad, backward, ops, prefix)

    def method(self, op: str, reflected: bool = False) -> str:
        operator = OPS[op].operator
        return f"__{'r' * reflected}{operator}__" if operator else dict(self.renamed).get(op, op)

    def can_build(self, graph: Graph) -> bool:
        return not self.lacking or set(self.lacking).isdisjoint(forms_in(graph))


class Role(StrEnum):
    """Where an op stands in a graph, and so which of its duties shows."""

    ALONE = "alone"  # value and local slopes
    CARRIED = "carried"  # below another op: it must use the upstream gradient
    FED = "fed"  # above another op: it must leave that op's backward step alone
    SHARED = "shared"  # on an input with other users: it must add to the gradient there


class GraphCase(Case, frozen=True, kw_only=True):
    graph: Graph
    node_values: tuple[float, ...]
    node_gradients: tuple[float, ...]
    # The rest is for the cases of an op.
    tested: tuple[int, ...] = ()  # its steps in the graph
    role: Role = Role.ALONE
    pattern: str = ""  # the same for the cases that put different ops in the same place
    check: int = 0  # the same for the cases that differ only in the op that helps

    @cached_property
    def uses(self) -> frozenset[str]:
        """The problems whose ops appear, outside the tested steps."""
        steps = (step for n, step in enumerate(self.graph) if n not in self.tested)
        uses = {problem_of(op) for op, *_ in steps if op in OPS}
        has_number = not self.tested and any(op == "constant" for op, *_ in self.graph)
        return frozenset(uses | {"constants"} if has_number else uses)

    @property
    def point(self) -> dict[str, float]:
        return {name.strip("<>"): number for name, number in self.inputs.items()}

    @property
    def graded_inputs(self) -> list[int]:
        """The steps whose gradients count. An engine need not keep those of inner nodes."""
        return _graded_inputs(self.graph, self.tested)

    @property
    def problem(self) -> str:
        """The one that the tested steps belong to."""
        step = self.graph[self.tested[0]]
        has_number = any(self.graph[n][0] == "constant" for n in sources(step))
        return "constants" if has_number else problem_of(step[0])

    def twice(self, names: Names) -> "GraphCase":
        """A second graph on the same leaves, as in a training loop."""
        leaves, zeroing, rest = self._in_parts(names)
        return self.but(steps=(*leaves, Step(Verb.REPEAT, "", (2,)), *zeroing, *rest))

    def after_an_unused_graph(self, names: Names) -> "GraphCase":
        """The first graph is bait, for a backward pass that visits every node ever made."""
        leaves, zeroing, rest = self._in_parts(names)
        bait = Step(Verb.SET, names.grad, ("out", 1.0))
        return self.but(steps=(*leaves, *rest[:-3], bait, *zeroing, *rest))

    def _in_parts(self, names: Names) -> tuple[Sequence[Step], Sequence[Step], Sequence[Step]]:
        leaves, rest = self.steps[: len(self.inputs)], self.steps[len(self.inputs) :]
        return leaves, [Step(Verb.SET, names.grad, (*x.results, 0.0)) for x in leaves], rest


def problem_of(op: str) -> str:
    return "sub" if op == "neg" else op


def forms_in(graph: Graph) -> list[str]:
    """The ways in which a graph uses plain numbers, such as "x + 2" and "2 - x"."""
    forms = []
    for step in graph:
        operands = ["2" if graph[n][0] == "constant" else "x" for n in sources(step)]
        if "2" in operands and step[0] in _SIGNS:
            forms.append(_SIGNS[step[0]].join(operands))
    return forms


def method_of(case: GraphCase, names: Names) -> str:
    """The student's method behind the tested op, such as "Value.__rsub__"."""
    op, first, *_ = case.graph[case.tested[0]]
    return f"{names.node}.{names.method(op, reflected=case.graph[first][0] == 'constant')}"


def graph_case(
    names: Names,
    root: Node,
    point: Mapping[str, float],
    tested: Collection[Node] = (),
    **facts: Any,
) -> GraphCase:
    trace = backprop(root, point)
    return case_of_numbers(
        names,
        tuple(map(_with_whole_numbers, flatten(root))),
        [trace.values[node] for node in trace.nodes],
        [trace.gradients[node] for node in trace.nodes],
        tuple(place for place, node in enumerate(trace.nodes) if node in tested),
        **facts,
    )


def case_of_numbers(
    names: Names,
    graph: Graph,
    values: Sequence[float],
    gradients: Sequence[float],
    tested: tuple[int, ...],
    **facts: Any,
) -> GraphCase:
    """The case for a graph whose value and gradient at each step are known."""
    labels, inputs = node_names(graph), _graded_inputs(graph, tested)
    nodes = [n for n, step in enumerate(graph) if step[0] != "constant"]
    return GraphCase(
        steps=tuple(_steps(names, graph, labels)),
        inputs={f"<{x[1]}>": float(values[n]) for n, x in enumerate(graph) if x[0] == "variable"},
        patches=(OrderSets(names.node),),
        values={f"{labels[n]}.{names.data}": values[n] for n in nodes},
        gradients={f"{labels[n]}.{names.grad}": gradients[n] for n in inputs},
        targets={f"{labels[n]}.{names.grad}": f"<{graph[n][1]}>" for n in inputs},
        scale=max(map(abs, gradients)),
        looseness=1.0 if tested or len(graph) == 1 else DEEP,
        graph=graph,
        node_values=tuple(values),
        node_gradients=tuple(gradients),
        tested=tested,
        **facts,
    )


def _steps(names: Names, graph: Graph, labels: Sequence[str]) -> Iterator[Step]:
    for label, (op, *rest) in zip(labels, graph, strict=True):
        if op == "variable":
            yield Step(Verb.CALL, names.node, (f"<{rest[0]}>",), (label,))
    for label, step in zip(labels, graph, strict=True):
        if spec := OPS.get(step[0]):
            inputs = [
                graph[n][1] if graph[n][0] == "constant" else labels[n] for n in sources(step)
            ]
            args = (*inputs, *step[1 + len(inputs) :])
            verb = Verb.OP if spec.operator else Verb.METHOD
            yield Step(verb, spec.operator or names.method(step[0]), args, (label,))
    nodes = [label for label, step in zip(labels, graph, strict=True) if step[0] != "constant"]
    yield read_step(nodes, names.data)
    yield Step(Verb.METHOD, names.backward, ("out",))
    yield read_step(nodes, names.grad)


def _graded_inputs(graph: Graph, tested: Sequence[int]) -> list[int]:
    helper = ("variable", HELPER_INPUT) if tested else None
    return [n for n, step in enumerate(graph) if step[0] == "variable" and step != helper]


def _with_whole_numbers(step: tuple[Any, ...]) -> tuple[Any, ...]:
    """Students write `x + 2`, and an engine can handle 2.0 yet trip over 2."""
    return ("constant", int(step[1])) if step[0] == "constant" and step[1].is_integer() else step
