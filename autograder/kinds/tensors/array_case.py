"""From a graph on arrays to a case, in the spelling of the course."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cached_property, reduce
from operator import add
from typing import Any, NamedTuple

import numpy as np
from msgspec import Struct

from autograder.assignment.spellings import definition, filled_in, names_in
from autograder.cases.case import Case, Step, Verb, read_step
from autograder.cases.compare import DEEP
from autograder.kinds.engine.graph_case import Graph
from autograder.sandbox.worker.script import OrderSets
from reference import Array, Node, Trace, backprop, evaluate, flatten, unflatten, variable
from reference.array_ops import ARITHMETIC, ARRAY_OPS, Conventions
from reference.steps import node_names, settings, sources

UPSTREAM = "w"  # the gradient that arrives at the root
LOSS = "loss"
SHALLOW = 4.0  # the looseness of a few gates, which may work in float32
_SECOND_GRAPH = (
    "# Two graphs use the same leaves. The second may add to their gradients, or replace them."
)
_GRADIENT_OF = """
def gradient_of(x):
    try:
        return {grad}
    except AttributeError:
        return None
"""


class Ending(NamedTuple):
    """A way to get from an array to `sum(out * w)`, for a `backward` that starts from a number."""

    ops: tuple[str, ...]
    loss: Callable[[Node, Array], tuple[Node, dict[str, Array]]]  # and the leaves that it adds


def _by_entries(out: Node, w: Array) -> tuple[Node, dict[str, Array]]:
    weights = variable(UPSTREAM)
    terms = (out[place] * weights[place] for place in np.ndindex(w.shape))
    return reduce(add, terms) if w.ndim else out * weights, {UPSTREAM: w}


_w = variable(UPSTREAM)
# All of them give the same gradients, so any that works in the student's engine will do.
ENDINGS = (
    Ending(("mul", "sum"), lambda out, w: ((out * _w).sum(), {UPSTREAM: w})),
    Ending(
        ("reshape", "matmul"),
        lambda out, w: ((out.reshape(1, w.size) @ _w).reshape(()), {UPSTREAM: w.reshape(-1, 1)}),
    ),
    Ending(
        ("div", "sum"), lambda out, w: ((out / _w).sum(), {UPSTREAM: 1 / np.where(w, w, 1e-30)})
    ),
    Ending(("mul", "index", "add"), _by_entries),
)


class Dialect(Struct, frozen=True, kw_only=True, dict=True, cache_hash=True):
    """One course's engine: what it has, and how each part is written."""

    spellings: tuple[tuple[str, str], ...]
    prefix: str
    given: tuple[str, ...]
    conventions: Conventions
    scalar_shape: tuple[int, ...]
    forward_is_given: bool
    forward_only: tuple[str, ...] = ()  # ops whose gradients the course does not ask for

    @cached_property
    def spelt(self) -> dict[str, str]:
        return dict(self.spellings)

    @property
    def node(self) -> str:
        return self.spelt["Tensor"]

    @property
    def ops(self) -> list[str]:
        """Those that have a backward pass, and so may appear in a graph."""
        return [op for op in ARRAY_OPS if op in self.spelt and op not in self.forward_only]

    @property
    def every_op(self) -> list[str]:
        return [*self.ops, *self.forward_only]

    @property
    def takes_upstream(self) -> bool:
        """Whether `backward` can start from an array, and so needs no ending."""
        return "upstream" in names_in(self.spelt["backward"])

    def definition(self, part: str) -> str:
        return definition(self.spelt[part], self.node)

    def write(self, part: str, **blanks: str) -> str:
        return filled_in(self.spelt[part], blanks)

    def array(self, numbers: Any) -> Array:
        """As the engine would hold them."""
        return np.reshape(np.asarray(numbers, dtype=float), np.shape(numbers) or self.scalar_shape)

    def label(self, part: str, name: str) -> str:
        """Python for the "data" or the "grad" of a node."""
        return self.write(part, x=name)

    def attribute(self, part: str) -> str | None:
        """The name of the "data" or the "grad" of a node, if that is a plain attribute."""
        owner, _, name = self.spelt[part].partition(".")
        return name if owner == "x" and name.isidentifier() else None

    def reading(self, part: str, names: Sequence[str]) -> list[Step]:
        if attribute := self.attribute(part):
            return [read_step(names, attribute)]
        labels = [self.label(part, name) for name in names]
        return [*(Step(Verb.EVAL, label, (), (label,)) for label in labels), read_step(labels)]

    def leaf(self, name: str) -> Step:
        return Step(Verb.EVAL, self.write("leaf", data=data_of(name)), (data_of(name),), (name,))

    def expression(self, step: Sequence[Any], earlier: Sequence[str]) -> str:
        """Python for one gate, given that for each of the steps before it."""
        blanks = dict(zip("xy", (earlier[n] for n in sources(step)), strict=False))
        blanks |= {key: _text(key, x) for key, x in settings(step).items()}
        blanks.setdefault("axes", blanks.get("axis", ""))
        return self.write(step[0], **blanks)

    def gates(self, graph: Graph, names: Sequence[str]) -> Iterator[Step]:
        for name, step in zip(names, graph, strict=True):
            if sources(step):
                yield Step(Verb.EVAL, self.expression(step, names), (), (name,))

    def backward(
        self, root: str, upstream: Array | None, ending: Ending
    ) -> tuple[list[Step], dict[str, Array]]:
        """The steps that send this gradient back from a node, and the inputs that they need."""
        leaves = {} if upstream is None else {UPSTREAM: upstream}
        steps = []
        if upstream is not None and not self.takes_upstream:
            loss, leaves = ending.loss(variable(root), np.asarray(upstream))
            parts: list[str] = []
            for step in flatten(loss):
                parts.append(self.expression(step, parts) if sources(step) else step[1])
            steps.append(Step(Verb.EVAL, parts[-1], (), (LOSS,)))
            root = LOSS
        call = Step(Verb.EVAL, self.write("backward", x=root, upstream=UPSTREAM))
        inputs = {data_of(name): self.array(value) for name, value in leaves.items()}
        return [*map(self.leaf, leaves), *steps, call], inputs


