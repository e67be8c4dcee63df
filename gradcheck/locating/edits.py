"""The edits to try on a statement. The values that it ran with show which of them could fit."""

import ast
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import IntEnum
from types import FunctionType, MethodType
from typing import Any

import numpy as np

from gradcheck.locating import slips
from gradcheck.locating.source import Statement, is_reference
from gradcheck.locating.state import is_learners
from gradcheck.locating.trees import expression

Replacements = Iterator[Any]  # each is a node, or its source


class Size(IntEnum):
    """The smaller the edit that repairs a line, the likelier it is that the line is at fault."""

    TOKEN = 0  # something that is written is changed or taken out
    ADDITION = 1  # of a sign, a transpose or a constant, which often works on several lines
    FACTOR = 2
    TERM = 3


@dataclass(frozen=True)
class Edit:
    statement: Statement
    old: ast.expr | ast.stmt
    new: ast.expr | ast.stmt
    size: Size


_TOKEN_SLIPS = (
    slips.other_operators,
    slips.swapped,
    slips.without_a_part,
    slips.regrouped,
    slips.without_sign,
    slips.without_transpose,
    slips.without_axis,
    slips.other_constants,
    slips.other_functions,
    slips.other_accumulation,
    slips.not_in_place,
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
    make: Callable[[Any, Statement], Replacements] = (_tokens, _additions, _factors, _terms)[size]
    for old in [node, *statement.expressions]:
        if size is Size.TOKEN or _is_read(old):
            for new in make(old, statement):
                yield Edit(statement, old, expression(new) if isinstance(new, str) else new, size)


def _is_read(node: ast.AST) -> bool:
    return isinstance(node, ast.expr) and not isinstance(getattr(node, "ctx", None), ast.Store)


def _tokens(node: Any, statement: Statement) -> Replacements:
    yield from (new for changed in _TOKEN_SLIPS for new in changed(node))
    match node:
        case ast.Assign([ast.Name() | ast.Attribute() | ast.Subscript() as target], value):
            yield from (ast.AugAssign(target, op(), value) for op in (ast.Add, ast.Sub, ast.Mult))
        case ast.Constant(int(number) | float(number)) if not isinstance(number, bool):
            yield from (ast.Constant(other) for other in (-number, 0, 1, 2, 0.5) if other != number)
    if _is_read(node) and is_reference(node) and (text := ast.unparse(node)) in statement.scope:
        kind = _kind(text, statement.scope[text])
        if kind is not None:
            yield from (x for x in _named(statement, kind) if x != text)


def _additions(node: ast.expr, statement: Statement) -> Replacements:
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
        yield from slips.with_axis(node)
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


def _factors(node: ast.expr, statement: Statement) -> Replacements:
    if not _is_result(node, statement) and not _is_product(node):
        return
    text, arrays = f"({ast.unparse(node)})", _arrays(statement)
    counts = {n for x in arrays.values() for n in (*x.shape, x.size) if n > 1}
    for number in (*sorted(counts), *_named(statement, "number")):
        yield from (f"{text} / {number}", f"{text} * {number}")
    forms = (*_LOCAL_GRADIENTS, *(f"{x}({{0}})" for x in _named(statement, "function")))
    for array in arrays:
        yield from (f"{text} * {form.format(array)}" for form in forms)


def _terms(node: ast.expr, statement: Statement) -> Replacements:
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
