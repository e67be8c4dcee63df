"""The graphs of a tensor engine: directed ones for each op, and generated ones."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from autograder.cases.streams import PRACTICE_SEED, stream
from autograder.kinds.proof import is_proved
from autograder.kinds.tensors.array_case import ArrayCase, Dialect, array_case
from reference import Array, Node, Variable, evaluate, variable
from reference.array_ops import ARITHMETIC, ARRAY_OPS, ENTRYWISE, choices_of_settings
from reference.arrays import Shape
from reference.generate import Example
from reference.generate.choices import SeededChoices, pick_distinct
from reference.generate.tensors import tensor_graph

GENERATED_GRAPHS = 16  # for each seed
PRIVATE_CASES = 3  # of each op's directed cases, this many come again with private numbers
JOINERS = ("add", "mul")

# In a square or a cube, a wrong axis gives wrong numbers. Elsewhere it gives a wrong shape.
_SHAPES: dict[str, list[Shape]] = {
    "sum": [(2, 3), (3,), (2, 2, 2), (1, 2, 1)],
    "mean": [(2, 3), (3,), (2, 2, 2), (1, 2, 1)],
    "broadcast_to": [(2, 1), (3,), (1, 3, 1), ()],
    "reshape": [(2, 3), (2, 1, 3)],
    "transpose": [(2, 3), (2, 2, 2), (2, 1, 3)],
    "swapaxes": [(2, 3), (2, 2, 2), (2, 1, 3)],
    "index": [(4,), (3, 3), (2, 3, 1)],
    "pow": [(3,)],
}
_ENTRYWISE_SHAPES: list[Shape] = [(3,), (2, 2), (2, 1, 3), (1, 1)]
# A zero catches dividing by an input, and small and large numbers catch clipping.
_EDGES: dict[str, list[list[float]]] = {
    "log": [[0.05, 0.5, 7, 150]],
    "relu": [[0.05, -0.05, 70, -70]],
    "exp": [[0, -3, 3, 5], [11, 13]],
    "tanh": [[0, -3, 3, 0.05]],
    "sigmoid": [[0, -5, 5, 0.05]],
}
_PRODUCTS = [((2, 2), (2, 2)), ((2, 3), (3, 4)), ((1, 3), (3, 1)), ((3, 1), (1, 2))]
_BATCHES = [((2, 2, 3), (2, 3, 2)), ((2, 2, 2), (2, 3)), ((3, 2), (2, 2, 2, 2))]
# A course may stop short of these, as needle does. So its solution decides on each.
_BATCHES_OF_ONE = [
    ((1, 2, 3), (3, 2)),
    ((2, 3), (1, 3, 2)),
    ((1, 2, 3), (2, 3, 2)),
    ((2, 2, 3), (1, 3, 2)),
    ((2, 1, 2, 2), (3, 2, 2)),
]
_UNEVEN: list[tuple[Shape, Shape]] = [
    ((2, 3), (3,)),
    ((2, 1), (2, 2)),
    ((2, 1), (1, 3)),
    ((), (2, 3)),
    ((2, 2, 2), (2,)),
    ((2, 1), (3, 2, 2)),
    ((2, 3, 2), (1, 3, 1)),
    ((1, 3), (3,)),
    ((1,), (2, 1, 3)),
]

x, y, z = map(variable, "xyz")
Use = tuple[tuple[Shape, ...], tuple[Any, ...]]  # the shapes of an op's operands, and its settings


class ArrayCaseMaker:
    """Draws the cases of one problem for one seed."""

    def __init__(self, dialect: Dialect, problem: str, seed: str) -> None:
        self.dialect, self.problem, self.seed = dialect, problem, seed
        self.random = stream(seed, "tensors", problem)
        self.joiners = [op for op in JOINERS if op in dialect.ops]
        self.arithmetic = [op for op in ARITHMETIC if op in dialect.ops]

    def cases(self) -> list[ArrayCase]:
        if self.problem == "graphs":
            directed = self._shared_nodes() if self.seed == PRACTICE_SEED else ()
            found = [*directed, *self._generated()]
        elif self.problem == "broadcasting":
            found = list(self._broadcasts())
        elif self.problem == "constants":
            found = list(self._constants())
        else:
            found = list(self._op(self.problem))
        return list(filter(None, found))

    def optional_cases(self) -> dict[str, ArrayCase]:
        """Edge cases that only count if the solution passes them, each under its description."""
        is_batched = self.problem == "matmul" and self.dialect.conventions.batched_matmul
        pairs = _BATCHES_OF_ONE if is_batched else []
        examples = {f"{a} @ {b}": self._applied("matmul", ((a, b), ())) for a, b in pairs}
        cases = {shapes: self.proved(each, each.root) for shapes, each in examples.items()}
        return {shapes: case for shapes, case in cases.items() if case}

    def proved(self, example: Example, *tested: Node) -> ArrayCase | None:
        """The case, if finite differences confirm the reference."""
        weights = self.numbers(np.shape(evaluate(*example)))
        if not is_proved(*example, weights):
            return None
        case = array_case(self.dialect, *example, weights, tested)
        return case.forward_only if self.problem in self.dialect.forward_only else case

    def numbers(self, shape: Shape, is_positive: bool = False) -> Array:
        """Different ones, clear of 0, 1 and 2, and of both signs wherever there are two."""
        size = int(np.prod(shape))
        tenths = self.random.choice([n for n in range(3, 30) if n % 10], size, replace=size > 25)
        signs = np.resize([1, 1] if is_positive else [1, -1], size)
        return (self.random.permutation(signs) * tenths / 10).reshape(shape)

    def _some(self, uses: list[Any]) -> list[Any]:
        if self.seed == PRACTICE_SEED:
            return uses
        return [uses[n] for n in sorted(self.random.permutation(len(uses))[:PRIVATE_CASES])]

    def _uses(self, op: str) -> list[Use]:
        rules = self.dialect.conventions
        if op == "matmul":
            return [(shapes, ()) for shapes in _PRODUCTS + _BATCHES * rules.batched_matmul]
        shapes = _SHAPES.get(op, _ENTRYWISE_SHAPES + [()] * (op in ARITHMETIC))
        uses: list[Use] = [
            ((shape,) * ARRAY_OPS[op].input_count, settings)
            for shape in shapes
            for settings in choices_of_settings(op, shape, rules)
        ]
        return uses + [(((2, 1, 2),), (exponent,)) for exponent in (1, 0, -1.5) if op == "pow"]

    def _applied(self, op: str, use: Use) -> Example:
        shapes, settings = use
        is_positive = op == "log" or (op == "pow" and settings[0] % 1 != 0)
        point = {name: self.numbers(s, is_positive) for name, s in zip("xy", shapes, strict=False)}
        return Example(ARRAY_OPS[op](*(x, y)[: len(shapes)], *settings), point)

    def _op(self, op: str) -> Iterator[ArrayCase | None]:
        uses = self._uses(op)
        for use in self._some(uses):
            example = self._applied(op, use)
            yield self.proved(example, example.root)
        if self.seed != PRACTICE_SEED:
            return
        if op in ENTRYWISE:
            yield from (self._at(op, uses[0], x) for x in _EDGES.get(op, [[0, 0.05, 12, -12]]))
        if op in self.dialect.forward_only:
            return
        for joiner in [op] if op in JOINERS else self.joiners:
            yield from (self._among_others(op, uses[0], joiner, side) for side in (1, -1))

    def _at(self, op: str, use: Use, numbers: list[float]) -> ArrayCase | None:
        root, point = self._applied(op, (((len(numbers),),) * len(use[0]), use[1]))
        point["x"] = np.array(numbers, dtype=float)
        return self.proved(Example(root, point), root)

    def _among_others(self, op: str, use: Use, joiner: str, side: int) -> ArrayCase | None:
        """Its operands are results, and it may be handed the very array that its neighbour gets."""
        alone, node, point = self._on_results(op, use, joiner)
        root = ARRAY_OPS[joiner](*(node, z)[::side])
        example = Example(root, point | {"z": self.numbers(np.shape(evaluate(alone, point)))})
        return self.proved(example, *(root.order if op == joiner else [node]))

    def _on_results(self, op: str, use: Use, joiner: str) -> tuple[Node, Node, dict[str, Array]]:
        """The op on some leaves, the op on results that are made of them, and all the leaves."""
        alone, point = self._applied(op, use)
        # Each operand keeps its signs, and so stays inside the op's domain.
        pairs = dict(zip(point, "uv", strict=False))
        others = {
            other: self.numbers(point[name].shape, True)
            * (np.sign(point[name]) if joiner == "add" else 1)
            for name, other in pairs.items()
        }
        fed = map(ARRAY_OPS[joiner], alone.inputs, map(variable, others))
        return alone, ARRAY_OPS[op](*fed, *use[1]), point | others

    def _broadcasts(self) -> Iterator[ArrayCase | None]:
        for shapes in self._some(_UNEVEN):
            for op in self.arithmetic:
                yield self._of_the_op(op, self._applied(op, (shapes, ())))

    def _constants(self) -> Iterator[ArrayCase | None]:
        for op in self.arithmetic:
            for number in (3, -0.5):
                root = ARRAY_OPS[op](x, number)
                yield self._of_the_op(op, Example(root, {"x": self.numbers((2, 3))}))

    def _of_the_op(self, op: str, example: Example) -> ArrayCase | None:
        """A case that tells something only if the op is right in its own problem."""
        case = self.proved(example, example.root)
        return case and case.but(uses=(op,))

    def _shared_nodes(self) -> Iterator[ArrayCase | None]:
        for op in self.arithmetic:
            for root in _diamonds(ARRAY_OPS[op]) if op in JOINERS else [ARRAY_OPS[op](x, x)]:
                names = [node.name for node in root.order if isinstance(node, Variable)]
                yield self.proved(Example(root, {name: self.numbers((3,)) for name in names}))
        join = ARRAY_OPS[self.joiners[0]]
        for op in (op for op in self.dialect.ops if op not in JOINERS):
            use, second_use, *_ = self._uses(op)
            first, point = self._applied(op, use)
            # Whichever twin goes last would wipe out the other's share, or add to an array that
            # is still the gradient of `z` as well.
            twin, beside = (
                ARRAY_OPS[op](*first.inputs, *use[1]),
                self.numbers(np.shape(evaluate(first, point))),
            )
            yield self.proved(Example(join(join(first, twin), z), point | {"z": beside}))
            yield self.proved(Example(join(first, join(twin, z)), point | {"z": beside}))
            if "mul" in self.joiners:
                # A backward rule that writes into its operand spoils a product that also has it.
                # The first use of a sum is over all axes, for which an engine may make a copy.
                alone, on_products, point = self._on_results(op, second_use, "mul")
                yield self.proved(Example(join(alone, on_products), point))
                yield self.proved(Example(join(on_products, alone), point))

    def _generated(self) -> Iterator[ArrayCase | None]:
        """Each has few ops, so that an engine with one wrong op can still be tested on most."""
        choices, examples = SeededChoices(self.seed), list[Example]()
        while len(examples) < GENERATED_GRAPHS:
            ops = [choices.pick(self.joiners), *pick_distinct(choices, self.dialect.ops, 3)]
            gates = 4 + len(examples) // 2
            example = tensor_graph(choices, ops, gates, self.dialect.conventions)
            if example and _has_shared_node(example.root):
                examples.append(example)
        return map(self.proved, sorted(examples, key=lambda example: len(example.root.order)))


def _diamonds(op: Any) -> list[Node]:
    """The smallest graphs that need an order, or a gradient array that is a node's own."""
    shared = op(x, y)
    return [
        op(x, x),
        op(shared, x),
        op(x, shared),
        op(shared, shared),
        op(op(shared, z), shared),
        op(shared, op(shared, z)),
        op(op(shared, z), op(z, shared)),
        op(op(op(shared, z), z), shared),
        op(shared, op(z, op(z, shared))),
    ]


def _has_shared_node(root: Node) -> bool:
    return max(Counter(source for node in root.order for source in node.inputs).values()) > 1
