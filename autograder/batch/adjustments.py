"""What the rows of adjustments.csv do to the judge's verdict."""

from collections.abc import Sequence

from msgspec import Struct, field
from msgspec.structs import replace

from autograder.result import Adjustment, Concern, ProblemResult, Result, Standing, Status

_ADVICE = "To keep it, edit its reason in adjustments.csv. Otherwise correct or delete its row."


class Basis(Struct, frozen=True, kw_only=True):
    """How things stood when a row was written."""

    work: str  # a digest of the submission's contents
    out_of: float
    before: float | None = field(name="beneath")  # the score without this row
    is_relative: bool
    is_share: bool = False


class AdjustmentRow(Struct, frozen=True, kw_only=True):
    """One row of adjustments.csv, or what the late rule asks for one student."""

    problem: str | None  # None for the total
    score: float | None  # None accepts the judge's score
    is_relative: bool = False  # the score is added to the one before it
    is_share: bool = False  # the score is a share of `out_of`: 0.1 for 10%
    is_late_rule: bool = False  # with no score, the rule is waived
    out_of: float
    reason: str
    basis: Basis | None = None  # None until the row has met a verdict

    @property
    def points(self) -> float:
        return round((self.score or 0.0) * (self.out_of if self.is_share else 1), 4)

    @property
    def sets_score(self) -> bool:
        return self.score is not None and not self.is_relative


def adjusted(verdict: Result, rows: Sequence[AdjustmentRow], work: str) -> Result:
    """A row that cannot be used sends the submission to review."""
    result, unused = verdict, []
    for row in sorted(rows, key=_order):
        if row.is_late_rule:
            result = _with_late_rule(result, row)
        elif cause := _why_unused(row, _basis(row, result, work)):
            unused.append(f"{row.problem or 'the total'}: {cause}")
        else:
            result = _applied(result, row)
    concerns = [
        Concern(reason=f"An adjustment is not used for {each}. {_ADVICE}") for each in unused
    ]
    review = (*result.review, *concerns)
    status = Standing.NEEDS_REVIEW if review else Standing.GRADED
    return replace(result, review=review, status=status, unused_adjustments=tuple(unused))


def with_bases(
    rows: Sequence[AdjustmentRow], verdict: Result, work: str
) -> tuple[AdjustmentRow, ...]:
    """A row that has no basis yet is taken to be about this verdict."""
    earlier: list[AdjustmentRow] = []
    for row in sorted(rows, key=_order):
        basis = row.basis or _basis(row, adjusted(verdict, earlier, work), work)
        earlier.append(replace(row, basis=basis))
    return tuple(earlier)


def _order(row: AdjustmentRow) -> tuple[bool, bool, bool, float]:
    """Accept the judge's scores, then set the problems, then the total. Changes go on top.

    Penalties come before bonuses, so that a bonus is not lost at the maximum and then charged for.
    """
    return row.score is not None, row.problem is None, row.is_relative, row.points


def _basis(row: AdjustmentRow, result: Result, work: str) -> Basis:
    before = _score_of(result, row.problem)
    if before is not None and row.problem is None and row.score is None:
        # It accepts the judge's part of the total. Written answers may be marked later.
        before = round(before - sum(each.score for each in result.problems if each.answer), 4)
    return Basis(
        work=work,
        out_of=row.out_of,
        before=before,
        is_relative=row.is_relative,
        is_share=row.is_share,
    )


def _score_of(result: Result, problem: str | None) -> float | None:
    if problem is None or result.score is None:
        return result.score
    return next((each.score for each in result.problems if each.name == problem), None)


def _why_unused(row: AdjustmentRow, now: Basis) -> str | None:
    then = row.basis or now
    if now.before is None and (row.problem or not row.sets_score):
        return "this work is not graded, so give a score for the total, without + or -"
    if (then.work, then.out_of) != (now.work, now.out_of):
        return "the submission or the points have changed since it was made"
    if then.is_relative and not now.is_relative:
        size = f"{100 * (row.score or 0):g}%" if then.is_share else f"{row.score:g}"
        return f"Excel may have removed its +. If so, move {size} to the column 'change'"
    if then.is_share and not now.is_share:
        return f"Excel may have removed its %. If so, write {100 * row.points:g}% again"
    if then.before != now.before and not row.is_relative:
        old, new = ("blank" if each.before is None else f"{each.before:g}" for each in (then, now))
        return f"the score that it replaced has changed from {old} to {new}"
    return None


def _applied(result: Result, row: AdjustmentRow) -> Result:
    adjustment = _adjustment(row, result)
    problems = tuple(
        _rescored(problem, row, adjustment.after) if problem.name == row.problem else problem
        for problem in result.problems
    )
    return replace(
        result,
        problems=problems,
        score=round(sum(each.score for each in problems), 4) if row.problem else adjustment.after,
        review=_still_to_review(result, row),
        adjustments=(*result.adjustments, adjustment),
    )


def _rescored(problem: ProblemResult, row: AdjustmentRow, score: float) -> ProblemResult:
    status = Status.MARKED if problem.answer and row.sets_score else problem.status
    return replace(problem, score=score, status=status)


def _with_late_rule(result: Result, row: AdjustmentRow) -> Result:
    """The rule holds for whatever work is there. It waits while the score is blank."""
    result = replace(result, late=True)
    return result if result.score is None else _applied(result, row)


def _still_to_review(result: Result, row: AdjustmentRow) -> tuple[Concern, ...]:
    if row.is_relative:  # a late penalty does not say that anyone has looked at the work
        return result.review
    # An unmarked answer has no score to accept.
    waiting = {each.name for each in result.unmarked} if row.score is None else set()
    return tuple(
        each
        for each in result.review
        if row.problem not in (None, each.problem) or each.problem in waiting
    )


def _adjustment(row: AdjustmentRow, result: Result) -> Adjustment:
    before, asked = _score_of(result, row.problem), row.points
    if not row.sets_score:
        assert before is not None, "`_why_unused` keeps such a row from a blank score"
        asked = round(before + asked, 4)
    after = float(min(max(asked, 0), row.out_of))
    adjustment = Adjustment(
        problem=row.problem,
        before=before,
        after=after,
        reason=row.reason,
        excess=round(asked - after, 4) or None,
    )
    if row.is_late_rule:
        return replace(adjustment, late_rule="waived" if row.score is None else "charged")
    return adjustment
