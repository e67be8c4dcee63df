"""What the instructor's own marks do to the judge's verdict."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from autograder.result import Adjustment, Concern, Result, Standing


class Mark(Struct, frozen=True, kw_only=True):
    """One row of adjustments.csv."""

    problem: str | None  # None for the total
    score: float | None  # None accepts the judge's score
    out_of: float
    reason: str
    is_outdated: bool = False  # the work, or the points, changed after the row was written


def adjusted(verdict: Result, marks: Sequence[Mark]) -> Result:
    """A mark settles the review of its problem. A mark for the total settles all of it."""
    result, unused = verdict, []
    for mark in sorted(marks, key=lambda mark: mark.problem is None):  # the total goes last
        if objection := _objection(mark, verdict):
            subject = mark.problem or "the total"
            unused.append(Concern(reason=f"The adjustment of {subject} is not used: {objection}"))
        else:
            result = _with_problem(result, mark) if mark.problem else _with_total(result, mark)
    review = (*result.review, *unused)
    status = Standing.NEEDS_REVIEW if review else Standing.GRADED
    return replace(result, review=review, status=status)


def _objection(mark: Mark, verdict: Result) -> str | None:
    if mark.is_outdated:
        return (
            "the submission or the points have changed since it was made. "
            "In adjustments.csv, delete its row, or reword its reason to confirm it."
        )
    if verdict.score is None and (mark.problem or mark.score is None):
        return "work that could not be graded needs a score for the total."
    return None


def _with_problem(result: Result, mark: Mark) -> Result:
    before = next(problem.score for problem in result.problems if problem.name == mark.problem)
    change = _change(mark, before)
    problems = tuple(
        replace(problem, score=change.after) if problem.name == mark.problem else problem
        for problem in result.problems
    )
    return replace(
        result,
        problems=problems,
        score=round(sum(problem.score for problem in problems), 4),
        review=tuple(concern for concern in result.review if concern.problem != mark.problem),
        adjustments=(*result.adjustments, change),
    )


def _with_total(result: Result, mark: Mark) -> Result:
    change = _change(mark, result.score)
    return replace(result, score=change.after, review=(), adjustments=(*result.adjustments, change))


def _change(mark: Mark, before: float | None) -> Adjustment:
    after = before if mark.score is None else mark.score
    assert after is not None, "there is an objection to accepting a blank score"
    return Adjustment(problem=mark.problem, before=before, after=after, reason=mark.reason)
