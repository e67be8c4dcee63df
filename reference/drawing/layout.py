"""Ask Graphviz where the boxes of a graph go, and how the wires run between them."""

from collections.abc import Mapping
from dataclasses import dataclass

import pygraphviz

from reference import ops
from reference.graph import Gate, Node

Point = tuple[float, float]
Curve = list[Point]  # the control points of a chain of cubic Béziers
POINTS_PER_INCH = 72


@dataclass(frozen=True)
class Placement:
    """Positions as SVG counts them, with y growing downwards."""

    width: float
    height: float
    centres: dict[Node, Point]
    wires: dict[Node, list[Curve]]  # into each node, from top to bottom


def lay_out(sizes: Mapping[Node, tuple[float, float]]) -> Placement:
    """Place boxes of these widths and heights from left to right."""
    names = {node: str(place) for place, node in enumerate(sizes)}
    graph = _boxes_and_edges(sizes, names)
    graph.layout("dot")
    left, bottom, right, top = map(float, graph.graph_attr["bb"].split(","))

    def points(position: str) -> list[Point]:
        pairs = (pair.split(",") for pair in position.split())
        return [(float(x) - left, top - float(y)) for x, y in pairs]

    centres, wires = {}, {}
    for node, name in names.items():
        [centres[node]] = points(graph.get_node(name).attr["pos"])
        edges = [graph.get_edge(names[x], name, str(i)) for i, x in enumerate(node.inputs)]
        wires[node] = [points(edge.attr["pos"]) for edge in edges]
        if _is_commutative(node):
            wires[node].sort(key=_height_of_approach)  # so that they need not cross
    return Placement(right - left, top - bottom, centres, wires)


def _boxes_and_edges(
    sizes: Mapping[Node, tuple[float, float]], names: dict[Node, str]
) -> pygraphviz.AGraph:
    graph = pygraphviz.AGraph(directed=True, strict=False, rankdir="LR", ranksep=0.6, nodesep=0.15)
    # Graphviz sees no text, so the layout does not depend on the fonts of the machine.
    graph.node_attr.update(shape="box", fixedsize=True, label="")
    graph.edge_attr.update(tailport="e", headport="w", arrowhead="none")
    for node, (width, height) in sizes.items():
        graph.add_node(
            names[node],
            width=width / POINTS_PER_INCH,
            height=height / POINTS_PER_INCH,
            ordering="" if _is_commutative(node) else "in",
        )
        for slot, source in enumerate(node.inputs):
            graph.add_edge(names[source], names[node], str(slot))
    return graph


def _is_commutative(node: Node) -> bool:
    return isinstance(node, Gate) and node.op in (ops.add, ops.mul, ops.maximum)


def _height_of_approach(curve: Curve) -> float:
    _, y = curve[-4]  # where its last Bézier starts
    return y
