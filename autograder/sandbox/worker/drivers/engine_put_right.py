"""Run a graph while the ops that one op is built on are put right.

We cannot write a node in a student's private format, so a stand-in cuts the graph: it returns a
new leaf that holds the right value. The student's backward pass finds the gradient at each cut,
and the chain rule carries it across with the right slopes.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

import numpy as np

from ..host import Host
from .engine import Names, NotANode, SetOrder, Step, apply, read, run_backward
from .stand_ins import aliases, swapped

# What students call each op. The first name is the one that Python uses.
SPELLINGS = {
    "add": ("__add__", "add"),
    "sub": ("__sub__", "sub", "subtract"),
    "neg": ("__neg__", "neg", "negate"),
    "mul": ("__mul__", "mul", "multiply"),
    "div": ("__truediv__", "div", "divide"),
    "pow": ("__pow__", "pow", "power"),
}
REFLECTED = {"add": "__radd__", "sub": "__rsub__", "mul": "__rmul__", "div": "__rtruediv__"}

Solve = Callable[..., Any]  # (op, *numbers) -> value, slopes


def graph(
    host: Host,
    names: Names,
    steps: Sequence[Step],
    inputs: dict[str, float],
    tested: Sequence[int],
    put_right: Sequence[str],
    backward: bool = True,
    preset: bool = False,
) -> dict[str, Any]:
    """Like `engine.graph`, with stand-ins for `put_right` during the `tested` steps."""
    solve = cache(lambda *question: host.ask(question))

    def build() -> CutGraph:
        built = CutGraph(host, names, solve)
        for index, step in enumerate(steps):
            with built.cutting(put_right if index in tested else ()):
                built.nodes.append(apply(built.node_class, names, step, built.nodes, inputs))
        return built

    try:
        whole = build()
    except NotANode as problem:
        return {"malformed": str(problem)}
    values = read(whole.nodes, names["data"])
    if not backward:
        return {"values": values}

    # A backward pass leaves gradients behind, so each one gets a graph of its own.
    at_cuts: list[Any] = []
    for cut, (_, operands) in enumerate(whole.cuts):
        total = np.zeros(len(steps))
        for side, (_, slope) in enumerate(operands):
            fresh = build()
            total += slope * fresh.gradients(fresh.cuts[cut][1][side][0], at_cuts, preset)
        at_cuts.append(total)
    whole = build()  # afresh, since an engine with a tape may clear it in every backward pass
    gradients = whole.gradients(whole.nodes[-1], at_cuts, preset)
    return {"values": values, "gradients": gradients.tolist()}


class CutGraph:
    """A student's graph, in pieces."""

    def __init__(self, host: Host, names: Names, solve: Solve) -> None:
        self.names, self.solve, self.modules = names, solve, host.modules
        self.node_class = host.find(names["Value"])
        SetOrder.restart(self.node_class, 1)
        self.nodes: list[Any] = []
        self.cuts: list[tuple[Any, list[tuple[Any, float]]]] = []  # leaf, [(operand, slope)]

    def gradients(self, root: Any, at_cuts: Sequence[Any], preset: bool) -> Any:
        """The gradient of `root` at every step, given that of each earlier cut."""
        run_backward(root, self.names, preset)
        total = self._gradients_at(self.nodes)
        arriving = self._gradients_at([leaf for leaf, _ in self.cuts])
        for upstream, below in zip(arriving, at_cuts, strict=False):
            total += upstream * below
        return total

    def _gradients_at(self, nodes: Sequence[Any]) -> Any:
        found = read(nodes, self.names["grad"])
        return np.array([0.0 if isinstance(number, str) else number for number in found])

    @contextmanager
    def cutting(self, ops: Sequence[str]) -> Iterator[None]:
        with ExitStack() as stack:
            for owner, name, replacement in list(self._replacements(ops)):
                stack.enter_context(swapped(owner, name, replacement))
            yield

    def _replacements(self, ops: Sequence[str]) -> Iterator[tuple[Any, str, Any]]:
        if "constants" in ops:
            for op, reflected in REFLECTED.items():
                yield self.node_class, reflected, lambda x, c, op=op: self._cut(op, c, x)
                direct = SPELLINGS[op][0]
                original = getattr(self.node_class, direct, None)
                yield self.node_class, direct, self._stand_in(op, original, only_constants=True)
        owners = [self.node_class, *self.modules]
        for op in (op for op in ops if op != "constants"):
            method, *others = SPELLINGS.get(op) or (self.names[op], op)
            original = getattr(self.node_class, method, None)
            places = [(self.node_class, method), *(aliases(original, owners) if original else ())]
            places += [(o, name) for o in owners for name in others if callable(vars(o).get(name))]
            for owner, name in places:
                yield owner, name, self._stand_in(op, getattr(owner, name, None))

    def _stand_in(self, op: str, original: Any, only_constants: bool = False) -> Any:
        def stand_in(*operands: Any, **keywords: Any) -> Any:
            nodes = sum(isinstance(x, self.node_class) for x in operands)
            if nodes == 0 or keywords or (only_constants and nodes == len(operands)):
                return original(*operands, **keywords)
            return self._cut(op, *operands)

        return stand_in

    def _cut(self, op: str, *operands: Any) -> Any:
        is_node = [isinstance(x, self.node_class) for x in operands]
        numbers = [
            float(getattr(x, self.names["data"]) if node else x)
            for x, node in zip(operands, is_node, strict=True)
        ]
        value, slopes = self.solve(op, *numbers)
        leaf = self.node_class(value)
        edges = zip(operands, slopes, is_node, strict=False)  # an exponent has no slope
        self.cuts.append((leaf, [(x, slope) for x, slope, node in edges if node]))
        return leaf
