"""The graphs of an engine: a few tiny ones for each duty of each op, and generated ones."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np

from autograder.cases.streams import PRACTICE_SEED, stream
from autograder.kinds.engine.graph_case import (
    HELPER_INPUT,
    GraphCase,
    Names,
    Role,
    forms_in,
    graph_case,
    problem_of,
)
from autograder.kinds.proof import is_proved
from reference import Node, backprop, variable
from reference.generate import scalar_graphs
from reference.scalar_ops import NEGATIVE, OPS, POSITIVE

GENERATED_GRAPHS = 120  # for each seed
NEARLY = 0.02  # two numbers that differ by less than this share look related
TYPICAL = 2  # of the places where an op is tried, this many are used in every role

x, y, z, w = map(variable, ["x", "y", "z", HELPER_INPUT])

# Ops that can hand an upstream gradient to the node under test.
CARRIERS: list[Callable[[Node], Node]] = [
    lambda node: node * w,
    lambda node: node / w,
    lambda node: -node,
    lambda node: node.tanh(),
    lambda node: node.exp(),
    lambda node: node**2,
]
# Ops that can feed it, each with the input that makes it deliver `value`, given z.
FEEDERS: list[tuple[Callable[[Node], Node], Callable[[float, float], float]]] = [
    (lambda leaf: leaf + z, lambda value, z: value - z),
    (lambda leaf: leaf * z, lambda value, z: value / z),
    (lambda leaf: leaf - z, lambda value, z: value + z),
    (lambda leaf: leaf / z, lambda value, z: value * z),
]
JOINERS = [OPS[name].op for name in ("add", "mul", "sub")]

Form = tuple[Node, dict[str, float], list[Node]]  # root, inputs, and the nodes under test


@dataclass(frozen=True)
class Use:
    """An op at one point, such as x ** 3 at x = 1.7."""

    apply: Callable[..., Node]
    point: tuple[float, ...]
    is_typical: bool

    @property
    def operands(self) -> list[Node]:
        return [x, y][: len(self.point)]

    @property
    def inputs(self) -> dict[str, float]:
        return dict(zip("xy", self.point, strict=False))


def graphs(seed: str, declared: Collection[str], names: Names) -> Iterator[GraphCase]:
    ops = [op for op in OPS if problem_of(op) in declared]
    generated = scalar_graphs(seed, GENERATED_GRAPHS, ops=ops)
    directed = _diamonds(stream(seed, "graphs"), [OPS[op].op for op in _binary(declared)])
    for root, inputs in [*directed, *generated]:
        case = graph_case(names, root, inputs)
        if _is_taught(case, declared, names) and is_proved(root, inputs):
            yield case


def _is_taught(case: GraphCase, declared: Collection[str], names: Names) -> bool:
    return case.uses.issubset(declared) and names.can_build(case.graph)


def form_probes(declared: Collection[str], names: Names) -> dict[str, GraphCase]:
    """One case for each form with a plain number."""
    roots = (OPS[op].op(*pair) for op in _binary(declared) for pair in ((x, 2), (2, x)))
    cases = (graph_case(names, root, {"x": 1.5}) for root in roots)
    return {form: case for case in cases for form in forms_in(case.graph)}


def _binary(declared: Collection[str]) -> list[str]:
    return [name for name in ("add", "mul", "sub", "div") if name in declared]


def _diamonds(
    random: np.random.RandomState, ops: Sequence[Callable[[Node, Node], Node]]
) -> Iterator[tuple[Node, dict[str, float]]]:
    """The smallest graphs that need an order. Each has one kind of op, so any right op will do."""
    shapes: list[Callable[..., Node]] = [
        lambda op, shared: op(shared, shared),
        lambda op, shared: op(op(shared, z), shared),
        lambda op, shared: op(shared, op(shared, z)),
        lambda op, shared: op(op(shared, z), op(z, shared)),
        lambda op, shared: op(op(op(shared, z), z), shared),
        lambda op, shared: op(shared, op(z, op(z, shared))),
    ]
    for shape in shapes:
        for op in ops:
            point = random.choice(np.arange(11, 20) / 10, 3, replace=False).tolist()
            yield shape(op, op(x, y)), dict(zip("xyz", point, strict=True))


def op_cases(
    problem: str, declared: Collection[str], names: Names, seeds: Sequence[str]
) -> Iterator[GraphCase]:
    numbers = count()
    for seed in seeds:
        random = stream(seed, problem)
        if problem == "constants":
            uses = list(_constant_uses(declared, random))
        else:
            uses = list(_uses(problem, random, with_edges=seed == PRACTICE_SEED))
        for role, pattern, forms in _checks(problem, uses, random):
            facts: dict[str, Any] = {"role": role, "pattern": pattern, "check": next(numbers)}
            cases = (graph_case(names, *form, **facts) for form in forms if is_proved(*form[:2]))
            yield from (case for case in cases if _is_taught(case, declared, names))


def _checks(problem: str, uses: list[Use], random: Any) -> list[tuple[Role, str, list[Form]]]:
    typical = [use for use in uses if use.is_typical]
    families = [(Role.ALONE, "alone", _alone(use)) for use in uses]
    for use in typical:
        arity = len(use.point)
        families += [(Role.CARRIED, f"sign {s}", _carried(use, s, random)) for s in (1, -1)]
        families += [(Role.FED, f"input {n} of {arity}", _fed(use, n)) for n in range(arity)]
        families += [(Role.SHARED, pattern, forms) for pattern, forms in _shared(use)]
    if problem == "pow":  # an exponent that is kept on the base would be overwritten
        families.append((Role.SHARED, "two exponents", _joined(*typical)))
    return families


def extreme_cases(problem: str, names: Names) -> tuple[GraphCase, ...]:
    if problem not in OPS or not OPS[problem].overflows:
        return ()
    node = OPS[problem].op(x)
    return tuple(graph_case(names, node, {"x": far}, [node]) for far in (1000.0, -1000.0))


def _number(random: np.random.RandomState, low: float, high: float) -> float:
    """Two decimals, and never a whole number: at x = 2, x * x and x + x are hard to tell apart."""
    value = round(float(random.uniform(low, high)), 2)
    return value + 0.25 if value and value.is_integer() else value


def _without_coincidence(
    op: Callable[..., Node], point: tuple[float, ...], settings: Sequence[Any]
) -> tuple[float, ...]:
    """Typical points are the ones shown. 1.44 ** 3 is nearly 3, which would be a false clue."""
    for shift in (0, 0.03, -0.03, 0.06, -0.06):
        moved = (round(point[0] + shift, 2), *point[1:])
        root = op(*[x, y][: len(moved)], *settings)
        value = float(backprop(root, dict(zip("xy", moved, strict=False))).value)
        others = (abs(each) for each in (*moved, *settings, round(value)))
        if not any(0 < abs(abs(value) - each) < NEARLY * each for each in others):
            return moved
    return point


def _uses(problem: str, random: Any, with_edges: bool) -> Iterator[Use]:
    for spec in (spec for op, spec in OPS.items() if problem_of(op) == problem):
        for n, place in enumerate(spec.places + spec.edges * with_edges):
            point = tuple(_number(random, *part) for part in place if isinstance(part, tuple))
            settings = place[len(point) :]
            if n < TYPICAL:
                point = _without_coincidence(spec.op, point, settings)
            yield Use(
                lambda *nodes, op=spec.op, rest=settings: op(*nodes, *rest), point, n < TYPICAL
            )


def _constant_uses(declared: Collection[str], random: Any) -> Iterator[Use]:
    constants = (int(random.randint(3, 6)), _number(random, -0.8, -0.2))
    for constant, place in zip(constants, (POSITIVE, NEGATIVE), strict=True):
        for op in (OPS[name].op for name in _binary(declared)):
            point, is_typical = (_number(random, *place),), place == POSITIVE
            yield Use(lambda node, op=op, c=constant: op(node, c), point, is_typical)
            yield Use(lambda node, op=op, c=constant: op(c, node), point, is_typical)


def _alone(use: Use) -> list[Form]:
    node = use.apply(*use.operands)
    return [(node, use.inputs, [node])]


def _carried(use: Use, sign: int, random: Any) -> list[Form]:
    """Graphs in which a gradient of this sign arrives, and is neither 1 nor too small to see."""
    node = use.apply(*use.operands)
    inputs = use.inputs | {HELPER_INPUT: sign * _number(random, *POSITIVE)}
    forms = []
    for root in (carry(node) for carry in CARRIERS):
        upstream = backprop(root, inputs).gradients[node]
        if 0.1 < sign * upstream < 30 and abs(upstream - 1) > 0.1:
            forms.append((root, inputs, [node]))
    return forms


def _fed(use: Use, side: int) -> list[Form]:
    forms = []
    for feed, solve in FEEDERS:
        operands, name, other = use.operands, "xy"[side], 4.0
        operands[side] = feed(operands[side])
        inputs = use.inputs | {name: round(solve(use.point[side], other), 4), "z": other}
        node = use.apply(*operands)
        forms.append((node, inputs, [node]))
    return forms


def _shared(use: Use) -> Iterator[tuple[str, list[Form]]]:
    # Whichever copy goes last would wipe out the other's share, so the traversal order is moot.
    yield "twins", _joined(use, use)
    if len(use.point) == 2:
        both = use.apply(x, x)
        yield "both operands", [(both, use.inputs, [both])]
    else:
        # This one also catches a closed gate that writes its zero over what was there.
        node = use.apply(x)
        yield "beside its input", [(join(node, x), use.inputs, [node]) for join in JOINERS]


def _joined(left: Use, right: Use) -> list[Form]:
    first, second = left.apply(*left.operands), right.apply(*right.operands)
    return [(join(first, second), left.inputs, [first, second]) for join in JOINERS]
