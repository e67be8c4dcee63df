"""Small changes to one node of a syntax tree, each of which may undo a slip.

Every function yields the nodes that could take the place of the one it is given. The autograder
searches with these too.
"""

import ast
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from gradcheck.locating.trees import but, loaded, with_nodes

Nodes = Iterator[Any]

REDUCTIONS = {"sum", "mean", "max", "min", "var", "std", "amax"}
AXIS_KEYWORDS = ("axis", "keepdims")

_OPERATORS: dict[type, tuple[type, ...]] = {
    ast.Add: (ast.Sub, ast.Mult),
    ast.Sub: (ast.Add,),
    ast.Mult: (ast.Div, ast.Add, ast.MatMult),
    ast.Div: (ast.Mult, ast.FloorDiv),
    ast.FloorDiv: (ast.Mult, ast.Div),
    ast.MatMult: (ast.Mult,),
    ast.Pow: (ast.Mult,),
    ast.Mod: (ast.FloorDiv,),
    ast.Gt: (ast.Lt, ast.GtE, ast.NotEq),
    ast.GtE: (ast.LtE, ast.Gt),
    ast.Lt: (ast.Gt, ast.LtE, ast.NotEq),
    ast.LtE: (ast.GtE, ast.Lt),
    ast.Eq: (ast.NotEq,),
    ast.NotEq: (ast.Eq,),
    ast.In: (ast.NotIn,),
    ast.NotIn: (ast.In,),
    ast.Is: (ast.IsNot,),
    ast.IsNot: (ast.Is,),
    ast.And: (ast.Or,),
    ast.Or: (ast.And,),
}
_ALIKE = (
    {"sum", "mean", "max"},
    {"max", "min"},
    {"maximum", "minimum"},
    {"argmax", "argmin"},
    {"var", "std"},
    {"exp", "log"},
    {"sin", "cos"},
    {"dot", "multiply", "outer"},
    {"zeros", "ones"},
    {"zeros_like", "ones_like"},
    {"data", "grad"},
)


def other_accumulation(node: ast.AST) -> Nodes:
    """`=` for `+=`, and `+=` for `=` where an entry or an attribute is set."""
    match node:
        case ast.AugAssign(target, _, value):
            yield ast.Assign([target], value)
        case ast.Assign([ast.Subscript() | ast.Attribute() as target], value):
            yield ast.AugAssign(target, ast.Add(), value)


def not_in_place(node: ast.AST) -> Nodes:
    """`x = x + y` for `x += y`, which would change the caller's array too."""
    if isinstance(node, ast.AugAssign):
        yield ast.Assign([node.target], ast.BinOp(loaded(node.target), node.op, node.value))


def other_operators(node: ast.AST) -> Nodes:
    match node:
        case ast.BinOp(op=op) | ast.BoolOp(op=op) | ast.AugAssign(op=op):
            yield from (but(node, op=other()) for other in _OPERATORS.get(type(op), ()))
        case ast.Compare(ops=[op]):
            yield from (but(node, ops=[other()]) for other in _OPERATORS[type(op)])


def other_constants(node: ast.AST) -> Nodes:
    match node:
        case ast.Constant(bool(truth)):
            yield ast.Constant(not truth)
        case ast.Constant(int(number) | float(number)):
            nearby = [number + 1, number - 1] if number % 1 == 0 else [2 * number, 0.0]
            yield from map(ast.Constant, dict.fromkeys(nearby))


def other_functions(node: ast.AST) -> Nodes:
    match node:
        case ast.Attribute(attr=name):
            yield from (but(node, attr=other) for other in _alike(name))
        case ast.Call(ast.Name(name) as function):
            yield from (but(node, func=but(function, id=other)) for other in _alike(name))


def _alike(name: str) -> list[str]:
    return sorted({other for group in _ALIKE if name in group for other in group} - {name})


