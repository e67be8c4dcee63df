"""The table of ops on numbers: how each is spelt, where it is smooth, and where to try it.

The graph generator and the autograder's engine problems both read it, so a new op needs only its
rule in `ops` and a row here.
"""

from collections.abc import Callable
from dataclasses import dataclass

from reference import ops
from reference.arrays import Array
from reference.graph import Op

MARGIN = 0.1  # the distance kept from kinks, ties and poles
SATURATED = 2.5  # beyond this, tanh is nearly flat

Range = tuple[float, float]
Place = tuple[Range | float, ...]  # a range for each input, then any setting

POSITIVE, NEGATIVE, FRACTION, ZERO = (1.2, 2.9), (-2.9, -1.2), (0.2, 0.8), (0.0, 0.0)
SMALL, SMALL_NEGATIVE = (0.01, 0.09), (-0.09, -0.01)
LARGE, LARGE_NEGATIVE = (201.0, 250.0), (-250.0, -201.0)  # beyond any value in a generated graph


@dataclass(frozen=True)
class OpSpec:
    op: Op
    places: tuple[Place, ...]  # where an engine's op is tried; the first two are typical
    edges: tuple[Place, ...] = ()  # zeros and large numbers, which a graph can feed it too
    operator: str = ""  # as the `operator` module names it; with none, the op is a method
    helpers: tuple[str, ...] = ()  # what else students call the code behind it
    is_smooth: Callable[..., Array] = lambda *values, **settings: True  # entry by entry
    overflows: bool = False  # whether a careless formula overflows at -1000 or 1000

    @property
    def is_binary(self) -> bool:
        return self.op.input_count == 2


def _powers(base: Range, *exponents: float) -> list[Place]:
    return [(base, exponent) for exponent in exponents]


_SIGNS = ((POSITIVE, FRACTION), (NEGATIVE, POSITIVE), (FRACTION, NEGATIVE), (NEGATIVE, NEGATIVE))
_FAR = ((LARGE, NEGATIVE), (POSITIVE, LARGE_NEGATIVE), (LARGE_NEGATIVE, LARGE))
_ZEROS = ((ZERO, POSITIVE), (NEGATIVE, ZERO))

OPS = {
    "add": OpSpec(ops.add, _SIGNS, (*_ZEROS, *_FAR), operator="add", helpers=("add",)),
    "sub": OpSpec(ops.sub, _SIGNS, (*_ZEROS, *_FAR), operator="sub", helpers=("sub", "subtract")),
    "mul": OpSpec(ops.mul, _SIGNS, (*_ZEROS, *_FAR), operator="mul", helpers=("mul", "multiply")),
    "div": OpSpec(
        ops.div,
        _SIGNS,
        ((ZERO, POSITIVE), *_FAR),
        operator="truediv",
        helpers=("div", "divide", "__div__"),
        is_smooth=lambda x, y: abs(y) >= MARGIN,
    ),
    "max": OpSpec(ops.maximum, (), is_smooth=lambda x, y: abs(x - y) >= MARGIN),
    "neg": OpSpec(
        ops.neg,
        ((POSITIVE,), (NEGATIVE,)),
        ((ZERO,), (LARGE,), (LARGE_NEGATIVE,)),
        operator="neg",
        helpers=("neg", "negate"),
    ),
    "exp": OpSpec(ops.exp, ((FRACTION,), (NEGATIVE,), ((4, 9),)), ((ZERO,), ((11, 15),))),
    "log": OpSpec(
        ops.log,
        ((POSITIVE,), (FRACTION,), ((0.05, 0.15),), ((50, 500),)),
        ((LARGE,),),
        is_smooth=lambda x: x >= MARGIN,
    ),
    "sin": OpSpec(
        ops.sin, ((FRACTION,), ((-2.9, -2.0),), ((4, 9),)), ((ZERO,), (LARGE,), (LARGE_NEGATIVE,))
    ),
    "tanh": OpSpec(
        ops.tanh,
        ((FRACTION,), ((-1.8, -1.2),), ((2.2, 3.2),)),
        ((ZERO,), ((-3.2, -2.6),)),
        is_smooth=lambda x: abs(x) <= SATURATED,
        overflows=True,
    ),
    "relu": OpSpec(
        ops.relu,
        ((POSITIVE,), (NEGATIVE,), (SMALL,), (SMALL_NEGATIVE,), ((7, 70),)),
        ((LARGE,), (LARGE_NEGATIVE,)),
        is_smooth=lambda x: abs(x) >= MARGIN,
    ),
    "sigmoid": OpSpec(
        ops.sigmoid,
        ((FRACTION,), (NEGATIVE,), ((3, 5),)),
        ((ZERO,), ((-5, -3),)),
        is_smooth=lambda x: abs(x) <= SATURATED,
        overflows=True,
    ),
    "pow": OpSpec(
        ops.power,
        (
            *_powers(POSITIVE, 3, -2, 2, -1, 0.5, -1.5, 2.0, 1, 0),
            *_powers(NEGATIVE, 3, 2, -1, -2),
            *_powers(FRACTION, 2.5, -3),
            *_powers((1.1, 1.4), 12, 25),
            *_powers((-1.4, -1.1), 11),
        ),
        (
            *_powers(ZERO, 2, 3),
            *_powers(NEGATIVE, 2.0, 4, -3),
            *_powers(LARGE, 0.5, 2),
            *_powers(LARGE_NEGATIVE, 3),
        ),
        operator="pow",
        helpers=("pow", "power"),
        is_smooth=lambda x, exponent: (x if exponent % 1 else abs(x)) >= MARGIN,
    ),
}
