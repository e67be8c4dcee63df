"""Cut statements into steps: the smallest pieces that can be run or left out."""

import ast
import copy
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

from autograder.loading.parsing import Broken
from autograder.loading.usage import Bodies, Usage, patched_class, scan, scan_bodies
from autograder.program import Source

DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
LOOPS = (ast.For, ast.AsyncFor, ast.While)
_BLOCKS = (ast.If, ast.With, ast.Try)

Node = TypeVar("Node", bound=ast.stmt)


@dataclass(eq=False)
class Step:
    module: str
    position: int  # within the module
    source: Source
    node: ast.stmt | Broken
    under_main: bool = False  # it stood under `if __name__ == "__main__":`

    @cached_property
    def usage(self) -> Usage:
        if isinstance(self.node, Broken):
            return Usage(binds={*self.node.defines, *self.node.assigns})
        return scan(filter(None, (self.node, patched_class(self.node))))

    @cached_property
    def bodies(self) -> Bodies:
        return scan_bodies(self.usage.functions)

    @property
    def line(self) -> int:
        return self.node.line if isinstance(self.node, Broken) else self.node.lineno

    @property
    def is_import(self) -> bool:
        return isinstance(self.node, ast.Import | ast.ImportFrom)

    @property
    def is_conditional(self) -> bool:
        """Whether it may run and yet leave its names as they were."""
        return isinstance(self.node, (ast.If, ast.Try, ast.Match, *LOOPS))


def is_main_guard(node: ast.stmt) -> bool:
    match node:
        case ast.If(ast.Compare(ast.Name("__name__"), [ast.Eq() | ast.In()])):
            return True
        case ast.If(ast.Compare(ast.Constant("__main__"), [ast.Eq()])):
            return True
    return False


def holds_definition(node: ast.AST) -> bool:
    """Whether this is a `def` or `class`, or a block around one."""
    if isinstance(node, (*_BLOCKS, ast.ExceptHandler)):
        return any(map(holds_definition, ast.iter_child_nodes(node)))
    return isinstance(node, DEFINITIONS)


def split(node: ast.stmt) -> Iterator[ast.stmt]:
    """Take a statement apart, so that a needed piece does not bring its neighbours along."""
    match node:
        case ast.Import() | ast.ImportFrom():
            yield from (replaced(node, names=[alias]) for alias in node.names)
        case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)) if _separable(targets, values):
            for target, value in zip(targets, values, strict=True):
                yield replaced(node, targets=[target], value=value)
        case ast.If() if holds_definition(node):
            nothing = [ast.copy_location(ast.Pass(), node)]
            yield from (replaced(node, body=[part], orelse=[]) for part in _split_all(node.body))
            for part in _split_all(node.orelse):
                yield replaced(node, body=nothing, orelse=[part])
        case ast.With() if holds_definition(node):
            yield from (replaced(node, body=[part]) for part in _split_all(node.body))
        case ast.Try() if holds_definition(node) and not scan(node.handlers).binds:
            # The handlers offer no substitute, and the sandbox survives a failure without them.
            yield from _split_all([*node.body, *node.orelse, *node.finalbody])
        case _:
            yield node


def replaced(node: Node, **fields: Any) -> Node:
    clone = copy.copy(node)
    vars(clone).update(fields)
    return clone


def _split_all(nodes: list[ast.stmt]) -> Iterator[ast.stmt]:
    return (part for node in nodes for part in split(node))


def _separable(targets: list[ast.expr], values: list[ast.expr]) -> bool:
    """`a, b = 1, 2` is two assignments, but `a, b = b, a` is not."""
    if len(targets) != len(values) or any(isinstance(each, ast.Starred) for each in values):
        return False
    if not all(isinstance(target, ast.Name) for target in targets):
        return False
    return scan(targets).binds.isdisjoint(path[0] for path in scan(values).reads)
