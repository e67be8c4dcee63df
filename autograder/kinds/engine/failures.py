"""What a failing graph adds to the usual ladder: a picture, and a method that is not there."""

from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace

from autograder.cases.compare import close, stored_number
from autograder.cases.failure import first_failure
from autograder.cases.loaded import LoadedSubmission
from autograder.cases.trial import Trial
from autograder.kinds.engine.graph_case import GraphCase, Names
from autograder.loading.lookalikes import method_like, misspelling_of
from autograder.result import Failure, Graph, Number, Symptom
from reference.scalar_ops import OPS
from reference.steps import node_names, sources

MOST_METHODS_TRIED = 8


def graph_failure(
    work: LoadedSubmission, names: Names, function: str, forward: bool, trial: Trial[GraphCase]
) -> Failure | None:
    case, fault = trial.case, trial.fault
    if fault and not fault.location and "." in function and not work.is_defined(function):
        lookalike = next(lookalikes(work, names, function, case), "")
        return Failure(symptom=Symptom.UNDEFINED, function=function, detail=lookalike)
    wrong = [pair.label for pair in trial.values if not pair.is_right]
    forward = forward or (bool(wrong) and trial.has_values and not case.tested)
    if forward and wrong:  # only the first wrong value matters, or with none at all, the root's
        label = wrong[0 if trial.has_values else -1]
        narrowed = Trial(case.but(values={label: case.values[label]}), trial.reply)
        failure = first_failure(work, narrowed, function, Symptom.VALUE)
    else:
        failure = None if forward else first_failure(work, trial, function, Symptom.GRADIENT)
    if failure and failure.symptom in (Symptom.VALUE, Symptom.GRADIENT):
        return replace(failure, graph=_picture(trial, names, forward))
    return failure


def lookalikes(
    work: LoadedSubmission, names: Names, function: str, case: GraphCase
) -> Iterator[str]:
    """The class's other methods that are spelt almost like this one, or do a backward pass."""
    method = function.partition(".")[2]
    # The engine's other names, and Python's other operators, are there for their own sake.
    taken = {names.backward, *map(names.method, OPS), *dir(np.ndarray)}
    spare = [name for name in work.methods(names.node) if name not in taken]
    alike = method_like if method == names.backward else misspelling_of
    yield from filter(None, [alike(method, spare)])
    usual = (spec.helpers for op, spec in OPS.items() if names.method(op) == method)
    yield from (name for helpers in usual for name in helpers if name in spare)

    for name in spare[:MOST_METHODS_TRIED] if method == names.backward else ():
        steps = (replace(step, name=name) if step.name == method else step for step in case.steps)
        if work.run([case.but(steps=tuple(steps))])[0].is_right:
            yield name


def _picture(trial: Trial[GraphCase], names: Names, forward: bool) -> Graph:
    case, graph = trial.case, trial.case.graph
    values = numbers_at(trial, names.data)
    gradients = [None if forward else number for number in numbers_at(trial, names.grad)]
    gates = [n for n, step in enumerate(graph) if sources(step)]
    is_silent = not any(gradients)
    if not any(gradients[n] for n in gates):  # some engines free these as they go
        gradients = [None if n in gates else number for n, number in enumerate(gradients)]

    def wrong(yours: list[float | None], right: tuple[float, ...]) -> list[int]:
        return [
            n
            for n, number in enumerate(yours)
            if number is not None and not close(number, right[n], case.scale, case.looseness)
        ]

    wrong_values, spoilt = wrong(values, case.node_values), wrong(gradients, case.node_gradients)
    suspects = [gate for gate in case.tested or gates if set(sources(graph[gate])) & set(spoilt)]
    # Values go wrong from the left, and gradients from the right.
    first_wrong = min(wrong_values) if forward else max(suspects or spoilt, default=None)
    if not forward and (is_silent or len(graph) - 1 in spoilt):
        first_wrong = (
            None  # no gradient, or a wrong one, set out from the root: no gate is to blame
        )
    return Graph(
        steps=graph,
        inputs=case.point,
        values=_shown(values, case.node_values, wrong_values),
        gradients=_shown(gradients, case.node_gradients, spoilt),
        first_wrong=first_wrong,
    )


def numbers_at(trial: Trial[GraphCase], attribute: str) -> list[float | None]:
    """The student's value or gradient at each step of the graph, where that is a number."""
    found = (trial.numbers(f"{name}.{attribute}") for name in node_names(trial.case.graph))
    return [
        float(number[0]) if np.size(number) == 1 and number is not None else None
        for number in found
    ]


def _shown(
    yours: list[float | None], right: tuple[float, ...], wrong: list[int]
) -> tuple[Number | None, ...]:
    """A number that the judge accepts is stored as the right one, so no picture can flag it."""
    numbers = (x if x is None or n in wrong else right[n] for n, x in enumerate(yours))
    return tuple(None if number is None else stored_number(number) for number in numbers)
