"""The pages for written answers: one answer against the rubric, and the rubric itself."""

import re
from collections import Counter

from flask import Blueprint, abort, redirect, request, url_for
from flask.typing import ResponseReturnValue
from markupsafe import Markup
from nbformat import NotebookNode

from autograder.batch.fingerprints import digest
from autograder.batch.written import MarkedAnswer
from autograder.errors import UserError
from autograder.report.cells import cell_html
from autograder.review.forms import current_marking, page, points_in, require_unchanged, words_in
from autograder.review.marking import Marking, Target

OFFERED_COMMENTS = 50
_PASTED_PICTURE = re.compile(r"!\[[^\]\n]{0,200}\]\(attachment:[^)\n]{0,200}\)")

pages = Blueprint("answers", __name__)


@pages.get("/next/<path:problem>")
def following(problem: str) -> ResponseReturnValue:
    return redirect(_next_unmarked(current_marking(), _known(problem), after=0))


@pages.route("/answer/<path:problem>/<int:number>", methods=["GET", "POST"])
def answer(problem: str, number: int) -> ResponseReturnValue:
    """An answer goes by its number, so that the address names nobody."""
    marking, refusal = current_marking(), None
    students = list(marking.answers[_known(problem)])
    if not 1 <= number <= len(students):
        abort(404)
    student = students[number - 1]
    if request.method == "POST":
        try:
            with marking.changing():
                require_unchanged(_state_of(marking, problem, student))
                marked = _answer_in_form(marking, problem, student)
                marking.written.save_answer(problem, student, marked)
            return redirect(_next_unmarked(marking, problem, after=number), 303)
        except UserError as error:
            refusal = error
    written, done, target = marking.written, marking.marked(problem), Target(student, problem)
    all_saved, judged = written.answers(problem), marking.judged(target)
    saved = all_saved.get(student) if student in done else None
    comments = Counter(each.comment for each in all_saved.values() if each.comment)
    return page(
        "answer",
        refusal,
        question=marking.questions[problem],
        number=number,
        total=len(students),
        done=len(done),
        answer=judged and judged.answer,
        names=request.args.get("names"),
        student=student,
        rubric=written.rubric(problem),
        saved=saved,
        score=saved and written.score(problem, saved),
        is_outdated=student in all_saved and student not in done,
        row=marking.deciding_row(target),
        comments=[text for text, _ in comments.most_common(OFFERED_COMMENTS)],
        seen=_state_of(marking, problem, student),
        markdown=_markdown,
    )


def _answer_in_form(marking: Marking, problem: str, student: str) -> MarkedAnswer:
    written, most = marking.written, marking.points[problem]
    rubric, ticked = written.rubric(problem), request.form.getlist("item")
    items = [text for index, text in enumerate(rubric) if str(index) in ticked]
    score, comment = points_in("score", 0, most), words_in("comment")
    match request.form.get("do"):
        case "all":
            items = [x for x, points in rubric.items() if points > 0 or (x in items and not points)]
            score = None
        case "none":
            items = [text for text in items if rubric[text] <= 0]
            score = 0.0 if written.start(problem) else None
        case _ if not items and score is None:
            # Or one Enter too many would give the next student a score.
            raise UserError("Tick an item or give a score. For no points, press 0.")
    fingerprint = marking.answers[problem][student]
    return MarkedAnswer(fingerprint=fingerprint, items=tuple(items), score=score, comment=comment)


def _state_of(marking: Marking, problem: str, student: str) -> str:
    """The items' points are left out: a score follows them in any case."""
    written, answer = marking.written, marking.answers[problem].get(student)
    saved = written.answers(problem).get(student)
    return digest(student, answer, saved, list(written.rubric(problem)))


def _next_unmarked(marking: Marking, problem: str, after: int) -> str:
    done, numbered = marking.marked(problem), list(enumerate(marking.answers[problem], start=1))
    for number, student in numbered[after:] + numbered[:after]:
        if student not in done:
            names = request.args.get("names")
            return url_for(".answer", problem=problem, number=number, names=names)
    return url_for(".rubric", problem=problem)


@pages.route("/rubric/<path:problem>", methods=["GET", "POST"])
def rubric(problem: str) -> ResponseReturnValue:
    marking, refusal = current_marking(), None
    _known(problem)
    back = request.args.get("back", type=int)
    if request.method == "POST":
        try:
            with marking.changing():
                require_unchanged(digest(list(marking.written.rubric(problem).items())))
                marking.written.save_rubric(problem, _rubric_in_form(marking, problem))
            goal = url_for(".answer" if back else ".rubric", problem=problem, number=back)
            return redirect(goal, 303)
        except UserError as error:
            refusal = error
    written, done = marking.written, marking.marked(problem)
    all_saved = {student: x for student, x in written.answers(problem).items() if student in done}
    scores = {student: written.score(problem, saved) for student, saved in all_saved.items()}
    return page(
        "rubric",
        refusal,
        question=marking.questions[problem],
        rubric=written.rubric(problem),
        start=written.start(problem),
        uses=Counter(text for saved in all_saved.values() for text in saved.items),
        scores=[scores.get(student) for student in marking.answers[problem]],
        done=len(done),
        back=back,
        seen=digest(list(written.rubric(problem).items())),
        markdown=_markdown,
    )


def _rubric_in_form(marking: Marking, problem: str) -> dict[str, float]:
    most, written = marking.points[problem], marking.written
    used = {text for saved in written.answers(problem).values() for text in saved.items}
    rubric = {}
    for index, text in enumerate(written.rubric(problem)):
        if (points := points_in(f"points-{index}", -most, most)) is not None:
            rubric[text] = points
        elif text in used or text in written.declared(problem):
            raise UserError(f"{text!r} cannot be removed, as it is declared or in use. Give it 0.")
    text, points = words_in("text"), points_in("points", -most, most)
    if text in rubric or (points is not None and not text):
        raise UserError("Give the new item a text that no other item has.")
    return rubric | ({text: points or 0.0} if text else {})


def _known(problem: str) -> str:
    return problem if problem in current_marking().questions else abort(404)


def _markdown(text: str) -> Markup:
    """Pasted pictures are shown below the text."""
    source = _PASTED_PICTURE.sub("", text)
    return cell_html(NotebookNode(cell_type="markdown", source=source))
