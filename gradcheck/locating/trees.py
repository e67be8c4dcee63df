"""Changed copies of syntax trees. The original is never touched, so it can be edited again."""

import ast
from collections.abc import Mapping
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
    above = {node for old in new for node in ancestors(old, tree)}

    def copied(node: Any) -> Any:
        if node in new or node not in above:
            return new.get(node, node)
        changed = but(node)
        for name, part in ast.iter_fields(node):
            setattr(changed, name, [*map(copied, part)] if isinstance(part, list) else copied(part))
        return changed

    return copied(tree)


def ancestors(node: ast.AST, tree: ast.AST) -> list[ast.AST]:
    """From the node's parent up to the root. There are none if it is not in the tree."""
    parents, found = _parents(tree), []
    while node in parents:
        node = parents[node]
        found.append(node)
    return found


@lru_cache(maxsize=64)
def _parents(tree: ast.AST) -> dict[ast.AST, ast.AST]:
    return {child: node for node in ast.walk(tree) for child in ast.iter_child_nodes(node)}
