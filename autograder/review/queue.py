"""The pages for code: one case from the queue, and a group that fails in the same way."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from flask import Blueprint, abort, redirect, request, url_for
from flask.typing import ResponseReturnValue

from autograder.batch.ledger import stored_submission
from autograder.errors import UserError
from autograder.report.code import sources_to_show
from autograder.report.feedback import adjustment_text, feedback_on, hint_for
from autograder.report.headlines import headline
from autograder.report.pages import card
from autograder.review.desk import Case, Desk
from autograder.review.forms import current_desk, page, points_in, require_unchanged, words_in

ACCEPTED = "The mark stands."
LISTED = 200  # cases, or groups, on the first page

pages = Blueprint("queue", __name__)


@pages.get("/")
def home() -> ResponseReturnValue:
    desk = current_desk()
    queue = desk.queue()
    waiting = set(queue)
    groups = [(name, x, len(waiting.intersection(x))) for name, x in desk.groups.items()]
    groups.sort(key=lambda group: -group[2])
    return page(
        "home",
        queue=queue,
        groups=groups,
        listed=LISTED,
        doubts=[(x, _group_of(desk, Case(x.students[0], x.problem))) for x in desk.doubts],
        title_of=lambda case: _title(desk, case),
    )


@pages.route("/case", methods=["GET", "POST"])
def case() -> ResponseReturnValue:
    desk, refusal = current_desk(), None
    case = Case(request.args["student"], request.args.get("problem") or None)
    if case.student not in desk.records or (case.problem and not desk.judged(case)):
        abort(404, "There is no such student or problem. Give an id from grades.csv.")
    if request.method == "POST":
        try:
            return redirect(_settle_case(desk, case), 303)
        except UserError as error:
            refusal = error
    queue, result = desk.queue(), desk.result(case.student)
    before, after = _around(desk, queue, case)
    whole = Case(case.student, None)
    return page(
        "case",
        refusal,
        case=case,
        result=result,
        scored=next((x for x in result.problems if x.name == case.problem), result),
        concerns=[x for x in desk.concerns(case.student) if case.problem in (None, x.problem)],
        adjustments=[adjustment_text(each) for each in result.adjustments],
        rulings=[x for x in desk.marks.rows.get(case.student, ()) if not x.is_relative],
        state_of=lambda problem: desk.state_of([Case(case.student, problem)]),
        can_accept_all=case != whole and sum(x.student == case.student for x in queue) > 1,
        group=_group_of(desk, case),
        left=len(queue),
        previous=before[-1] if before else None,
        following=next(iter(after or before), None),
        **_evidence(desk, case),
    )


def _settle_case(desk: Desk, case: Case) -> str:
    """Gives the address to go on to."""
    with desk.changing():
        require_unchanged(desk.state_of([case]))
        if request.form.get("do") == "undo":
            desk.undo(case)
            return url_for(".case", **case._asdict())
        _rule(desk, [case])
    before, after = _around(desk, desk.queue(), case)
    following = next(iter(after or before), None)
    return url_for(".case", **following._asdict()) if following else url_for(".home")


@pages.route("/group/<name>", methods=["GET", "POST"])
def group(name: str) -> ResponseReturnValue:
    desk, refusal = current_desk(), None
    cases = desk.groups.get(name) or abort(404)
    chosen = {case.student for case in cases if not desk.ruling(case)}
    if request.method == "POST":
        ticked = set(request.form.getlist("student"))
        try:
            with desk.changing():
                chosen &= ticked  # so that saving again replaces no ruling unseen
                require_unchanged(desk.state_of(desk.groups.get(name, ())))
                chosen = ticked
                _rule(desk, [case for case in cases if case.student in ticked])
            return redirect(url_for(".home"), 303)
        except UserError as error:
            refusal = error
    first = cases[0]
    concerns = (x for case in cases for x in desk.concerns(case.student))
    reasons = Counter(x.reason for x in concerns if first.problem in (None, x.problem))
    return page(
        "group",
        refusal,
        cases=cases,
        chosen=chosen,
        title=_title(desk, first),
        scored=desk.judged(first) or desk.records[first.student].verdict,
        reasons=reasons.most_common(),
        doubts=[
            x for x in desk.doubts if x.problem == first.problem and first.student in x.students
        ],
        **_evidence(desk, first),
    )


def _rule(desk: Desk, cases: Sequence[Case]) -> None:
    if not cases:
        raise UserError("Tick at least one student.")
    most = (desk.judged(cases[0]) or desk.records[cases[0].student].verdict).max_score
    score, reason = points_in("score", 0, most), words_in("reason")
    if request.form.get("do") == "accept":
        if score is not None:
            raise UserError("You typed a score. Set it, or clear it to accept the grader's mark.")
        reason = reason or ACCEPTED
    elif score is None or not reason:
        raise UserError("Give a score and a reason. The student will see the reason.")
    desk.rule(cases, score, reason)


def _around(desk: Desk, queue: Sequence[Case], case: Case) -> tuple[list[Case], list[Case]]:
    """The queue before and after the place where this case is, or was."""
    students = {student: turn for turn, student in enumerate(desk.records)}
    problems = {problem: turn for turn, problem in enumerate((*desk.points, None))}

    def place(each: Case) -> tuple[int, int]:
        return students.get(each.student, 0), problems.get(each.problem, 0)

    here = place(case)
    return [x for x in queue if place(x) < here], [x for x in queue if place(x) > here]


def _group_of(desk: Desk, case: Case) -> str | None:
    return next((name for name, cases in desk.groups.items() if case in cases), None)


def _title(desk: Desk, case: Case) -> str:
    problem = desk.judged(case)
    if problem is None:
        return next(x.reason for x in desk.records[case.student].verdict.review if not x.problem)
    hint = hint_for(problem.mistake)
    return hint.title if hint else headline(problem)


def _evidence(desk: Desk, case: Case) -> dict[str, Any]:
    """The student's code, the failing case and the edit that repairs it."""
    record, problem = desk.records[case.student], desk.judged(case)
    if problem and not problem.failure:
        problem = record.verdict.cause_of(problem) or problem
    failure = problem.failure if problem else None
    place = failure.location if failure else None
    submission = stored_submission(desk.folder, record)
    sources, notes = (
        sources_to_show(submission, {place.file} if place else set())
        if submission
        else ([], ["The stored copy is damaged. Run `grade` again to restore it."])
    )
    marked = {(x.file, x.cell, x.line): "suspect" for x in failure.suspects} if failure else {}
    if failure and place:
        is_faulty = failure.line_evidence and not failure.suspects
        marked[place.file, place.cell, place.line] = "faulty" if is_faulty else "suspect"
    return {
        "sources": sources,
        "notes": notes,
        "marked": marked,
        "card": problem and card(replace(feedback_on(problem), listing=())),
        "repair": problem and problem.repair,
    }
