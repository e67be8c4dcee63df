"""What the instructor's own marks do to the judge's verdict."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from autograder.result import Adjustment, Concern, ProblemResult, Result, Standing, Status

_ADVICE = "To keep it, edit its reason in adjustments.csv. Otherwise correct or delete its row."


class Basis(Struct, frozen=True, kw_only=True):
    """How things stood when a row was written."""

    work: str  # a digest of the submission's contents
    out_of: float
    beneath: float | None  # the score without this row
    is_relative: bool
    is_share: bool = False


class ManualMark(Struct, frozen=True, kw_only=True):
    """One row of adjustments.csv, or what the late rule asks for one student."""

    problem: str | None  # None for the total
    score: float | None  # None accepts the judge's score
    is_relative: bool = False  # the score is added to the one beneath it
    is_share: bool = False  # the score is a share of `out_of`: 0.1 for 10%
    is_late_rule: bool = False  # with no score, the rule is waived
    out_of: float
    reason: str
    basis: Basis | None = None  # None until the row has met a verdict

    @property
    def points(self) -> float:
        return round((self.score or 0.0) * (self.out_of if self.is_share else 1), 4)


def adjusted(verdict: Result, marks: Sequence[ManualMark], work: str) -> Result:
    """A row that cannot be used sends the submission to review."""
    result, unused = verdict, []
    for mark in sorted(marks, key=_turn):
        if mark.is_late_rule:
            result = _with_late_rule(result, mark)
        elif objection := _objection(mark, _basis(mark, result, work)):
            unused.append(f"{mark.problem or 'the total'}: {objection}")
        else:
            result = _with_problem(result, mark) if mark.problem else _with_total(result, mark)
    concerns = [
        Concern(reason=f"An adjustment is not used for {each}. {_ADVICE}") for each in unused
    ]
    review = (*result.review, *concerns)
    status = Standing.NEEDS_REVIEW if review else Standing.GRADED
    return replace(result, review=review, status=status, unused_adjustments=tuple(unused))


def anchored(marks: Sequence[ManualMark], verdict: Result, work: str) -> tuple[ManualMark, ...]:
    """The marks, where each that had no basis is taken to be about this verdict."""
    earlier: list[ManualMark] = []
    for mark in sorted(marks, key=_turn):
        basis = mark.basis or _basis(mark, adjusted(verdict, earlier, work), work)
        earlier.append(replace(mark, basis=basis))
    return tuple(earlier)


def _turn(mark: ManualMark) -> tuple[bool, bool, bool, float]:
    """Accept the judge's scores, then set the problems, then the total. Changes go on top.

    Penalties come before bonuses, so that a bonus is not lost at the maximum and then charged for.
    """
    return mark.score is not None, mark.problem is None, mark.is_relative, mark.points


def _basis(mark: ManualMark, result: Result, work: str) -> Basis:
    beneath = _score_of(result, mark.problem)
    if beneath is not None and mark.problem is None and mark.score is None:
        # It accepts the judge's part of the total. Written answers may be marked later.
        beneath = round(beneath - sum(each.score for each in result.problems if each.answer), 4)
    return Basis(
        work=work,
        out_of=mark.out_of,
        beneath=beneath,
        is_relative=mark.is_relative,
        is_share=mark.is_share,
    )


def _score_of(result: Result, problem: str | None) -> float | None:
    if problem is None or result.score is None:
        return result.score
    return next((each.score for each in result.problems if each.name == problem), None)


def _objection(mark: ManualMark, now: Basis) -> str | None:
    then = mark.basis or now
    if now.beneath is None and (mark.problem or mark.score is None or mark.is_relative):
        return "this work has no mark, so give a score for the total, without + or -"
    if (then.work, then.out_of) != (now.work, now.out_of):
        return "the submission or the points have changed since it was made"
    if then.is_relative and not now.is_relative:
        size = f"{100 * (mark.score or 0):g}%" if then.is_share else f"{mark.score:g}"
        return f"Excel may have removed its +. If so, move {size} to the column 'change'"
    if then.is_share and not now.is_share:
        return f"Excel may have removed its %. If so, write {100 * mark.points:g}% again"
    if then.beneath != now.beneath and not mark.is_relative:
        old, new = (
            "blank" if each.beneath is None else f"{each.beneath:g}" for each in (then, now)
        )
        return f"the mark that it replaced has changed from {old} to {new}"
    return None


def _with_problem(result: Result, mark: ManualMark) -> Result:
    change = _change(mark, result)
    problems = tuple(
        _rescored(problem, mark, change.after) if problem.name == mark.problem else problem
        for problem in result.problems
    )
    return replace(
        result,
        problems=problems,
        score=round(sum(problem.score for problem in problems), 4),
        review=_unsettled(result, mark),
        adjustments=(*result.adjustments, change),
    )


def _rescored(problem: ProblemResult, mark: ManualMark, score: float) -> ProblemResult:
    marks_an_answer = problem.answer and mark.score is not None and not mark.is_relative
    return replace(
        problem, score=score, status=Status.MARKED if marks_an_answer else problem.status
    )


def _with_total(result: Result, mark: ManualMark) -> Result:
    change = _change(mark, result)
    return replace(
        result,
        score=change.after,
        review=_unsettled(result, mark),
        adjustments=(*result.adjustments, change),
    )


def _with_late_rule(result: Result, mark: ManualMark) -> Result:
    """The rule holds for whatever work is there. It waits while the score is blank."""
    result = replace(result, late=True)
    return result if result.score is None else _with_total(result, mark)


def _unsettled(result: Result, mark: ManualMark) -> tuple[Concern, ...]:
    if mark.is_relative:  # a late penalty does not say that anyone has looked at the work
        return result.review
    # An unmarked answer has no score to accept.
    waiting = {each.name for each in result.unmarked} if mark.score is None else set()
    return tuple(
        each
        for each in result.review
        if mark.problem not in (None, each.problem) or each.problem in waiting
    )


def _change(mark: ManualMark, result: Result) -> Adjustment:
    before, asked = _score_of(result, mark.problem), mark.points
    if mark.score is None or mark.is_relative:
        assert before is not None, "there is an objection to building on a blank score"
        asked = round(before + asked, 4)
    after = float(min(max(asked, 0), mark.out_of))
    change = Adjustment(
        problem=mark.problem,
        before=before,
        after=after,
        reason=mark.reason,
        excess=round(asked - after, 4) or None,
    )
    if mark.is_late_rule:
        return replace(change, late_rule="waived" if mark.score is None else "charged")
    return change
