"""The one-token edits of a statement, and the patch that runs code as if it were so written."""

import __future__

import ast
import marshal
import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from enum import IntEnum, auto
from functools import lru_cache
from itertools import pairwise
from typing import Any

from autograder.cases.loaded import LoadedSubmission, Patches
from autograder.program import Location
from autograder.sandbox.worker.script import EditLine
from gradcheck.locating.trees import but, with_nodes


class EditKind(IntEnum):
    """Cheapest first: a kind that is early has few edits, and they are likely slips."""

    ACCUMULATION = auto()  # = for +=, or += for =
    OPERATOR = auto()
    SIGN = auto()
    TRANSPOSE = auto()
    AXIS = auto()  # `axis` or `keepdims` is left out; another axis is another CONSTANT
    CONSTANT = auto()
    FUNCTION = auto()  # sum for mean, or zeros for ones
    SWAPPED = auto()  # two operands, arguments or indices
    DROPPED = auto()  # an operand, a keyword, or a call such as abs() or .copy()
    NAME = auto()  # a local name that is spelt like it, or bound next to it
    FAR_NAME = auto()  # any other local name
    # The rest are made by `additions`, and by the search for a repair.
    SEED = auto()  # the root's gradient is set to 1
    NODE_OR_NUMBER = auto()  # x.data for x, or x for x.data
    INPUTS = auto()  # that a new node is given
    BRACKETS = auto()
    ORDER = auto()  # of a loop, a list or two operands
    ADDED_AXIS = auto()
    POWER = auto()  # a square or a root
    COPY = auto()
    ADDED_TO = auto()  # += for =, on a plain name
    OFF_BY_ONE = auto()
    RETURNED = auto()
    DELETED = auto()
    MOVED = auto()
    SCALED_INDEX = auto()
    KNOWN = auto()  # offered by a mistake of the catalogue
    FACTOR = auto()
    TERM = auto()
    FACTOR_OF_A_TERM = auto()


@dataclass(frozen=True)
class Edit:
    kind: EditKind
    old: ast.stmt | ast.expr
    new: ast.stmt | ast.expr


Changes = Iterator[tuple[EditKind, Any]]  # each with the node that takes the old one's place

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


def edits(statement: ast.stmt, function: ast.FunctionDef) -> list[Edit]:
    """Cheapest first. Of an `if` or a loop, only the heading is edited. It lies in `function`."""
    bound = local_names(function)
    found = (
        Edit(kind, node, new)
        for node in own_nodes(statement)
        for kind, new in (*_changes(node), *_other_names(node, bound))
    )
    return sorted(found, key=lambda edit: edit.kind)


@lru_cache(maxsize=1024)
def own_nodes(node: ast.AST) -> tuple[ast.stmt | ast.expr, ...]:
    """The node and its expressions, without any block below it. Messages compute nothing."""
    if isinstance(node, ast.Raise | ast.Assert | ast.JoinedStr | ast.FunctionDef | ast.pattern):
        return ()
    children = (x for x in ast.iter_child_nodes(node) if not isinstance(x, ast.stmt))
    inside = tuple(each for child in children for each in own_nodes(child))
    return (node, *inside) if isinstance(node, ast.stmt | ast.expr) else inside


def _changes(node: ast.AST) -> Changes:
    if isinstance(node, ast.BinOp | ast.BoolOp | ast.AugAssign):
        others = _OPERATORS.get(type(node.op), ())
        yield from ((EditKind.OPERATOR, but(node, op=op())) for op in others)
    match node:
        case ast.AugAssign(target, _, value):
            yield EditKind.ACCUMULATION, ast.Assign([target], value)
        case ast.Assign([ast.Subscript() | ast.Attribute() as target], value):
            yield EditKind.ACCUMULATION, ast.AugAssign(target, ast.Add(), value)
        case ast.Compare(ops=[op]):
            others = _OPERATORS[type(op)]
            yield from ((EditKind.OPERATOR, but(node, ops=[op()])) for op in others)
        case ast.BinOp(left, op, right):
            yield from ((EditKind.DROPPED, operand) for operand in (left, right))
            if not isinstance(op, ast.Add | ast.Mult):
                yield EditKind.SWAPPED, ast.BinOp(right, op, left)
            if isinstance(op, ast.MatMult):
                yield EditKind.TRANSPOSE, but(node, left=_transposed(left))
                yield EditKind.TRANSPOSE, but(node, right=_transposed(right))
        case ast.UnaryOp(_, operand):
            yield EditKind.SIGN, operand
        case ast.Attribute(value, "T", ast.Load()):
            yield EditKind.TRANSPOSE, value
        case ast.Attribute(attr=name):
            yield from ((EditKind.FUNCTION, but(node, attr=x)) for x in _alike(name))
        case ast.Constant(bool(truth)):
            yield EditKind.CONSTANT, ast.Constant(not truth)
        case ast.Constant(int(number) | float(number)):
            nearby = dict.fromkeys(
                [number + 1, number - 1] if number % 1 == 0 else [2 * number, 0.0]
            )
            yield from ((EditKind.CONSTANT, ast.Constant(x)) for x in nearby)
        case ast.Tuple(parts):
            yield from ((EditKind.SWAPPED, but(node, elts=x)) for x in _swaps(parts))
        case ast.Call():
            yield from _call_changes(node)
    if isinstance(node, ast.Assign | ast.Return) and isinstance(node.value, ast.Name | ast.BinOp):
        yield EditKind.SIGN, but(node, value=ast.UnaryOp(ast.USub(), node.value))


