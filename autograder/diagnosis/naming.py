"""Pick the one mistake that explains a failure. A wrong name is worse than none."""

import logging
from collections.abc import Iterator

from autograder.cases.loaded import LoadedSubmission
from autograder.diagnosis.catalogue import MISTAKES
from autograder.diagnosis.evidence.calls import Calls
from autograder.diagnosis.evidence.failure import ShownFailure, Unresponsive, responsive
from autograder.diagnosis.evidence.gates import (
    EngineGates,
    FunctionGates,
    TensorGates,
    activation_in,
)
from autograder.diagnosis.evidence.graphs import Op, SecondPass, Traversal
from autograder.diagnosis.evidence.network import network_in
from autograder.diagnosis.mistakes.classifiers import classifier_in
from autograder.diagnosis.mistakes.optimizers import Descent
from autograder.diagnosis.mistakes.pooling import pooling_in
from autograder.diagnosis.mistakes.training import Training
from autograder.kinds.engine.grading import OpTrials, TraversalTrials
from autograder.kinds.functions.grading import FunctionGrader
from autograder.kinds.kind import Mark
from autograder.kinds.optimizers import OptimizerGrader
from autograder.kinds.tensors.grading import ArrayTrials
from autograder.kinds.training import TrainingGrader
from autograder.result import Status, Symptom
from reference.array_ops import ENTRYWISE

log = logging.getLogger(__name__)


def diagnose(mark: Mark, work: LoadedSubmission) -> str | None:
    """The id of the mistake, if exactly one fits. The work's session must still be open."""
    try:
        fitting = {
            mistake
            for evidence in _gather(mark, work)
            for mistake in MISTAKES.values()
            if mistake.fits(evidence)
        }
    except Unresponsive:
        return None
    except Exception as error:  # a bug of ours must not cost a grade; in our tests, this log raises
        message = "A mistake could not be named (%s). No mark is affected."
        log.warning(message, type(error).__name__, exc_info=log.isEnabledFor(logging.DEBUG))
        return None
    broader = {name for mistake in fitting for name in mistake.refines}
    names = {mistake.id for mistake in fitting} - broader
    return names.pop() if len(names) == 1 else None


def _gather(mark: Mark, work: LoadedSubmission) -> Iterator[object]:
    """Each kind of evidence that this mark offers. Right work offers none."""
    if mark.failed is None:
        return
    failure, trial = mark.failed.failure, mark.trial
    yield ShownFailure(failure, trial, mark.evidence, work)
    if trial is None or not (mark.status is Status.WRONG or failure.symptom is Symptom.RAISED):
        return  # it is unwritten, or it hangs or dies: there are no numbers to explain
    match grader := mark.evidence:
        case FunctionGrader() if len(grader.task.upstreams) <= 1:
            responsive(grader.forward + grader.backward)
            calls = Calls(grader)
            if calls.wrong and any(each.case.inputs is trial.case.inputs for each in calls.trials):
                yield calls
                yield activation_in(calls) or FunctionGates(calls)
                yield classifier_in(calls) or pooling_in(calls) or network_in(calls)
        case TraversalTrials(is_second_pass=True):
            yield SecondPass(grader)
        case OpTrials() | TraversalTrials():
            graphs = Op(grader, trial) if isinstance(grader, OpTrials) else Traversal(grader)
            yield from [graphs, EngineGates(graphs)] if graphs.misses else []
        case ArrayTrials() if grader.problem in ENTRYWISE:
            yield TensorGates(grader)
        case OptimizerGrader() if not trial.case.is_edge:
            yield Descent(grader)
        case TrainingGrader():
            yield Training(grader)
