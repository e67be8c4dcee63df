"""What a failing graph on arrays adds to the usual ladder: a picture, and a missing method."""

import numpy as np
from msgspec.structs import replace

from autograder.cases.compare import as_array
from autograder.cases.failure import first_failure
from autograder.cases.loaded import LoadedSubmission
from autograder.cases.trial import Trial
from autograder.kinds.engine.picture import Nodes, picture
from autograder.kinds.tensors.array_case import ArrayCase, Dialect
from autograder.loading.lookalikes import misspelling_of
from autograder.result import Failure, Graph, Symptom
from reference import Array
from reference.steps import node_names


def array_failure(
    work: LoadedSubmission, dialect: Dialect, function: str, trial: Trial[ArrayCase]
) -> Failure | None:
    case, fault = trial.case, trial.fault
    if fault and not fault.location and "." in function and not work.is_defined(function):
        taken = {dialect.definition(op).partition(".")[2] for op in dialect.every_op}
        spare = [x for x in work.methods(dialect.node) if x not in {*taken, *dir(np.ndarray)}]
        lookalike = misspelling_of(function.partition(".")[2], spare) or ""
        return Failure(symptom=Symptom.UNDEFINED, function=function, detail=lookalike)
    wrong = [pair.label for pair in trial.values if not pair.is_right]
    if wrong:  # only the first wrong value matters, or with none at all, the root's
        label = wrong[0 if trial.has_values else -1]
        narrowed = Trial(case.but(values={label: case.values[label]}), trial.reply)
        failure = first_failure(work, narrowed, function, Symptom.VALUE)
    else:
        failure = first_failure(work, trial, function, Symptom.GRADIENT)
    if failure and failure.symptom in (Symptom.VALUE, Symptom.GRADIENT, Symptom.SHAPE):
        return replace(failure, graph=_picture(work, dialect, case, forward=bool(wrong)))
    return failure


def _picture(work: LoadedSubmission, dialect: Dialect, case: ArrayCase, forward: bool) -> Graph:
    """Marks need no gradients of inner nodes, so the case runs once more to read them."""
    names, trace = node_names(case.graph), case.trace
    (trial,) = work.run([case.asking_for(dialect, [x for x in names if x.isidentifier()])])
    right = Nodes(
        *([numbers[x] for x in trace.nodes] for numbers in (trace.values, trace.gradients))
    )

    def read(label: str, like: Array) -> Array | None:
        found = as_array(trial.yours.get(label))
        if not isinstance(found, np.ndarray):
            return None
        return found.reshape(np.shape(like)) if found.shape == dialect.array(like).shape else found

    nodes = list(zip(names, right.values, strict=True))
    yours = Nodes(
        [read(dialect.label("data", name), like) for name, like in nodes],
        [read(f"gradient_of({name})", like) for name, like in nodes],
    )
    return picture(case, case.graph, case.tested, yours, right, forward)
