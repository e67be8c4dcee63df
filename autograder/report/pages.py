"""Feedback as HTML."""

from markupsafe import Markup

from autograder.report.feedback import Feedback, feedback_on, feedback_on_each, notes_on
from autograder.report.pictures import picture
from autograder.report.templating import render
from autograder.report.terminal import summary_text
from autograder.result import ProblemResult, Result


def student_page(result: Result) -> str:
    """One self-contained file, which runs no script and loads nothing."""
    each = feedback_on_each(result)
    cards = [card(feedback) for feedback in each if not feedback.is_brief]
    return render("student.html", result=result, notes=notes_on(result), each=each, cards=cards)


def problem_html(problem: ProblemResult, cause: ProblemResult | None = None) -> str:
    """A fragment for Jupyter and Colab. It takes its colours from the page around it."""
    cards = [card(feedback_on(each)) for each in (problem, cause) if each]
    return render("fragment.html", cards=cards)


def result_html(result: Result) -> str:
    """The same for all problems: each failure in full, then every problem's score and the total."""
    cards = [card(feedback) for feedback in feedback_on_each(result) if not feedback.is_brief]
    return render("fragment.html", cards=cards, summary=summary_text(result))


def card(feedback: Feedback) -> Markup:
    return Markup(render("card.html", feedback=feedback, picture=picture(feedback)))
