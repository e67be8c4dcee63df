"""The picture of a failure, as SVG: its graph, or its learning curves."""

import math
from collections.abc import Sequence

import numpy as np

import reference
from autograder.report.feedback import Feedback
from autograder.report.templating import render
from autograder.result import Curves, Graph, Number, Numbers
from reference.drawing import draw
from reference.steps import node_names

MOST_NODES = 40  # a larger picture teaches nothing

LEFT, RIGHT, TOP, BOTTOM = 60, 444, 32, 182  # of the area inside the axes of the curves
HEADROOM = 3  # a loss that explodes leaves the picture at this multiple of the largest right one


def picture(feedback: Feedback) -> str:
    """Empty if there is nothing to draw."""
    failure = feedback.problem.failure
    if failure is None or feedback.is_brief:
        return ""
    if failure.graph and len(failure.graph.steps) <= MOST_NODES:
        return _graph_svg(failure.graph)
    if failure.curves and failure.step:
        return _curves_svg(failure.curves, failure.step)
    return ""


def _graph_svg(graph: Graph) -> str:
    root = reference.unflatten(graph.steps)
    nodes = root.order  # the order in which `flatten` made the steps
    numbers = zip(map(_array, graph.values), map(_array, graph.gradients), strict=True)
    inputs = {name: _array(numbers) for name, numbers in graph.inputs.items()}
    return draw(
        reference.backprop(root, inputs, _array(graph.upstream)),
        claimed=dict(zip(nodes, numbers, strict=True)),
        names=dict(zip(nodes, node_names(graph.steps), strict=True)),
        marked=None if graph.first_wrong is None else nodes[graph.first_wrong],
    )


def _array(stored: Number | Numbers | None) -> reference.Array:
    if isinstance(stored, Numbers):  # of a very large array, only the shape is kept
        return np.resize([float(number) for number in stored.values], stored.shape)
    return None if stored is None else np.array(float(stored))


def _curves_svg(curves: Curves, step: int) -> str:
    yours, expected = ([float(loss) for loss in c] for c in (curves.yours, curves.expected))
    last_step = len(expected) - 1
    top_loss = min(max(filter(math.isfinite, yours + expected)), HEADROOM * max(expected))

    def x(step: int) -> int:
        return round(LEFT + (RIGHT - LEFT) * step / last_step)

    def y(loss: float) -> float:
        height = min(100, loss / top_loss)  # anything this high is clipped, nan and inf included
        return round(BOTTOM - (BOTTOM - TOP) * height, 1)

    def line(losses: Sequence[float]) -> str:
        return " ".join(f"{x(step)},{y(loss)}" for step, loss in enumerate(losses))

    return render(
        "curves.svg",
        axes=(LEFT, RIGHT, TOP, BOTTOM),
        yours=line(yours),
        expected=line(expected),
        is_off_the_chart=not all(loss <= top_loss for loss in yours),
        step=step,
        step_x=x(step),
        last_step=last_step,
        top_loss=f"{top_loss:.3g}",
    )
