"""From a submission and a key to a result."""

from collections.abc import Sequence

import msgspec
import numpy as np

from autograder.cases.loaded import LoadedSubmission
from autograder.diagnosis import Diagnosis
from autograder.judge.blame import settle
from autograder.judge.explaining import diagnosis_of, problem_result
from autograder.judge.review import noting_older_versions, reasons_to_review
from autograder.key.key import Key
from autograder.kinds.kind import Grading
from autograder.kinds.written import WrittenCases
from autograder.program import Program
from autograder.result import Concern, ProblemResult, Result, Standing, Status
from autograder.sandbox import Sandbox
from autograder.submission import Submission

UNMARKED = "A written answer is not marked yet."


def judge_program(
    key: Key,
    submission: Submission,
    program: Program,
    sandbox: Sandbox,
    only: Sequence[str] = (),
    *,
    diagnosed: bool = True,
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
        grading = Grading(work=work, problems=everything, costs=key.costs)
        marks = {x: noting_older_versions(work, mark) for x, mark in settle(grading).items()}
        review = [Concern(reason=reason) for reason in (*submission.concerns, *program.concerns)]
        review += [
            Concern(problem=problem.name, reason=reason)
            for problem in chosen
            for reason in reasons_to_review(work, problem, marks)
        ]
        # After the marks, so that nothing a diagnosis provokes in the student's code can touch one.
        found = {
            x.name: diagnosis_of(x, marks, grading) if diagnosed else Diagnosis() for x in chosen
        }
        if key.seed is not None:
            session.close()  # the next process has seen no private case
        problems = tuple(problem_result(x, marks, grading, found[x.name]) for x in chosen)
    written = {x.name: x.answer_in(submission.files) for x in chosen if isinstance(x, WrittenCases)}
    problems = tuple(msgspec.structs.replace(x, answer=written.get(x.name)) for x in problems)
    if key.seed is not None:  # nobody marks a practice run
        review += [Concern(problem=name, reason=UNMARKED) for name in written]
    if key.needs and not program.homes and not program.unparsable:
        wanted = ", ".join(key.needs[:3]) + (", ..." if key.needs[3:] else "")
        review.append(Concern(reason=f"It defines none of the graded names ({wanted})."))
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
