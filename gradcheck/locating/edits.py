"""Small edits of a statement, any of which might undo a slip."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from types import FunctionType, MethodType

import numpy as np

from gradcheck.locating.source import Statement, is_reference
from gradcheck.locating.state import is_learners
from gradcheck.locating.trees import but


class Size(IntEnum):
    """The smaller the edit that mends a line, the likelier that the line is the faulty one."""

    TOKEN = 0  # something that is written is changed or taken out
    MARK = 1  # a sign, a transpose or a constant is added, which often works on several lines
    FACTOR = 2
    TERM = 3


@dataclass(frozen=True)
class Edit:
    statement: Statement
    old: ast.expr | ast.stmt
    new: ast.expr | ast.stmt
    size: Size


_OPERATORS: dict[type, list[type]] = {
    ast.Add: [ast.Sub, ast.Mult],
    ast.Sub: [ast.Add, ast.Mult],
    ast.Mult: [ast.Div, ast.Add, ast.Sub, ast.MatMult],
    ast.Div: [ast.Mult],
    ast.FloorDiv: [ast.Div],
    ast.MatMult: [ast.Mult],
    ast.Pow: [ast.Mult],
}
_COMPARISONS = (ast.Gt, ast.Lt, ast.GtE, ast.LtE, ast.Eq, ast.NotEq)
_CONFUSED = (
    ("sum", "mean", "max"),
    ("dot", "multiply", "outer"),
    ("zeros", "ones"),
    ("zeros_like", "ones_like"),
    ("maximum", "minimum"),
    ("exp", "log", "tanh", "sqrt", "square"),
)
_LOCAL_GRADIENTS = ("{0}", "(1 - {0})", "({0} > 0)", "(1 - {0} ** 2)", "{0} * (1 - {0})")
# Only functions with such names are ever called in a new place: another might save or delete.
_MATHEMATICAL = re.compile(r"prime|deriv|sigm|tanh|relu|softmax|activ|_grad$", re.IGNORECASE)


def edits(statement: Statement, size: Size) -> Iterator[Edit]:
    node = statement.node
    if isinstance(node, ast.Expr) and not ast.unparse(node).split("(")[0].endswith("append"):
        return  # a call for its effect, such as printing or saving
    if not isinstance(node, ast.Assign | ast.AugAssign | ast.Return | ast.For | ast.If | ast.Expr):
        return
    if size is Size.TOKEN:
        yield from (Edit(statement, node, new, size) for new in _assignments(node))
    make = (_tokens, _marks, _factors, _terms)[size]
    for old in statement.expressions:
        if not isinstance(getattr(old, "ctx", None), ast.Store):
            for new in make(old, statement):
                parsed = ast.parse(new, mode="eval").body if isinstance(new, str) else new
                yield Edit(statement, old, parsed, size)


def _assignments(node: ast.stmt) -> Iterator[ast.stmt]:
    if isinstance(node, ast.AugAssign):
        yield from (but(node, op=other()) for other in _OPERATORS.get(type(node.op), ()))
        yield ast.Assign([node.target], node.value)
        before = ast.parse(ast.unparse(node.target), mode="eval").body
        yield ast.Assign([node.target], ast.BinOp(before, node.op, node.value))
    elif isinstance(node, ast.Assign):
        if isinstance(target := node.targets[0], ast.Name | ast.Attribute | ast.Subscript):
            yield from (
                ast.AugAssign(target, op, node.value) for op in (ast.Add(), ast.Sub(), ast.Mult())
            )
        elif isinstance(target, ast.Tuple):
            yield from (but(node, targets=[but(target, elts=x)]) for x in _swaps(target.elts))


def _swaps(items: list[ast.expr]) -> Iterator[list[ast.expr]]:
    for n in range(len(items) - 1):
        yield [*items[:n], items[n + 1], items[n], *items[n + 2 :]]


def _tokens(node: ast.expr, statement: Statement) -> Iterator[ast.expr | str]:
    match node:
        case ast.BinOp(left, op, right):
            yield from (but(node, op=other()) for other in _OPERATORS.get(type(op), ()))
            yield from (ast.BinOp(right, op, left), left, right)
            if isinstance(left, ast.BinOp):  # forgotten brackets
                yield ast.BinOp(left.left, left.op, ast.BinOp(left.right, op, right))
            if isinstance(right, ast.BinOp):
                yield ast.BinOp(ast.BinOp(left, op, right.left), right.op, right.right)
        case ast.UnaryOp(operand=inner) | ast.Attribute(inner, "T"):
            yield inner
        case ast.Compare(ops=[_]):
            yield from (but(node, ops=[other()]) for other in _COMPARISONS)
        case ast.Constant(bool(value)):
            yield ast.Constant(not value)
        case ast.Constant(int(value) | float(value)):
            others = dict.fromkeys((value + 1, value - 1, -value, 0, 1, 2, 0.5))
            yield from (ast.Constant(other) for other in others if other != value)
        case ast.Tuple(items):
            yield from (but(node, elts=x) for x in _swaps(items))
        case ast.Call(function, arguments):
            yield from (but(node, args=x) for x in _swaps(arguments))
            if isinstance(function, ast.Attribute):
                yield function.value
                for group in (group for group in _CONFUSED if function.attr in group):
                    yield from (but(node, func=but(function, attr=other)) for other in group)
    if is_reference(node) and (text := ast.unparse(node)) in statement.scope:
        kind = _kind(text, statement.scope[text])
        if kind is not None:
            yield from (x for x in _named(statement, kind) if x != text)


def _marks(node: ast.expr, statement: Statement) -> Iterator[ast.expr | str]:
    text = f"({ast.unparse(node)})"
    value = statement.scope.get(ast.unparse(node))
    if isinstance(value, np.ndarray):
        yield from (f"{text}.T", f"{text}.copy()", f"1 - {text}", f"{text} ** 2", f"{text} > 0")
        yield from (f"{function}({text})" for function in _activations(statement))
    if isinstance(value, int):
        yield from (f"{text} + 1", f"{text} - 1", f"-{text}", f"{text} * 2")
        yield from (f"{text} * {x}" for x in _named(statement, "number") if "stride" in x)
    if isinstance(value, float):
        yield from (f"{text} ** 2", f"{text} ** 0.5", f"1 - {text}")
    if isinstance(node, ast.Call | ast.BinOp):
        yield from (f"{text} ** 2", f"1 - {text}")
    if isinstance(node, ast.Call):
        yield from (x for x in node.args if not isinstance(x, ast.Starred))
        for keyword in ("axis", 0), ("axis", 1), ("keepdims", True):
            if ast.unparse(node.func).endswith(("sum", "mean", "max")):
                added = ast.keyword(keyword[0], ast.Constant(keyword[1]))
                if all(each.arg != added.arg for each in node.keywords):
                    yield but(node, keywords=[*node.keywords, added])
    if isinstance(statement.node, ast.For) and node is statement.node.iter:
        yield f"reversed(list({text}))"
    elif _is_result(node, statement):
        yield from _renamed(node, statement)
        yield from (f"-{text}", f"{text}.T", f"2 * {text}", f"{text} / 2", f"1 - {text}")


def _renamed(node: ast.expr, statement: Statement) -> Iterator[str]:
    """A wrong name is wrong wherever it stands, as in z * (1 - z) for a * (1 - a)."""
    source = ast.unparse(node)
    for call in ast.walk(node):
        if isinstance(call, ast.Call) and call.args and source.count(ast.unparse(call)) > 1:
            yield source.replace(ast.unparse(call), f"({ast.unparse(call.args[0]).lstrip('*')})")
    for name, array in _arrays(statement).items():
        parts = re.split(rf"(?<![\w.'\"]){re.escape(name)}(?!\w)", source)
        if len(parts) > 2:
            wrapped = (f"{function}({name})" for function in _activations(statement))
            yield from (other.join(parts) for other in (*_named(statement, array.shape), *wrapped))


def _activations(statement: Statement) -> list[str]:
    has_numpy = statement.scope.get("np") is np
    return [*_named(statement, "function"), *(["np.tanh", "np.exp"] if has_numpy else [])]


def _factors(node: ast.expr, statement: Statement) -> Iterator[ast.expr | str]:
    if not _is_result(node, statement) and not _is_product(node):
        return
    text, arrays = f"({ast.unparse(node)})", _arrays(statement)
    counts = {n for x in arrays.values() for n in (*x.shape, x.size) if n > 1}
    for number in (*sorted(counts), *_named(statement, "number")):
        yield from (f"{text} / {number}", f"{text} * {number}")
    forms = (*_LOCAL_GRADIENTS, *(f"{x}({{0}})" for x in _named(statement, "function")))
    for array in arrays:
        yield from (f"{text} * {form.format(array)}" for form in forms)


def _terms(node: ast.expr, statement: Statement) -> Iterator[ast.expr | str]:
    if _is_result(node, statement):
        text = f"({ast.unparse(node)})"
        yield from (f"{text}.sum(axis={axis})" for axis in (0, 1))
        for array in _arrays(statement):
            yield from (f"{text} + {array}", f"{text} - {array}")
            yield from (f"{text} + {x} * {array}" for x in _named(statement, "number"))


def _is_result(node: ast.expr, statement: Statement) -> bool:
    whole = getattr(statement.node, "value", None)
    parts = whole.elts if isinstance(whole, ast.Tuple) else [whole]
    return node in parts and not isinstance(node, ast.Constant | ast.Starred)


def _is_product(node: ast.expr) -> bool:
    """A matrix product, after which the shape changes: a factor cannot wait until the end."""
    if isinstance(node, ast.Call):
        return ast.unparse(node.func).endswith(("dot", "matmul"))
    return isinstance(node, ast.BinOp) and isinstance(node.op, ast.MatMult | ast.Sub)


def _arrays(statement: Statement) -> dict[str, np.ndarray]:
    """The arrays in reach, each under one name."""
    found = {id(x): (text, x) for text, x in statement.scope.items() if isinstance(x, np.ndarray)}
    return {text: x for text, x in found.values() if not text.endswith(".T")}


def _named(statement: Statement, kind: object) -> list[str]:
    return [text for text, value in statement.scope.items() if _kind(text, value) == kind]


def _kind(text: str, value: object) -> object:
    """Names of one kind can be mistaken for each other without a crash."""
    if isinstance(value, np.ndarray):
        return value.shape
    if isinstance(value, FunctionType | MethodType):
        is_own = is_learners(getattr(getattr(value, "__code__", None), "co_filename", "<frozen"))
        return "function" if is_own and _MATHEMATICAL.search(text) else None
    if isinstance(value, dict | list):
        return "container"
    return "number" if isinstance(value, int | float) else None
