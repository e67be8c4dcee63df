"""What an exam saw, arranged for the tests that recognise mistakes.

Nothing here goes by the name of a problem or a function. A layer counts as an activation, say,
because the key's right answers behave like one, so instructors' own assignments get names too.
"""

from collections.abc import Iterator

from autograder.judge.bench import Bench
from autograder.judge.descent import DescentExam
from autograder.diagnosis.evidence.activation import activation_in
from autograder.diagnosis.evidence.calls import Calls
from autograder.diagnosis.evidence.classifier import classifier_in
from autograder.diagnosis.evidence.faults import Complaint
from autograder.diagnosis.evidence.gates import EngineGates, FunctionGates
from autograder.diagnosis.evidence.graphs import Op, SecondPass, Traversal
from autograder.diagnosis.evidence.network import network_in
from autograder.diagnosis.evidence.pooling import pooling_in
from autograder.diagnosis.evidence.updates import Descent, Training
from autograder.judge.engine.exam import EngineExam
from autograder.judge.engine.ops import OpExam
from autograder.judge.finding import Finding
from autograder.judge.functions import FunctionExam
from autograder.judge.training import TrainingExam
from autograder.result import Failure, Status, Symptom


def gather(finding: Finding, bench: Bench) -> Iterator[object]:
    """Each kind of evidence that this finding offers. Right work offers none."""
    failure = finding.failure
    if failure is None:
        return
    yield Complaint(failure, bench)
    if finding.status is not Status.WRONG and failure.symptom is not Symptom.RAISED:
        return  # it is unwritten, or it hangs or dies: there are no numbers to explain
    match exam := finding.evidence:
        case FunctionExam() if not _is_further_check(exam, failure):
            calls = Calls(exam)
            yield calls
            yield activation_in(calls) or FunctionGates(calls)
            yield classifier_in(calls) or pooling_in(calls) or network_in(calls)
        case EngineExam() if exam.runner.twice:
            yield SecondPass(exam.runner, exam.traversal_runs)
        case OpExam() | EngineExam():
            graphs = Op(exam) if isinstance(exam, OpExam) else Traversal(exam)
            yield graphs
            yield EngineGates(graphs)
        case DescentExam():
            yield Descent(exam)
        case TrainingExam():
            yield Training(exam)


def _is_further_check(exam: FunctionExam, failure: Failure) -> bool:
    """The exam keeps no trials of a layer's `also` checks, so nothing in it explains them."""
    is_forward = failure.function == exam.bench.student_name(exam.task.forward.function)
    return bool(exam.bank.also) and is_forward and all(t.values_are_right for t in exam.forward)