class ArrayCase(Case, frozen=True, kw_only=True):
    graph: Graph
    uses: tuple[str, ...]  # the problems that it rests on, apart from its own
    weights: Any = None  # the gradient that arrives at the root, if it is not 1
    tested: tuple[int, ...] = ()  # the steps of the op that it is about

    @property
    def leaves(self) -> list[str]:
        """The names that the steps give them."""
        return _leaf_names(self.graph)

    @property
    def point(self) -> dict[str, Array]:
        """The leaves, as the reference has them."""
        variables = (name for op, name, *_ in self.graph if op == "variable")
        arrays = (self.inputs[data_of(name)] for name in self.leaves)
        return dict(zip(variables, arrays, strict=True))

    @cached_property
    def trace(self) -> Trace:
        root = unflatten(self.graph)
        shape = np.shape(evaluate(root, self.point))
        weights = np.ones(shape) if self.weights is None else np.reshape(self.weights, shape)
        return backprop(root, self.point, weights)

    def ended(self, dialect: Dialect, ending: Ending) -> "ArrayCase":
        """The same graph and answers, with another way to reach a number."""
        steps, inputs = dialect.backward("out", self.weights, ending)
        reading = dialect.reading("grad", self.leaves)
        return self.but(
            steps=(*self.forward_only.steps, *steps, *reading), inputs=self.inputs | inputs
        )

    def twice(self, factor: float) -> "ArrayCase":
        """A second graph on the same leaves gets `factor` times the upstream gradient."""
        scaling = Step(Verb.OP, "mul", (data_of(UPSTREAM), factor), (data_of(UPSTREAM),))
        leaves, rest = self._leaves_and_rest()
        unread = (step for step in rest if step.verb is not Verb.READ)
        return self.but(steps=(*leaves, *unread, scaling, *rest), prelude=_SECOND_GRAPH)

    def after_an_unused_graph(self, grad: str) -> "ArrayCase":
        """Only a backward pass that visits every node ever made will find the first graph."""
        leaves, rest = self._leaves_and_rest()
        gates = self.forward_only.steps[len(leaves) : -1]
        unused = (*gates, Step(Verb.SET, grad, ("out", "<unused>")))
        return self.but(
            steps=(*leaves, *unused, *rest), inputs=self.inputs | {"<unused>": self.weights}
        )

    def times(self, factor: float) -> "ArrayCase":
        return self.but(gradients={label: factor * x for label, x in self.gradients.items()})

    def _leaves_and_rest(self) -> tuple[Sequence[Step], Sequence[Step]]:
        return self.steps[: len(self.point)], self.steps[len(self.point) :]

    def asking_for(self, dialect: Dialect, nodes: Sequence[str]) -> "ArrayCase":
        """It also reads `gradient_of(node)`, which is None where the engine has kept none."""
        labels = [f"gradient_of({name})" for name in nodes]
        steps = [*(Step(Verb.EVAL, label, (), (label,)) for label in labels), read_step(labels)]
        prelude = _GRADIENT_OF.format(grad=dialect.spelt["grad"])
        return self.but(steps=(*self.steps, *steps), prelude=prelude)


