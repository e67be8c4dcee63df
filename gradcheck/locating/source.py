"""The learner's functions as syntax trees, and running them with one node changed."""

import ast
import gc
import linecache
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from types import CodeType, FunctionType
from typing import cast

from gradcheck.locating.state import is_learners, nested_code
from gradcheck.locating.trees import but, placed, with_nodes


@dataclass(eq=False)
class Function:
    code: CodeType
    node: ast.FunctionDef
    lines: list[str]  # of its whole file

    @cached_property
    def statements(self) -> dict[int, "Statement"]:
        """The innermost statement on each line."""
        found: dict[int, Statement] = {}
        for node in own_nodes(self.node):
            if isinstance(node, ast.stmt):
                last = getattr(node, "body", [None])[0]
                end = max(node.lineno, last.lineno - 1) if last else node.end_lineno or node.lineno
                found |= dict.fromkeys(range(node.lineno, end + 1), Statement(self, node))
        return found

    @cached_property
    def _users(self) -> list[FunctionType]:
        """The function objects that run this code, or make the function that does."""
        alike = (x for x in gc.get_objects() if type(x) is FunctionType)
        alike = (x for x in alike if x.__code__.co_filename == self.code.co_filename)
        return [x for x in alike if any(code is self.code for code in nested_code(x.__code__))]

    @contextmanager
    def edited(self, new: Mapping[ast.AST, ast.AST]) -> Iterator[None]:
        """While this lasts, the function runs as if each key of `new` were its value."""
        code = self._compile(with_nodes(self.node, placed(new)))
        originals = [(function, function.__code__) for function in self._users]
        try:
            for function, original in originals:
                function.__code__ = _with_code(original, self.code, code)
            yield
        finally:
            for function, original in originals:
                function.__code__ = original

    def _compile(self, node: ast.FunctionDef) -> CodeType:
        # The frame gives the new code the old one's free variables and private names.
        free = ", ".join(self.code.co_freevars)
        owner = ["_", *self.code.co_qualname.split(".")][-2].strip("<>")
        frame = ast.parse(f"def frame({free}):\n class {owner}:\n  if 0: ({free})")
        holder = next(x for x in ast.walk(frame) if isinstance(x, ast.ClassDef))
        holder.body = [but(node, body=[*node.body, *holder.body], decorator_list=[], name="edited")]
        compiled = compile(frame, self.code.co_filename, "exec")
        return next(code for code in nested_code(compiled) if code.co_name == "edited")


@dataclass(eq=False)
class Statement:
    function: Function
    node: ast.stmt
    scope: dict[str, object] = field(default_factory=dict)  # what it could have named, with values

    @property
    def calls(self) -> bool:
        """Whether its value is that of a call, and nothing more."""
        return isinstance(getattr(self.node, "value", None), ast.Call)

    @cached_property
    def expressions(self) -> list[ast.expr]:
        """Its own expressions, without those of the block below it."""
        own = [x for x in ast.iter_child_nodes(self.node) if isinstance(x, ast.expr)]
        return [x for top in own for x in ast.walk(top) if isinstance(x, ast.expr)]


class Sources:
    """Finds the source of running code, in files and in notebook cells."""

    def __init__(self) -> None:
        self._functions: dict[int, tuple[CodeType, Function | None]] = {}

    def function(self, code: CodeType) -> Function | None:
        if id(code) not in self._functions:
            self._functions[id(code)] = code, _find(code) if is_learners(code.co_filename) else None
        return self._functions[id(code)][1]


def _find(code: CodeType) -> Function | None:
    lines = linecache.getlines(code.co_filename)
    try:
        tree = ast.parse("".join(lines))
    except SyntaxError:
        return None
    found = []
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef) and node.name == code.co_name:
            if min([node.lineno, *(x.lineno for x in node.decorator_list)]) == code.co_firstlineno:
                found.append(node)
        elif isinstance(node, ast.Lambda) and _is_lambda(node, code):
            body = ast.copy_location(ast.Return(node.body), node.body)
            template = cast(ast.FunctionDef, ast.parse("def _(): pass").body[0])
            found.append(ast.copy_location(but(template, args=node.args, body=[body]), node))
    return Function(code, found[0], lines) if len(found) == 1 else None


def _is_lambda(node: ast.Lambda, code: CodeType) -> bool:
    body = node.body
    position = (body.lineno, body.end_lineno, body.col_offset, body.end_col_offset)
    return code.co_name == "<lambda>" and position in code.co_positions()


def own_nodes(parent: ast.AST) -> Iterator[ast.AST]:
    """The nodes of a function, without those of the functions inside it."""
    for node in ast.iter_child_nodes(parent):
        if not isinstance(node, ast.FunctionDef | ast.ClassDef | ast.Lambda):
            yield node
            yield from own_nodes(node)


def is_reference(node: ast.AST) -> bool:
    """Whether this is like `a`, `self.a` or `cache[i - 1]`, which are safe to evaluate."""
    is_named = isinstance(node, ast.Name | ast.Attribute | ast.Subscript)
    return is_named and not any(map(_has_effects, ast.walk(node)))


def _has_effects(node: ast.AST) -> bool:
    if isinstance(node, ast.Call):
        return ast.unparse(node.func) not in ("str", "len")
    return isinstance(node, ast.NamedExpr | ast.Yield | ast.Await)


def _with_code(code: CodeType, old: CodeType, new: CodeType) -> CodeType:
    if code is old:
        return new
    constants = (_with_code(x, old, new) if isinstance(x, CodeType) else x for x in code.co_consts)
    return code.replace(co_consts=tuple(constants))
