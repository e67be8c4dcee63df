"""Feedback as HTML."""

from autograder.report.feedback import feedback_on, feedback_on_each, notes_on
from autograder.report.templating import render
from autograder.result import ProblemResult, Result


def student_page(result: Result) -> str:
    """One self-contained file, which runs no script and loads nothing."""
    return render(
        "student.html", result=result, each=feedback_on_each(result), notes=notes_on(result)
    )


def problem_html(problem: ProblemResult) -> str:
    """A fragment for Jupyter and Colab. It takes its colours from the page around it."""
    return render("fragment.html", feedback=feedback_on(problem))
