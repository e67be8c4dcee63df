"""What a failing graph adds to the usual ladder: a picture, and a method that is not there."""

from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace

from autograder.cases.failure import first_failure
from autograder.cases.loaded import LoadedSubmission
from autograder.cases.trial import Trial
from autograder.kinds.engine.graph_case import GraphCase, Names, problem_of
from autograder.kinds.engine.picture import Nodes, picture
from autograder.loading.lookalikes import method_like, misspelling_of
from autograder.program import Location
from autograder.result import Failure, Graph, Symptom
from autograder.sandbox.worker.protocol import Frame
from reference.scalar_ops import OPS
from reference.steps import node_names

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
        is_an_op = case.tested and function != f"{names.node}.{names.backward}"
        rule = _rule_of_its_class(work, names, case, forward) if is_an_op else None
        location = rule or failure.location
        return replace(failure, location=location, graph=_picture(trial, names, forward))
    return failure


def class_behind(frame: Frame, method: str) -> str:
    """For the method `Mul.backward`, "mul"."""
    owner, _, name = frame.function.rpartition(".")
    return owner.lower() if name == method and owner.isidentifier() else ""


def _rule_of_its_class(
    work: LoadedSubmission, names: Names, case: GraphCase, forward: bool
) -> Location | None:
    """Where each op is a class, `__mul__` only calls it, and the fault lies in `Mul.backward`."""
    method = "forward" if forward else "backward"
    (trial,) = work.run([case], traced=True)
    rules = {class_behind(frame, method): frame for frame in trial.reply.ran}
    problems = {name: problem_of(op) for op, spec in OPS.items() for name in (op, *spec.helpers)}
    own = [name for name in rules if problems.get(name) == case.problem]
    spare = [name for name in rules if name not in ("", names.node.lower(), *problems)]  # as Inv is
    found = own or spare
    return work.def_line(rules[found[0]]) if len(found) == 1 else None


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
    case = trial.case
    yours = Nodes(numbers_at(trial, names.data), numbers_at(trial, names.grad))
    right = Nodes(case.node_values, case.node_gradients)
    return picture(case, case.graph, case.tested, yours, right, forward)


def numbers_at(trial: Trial[GraphCase], attribute: str) -> list[float | None]:
    """The student's value or gradient at each step of the graph, where that is a number."""
    found = (trial.numbers(f"{name}.{attribute}") for name in node_names(trial.case.graph))
    return [
        float(number[0]) if np.size(number) == 1 and number is not None else None
        for number in found
    ]
