"""The words and numbers in the picture of a graph."""

from dataclasses import dataclass

import numpy as np

from reference import ops
from reference.arrays import Array
from reference.graph import Gate, Node, Variable

SYMBOLS = {
    ops.add: "+",
    ops.sub: "\N{MINUS SIGN}",
    ops.mul: "\N{MULTIPLICATION SIGN}",
    ops.div: "\N{DIVISION SIGN}",
    ops.matmul: "@",
    ops.maximum: "max",
    ops.total: "sum",
    ops.transpose: "T",
    ops.select: "[ ]",
}
MOST_ENTRIES_SHOWN = 6


@dataclass(frozen=True)
class NumberText:
    """A value or a gradient as text, with the student's own if that is different."""

    right: str
    wrong: str = ""


def node_label(node: Node) -> str:
    match node:
        case Variable(name):
            return name if name.isprintable() else repr(name)
        case Gate(ops.power, _, settings):
            return f"**{_text(settings['exponent'], digits=4)}"
        case Gate(op):
            return SYMBOLS.get(op, op.name)
    return "const"


def number_text(right: Array, claimed: Array | None) -> NumberText:
    if claimed is None or _agree(right, claimed):
        return NumberText(_text(right, digits=4))
    # Two numbers that differ must not look alike.
    for digits in (4, 8):
        if _text(claimed, digits) != _text(right, digits):
            return NumberText(_text(right, digits), f"✗ yours {_text(claimed, digits)}")
    return NumberText(_text(right, digits=4), "✗ yours differs")


def _agree(right: Array, claimed: Array) -> bool:
    same_shape = np.shape(claimed) == np.shape(right)
    return same_shape and np.allclose(claimed, right, rtol=1e-6, atol=1e-9, equal_nan=True)


def _text(value: Array, digits: int) -> str:
    if np.size(value) > MOST_ENTRIES_SHOWN:
        return f"shape {np.shape(value)}"
    if np.ndim(value) > 0:
        return f"[{', '.join(_text(entry, digits) for entry in value)}]"
    return f"{value + 0.0:.{digits}g}"  # adding 0.0 turns -0 into 0
