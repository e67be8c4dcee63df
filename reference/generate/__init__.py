"""Graphs on which to test an engine. The same seed always gives the same graphs."""

from collections.abc import Collection

from reference.generate.choices import Choices, SeededChoices, pick_distinct
from reference.generate.growth import (
    ENGINE_OPS,
    Example,
    Grower,
    array_graph,
    checked_ops,
    scalar_graph,
)
from reference.scalar_ops import OPS

__all__ = ["ENGINE_OPS", "Example", "array_graphs", "scalar_graphs"]


def scalar_graphs(
    seed: int | str, count: int, *, ops: Collection[str] = ENGINE_OPS, max_size: int = 24
) -> list[Example]:
    """Graphs on numbers, of at most `max_size` nodes, from small to large."""
    return _graphs(scalar_graph, seed, count, ops, least_size=3, max_size=max_size)


def array_graphs(
    seed: int | str, count: int, *, ops: Collection[str] = ENGINE_OPS, max_size: int = 12
) -> list[Example]:
    """Graphs on arrays that broadcast against each other, summed to a number at the root."""
    return _graphs(array_graph, seed, count, ops, least_size=4, max_size=max_size)


def _graphs(
    grow: Grower,
    seed: int | str,
    count: int,
    ops: Collection[str],
    *,
    least_size: int,
    max_size: int,
) -> list[Example]:
    names = checked_ops(ops, max_size, least_size=least_size)
    choices = SeededChoices(seed)
    sizes = range(least_size, max_size + 1)
    examples: list[Example] = []
    while len(examples) < count:
        size = sizes[len(examples) * len(sizes) // count]
        constants = choices.pick([False, False, False, True])
        if example := grow(choices, _a_few_ops(choices, names), size, constants):
            examples.append(example)
    return sorted(examples, key=lambda example: len(example.root.order))


def _a_few_ops(choices: Choices, ops: list[str]) -> list[str]:
    """Two to four ops, with one among them that can join branches.

    With few ops to a graph, an engine that has one op wrong can still be tested on most graphs.
    """
    joining = pick_distinct(choices, [name for name in ops if OPS[name].is_binary], 1)
    others = [name for name in ops if name not in joining]
    return joining + pick_distinct(choices, others, choices.pick([2, 3, 4]) - len(joining))
