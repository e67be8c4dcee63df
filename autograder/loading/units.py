"""Cut statements into units: the smallest pieces that can be run or left out."""

import ast
import copy
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, TypeVar

from autograder.loading.parsing import Broken
from autograder.loading.usage import Bodies, Usage, dotted, patched_class, scan, scan_bodies
from autograder.program import Location, Source

DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
LOOPS = (ast.For, ast.AsyncFor, ast.While)

Node = TypeVar("Node", bound=ast.stmt)


@dataclass(eq=False)
class Unit:
    module: str
    position: int  # within the module
    source: Source
    node: ast.stmt | Broken
    usage: Usage
    under_main: bool = False  # it stood under `if __name__ == "__main__":`
    starred: bool = False  # it is one name's share of an `import *`
    is_doubtful: bool = False  # and only running that import can tell whether it brings the name

    @cached_property
    def bodies(self) -> Bodies:
        return scan_bodies(self.usage.functions)

    @property
    def core(self) -> ast.stmt | Broken:
        """The statement itself, without the `if` or `with` that `split` left around it."""
        node = self.node
        while isinstance(node, ast.If | ast.With) and len(node.body) == 1:
            node = node.body[0]
        return node

    @property
    def line(self) -> int:
        return self.node.line if isinstance(self.node, Broken) else self.node.lineno

    @property
    def place(self) -> str:
        return str(Location(file=self.source.file, cell=self.source.cell, line=self.line))

    @property
    def is_import(self) -> bool:
        return isinstance(self.node, ast.Import | ast.ImportFrom)

    @property
    def is_conditional(self) -> bool:
        """Whether it may run and yet leave its names as they were."""
        return self.is_doubtful or isinstance(self.node, (ast.If, ast.Try, ast.Match, *LOOPS))


@lru_cache(maxsize=1_000)  # the statements of a cell that many students share
def usage_of(node: ast.stmt | Broken) -> Usage:
    if isinstance(node, Broken):
        return Usage(binds={*node.defines, *node.assigns})
    return scan(filter(None, (node, patched_class(node))))


def is_main_guard(node: ast.If) -> bool:
    match node.test:
        case ast.Compare(ast.Name("__name__"), [ast.Eq() | ast.In()]):
            return True
        case ast.Compare(ast.Constant("__main__"), [ast.Eq()]):
            return True
    return False


def defined_names(node: ast.AST | Broken) -> Iterator[str]:
    """The names of a `def` or `class`, or of those inside a block."""
    if isinstance(node, DEFINITIONS):
        yield node.name
    elif isinstance(node, Broken):
        yield from node.defines
    elif isinstance(node, ast.If | ast.With | ast.Try | ast.ExceptHandler):
        for child in ast.iter_child_nodes(node):
            yield from defined_names(child)


def split(nodes: list[ast.stmt]) -> Iterator[ast.stmt]:
    """Take statements apart, so that a needed piece does not bring its neighbours along."""
    for node in nodes:
        match node:
            case ast.Import() | ast.ImportFrom():
                yield from (replaced(node, names=[alias]) for alias in node.names)
            case ast.Assign([ast.Tuple(names)], ast.Tuple(values)) if _separable(names, values):
                for name, value in zip(names, values, strict=True):
                    yield replaced(node, targets=[name], value=value)
            case ast.If() if dotted(node.test)[-1:] == ("TYPE_CHECKING",):
                yield from split(node.orelse)
            case ast.If():
                yield from _split_if(node)
            case ast.With() if any(defined_names(node)):
                yield from (replaced(node, body=[part]) for part in split(node.body))
            case ast.Try() if _handlers_add_nothing(node):
                yield from split([*node.body, *node.orelse, *node.finalbody])
            case _:
                yield node


def replaced(node: Node, **fields: Any) -> Node:
    clone = copy.copy(node)
    vars(clone).update(fields)
    return clone


def _split_if(node: ast.If) -> Iterator[ast.stmt]:
    """Test once and keep the answer, since the first piece may change what the test sees."""
    name = f"<condition on line {node.lineno}>"
    remember = ast.copy_location(ast.Assign([ast.Name(name, ast.Store())], node.test), node)
    yield ast.fix_missing_locations(remember)
    passed = ast.copy_location(ast.Name(name, ast.Load()), node)
    failed = ast.copy_location(ast.UnaryOp(ast.Not(), passed), node)
    for test, branch in ((passed, node.body), (failed, node.orelse)):
        yield from (ast.copy_location(ast.If(test, [part], []), part) for part in split(branch))


def _handlers_add_nothing(node: ast.Try) -> bool:
    """The sandbox survives a failure too, so only a handler that offers a substitute matters."""
    return not node.handlers or (any(defined_names(node)) and not scan(node.handlers).binds)


def _separable(targets: list[ast.expr], values: list[ast.expr]) -> bool:
    """`a, b = 1, 2` is two assignments, but `a, b = b, a` is not."""
    if len(targets) != len(values) or any(isinstance(each, ast.Starred) for each in values):
        return False
    if not all(isinstance(target, ast.Name) for target in targets):
        return False
    return scan(targets).binds.isdisjoint(path[0] for path in scan(values).reads)
