"""A graph search with no recursion, since a student's chain of statements can be any length."""

from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

Item = TypeVar("Item", bound=Hashable)


def reachable(start: Iterable[Item], neighbours: Callable[[Item], Iterable[Item]]) -> list[Item]:
    found = list(dict.fromkeys(start))
    seen = set(found)
    for item in found:
        for neighbour in neighbours(item):
            if neighbour not in seen:
                seen.add(neighbour)
                found.append(neighbour)
    return found
