"""Evidence that any kind of problem offers."""

from dataclasses import dataclass
from typing import Any

from autograder.cases.loaded import AnyCase, LoadedSubmission
from autograder.cases.trial import Trial
from autograder.kinds.functions.grading import FunctionGrader
from autograder.kinds.kind import Evidence
from autograder.kinds.optimizers import STEPS, OptimizerGrader, steps_right
from autograder.result import Failure


@dataclass(frozen=True)
class ShownFailure:
    failure: Failure
    trial: Trial[Any] | None  # None if the code could not be loaded
    grader: Evidence | None
    work: LoadedSubmission

    @property
    def misses(self) -> list[Trial[Any]]:
        """That trial and, of a function or an optimiser, all others that fail, edge cases too."""
        others: list[Trial[Any]] = []
        if isinstance(grader := self.grader, FunctionGrader):
            others = [t for t in grader.forward + grader.backward if not t.is_right]
        elif isinstance(grader, OptimizerGrader):
            others = [t for t in grader.trials if steps_right(t, grader.formula) < STEPS]
        return [self.trial, *others] if self.trial else []


class Unresponsive(Exception):
    """The code hung or died. Each time costs seconds, so diagnosis gives up."""


def responsive(trials: list[Trial[AnyCase]]) -> list[Trial[AnyCase]]:
    if any(trial.is_fatal for trial in trials):
        raise Unresponsive
    return trials


def raised(trial: Trial[Any], exception: str) -> bool:
    return trial.fault is not None and trial.fault.type == exception
