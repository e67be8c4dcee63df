"""Name the one mistake behind a failure, and find its line. A wrong name is worse than none."""

import logging
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TypeVar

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
from autograder.diagnosis.lines import LineReport, find_line
from autograder.diagnosis.lines.repair import Repair
from autograder.diagnosis.memory import Examination, once_for_the_same_code
from autograder.diagnosis.mistake import Mistake
from autograder.diagnosis.mistakes.classifiers import classifier_in
from autograder.diagnosis.mistakes.crashes import Crash
from autograder.diagnosis.mistakes.engines import WRONG_ORDERS
from autograder.diagnosis.mistakes.optimizers import OptimizerSteps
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

T = TypeVar("T")

log = logging.getLogger(__name__)

_REWRITERS = [(mistake.id, each) for mistake in MISTAKES.values() for each in mistake.rewriters]


@dataclass(frozen=True)
class Diagnosis:
    mistake: str | None = None
    lines: LineReport = field(default_factory=LineReport)


def diagnose(
    problem: ProblemCases, mark: Mark, grading: Grading, cleared: Sequence[str]
) -> Diagnosis:
    """`grading` replaces the other faulty problems, and `cleared` are the definitions that pass."""
    assert mark.failed
    examine = partial(_examine, problem, mark, grading, cleared)
    found = _safely(lambda: once_for_the_same_code(examine, problem, mark, grading, cleared))
    found = found or Examination()
    # These two read the whole submission, so what they find is not remembered.
    shown = ShownFailure(mark.failed.failure, mark.trial, mark.evidence, grading.work)
    # An error that an older NumPy would not raise only looks like a slip.
    is_outdated = any(remark.kind == "older-version" for remark in mark.remarks)
    fault = mark.trial.fault if mark.trial and not is_outdated else None
    crash = Crash(fault, grading.work) if fault else None
    fitting = _safely(lambda: _best_founded(found, shown, crash))
    return Diagnosis(_narrowest(fitting or ()), found.lines)


def _best_founded(
    found: Examination, shown: ShownFailure, crash: Crash | None
) -> frozenset[Mistake]:
    """Numbers say more than an edit, unless it narrows their mistake down. An error says least."""
    by_numbers = _fitting([shown]) | found.by_numbers
    narrower = {x for x in found.by_line if any(each.id in x.refines for each in by_numbers)}
    return by_numbers | narrower or found.by_line or _fitting([crash])


def _examine(
    problem: ProblemCases, mark: Mark, grading: Grading, cleared: Sequence[str]
) -> Examination:
    by_numbers = _safely(lambda: _fitting(_evidence(mark)))
    is_out_of_order = bool(by_numbers and by_numbers & WRONG_ORDERS)

    def search() -> Examination:
        finding = find_line(problem, mark, grading, cleared, _REWRITERS, is_out_of_order)
        by_line = _fitting([finding]) or _named_by(finding.repair)
        return Examination(by_line=by_line, lines=finding.report(grading.work))

    found = _safely(search) or Examination(is_complete=False)
    if by_numbers is None:
        return replace(found, is_complete=False)
    return replace(found, by_numbers=by_numbers)


def _safely(step: Callable[[], T]) -> T | None:
    """None if the student's code hangs, or if we have a bug. That must not cost a grade."""
    try:
        return step()
    except Unresponsive:
        return None
    except Exception as error:  # in our tests, this log raises it again
        message = "A mistake could not be diagnosed (%s). No score is affected."
        log.warning(message, type(error).__name__, exc_info=log.isEnabledFor(logging.DEBUG))
        return None


def _narrowest(fitting: Collection[Mistake]) -> str | None:
    broader = {name for mistake in fitting for name in mistake.refines}
    names = {mistake.id for mistake in fitting} - broader
    return names.pop() if len(names) == 1 else None


def _fitting(evidence: Iterable[object]) -> frozenset[Mistake]:
    return frozenset(x for each in evidence for x in MISTAKES.values() if x.fits(each))


def _named_by(repair: Repair | None) -> frozenset[Mistake]:
    """The mistake that offered the edit, or else a general name for its kind."""
    named = repair and (MISTAKES[repair.mistake] if repair.mistake else slip_of(repair))
    return frozenset([named] if named else [])


def _evidence(mark: Mark) -> Iterator[object]:
    """Each kind of evidence that the numbers behind this mark offer."""
    assert mark.failed
    trial, is_raised = mark.trial, mark.failed.failure.symptom is Symptom.RAISED
    if trial is None or not (mark.status is Status.WRONG or is_raised):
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
            yield OptimizerSteps(grader)
        case TrainingGrader():
            yield Training(grader)
