"""The pages for written answers: one answer against the rubric, and the rubric itself."""

import re
from collections import Counter

from flask import Blueprint, abort, redirect, request, url_for
from flask.typing import ResponseReturnValue
from markupsafe import Markup
from nbformat import NotebookNode

from autograder.batch.fingerprints import digest
from autograder.batch.written import WrittenMark
from autograder.errors import UserError
from autograder.report.cells import cell_html
from autograder.review.desk import Case, Desk
from autograder.review.forms import current_desk, page, points_in, require_unchanged, words_in

OFFERED_COMMENTS = 50
_PASTED_PICTURE = re.compile(r"!\[[^\]\n]{0,200}\]\(attachment:[^)\n]{0,200}\)")

pages = Blueprint("answers", __name__)


@pages.get("/next/<path:problem>")
def following(problem: str) -> ResponseReturnValue:
    return redirect(_next_unmarked(current_desk(), _known(problem), after=0))


@pages.route("/answer/<path:problem>/<int:number>", methods=["GET", "POST"])
def answer(problem: str, number: int) -> ResponseReturnValue:
    """An answer goes by its number, so that the address names nobody."""
    desk, refusal = current_desk(), None
    students = list(desk.answers[_known(problem)])
    if not 1 <= number <= len(students):
        abort(404)
    student = students[number - 1]
    if request.method == "POST":
        try:
            with desk.changing():
                require_unchanged(_state_of(desk, problem, student))
                desk.marks.sheet.save_mark(problem, student, _mark_in_form(desk, problem, student))
            return redirect(_next_unmarked(desk, problem, after=number), 303)
        except UserError as error:
            refusal = error
    sheet, done, case = desk.marks.sheet, desk.marked(problem), Case(student, problem)
    marks, judged = sheet.marks(problem), desk.judged(case)
    mark = marks.get(student) if student in done else None
    comments = Counter(each.comment for each in marks.values() if each.comment)
    return page(
        "answer",
        refusal,
        question=desk.questions[problem],
        number=number,
        total=len(students),
        done=len(done),
        answer=judged and judged.answer,
        names=request.args.get("names"),
        verdict=desk.records[student].verdict,
        rubric=sheet.rubric(problem),
        mark=mark,
        award=mark and sheet.awards(student)[problem],
        is_outdated=student in marks and student not in done,
        ruling=desk.ruling(case),
        comments=[text for text, _ in comments.most_common(OFFERED_COMMENTS)],
        seen=_state_of(desk, problem, student),
        markdown=_markdown,
    )


def _mark_in_form(desk: Desk, problem: str, student: str) -> WrittenMark:
    sheet, most = desk.marks.sheet, desk.points[problem]
    rubric, ticked = sheet.rubric(problem), request.form.getlist("item")
    items = [text for turn, text in enumerate(rubric) if str(turn) in ticked]
    score, comment = points_in("score", 0, most), words_in("comment")
    match request.form.get("do"):
        case "all":
            items = [x for x, points in rubric.items() if points > 0 or (x in items and not points)]
            score = None
        case "none":
            items = [text for text in items if rubric[text] <= 0]
            score = 0.0 if sheet.start(problem) else None
        case _ if not items and score is None:
            # Or one Enter too many would give the next student a mark.
            raise UserError("Tick an item or give a score. For no marks, press 0.")
    answer = desk.answers[problem][student]
    return WrittenMark(answer=answer, items=tuple(items), score=score, comment=comment)


def _state_of(desk: Desk, problem: str, student: str) -> str:
    """The items' points are left out: a mark follows them in any case."""
    sheet, answer = desk.marks.sheet, desk.answers[problem].get(student)
    return digest(student, answer, sheet.marks(problem).get(student), list(sheet.rubric(problem)))


def _next_unmarked(desk: Desk, problem: str, after: int) -> str:
    done, numbered = desk.marked(problem), list(enumerate(desk.answers[problem], start=1))
    for number, student in numbered[after:] + numbered[:after]:
        if student not in done:
            names = request.args.get("names")
            return url_for(".answer", problem=problem, number=number, names=names)
    return url_for(".rubric", problem=problem)


@pages.route("/rubric/<path:problem>", methods=["GET", "POST"])
def rubric(problem: str) -> ResponseReturnValue:
    desk, refusal = current_desk(), None
    _known(problem)
    back = request.args.get("back", type=int)
    if request.method == "POST":
        try:
            with desk.changing():
                require_unchanged(digest(list(desk.marks.sheet.rubric(problem).items())))
                desk.marks.sheet.save_rubric(problem, _rubric_in_form(desk, problem))
            goal = url_for(".answer" if back else ".rubric", problem=problem, number=back)
            return redirect(goal, 303)
        except UserError as error:
            refusal = error
    sheet, done = desk.marks.sheet, desk.marked(problem)
    marks = {student: mark for student, mark in sheet.marks(problem).items() if student in done}
    scores = sheet.scores(problem, marks)
    return page(
        "rubric",
        refusal,
        question=desk.questions[problem],
        rubric=sheet.rubric(problem),
        start=sheet.start(problem),
        uses=Counter(text for mark in marks.values() for text in mark.items),
        scores=[scores.get(student) for student in desk.answers[problem]],
        done=len(done),
        back=back,
        seen=digest(list(sheet.rubric(problem).items())),
        markdown=_markdown,
    )


def _rubric_in_form(desk: Desk, problem: str) -> dict[str, float]:
    most, sheet = desk.points[problem], desk.marks.sheet
    used = {text for mark in sheet.marks(problem).values() for text in mark.items}
    rubric = {}
    for turn, text in enumerate(sheet.rubric(problem)):
        if (points := points_in(f"points-{turn}", -most, most)) is not None:
            rubric[text] = points
        elif text in used or text in sheet.declared(problem):
            raise UserError(f"{text!r} cannot be removed, as it is declared or in use. Give it 0.")
    text, points = words_in("text"), points_in("points", -most, most)
    if text in rubric or (points is not None and not text):
        raise UserError("Give the new item a text that no other item has.")
    return rubric | ({text: points or 0.0} if text else {})


def _known(problem: str) -> str:
    return problem if problem in current_desk().questions else abort(404)


def _markdown(text: str) -> Markup:
    """Pasted pictures are shown below the text."""
    source = _PASTED_PICTURE.sub("", text)
    return cell_html(NotebookNode(cell_type="markdown", source=source))
