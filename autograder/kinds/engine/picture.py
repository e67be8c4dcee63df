"""A failing graph as a result stores it, on numbers or on arrays."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from autograder.cases.case import Case
from autograder.cases.compare import close, stored, stored_number
from autograder.result import Graph, Number, Numbers
from reference.steps import Step, sources


class Nodes(NamedTuple):
    """The numbers at each step of a graph. None stands where the student has none."""

    values: Sequence[Any]
    gradients: Sequence[Any]


def picture(
    case: Case,
    graph: tuple[Step, ...],
    tested: Sequence[int],
    yours: Nodes,
    right: Nodes,
    forward: bool,
) -> Graph:
    """With `forward`, it is the values that went wrong, and gradients are left out."""
    gradients = [None if forward else number for number in yours.gradients]
    gates = [n for n, step in enumerate(graph) if sources(step)]
    is_silent = not any(map(np.any, gradients))
    if not any(np.any(gradients[n]) for n in gates):  # some engines free these as they go
        gradients = [None if n in gates else number for n, number in enumerate(gradients)]

    def wrong(numbers: Sequence[Any], answers: Sequence[Any]) -> list[int]:
        return [
            n
            for n, number in enumerate(numbers)
            if number is not None and not close(number, answers[n], case.scale, case.looseness)
        ]

    wrong_values, spoilt = wrong(yours.values, right.values), wrong(gradients, right.gradients)
    suspects = [gate for gate in tested or gates if set(sources(graph[gate])) & set(spoilt)]
    # Values go wrong from the left, and gradients from the right.
    first_wrong = min(wrong_values, default=None) if forward else None
    # If no gradient, or a wrong one, set out from the root, then no gate is to blame.
    if not forward and not is_silent and len(graph) - 1 not in spoilt:
        first_wrong = max(suspects or spoilt, default=None)
    leaves = (
        (step[1], x) for step, x in zip(graph, right.values, strict=True) if step[0] == "variable"
    )
    return Graph(
        steps=graph,
        inputs={name: _stored(value) for name, value in leaves},
        values=_shown(yours.values, right.values, wrong_values),
        gradients=_shown(gradients, right.gradients, spoilt),
        first_wrong=first_wrong,
        upstream=_stored(right.gradients[-1]) if case.upstreams else None,
    )


def _shown(
    yours: Sequence[Any], right: Sequence[Any], wrong: list[int]
) -> tuple[Number | Numbers | None, ...]:
    """A number that the judge accepts is stored as the right one, so no picture can flag it."""
    numbers = (x if x is None or n in wrong else right[n] for n, x in enumerate(yours))
    return tuple(None if number is None else _stored(number) for number in numbers)


def _stored(numbers: Any) -> Number | Numbers:
    return stored(numbers) if np.ndim(numbers) else stored_number(float(numbers))
