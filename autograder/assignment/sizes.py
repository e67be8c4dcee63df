"""Arithmetic on named sizes, as in the shape "D 4*H" or the scale "1/N"."""

import ast
import operator
from collections.abc import Callable
from functools import cache

_OPERATORS: dict[type, Callable[[float, float], float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
}


def calculate(formula: str | float, size: Callable[[str], int]) -> float:
    """The formula's value, where `size` gives that of each name."""

    def value(node: ast.expr | None) -> float:
        match node:
            case ast.Constant(int() | float() as number):
                return number
            case ast.Name(name):
                return size(name)
            case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
                return _OPERATORS[type(op)](value(left), value(right))
        raise ValueError(f"{formula!r} is not a number, a size, or + - * / on them")

    return value(_parse(str(formula)))


@cache
def _parse(formula: str) -> ast.expr | None:
    try:
        return ast.parse(formula.strip(), mode="eval").body
    except SyntaxError:
        return None