def _call_changes(call: ast.Call) -> Changes:
    yield from ((EditKind.SWAPPED, but(call, args=x)) for x in _swaps(call.args))
    for keyword in call.keywords:
        kind = EditKind.AXIS if keyword.arg in ("axis", "keepdims") else EditKind.DROPPED
        yield kind, but(call, keywords=[x for x in call.keywords if x is not keyword])
    match call:
        case ast.Call(args=[argument], keywords=[]) if not isinstance(argument, ast.Starred):
            yield EditKind.DROPPED, argument
        case ast.Call(ast.Attribute(owner), [], []):
            yield EditKind.DROPPED, owner
    match call.func:
        case ast.Name(name):
            yield from (
                (EditKind.FUNCTION, but(call, func=but(call.func, id=x))) for x in _alike(name)
            )
        case ast.Attribute(attr="dot" | "matmul"):
            for arg in (x for x in call.args if not isinstance(x, ast.Starred)):
                args = [_transposed(x) if x is arg else x for x in call.args]
                yield EditKind.TRANSPOSE, but(call, args=args)


def _other_names(node: ast.AST, bound: dict[str, int]) -> Changes:
    if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load) and node.id in bound:
        for name, line in bound.items():
            if name != node.id and line <= node.lineno:
                short, long = sorted([name, node.id], key=len)
                is_near = abs(line - bound[node.id]) <= 1 or {short, f"d{short}"} & {
                    *long.split("_")
                }
                yield EditKind.NAME if is_near else EditKind.FAR_NAME, but(node, id=name)


@lru_cache(maxsize=64)
def local_names(function: ast.FunctionDef) -> dict[str, int]:
    """The line on which each local name is first bound."""
    found = [(x.lineno, x.arg) for x in ast.walk(function) if isinstance(x, ast.arg)]
    names = (x for x in ast.walk(function) if isinstance(x, ast.Name) and x.id != "_")
    found += [(x.lineno, x.id) for x in names if isinstance(x.ctx, ast.Store)]
    return {name: line for line, name in sorted(found, reverse=True)}


def _alike(name: str) -> list[str]:
    return sorted({other for group in _ALIKE if name in group for other in group} - {name})


def _swaps(parts: list[ast.expr]) -> Iterator[list[ast.expr]]:
    for n, (first, second) in enumerate(pairwise(parts)):
        if ast.dump(first) != ast.dump(second):
            yield [*parts[:n], second, first, *parts[n + 2 :]]


def _transposed(node: ast.expr) -> ast.expr:
    return ast.Attribute(node, "T", ast.Load())


def edit_line(
    work: LoadedSubmission, line: Location, change: Callable[[ast.stmt], ast.stmt | None]
) -> Patches | None:
    """`change` is given the innermost statement on the line. None if it does not apply."""
    for filename, source in work.program.sources.items():
        if (source.file, source.cell) != (line.file, line.cell):
            continue
        for top in filter(_covers(line.line), work.statements[filename]):
            inside = [node for node in ast.walk(top) if isinstance(node, ast.stmt)]
            old = list(filter(_covers(line.line), inside))[-1]
            if new := change(old):
                return replacing(filename, top, {old: new})
    return None


def replacing(filename: str, top: ast.stmt, new: Mapping[Any, ast.AST]) -> Patches:
    """The keys of `new` are nodes of one function, somewhere in the top-level statement `top`."""
    placed = {
        old: ast.fix_missing_locations(ast.copy_location(but(node), old))
        for old, node in new.items()
    }
    edited = with_nodes(top, placed)
    if isinstance(top, ast.ClassDef):  # compiling is slow, so the other methods are left out
        edited = but(edited, body=[x for x in edited.body if x not in top.body] or top.body)
    module = ast.Module([edited], type_ignores=[])
    flags = __future__.annotations.compiler_flag
    try:
        with warnings.catch_warnings(action="ignore", category=SyntaxWarning):
            code = compile(module, filename, "exec", flags, dont_inherit=True, optimize=0)
    except SyntaxError:  # as when a `break` has left its loop
        return Patches()
    return Patches((EditLine(marshal.dumps(code)),))


def _covers(line: int) -> Callable[[ast.stmt], bool]:
    return lambda node: node.lineno <= line <= (node.end_lineno or node.lineno)
