"""Reach into an object along a path such as "W", "W.grad" or "layers[0].grads['W']"."""

import ast
from dataclasses import dataclass
from functools import cache
from typing import Any


@dataclass(frozen=True)
class Missing:
    """The path leads no further than this."""

    owner: Any


def follow(owner: Any, path: str) -> Any:
    for is_item, key in _parts(path):
        try:
            owner = owner[key] if is_item else getattr(owner, key)
        except (AttributeError, LookupError, TypeError):
            return Missing(owner)
    return owner


def assign(owner: Any, path: str, value: Any) -> None:
    *way, (is_item, last) = _parts(path)
    for is_inner_item, key in way:
        owner = owner[key] if is_inner_item else getattr(owner, key)
    if is_item:
        owner[last] = value
    else:
        setattr(owner, last, value)


@cache
def _parts(path: str) -> list[tuple[bool, Any]]:
    """Each attribute or key, and whether it stands in square brackets."""
    whole = f"owner{path}" if path.startswith("[") else f"owner.{path}"
    node, parts = ast.parse(whole, mode="eval").body, list[tuple[bool, Any]]()
    while isinstance(node, ast.Attribute | ast.Subscript):
        is_item = isinstance(node, ast.Subscript)
        key = ast.literal_eval(node.slice) if isinstance(node, ast.Subscript) else node.attr
        parts.insert(0, (is_item, key))
        node = node.value
    return parts
