"""The one-token edits of a statement, and the patch that runs code as if it were so written."""

import __future__

import ast
import marshal
import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from enum import IntEnum, auto
from functools import lru_cache
from typing import Any

from autograder.cases.loaded import LoadedSubmission, Patches, lines_of
from autograder.program import Location
from autograder.sandbox.worker.script import EditLine
from gradcheck.locating import slips
from gradcheck.locating.trees import but, placed, with_nodes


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
    # The rest are made by `additions`, and in `diagnosis.lines`.
    SEED = auto()  # the root's gradient is set to 1
    NODE_OR_NUMBER = auto()  # x.data for x, or x for x.data
    INPUTS = auto()  # that a new node is given
    BRACKETS = auto()
    ORDER = auto()  # of a loop, a list or two operands
    ADDED_AXIS = auto()
    POWER = auto()  # a square or a root
    COPY = auto()  # a new array, in place of a change to the caller's
    ADDED_TO = auto()  # += for =, on a plain name
    TAKEN_FROM = auto()  # w = w - step for w = step
    OFF_BY_ONE = auto()
    RETURNED = auto()  # a missing `return` is put in
    DELETED = auto()
    MOVED = auto()
    SCALED_INDEX = auto()  # as by a stride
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

_SLIPS = (
    (EditKind.ACCUMULATION, slips.other_accumulation),
    (EditKind.OPERATOR, slips.other_operators),
    (EditKind.SIGN, slips.without_sign),
    (EditKind.TRANSPOSE, slips.without_transpose),
    (EditKind.TRANSPOSE, slips.with_transpose),
    (EditKind.AXIS, slips.without_axis),
    (EditKind.CONSTANT, slips.other_constants),
    (EditKind.FUNCTION, slips.other_functions),
    (EditKind.SWAPPED, slips.swapped),
    (EditKind.DROPPED, slips.without_a_part),
    (EditKind.DROPPED, slips.without_the_call),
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
    yield from ((kind, new) for kind, changed in _SLIPS for new in changed(node))
    if isinstance(node, ast.Assign | ast.Return) and isinstance(node.value, ast.Name | ast.BinOp):
        yield EditKind.SIGN, but(node, value=ast.UnaryOp(ast.USub(), node.value))


def _other_names(node: ast.AST, bound: dict[str, int]) -> Changes:
    if not (isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load) and node.id in bound):
        return
    for name, line in bound.items():
        if name != node.id and line <= node.lineno:
            is_near = abs(line - bound[node.id]) <= 1 or _are_spelt_alike(name, node.id)
            yield EditKind.NAME if is_near else EditKind.FAR_NAME, but(node, id=name)


def _are_spelt_alike(first: str, second: str) -> bool:
    """As `x` is with `dx` and with `x_pad`."""
    short, long = sorted([first, second], key=len)
    return not {short, f"d{short}"}.isdisjoint(long.split("_"))


@lru_cache(maxsize=64)
def local_names(function: ast.FunctionDef) -> dict[str, int]:
    """The line on which each local name is first bound."""
    found = [(x.lineno, x.arg) for x in ast.walk(function) if isinstance(x, ast.arg)]
    names = (x for x in ast.walk(function) if isinstance(x, ast.Name) and x.id != "_")
    found += [(x.lineno, x.id) for x in names if isinstance(x.ctx, ast.Store)]
    return {name: line for line, name in sorted(found, reverse=True)}


def edit_line(
    work: LoadedSubmission, line: Location, change: Callable[[ast.stmt], ast.stmt | None]
) -> Patches | None:
    """`change` is given the innermost statement on the line. None if it does not apply."""
    for filename, source in work.program.sources.items():
        if (source.file, source.cell) != (line.file, line.cell):
            continue
        for top in (each for each in work.statements[filename] if line.line in lines_of(each)):
            inside = (node for node in ast.walk(top) if isinstance(node, ast.stmt))
            old = [node for node in inside if line.line in lines_of(node)][-1]
            if new := change(old):
                return replacing(filename, top, {old: new})
    return None


def replacing(filename: str, top: ast.stmt, new: Mapping[Any, ast.AST]) -> Patches:
    """The keys of `new` are nodes of one function, somewhere in the top-level statement `top`."""
    edited = with_nodes(top, placed(new))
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
