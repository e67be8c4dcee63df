"""New syntax trees, and changed copies. The original is left alone, so it can be edited again."""

import ast
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any


def but(node: ast.AST, **fields: Any) -> Any:
    """A copy of the node, with some fields changed."""
    changed = ast.AST.__new__(type(node))
    vars(changed).update(vars(node), **fields)
    return changed


def with_nodes(tree: ast.AST, new: Mapping[Any, ast.AST]) -> Any:
    """The tree, with each key of `new` replaced by its value.

    A search makes thousands of these, so only the nodes above the replaced ones are copied.
    """
    parents, above = _parents(tree), set()
    for node in new:
        while node := parents.get(node):
            above.add(node)

    def copied(node: Any) -> Any:
        if node in new or node not in above:
            return new.get(node, node)
        changed = but(node)
        for name, part in ast.iter_fields(node):
            setattr(changed, name, [*map(copied, part)] if isinstance(part, list) else copied(part))
        return changed

    return copied(tree)


@lru_cache(maxsize=64)
def _parents(tree: ast.AST) -> dict[ast.AST, ast.AST]:
    return {child: node for node in ast.walk(tree) for child in ast.iter_child_nodes(node)}


def placed(new: Mapping[Any, ast.AST]) -> dict[Any, ast.AST]:
    """Each new node at the position of its key. Without a position, it would not compile."""
    return {
        old: ast.fix_missing_locations(ast.copy_location(but(node), old))
        for old, node in new.items()
    }


def parse_statement(source: str) -> Any:
    """It has no position in a file, so it can take that of the node which it replaces."""
    (tree,) = ast.parse(source).body
    for node in ast.walk(tree):
        for position in node._attributes:
            delattr(node, position)
    return tree


def expression(source: str, *parts: ast.expr) -> Any:
    """The parts, if there are any, take the places of the underscores: `_.reshape(_.shape)`."""
    tree = parse_statement(source).value
    return with_nodes(tree, dict(zip(_blanks(tree), parts, strict=True))) if parts else tree


def _blanks(node: ast.AST) -> Iterator[ast.Name]:
    if isinstance(node, ast.Name) and node.id == "_":
        yield node
    for child in ast.iter_child_nodes(node):
        yield from _blanks(child)


def block(*statements: ast.stmt) -> ast.stmt:
    """Several statements in the place of one."""
    return ast.If(ast.Constant(True), list(statements), [])


def loaded(target: ast.expr) -> Any:
    """The target of an assignment, as something to read."""
    return but(target, ctx=ast.Load())
