"""The bugs that the cases of a Function, Layer or Loss must catch."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from autograder.assignment.signatures import Task
from autograder.cases.case import Case
from autograder.kinds.kind import Mutant
from autograder.nests import leaves
from autograder.sandbox.worker.script import Bug, InjectBug


def bugs_in(task: Task) -> Iterator[tuple[str, InjectBug]]:
    """Each graded result of the last call, with each bug in turn."""
    call, graded = task.calls[-1], [*(task.gradients or task.values)]
    # By place where there is one, since a generated network gives them other names.
    places = {name: n for n, name in enumerate((*call.parameters, *call.returned))}
    spared = sum(each.function == call.function for each in task.setup)
    for upstream in task.upstreams.values():
        yield graded[0], InjectBug(call.function, Bug.UPSTREAM, places[upstream], "before", spared)
    for name in graded:
        for bug in (Bug.SIGN, Bug.SCALE, Bug.TRANSPOSE):
            yield name, InjectBug(call.function, bug, places.get(name, name), "after", spared)


def function_mutants(task: Task, cases: Sequence[Case]) -> Iterator[Mutant]:
    for name, patch in bugs_in(task):
        arrays = [x for c in cases for x in leaves((c.values | c.gradients)[name]).values()]
        is_transpose = patch.bug is Bug.TRANSPOSE
        if is_transpose and all(np.ndim(x) < 2 for x in arrays):
            continue
        state = "too small to check" if any(map(np.any, arrays)) else "zero"
        yield Mutant.of(
            patch,
            advice=f"{name} is {state} in every case. Change the ranges in the field 'inputs', as "
            f"in array(..., low=-2, high=2). If it is {state} by nature, name it _ in the "
            "signature.",
            is_harmless=is_transpose and all(map(_is_symmetric, arrays)),
        )


def _is_symmetric(x: Any) -> bool:
    return np.shape(x) == np.shape(x)[::-1] and np.allclose(x, np.transpose(x))