def array_case(
    dialect: Dialect,
    root: Node,
    point: Mapping[str, Array],
    weights: Array | None,
    tested: Collection[Node] = (),
) -> ArrayCase:
    """`weights` has the shape of the root. With None, the root is a number."""
    trace, graph = backprop(root, point, weights), tuple(flatten(root))
    names = node_names(graph)
    nodes = {x: node for x, node in zip(names, trace.nodes, strict=True) if x.isidentifier()}
    leaves = dict(zip(_leaf_names(graph), (x for x in nodes.values() if not x.inputs), strict=True))
    inputs = {data_of(x): dialect.array(trace.values[node]) for x, node in leaves.items()}
    forward = (*map(dialect.leaf, leaves), *dialect.gates(graph, names))
    gradients = {dialect.label("grad", x): trace.gradients[node] for x, node in leaves.items()}
    case = ArrayCase(
        steps=(*forward, *dialect.reading("data", list(nodes))),
        inputs=inputs,
        patches=(OrderSets(dialect.node),),
        values={dialect.label("data", x): dialect.array(trace.values[n]) for x, n in nodes.items()},
        gradients={label: dialect.array(gradient) for label, gradient in gradients.items()},
        targets=dict(zip(gradients, inputs, strict=True)),
        upstreams={} if weights is None else {dialect.label("data", "out"): data_of(UPSTREAM)},
        scale=max(float(np.abs(gradient).max()) for gradient in trace.gradients.values()),
        looseness=SHALLOW if tested else DEEP,
        graph=graph,
        uses=tuple(dict.fromkeys(_uses(graph, trace, tested))),
        weights=None if weights is None else np.asarray(weights),
        tested=tuple(place for place, node in enumerate(trace.nodes) if node in tested),
    )
    return case.ended(dialect, ENDINGS[0])


def problem_of(op: str, operands: Sequence[Any], has_number: bool) -> str:
    """The problem that one use of an op belongs to, given that the op is right otherwise."""
    if op not in ARITHMETIC:
        return op
    is_even = np.shape(operands[0]) == np.shape(operands[1])
    return "constants" if has_number else op if is_even else "broadcasting"


def _uses(graph: Graph, trace: Trace, tested: Collection[Node]) -> Iterator[str]:
    for step, node in zip(graph, trace.nodes, strict=True):
        if node.inputs and node not in tested:
            has_number = any(graph[n][0] == "constant" for n in sources(step))
            yield step[0]
            yield problem_of(step[0], [trace.values[x] for x in node.inputs], has_number)


def data_of(leaf: str) -> str:
    return f"{leaf}_data"


def _leaf_names(graph: Graph) -> list[str]:
    return [x for x, step in zip(node_names(graph), graph, strict=True) if step[0] == "variable"]


def _text(name: str, setting: Any) -> str:
    if name != "index":
        return repr(setting)
    if isinstance(setting, tuple):
        return ", ".join(_text(name, part) for part in setting)
    if isinstance(setting, slice):
        ends = (setting.start, setting.stop, setting.step)
        return ":".join("" if end is None else str(end) for end in ends)
    return f"np.array({setting})" if isinstance(setting, list) else str(setting)
