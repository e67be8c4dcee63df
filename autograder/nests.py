"""Numbers and arrays, inside any nest of dicts and lists."""

from collections.abc import Callable
from typing import Any


def map_leaves(change: Callable[[str, Any], Any], nest: Any, label: str = "") -> Any:
    """The same nest, with `change(label, leaf)` at each leaf. Labels read like "grads['W'][0]"."""
    if isinstance(nest, dict):
        return {
            key: map_leaves(change, part, f"{label}[{key!r}]" if label else key)
            for key, part in nest.items()
        }
    if isinstance(nest, list | tuple):
        return [map_leaves(change, part, f"{label}[{i}]") for i, part in enumerate(nest)]
    return change(label, nest)


def leaves(nest: Any, label: str = "") -> dict[str, Any]:
    found: dict[str, Any] = {}
    map_leaves(found.__setitem__, nest, label)
    return found
