"""The graphs of `reference.generate` as Hypothesis strategies, which shrink a failure."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import TypeVar

from hypothesis import reject
from hypothesis import strategies as st

from reference.array_ops import Conventions
from reference.generate.growth import (
    ENGINE_OPS,
    Example,
    Grower,
    array_graph,
    checked_ops,
    scalar_graph,
)
from reference.generate.tensors import tensor_graph

T = TypeVar("T")


def scalar_graphs(
    *, ops: Collection[str] = ENGINE_OPS, max_size: int = 24, constants: bool = True
) -> st.SearchStrategy[Example]:
    """Graphs on numbers, of at most `max_size` nodes."""
    return _graphs(scalar_graph, checked_ops(ops, max_size, least_size=3), max_size, constants)


def array_graphs(
    *, ops: Collection[str] = ENGINE_OPS, max_size: int = 12, constants: bool = True
) -> st.SearchStrategy[Example]:
    """Graphs on arrays that broadcast against each other, summed to a number at the root."""
    return _graphs(array_graph, checked_ops(ops, max_size, least_size=4), max_size, constants)


@st.composite
def tensor_graphs(
    draw: st.DrawFn, *, ops: Collection[str], rules: Conventions, max_gates: int = 12
) -> Example:
    """Graphs whose ops may change the shapes of their arrays. The root is an array too."""
    return tensor_graph(_DrawnChoices(draw), sorted(ops), max_gates, rules) or reject()


@dataclass(frozen=True)
class _DrawnChoices:
    draw: st.DrawFn

    def pick(self, options: Sequence[T]) -> T:
        return options[self.draw(st.integers(0, len(options) - 1))]

    def go_on(self) -> bool:
        return self.draw(st.integers(0, 15)) > 0  # 0, the simplest choice, ends the graph


@st.composite
def _graphs(draw: st.DrawFn, grow: Grower, ops: list[str], size: int, constants: bool) -> Example:
    return grow(_DrawnChoices(draw), ops, size, constants) or reject()
