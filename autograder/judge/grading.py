"""From a submission and a key to a result."""

from collections.abc import Sequence

import msgspec
import numpy as np

from autograder.cases.loaded import LoadedSubmission
from autograder.diagnosis import diagnose
from autograder.judge.blame import settle
from autograder.judge.review import reasons_to_review
from autograder.key.key import Key
from autograder.kinds.kind import Grading, Mark, ProblemCases, status_of
from autograder.program import Program
from autograder.result import Concern, Failure, ProblemResult, Result, Standing, Status
from autograder.sandbox import Sandbox
from autograder.submission import Submission


def judge_program(
    key: Key, submission: Submission, program: Program, sandbox: Sandbox, only: Sequence[str] = ()
) -> Result:
    """Grade loaded code on all the key's problems, or `only` on some."""
    chosen = key.select(only)
    with (
        key.open_session(sandbox, program, submission.files) as session,
        np.errstate(all="ignore"),  # a student's numbers may be anything at all
    ):
        work = LoadedSubmission(program, session, key.glue)
        # Always every problem, since the mark of one can rest on the others.
        everything = {problem.name: problem for problem in key.problems}
        marks = settle(Grading(work=work, problems=everything, costs=key.costs))
        review = [Concern(reason=reason) for reason in (*submission.concerns, *program.concerns)]
        review += [
            Concern(problem=problem.name, reason=reason)
            for problem in chosen
            for reason in reasons_to_review(work, problem, marks)
        ]
        # After the marks, so that nothing a diagnosis provokes in the student's code can touch one.
        mistakes = {problem.name: diagnose(marks[problem.name], work) for problem in chosen}
        if key.seed is not None:
            session.close()  # the next process has seen no private case
        problems = tuple(_problem_result(work, x, marks[x.name], mistakes[x.name]) for x in chosen)
    if not program.homes and not program.unparsable:
        wanted = ", ".join(key.needs[:3])
        review.append(Concern(reason=f"It defines none of the graded names ({wanted}, ...)."))
    score = round(sum(problem.score for problem in problems), 4)
    result = _result(key, submission, problems, score, review)
    return msgspec.structs.replace(result, confinement=sandbox.isolation)


def ungraded(key: Key, submission: Submission, why: str, only: Sequence[str] = ()) -> Result:
    """The result for work that could not be graded at all. Its score is blank, not zero."""
    problems = tuple(
        ProblemResult(name=problem.name, status=Status.MISSING, score=0, max_score=problem.points)
        for problem in key.select(only)
    )
    review = [Concern(reason=reason) for reason in (why, *submission.concerns)]
    return msgspec.structs.replace(_result(key, submission, problems, None, review), ungraded=why)


def _problem_result(
    work: LoadedSubmission, problem: ProblemCases, mark: Mark, mistake: str | None
) -> ProblemResult:
    failure = _failure_to_show(work, mark)
    return ProblemResult(
        name=problem.name,
        status=status_of(failure) if failure else mark.status,
        score=round(float(mark.share * problem.points), 4),
        max_score=problem.points,
        mistake=mistake,
        failure=failure,
        blocker=None if failure else mark.blocker,
        remarks=mark.remarks,
    )


def _failure_to_show(work: LoadedSubmission, mark: Mark) -> Failure | None:
    """The case runs again on the code as it is, so that pasting it gives what the student is shown.

    Code that has seen other cases could carry them out in what it prints, raises or returns. So
    nothing is shown of the first run but its kind and its place.
    """
    if mark.failed is None:
        return None
    trial, first = mark.failed.trial, mark.failed.failure
    if trial is None or mark.is_unwritten:
        return first
    bare = Failure(symptom=first.symptom, function=first.function, location=first.location)
    # Twice, for a fault that needs an earlier call, as a mutable default does.
    again = work.run([trial.case] * 2)
    failures = (failure for failure in map(mark.failed.describe, again) if failure)
    return next(failures, msgspec.structs.replace(bare, code=first.code))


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
