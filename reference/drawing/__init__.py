"""Draw a trace as the lecture does: left to right, values above the wires, gradients below."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from reference.arrays import Array
from reference.drawing import svg
from reference.drawing.labels import NumberText, node_label, number_text
from reference.drawing.layout import Curve, Point, lay_out
from reference.drawing.svg import LINE, RADIUS
from reference.engine import Trace
from reference.graph import Gate, Node

__all__ = ["draw"]

FAN = math.radians(70)  # between the first and last wires into a gate


def draw(
    trace: Trace,
    *,
    claimed: Mapping[Node, tuple[Array | None, Array | None]] | None = None,
    marked: Node | None = None,
    names: Mapping[Node, str] | None = None,
) -> str:
    """An `<svg>` element, to put in a page or save as a file.

    `claimed` holds a student's (value, gradient) for any of the nodes; those that are wrong are
    shown beside the right ones. `marked` is the node to flag as the first that goes wrong.
    `names` are written below their gates; a variable shows its own.
    """
    claimed, names = claimed or {}, names or {}
    if any(node not in trace.values for node in [*claimed, marked] if node is not None):
        raise ValueError("claimed and marked must name nodes of this trace")
    figures = {}
    for node in trace.nodes:
        value, gradient = claimed.get(node, (None, None))
        figures[node] = _Figure(
            label=node_label(node),
            name=names.get(node, "") if isinstance(node, Gate) else "",
            value=number_text(trace.values[node], value),
            gradient=number_text(trace.gradients[node], gradient),
            is_gate=isinstance(node, Gate),
            is_marked=node is marked,
        )

    layout = lay_out({node: figure.size for node, figure in figures.items()})
    shapes: list[str] = []
    for node, figure in figures.items():
        shapes.extend(_arrows(layout.wires[node]))
        shapes.extend(figure.shapes(*layout.centres[node]))
    return svg.picture(layout.width, layout.height, shapes)


@dataclass(frozen=True, kw_only=True)
class _Figure:
    """One node: its body, then the stretch of wire that carries its numbers."""

    label: str
    name: str
    value: NumberText
    gradient: NumberText
    is_gate: bool
    is_marked: bool

    @property
    def body_width(self) -> float:
        return max(2 * RADIUS, svg.text_width(self.label), svg.text_width(self.name))

    @property
    def size(self) -> tuple[float, float]:
        texts = (self.value.right, self.value.wrong, self.gradient.right, self.gradient.wrong)
        width = self.body_width + max(svg.text_width(words) for words in texts)
        has_flags = self.is_marked or self.value.wrong or self.gradient.wrong
        return width, (6 if has_flags else 4.2 if self.name else 2.5) * LINE

    def shapes(self, x: float, y: float) -> Iterator[str]:
        width, _ = self.size
        left, right = x - width / 2, x + width / 2
        yield from self._body(left + self.body_width / 2, y)
        yield from self._wire(left + self.body_width, right, y)

    def _body(self, x: float, y: float) -> Iterator[str]:
        style = f'{svg.FLAGGED} stroke-width="3"' if self.is_marked else svg.PLAIN
        height, corner = (2 * RADIUS, RADIUS) if self.is_gate else (1.5 * RADIUS, 2)
        yield svg.box(x, y, self.body_width, height, corner, style)
        is_symbol = self.is_gate and len(self.label) == 1
        yield svg.text(x, y, self.label, svg.SYMBOL if is_symbol else svg.NAME)
        if self.name:
            yield svg.text(x, y + 1.6 * LINE, self.name, svg.NAME)
        if self.is_marked:
            yield svg.text(x, y - 2.5 * LINE, "first", svg.NAME)
            yield svg.text(x, y - 1.7 * LINE, "wrong", svg.NAME)

    def _wire(self, left: float, right: float, y: float) -> Iterator[str]:
        x = (left + right) / 2
        yield svg.line(left, right, y)
        for side, style, shown in ((-1, svg.VALUE, self.value), (1, svg.GRADIENT, self.gradient)):
            yield svg.text(x, y + side * 0.6 * LINE, shown.right, style)
            if shown.wrong:
                yield svg.flag(x, y + side * 1.7 * LINE, shown.wrong)


def _arrows(wires: list[Curve]) -> Iterator[str]:
    """The wires into one gate, with their ends fanned out around its left side."""
    for slot, curve in enumerate(wires):
        angle = FAN * (slot - (len(wires) - 1) / 2) / max(1, len(wires) - 1)
        x, y = curve[-1]
        centre = (x + RADIUS, y)
        ending = [_left_of(centre, angle, distance) for distance in (2 * RADIUS, RADIUS)]
        yield svg.arrow(curve[:-2] + ending)


def _left_of(centre: Point, angle: float, distance: float) -> Point:
    x, y = centre
    return x - distance * math.cos(angle), y + distance * math.sin(angle)
