"""Directed cases for each op of an engine: a few tiny graphs for each of its duties."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from autograder.key.banks import HELPER_INPUT, Check, Role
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
    families = [
        *((Role.ALONE, _alone(use)) for use in uses),
        *((Role.CARRIED, _carried(use, sign, random)) for use in typical for sign in (1, -1)),
        *((Role.SHARED, forms) for use in typical for forms in _shared(use)),
        *((Role.FED, _fed(use, side)) for use in typical for side in range(len(use.point))),
    ]
    checks = []
    for role, forms in families:
        cases = [graph_case(*form) for form in forms if is_proved(*form[:2])]
        if usable := tuple(case for case in cases if case.uses_only(declared)):
            checks.append(Check(role=role, forms=usable))
    return checks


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


def _shared(use: Use) -> Iterator[list[Form]]:
    first, second = use.apply(*use.operands), use.apply(*use.operands)
    # Whichever copy goes last would wipe out the other's share, so the traversal order is moot.
    yield [(join(first, second), use.inputs, [first, second]) for join in JOINERS]
    if len(use.point) == 2:
        both = use.apply(x, x)
        yield [(both, use.inputs, [both])]
    else:
        # This one also catches a closed gate that writes its zero over what was there.
        yield [(join(first, x), use.inputs, [first]) for join in JOINERS]
