"""The failing graph and the learning curves, as SVG."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

import reference
from autograder.result import Curves, Graph, Number

MOST_NODES = 40  # a larger picture teaches nothing

WIDTH, HEIGHT = 440, 220
LEFT, RIGHT, TOP, BOTTOM = 56, 430, 24, 180  # of the area inside the axes
HEADROOM = 3  # a loss that explodes leaves the picture at this multiple of the largest right one


def graph_svg(graph: Graph) -> str:
    from reference.drawing import draw  # loads Graphviz, which most pages do without

    if len(graph.steps) > MOST_NODES:
        return ""
    # Flattening lists each node once, inputs first, so the orders agree.
    trace = reference.backprop(reference.unflatten(graph.steps), graph.inputs)
    numbers = zip(map(_array, graph.values), map(_array, graph.gradients), strict=True)
    claimed = dict(zip(trace.nodes, numbers, strict=True))
    marked = None if graph.first_wrong is None else trace.nodes[graph.first_wrong]
    return draw(trace, claimed=claimed, marked=marked)


def _array(number: Number | None) -> np.ndarray | None:
    return None if number is None else np.array(float(number))


@dataclass(frozen=True)
class Chart:
    """Two learning curves, in the coordinates of `curves.html`."""

    yours: str
    expected: str
    step: int
    step_x: int
    last_step: int
    top_loss: str


def chart(curves: Curves, step: int) -> Chart:
    yours, expected = ([float(loss) for loss in c] for c in (curves.yours, curves.expected))
    last_step = max(len(expected) - 1, 1)
    highest = max(filter(math.isfinite, yours + expected))
    top_loss = min(highest, HEADROOM * max(expected)) or 1.0

    def x(n: int) -> int:
        return round(LEFT + (RIGHT - LEFT) * n / last_step)

    def line(losses: Sequence[float]) -> str:
        # Whatever lies above the picture is clipped, so it need only lie well above.
        heights = (loss / top_loss if loss < 100 * top_loss else 100 for loss in losses)
        return " ".join(f"{x(n)},{BOTTOM - (BOTTOM - TOP) * h:.1f}" for n, h in enumerate(heights))

    return Chart(line(yours), line(expected), step, x(step), last_step, f"{top_loss:.3g}")
