"""Directed cases for each op of an engine: a few tiny graphs for each of its duties."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from autograder.key.banks import HELPER_INPUT, Check, GraphCase, Role
from autograder.key.graph_cases import graph_case, is_proved
from reference import Node, backprop, variable
from reference.steps import BINARY, SCALAR_OPS

Range = tuple[float, float]
POSITIVE, NEGATIVE, FRACTION, ZERO = (1.2, 2.9), (-2.9, -1.2), (0.2, 0.8), (0.0, 0.0)
_SIGNS: list[tuple[Range, ...]] = [
    (POSITIVE, FRACTION),
    (NEGATIVE, POSITIVE),
    (FRACTION, NEGATIVE),
    (NEGATIVE, NEGATIVE),
]

# Where each op is tried: a range for each operand. The first few are used in every role.
PLACES: dict[str, list[tuple[Range, ...]]] = {
    "add": _SIGNS,
    "sub": _SIGNS,
    "mul": [*_SIGNS, (ZERO, POSITIVE), (NEGATIVE, ZERO)],
    "div": [*_SIGNS, (ZERO, POSITIVE)],
    "neg": [(POSITIVE,), (NEGATIVE,)],
    "exp": [(FRACTION,), (NEGATIVE,), ((4, 9),), (ZERO,)],
    "log": [(POSITIVE,), (FRACTION,), ((0.05, 0.15),), ((50, 500),)],
    "tanh": [(FRACTION,), ((-1.8, -1.2),), ((2.2, 3.2),), (ZERO,)],
    "sigmoid": [(FRACTION,), (NEGATIVE,), ((3, 5),), (ZERO,)],
    "relu": [(POSITIVE,), (NEGATIVE,), ((0.01, 0.09),), ((-0.09, -0.01),), ((7, 70),)],
}
POWERS: list[tuple[Range, Sequence[float]]] = [
    (POSITIVE, (3, -2, 2, -1, 0.5, -1.5, 2.0, 1, 0)),
    (NEGATIVE, (3, 2, -1, -2)),
    (FRACTION, (2.5, -3)),
    ((1.1, 1.4), (12, 25)),
    ((-1.4, -1.1), (11,)),
    (ZERO, (2, 3)),
]
TYPICAL = 2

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
JOINERS = [BINARY[name] for name in ("add", "mul", "sub")]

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


def op_checks(problem: str, declared: Collection[str], random: Any) -> list[Check]:
    uses = list(
        _constant_uses(declared, random) if problem == "constants" else _uses(problem, random)
    )
    typical = [use for use in uses if use.is_typical]
    families = [(Role.ALONE, "alone", _alone(use)) for use in uses]
    for use in typical:
        arity = len(use.point)
        families += [(Role.CARRIED, f"sign {s}", _carried(use, s, random)) for s in (1, -1)]
        families += [(Role.FED, f"input {n} of {arity}", _fed(use, n)) for n in range(arity)]
        families += [(Role.SHARED, pattern, forms) for pattern, forms in _shared(use)]
    if problem == "pow":  # an exponent that is kept on the base would be overwritten
        families.append((Role.SHARED, "two exponents", _joined(*typical)))
    checks = []
    for role, pattern, forms in families:
        cases = [graph_case(*form, pattern) for form in forms if is_proved(*form[:2])]
        if usable := tuple(case for case in cases if case.uses_only(declared)):
            checks.append(Check(role=role, forms=usable))
    return checks


def extreme_cases(problem: str) -> tuple[GraphCase, ...]:
    if problem not in ("tanh", "sigmoid"):
        return ()
    node = SCALAR_OPS[problem](x)
    return tuple(graph_case(node, {"x": far}, [node]) for far in (1000.0, -1000.0))


def _number(random: np.random.RandomState, low: float, high: float) -> float:
    """Two decimals, and never a whole number: at x = 2, x * x and x + x are hard to tell apart."""
    value = round(float(random.uniform(low, high)), 2)
    return value + 0.25 if value and value.is_integer() else value


def _uses(problem: str, random: Any) -> Iterator[Use]:
    if problem == "pow":
        for base, exponents in POWERS:
            for n, exponent in enumerate(exponents):
                point = (_number(random, *base),)
                is_typical = base == POSITIVE and n < TYPICAL
                yield Use(lambda node, k=exponent: node**k, point, is_typical)
        return
    for op in ("sub", "neg") if problem == "sub" else (problem,):
        for n, ranges in enumerate(PLACES[op]):
            yield Use(SCALAR_OPS[op], tuple(_number(random, *r) for r in ranges), n < TYPICAL)


def _constant_uses(declared: Collection[str], random: Any) -> Iterator[Use]:
    constants = (int(random.randint(3, 6)), _number(random, -0.8, -0.2))
    for constant, place in zip(constants, (POSITIVE, NEGATIVE), strict=True):
        for op in (BINARY[name] for name in ("add", "mul", "sub", "div") if name in declared):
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
