"""Find a backward rule that writes into its operand.

Such an op is right alone. It only spoils the gradients of other ops that share the operand.
"""

from functools import partial

from msgspec.structs import replace

from autograder.cases.failure import shown_failure
from autograder.cases.loaded import LoadedSubmission
from autograder.cases.trial import Trial
from autograder.kinds.kind import FailedTrial
from autograder.kinds.tensors.array_case import ArrayCase, Dialect
from autograder.result import Failure, Symptom


def reading_again(dialect: Dialect, case: ArrayCase) -> ArrayCase:
    """The values of the leaves are judged as they are after the backward pass."""
    return case.but(steps=(*case.steps, *dialect.reading("data", case.leaves)))


def changed_leaves(dialect: Dialect, trial: Trial[ArrayCase]) -> list[str]:
    """In a trial of a case from `reading_again`."""
    wrong = set() if trial.fault else {pair.label for pair in trial.values if not pair.is_right}
    return [name for name in trial.case.leaves if dialect.label("data", name) in wrong]


def overwritten(
    work: LoadedSubmission, dialect: Dialect, function: str, trial: Trial[ArrayCase]
) -> FailedTrial:
    describe = partial(_failure, work, dialect, function)
    return FailedTrial(trial, describe, lambda again: again.is_right)


def _failure(
    work: LoadedSubmission, dialect: Dialect, function: str, trial: Trial[ArrayCase]
) -> Failure | None:
    if not (changed := changed_leaves(dialect, trial)):
        return None
    label = dialect.label("data", changed[0])
    shown = shown_failure(work, trial, function, Symptom.MUTATION, trial.case, [label])
    pairs = (pair for pair in trial.values if pair.label == label and pair.is_numeric)
    return replace(shown, detail=changed[0], comparisons=tuple(x.to_comparison() for x in pairs))
