"""Pick the one mistake that explains a failure. A wrong name is worse than none."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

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
from autograder.diagnosis.lines import Finding, find_line
from autograder.diagnosis.lines.repair import Repair
from autograder.diagnosis.mistake import Mistake
from autograder.diagnosis.mistakes.classifiers import classifier_in
from autograder.diagnosis.mistakes.crashes import Crash
from autograder.diagnosis.mistakes.engines import WRONG_ORDERS
from autograder.diagnosis.mistakes.optimizers import Descent
from autograder.diagnosis.mistakes.pooling import pooling_in
from autograder.diagnosis.mistakes.slips import slip_of
from autograder.diagnosis.mistakes.training import Training
from autograder.kinds.engine.grading import OpTrials, TraversalTrials
from autograder.kinds.functions.grading import FunctionGrader
from autograder.kinds.kind import Grading, Mark, ProblemCases
from autograder.kinds.optimizers import OptimizerGrader
from autograder.kinds.tensors.grading import ArrayTrials
from autograder.kinds.training import TrainingGrader
from autograder.result import Status, Symptom
from reference.array_ops import ENTRYWISE

log = logging.getLogger(__name__)

_REWRITERS = [(mistake.id, each) for mistake in MISTAKES.values() for each in mistake.rewriters]


@dataclass(frozen=True)
class Diagnosis:
    mistake: str | None = None
    finding: Finding = field(default_factory=Finding)


def diagnose(
    problem: ProblemCases, mark: Mark, grading: Grading, cleared: Sequence[str]
) -> Diagnosis:
    """`grading` replaces the other faulty problems, and `cleared` are the definitions that pass."""
    fitting: set[Mistake] = set()
    finding = Finding()
    with _costing_no_grade():
        fitting = _fitting(_gather(mark, grading.work))
    with _costing_no_grade():
        is_out_of_order = bool(fitting & WRONG_ORDERS)
        finding = find_line(problem, mark, grading, cleared, _REWRITERS, is_out_of_order)
        fitting = fitting or _fitting([finding, finding.repair]) or _named_by(finding.repair)
        if not fitting and mark.trial and mark.trial.fault:
            fitting = _fitting([Crash(mark.trial.fault, grading.work)])
    broader = {name for mistake in fitting for name in mistake.refines}
    names = {mistake.id for mistake in fitting} - broader
    return Diagnosis(names.pop() if len(names) == 1 else None, finding)


@contextmanager
def _costing_no_grade() -> Iterator[None]:
    try:
        yield
    except Unresponsive:
        pass
    except Exception as error:  # a bug of ours must not cost a grade; in our tests, this log raises
        message = "A mistake could not be diagnosed (%s). No mark is affected."
        log.warning(message, type(error).__name__, exc_info=log.isEnabledFor(logging.DEBUG))


def _fitting(evidence: Iterable[object]) -> set[Mistake]:
    return {mistake for each in evidence for mistake in MISTAKES.values() if mistake.fits(each)}


def _named_by(repair: Repair | None) -> set[Mistake]:
    """The mistake that offered the edit, or else a general name for its kind."""
    named = repair and (MISTAKES[repair.mistake] if repair.mistake else slip_of(repair))
    return {named} if named else set()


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
