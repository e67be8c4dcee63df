"""From a submission and a key to a result."""

from collections.abc import Mapping, Sequence
from functools import partial

import msgspec
import numpy as np

from autograder.judge.bench import Bench
from autograder.judge.blame import (
    Findings,
    credit_consistency,
    doubt_shared_helpers,
    excuse_callers,
)
from autograder.judge.descent import DescentExam
from autograder.judge.diagnosis import diagnose
from autograder.judge.engine.exam import EngineExam
from autograder.judge.finding import Finding
from autograder.judge.functions import FunctionExam
from autograder.judge.networks import examine_networks
from autograder.judge.review import reasons_to_review
from autograder.judge.stand_ins import StandIns
from autograder.judge.training import TrainingExam
from autograder.key.banks import (
    AnyBank,
    DescentBank,
    FunctionBank,
    GraphBank,
    NetworkBank,
    OpBank,
    TrainingBank,
)
from autograder.key.key import Key
from autograder.program import Program
from autograder.result import Concern, ProblemResult, Result, Standing, Status, Symptom
from autograder.sandbox import Sandbox
from autograder.submission import Submission


def judge_program(
    key: Key, submission: Submission, program: Program, sandbox: Sandbox, only: Sequence[str] = ()
) -> Result:
    """Grade loaded code on all the key's problems, or `only` on some."""
    banks = key.select(only)
    files = submission.files | key.provided
    with (
        sandbox.open(program, files=files, glue=key.glue, forbidden=key.forbidden) as session,
        np.errstate(all="ignore"),  # a student's numbers may be anything at all
    ):
        bench = Bench(key, program, session)
        # Always every problem, since the verdict on one can rest on the others.
        findings = _examine_all(bench)
        review = [Concern(reason=reason) for reason in (*submission.concerns, *program.concerns)]
        review += [
            Concern(problem=bank.name, reason=reason)
            for bank in banks
            for reason in reasons_to_review(bench, bank, findings)
        ]
        # Last, so that nothing a diagnosis provokes in the student's code can touch a verdict.
        problems = tuple(_problem_result(bench, bank, findings[bank.name]) for bank in banks)
    if not program.homes and not program.unparsable:
        wanted = ", ".join(key.needs[:3])
        review.append(Concern(reason=f"It defines none of the graded names ({wanted}, ...)."))
    score = round(sum(problem.score for problem in problems), 4)
    result = _result(key, submission, problems, score, review)
    return msgspec.structs.replace(result, confinement=sandbox.isolation)


def ungraded(key: Key, submission: Submission, why: str, only: Sequence[str] = ()) -> Result:
    """The result for work that could not be graded at all. Its score is blank, not zero."""
    problems = tuple(
        ProblemResult(name=bank.name, status=Status.MISSING, score=0, max_score=bank.points)
        for bank in key.select(only)
    )
    review = [Concern(reason=reason) for reason in (why, *submission.concerns)]
    return msgspec.structs.replace(_result(key, submission, problems, None, review), ungraded=why)


def _examine_all(bench: Bench) -> Findings:
    banks = bench.key.banks
    separate = [b for b in banks if isinstance(b, FunctionBank | DescentBank | TrainingBank)]
    findings = {bank.name: _examine(bench, bank, StandIns()) for bank in separate}
    for bank in banks:
        if isinstance(bank, GraphBank):
            op_banks = [other for other in banks if isinstance(other, OpBank)]
            findings |= EngineExam(bench, op_banks, bank).findings()
        elif isinstance(bank, NetworkBank):
            findings[bank.name] = examine_networks(bench, bank, _right_numbers(findings))
    excuse_callers(bench, list(separate), findings, partial(_examine, bench))
    doubt_shared_helpers(bench, list(separate), findings)
    findings = {bank.name: findings[bank.name] for bank in banks}
    credit_consistency(findings)
    return findings


def _examine(bench: Bench, bank: AnyBank, stand_ins: StandIns) -> Finding:
    match bank:
        case FunctionBank():
            return FunctionExam(bench, bank, stand_ins).finding()
        case DescentBank():
            return DescentExam(bench, bank, stand_ins).finding()
        case TrainingBank():
            return TrainingExam(bench, bank, stand_ins).finding()
    raise TypeError(f"{bank.name} cannot be examined on its own")


def _right_numbers(findings: Mapping[str, Finding]) -> set[str]:
    return {
        name
        for name, finding in findings.items()
        if finding.is_correct or (finding.failure and finding.failure.symptom is Symptom.MUTATION)
    }


def _problem_result(bench: Bench, bank: AnyBank, finding: Finding) -> ProblemResult:
    return ProblemResult(
        name=bank.name,
        status=finding.status,
        score=round(float(finding.share * bank.points), 4),
        max_score=bank.points,
        mistake=diagnose(finding, bench),
        failure=finding.failure,
        blocker=finding.blocker,
        remarks=finding.remarks,
    )


def _result(
    key: Key,
    submission: Submission,
    problems: tuple[ProblemResult, ...],
    score: float | None,
    review: Sequence[Concern],
) -> Result:
    return Result(
        student=submission.student,
        name=submission.name,
        assignment=key.assignment,
        status=Standing.NEEDS_REVIEW if review else Standing.GRADED,
        score=score,
        max_score=round(sum(problem.max_score for problem in problems), 4),
        problems=problems,
        review=tuple(review),
        late=submission.late,
    )
