"""The pages for code: one review from the queue, and a group that fails in the same way."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from flask import Blueprint, abort, redirect, request, url_for
from flask.typing import ResponseReturnValue

from autograder.batch.records import stored_submission
from autograder.errors import UserError
from autograder.program import Source
from autograder.report.code import sources_to_show
from autograder.report.feedback import adjustment_text, feedback_on, hint_for
from autograder.report.headlines import headline
from autograder.report.pages import card
from autograder.result import Failure, Symptom
from autograder.review.forms import current_marking, page, points_in, require_unchanged, words_in
from autograder.review.marking import Marking, Target

ACCEPTED = "The score stands."
LISTED = 200  # reviews, or groups, on the first page

pages = Blueprint("queue", __name__)


@pages.get("/")
def home() -> ResponseReturnValue:
    marking = current_marking()
    queue = marking.queue()
    waiting = set(queue)
    groups = [(name, x, len(waiting.intersection(x))) for name, x in marking.groups.items()]
    groups.sort(key=lambda group: -group[2])
    return page(
        "home",
        queue=queue,
        groups=groups,
        listed=LISTED,
        doubts=[(x, _group_of(marking, Target(x.students[0], x.problem))) for x in marking.doubts],
        title_of=lambda target: _title(marking, target),
    )


@pages.route("/review", methods=["GET", "POST"])
def target() -> ResponseReturnValue:
    marking, refusal = current_marking(), None
    target = Target(request.args["student"], request.args.get("problem") or None)
    if target.student not in marking.records or (target.problem and not marking.judged(target)):
        abort(404, "There is no such student or problem. Give an id from grades.csv.")
    if request.method == "POST":
        try:
            return redirect(_save(marking, target), 303)
        except UserError as error:
            refusal = error
    queue, result = marking.queue(), marking.result(target.student)
    before, after = _around(marking, queue, target)
    whole = Target(target.student, None)
    return page(
        "target",
        refusal,
        target=target,
        result=result,
        scored=next((x for x in result.problems if x.name == target.problem), result),
        concerns=[
            x for x in marking.concerns(target.student) if target.problem in (None, x.problem)
        ],
        adjustments=[adjustment_text(each) for each in result.adjustments],
        rows=[x for x in marking.decisions.rows.get(target.student, ()) if not x.is_relative],
        state_of=lambda problem: marking.state_of([Target(target.student, problem)]),
        can_accept_all=target != whole and sum(x.student == target.student for x in queue) > 1,
        group=_group_of(marking, target),
        left=len(queue),
        previous=before[-1] if before else None,
        following=next(iter(after or before), None),
        **_evidence(marking, target),
    )


def _save(marking: Marking, target: Target) -> str:
    """Gives the address to go on to."""
    with marking.changing():
        require_unchanged(marking.state_of([target]))
        if request.form.get("do") == "undo":
            marking.undo(target)
            return url_for(".target", **target._asdict())
        _adjust(marking, [target])
    before, after = _around(marking, marking.queue(), target)
    following = next(iter(after or before), None)
    return url_for(".target", **following._asdict()) if following else url_for(".home")


@pages.route("/group/<name>", methods=["GET", "POST"])
def group(name: str) -> ResponseReturnValue:
    marking, refusal = current_marking(), None
    targets = marking.groups.get(name) or abort(404)
    chosen = {target.student for target in targets if not marking.deciding_row(target)}
    if request.method == "POST":
        ticked = set(request.form.getlist("student"))
        try:
            with marking.changing():
                chosen &= ticked  # so that saving again replaces no row unseen
                require_unchanged(marking.state_of(marking.groups.get(name, ())))
                chosen = ticked
                _adjust(marking, [target for target in targets if target.student in ticked])
            return redirect(url_for(".home"), 303)
        except UserError as error:
            refusal = error
    first = targets[0]
    concerns = (x for target in targets for x in marking.concerns(target.student))
    reasons = Counter(x.reason for x in concerns if first.problem in (None, x.problem))
    return page(
        "group",
        refusal,
        targets=targets,
        chosen=chosen,
        title=_title(marking, first),
        scored=marking.judged(first) or marking.records[first.student].verdict,
        reasons=reasons.most_common(),
        doubts=[
            x for x in marking.doubts if x.problem == first.problem and first.student in x.students
        ],
        **_evidence(marking, first),
    )


def _adjust(marking: Marking, targets: Sequence[Target]) -> None:
    if not targets:
        raise UserError("Tick at least one student.")
    most = (marking.judged(targets[0]) or marking.records[targets[0].student].verdict).max_score
    score, reason = points_in("score", 0, most), words_in("reason")
    if request.form.get("do") == "accept":
        if score is not None:
            raise UserError("You typed a score. Set it, or clear it to accept the grader's score.")
        reason = reason or ACCEPTED
    elif score is None or not reason:
        raise UserError("Give a score and a reason. The student will see the reason.")
    marking.adjust(targets, score, reason)


def _around(
    marking: Marking, queue: Sequence[Target], target: Target
) -> tuple[list[Target], list[Target]]:
    """The queue before and after the place where this target is, or was."""
    students = {student: index for index, student in enumerate(marking.records)}
    problems = {problem: index for index, problem in enumerate((*marking.points, None))}

    def place(each: Target) -> tuple[int, int]:
        return students.get(each.student, 0), problems.get(each.problem, 0)

    here = place(target)
    return [x for x in queue if place(x) < here], [x for x in queue if place(x) > here]


def _group_of(marking: Marking, target: Target) -> str | None:
    return next((name for name, targets in marking.groups.items() if target in targets), None)


def _title(marking: Marking, target: Target) -> str:
    problem = marking.judged(target)
    if problem is None:
        return next(
            x.reason for x in marking.records[target.student].verdict.review if not x.problem
        )
    hint = hint_for(problem.mistake)
    return hint.title if hint else headline(problem)


def _evidence(marking: Marking, target: Target) -> dict[str, Any]:
    """The student's code, the failing case and the edit that repairs it."""
    record, problem = marking.records[target.student], marking.judged(target)
    if problem and not problem.failure:
        problem = record.verdict.cause_of(problem) or problem
    failure = problem.failure if problem else None
    place = failure.location if failure else None
    submission = stored_submission(marking.folder, record)
    sources, notes = (
        sources_to_show(submission, {place.file} if place else set())
        if submission
        else ([], ["The stored copy is damaged. Run `grade` again to restore it."])
    )
    return {
        "sources": sources,
        "notes": notes,
        "highlights": _highlights(failure, sources) if failure else {},
        "card": problem and card(replace(feedback_on(problem), listing=())),
        "repair": problem and problem.repair,
    }


def _highlights(
    failure: Failure, sources: Sequence[Source]
) -> dict[tuple[str, int | None, int], str]:
    """The lines to look at, by file, cell and number."""
    if failure.symptom is Symptom.UNDEFINED and failure.detail:  # it may be there by that name
        name = re.escape(failure.detail.rpartition(".")[2])
        return {
            (source.file, source.cell, number): "suspect"
            for source in sources
            for number, line in enumerate(source.text.split("\n"), start=1)
            if re.match(rf"\s*(def|class)\s+{name}\b", line)
        }
    highlights = {(x.file, x.cell, x.line): "suspect" for x in failure.suspects}
    if place := failure.location:
        is_faulty = failure.blames_its_line
        highlights[place.file, place.cell, place.line] = "faulty" if is_faulty else "suspect"
    return highlights