def swapped(node: ast.AST) -> Nodes:
    """Two operands, arguments or indices change places."""
    match node:
        case ast.BinOp(left, op, right) if not isinstance(op, ast.Add | ast.Mult):
            yield ast.BinOp(right, op, left)
        case ast.Tuple(parts):
            yield from (but(node, elts=order) for order in _swaps(parts))
        case ast.Call(args=parts):
            yield from (but(node, args=order) for order in _swaps(parts))


def _swaps(parts: list[ast.expr]) -> Iterator[list[ast.expr]]:
    for n, (first, second) in enumerate(pairwise(parts)):
        if ast.dump(first) != ast.dump(second):
            yield [*parts[:n], second, first, *parts[n + 2 :]]


def regrouped(node: ast.AST) -> Nodes:
    """Its brackets move."""
    if isinstance(node, ast.BinOp):
        inner = node.left
        while isinstance(inner, ast.BinOp):  # such as n * x ** (n - 1) for n * x ** n - 1
            inner = inner.right
            yield with_nodes(node.left, {inner: ast.BinOp(inner, node.op, node.right)})
        if isinstance(inner := node.right, ast.BinOp):
            yield ast.BinOp(ast.BinOp(node.left, node.op, inner.left), inner.op, inner.right)
    match node:
        case ast.BinOp(ast.Call(args=[argument]) as call, ast.Add() as op, term):
            yield but(call, args=[ast.BinOp(argument, op, term)])
        case ast.Call(args=[ast.BinOp(argument, ast.Add() as op, term)]):
            yield ast.BinOp(but(node, args=[argument]), op, term)


def without_a_part(node: ast.AST) -> Nodes:
    """An operand, a keyword, or a call of a method such as `.copy()`, is left out."""
    if isinstance(node, ast.Call):
        yield from (_without(x, node) for x in node.keywords if x.arg not in AXIS_KEYWORDS)
    match node:
        case ast.BinOp(left, _, right):
            yield from (left, right)
        case ast.Call(ast.Attribute(owner), [], []):
            yield owner


def without_the_call(node: ast.AST) -> Nodes:
    """`x` for `abs(x)`."""
    match node:
        case ast.Call(args=[argument], keywords=[]) if not isinstance(argument, ast.Starred):
            yield argument


def without_sign(node: ast.AST) -> Nodes:
    if isinstance(node, ast.UnaryOp):
        yield node.operand


def without_axis(node: ast.AST) -> Nodes:
    if isinstance(node, ast.Call):
        yield from (_without(x, node) for x in node.keywords if x.arg in AXIS_KEYWORDS)


def _without(keyword: ast.keyword, call: ast.Call) -> Any:
    return but(call, keywords=[each for each in call.keywords if each is not keyword])


def with_axis(node: ast.AST) -> Nodes:
    """A sum, or the like, gets `axis`, `keepdims` or both."""
    match node:
        case ast.Call(ast.Attribute(attr=name), keywords=given) if name in REDUCTIONS:
            keepdims = [ast.keyword("keepdims", ast.Constant(True))]
            axes = [[ast.keyword("axis", ast.Constant(axis))] for axis in (0, 1)]
            for more in [keepdims, *axes, *(axis + keepdims for axis in axes)]:
                if {each.arg for each in given}.isdisjoint(each.arg for each in more):
                    yield but(node, keywords=given + more)


def without_transpose(node: ast.AST) -> Nodes:
    match node:
        case ast.Attribute(matrix, "T", ast.Load()):
            yield matrix


def with_transpose(node: ast.AST) -> Nodes:
    """Of one side of a matrix product."""
    match node:
        case ast.BinOp(left, ast.MatMult(), right):
            sides = [left, right]
        case ast.Call(ast.Attribute(attr="dot" | "matmul"), arguments):
            sides = [each for each in arguments if not isinstance(each, ast.Starred)]
        case _:
            sides = []
    yield from (with_nodes(node, {side: ast.Attribute(side, "T", ast.Load())}) for side in sides)
