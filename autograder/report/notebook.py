"""The student's own notebook, with feedback under the definitions that it concerns."""

import base64
import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from nbformat import NotebookNode

from autograder.loading import UnreadableCode, read_notebook
from autograder.loading.reading import NOTEBOOK
from autograder.program import Location
from autograder.report.cells import cell_html
from autograder.report.feedback import Feedback, feedback_on_each, notes_on
from autograder.report.pages import card
from autograder.report.pictures import picture
from autograder.report.templating import render
from autograder.report.terminal import problem_text, summary_text
from autograder.result import ProblemResult, Result
from autograder.submission import Submission

TAG = "autograder-feedback"
Piece = NotebookNode | Feedback


def annotated(submission: Submission, result: Result) -> dict[str, bytes]:
    """The files by suffix, ".ipynb" and ".html". There are none without a readable notebook."""
    for path in _notebooks(submission, result):
        try:
            notebook = read_notebook(submission.files[path])
        except UnreadableCode:
            continue
        each = feedback_on_each(result)
        pieces = list(_interleaved(notebook.cells, path, each))
        files = {
            ".ipynb": _as_notebook(notebook, pieces, result),
            ".html": _as_page(pieces, result, each),
        }
        return {suffix: text.encode() for suffix, text in files.items()}
    return {}


def _location(problem: ProblemResult) -> Location | None:
    return problem.failure.location if problem.failure else None


def _notebooks(submission: Submission, result: Result) -> list[str]:
    """The one with the most feedback first, and hidden copies such as checkpoints last."""
    mentions = Counter(place.file for place in map(_location, result.problems) if place)
    paths = filter(NOTEBOOK.search, submission.files)
    return sorted(paths, key=lambda path: (-mentions[path], "/." in f"/{path}", path))


def _interleaved(
    cells: Sequence[NotebookNode], path: str, each: Sequence[Feedback]
) -> Iterator[Piece]:
    """Feedback on code in another file has no cell to follow, so it goes at the top."""
    under: dict[int | None, list[Feedback]] = defaultdict(list)
    for feedback in each:
        if not feedback.is_brief:
            place = _location(feedback.problem)
            under[place.cell if place and place.file == path else None].append(feedback)
    yield from under[None]
    for number, cell in enumerate(cells, start=1):
        if cell.metadata != {"tags": [TAG]}:  # left from an earlier round of feedback
            yield cell
        yield from under[number]


def _as_page(pieces: Sequence[Piece], result: Result, each: Sequence[Feedback]) -> str:
    blocks = [card(p) if isinstance(p, Feedback) else cell_html(p) for p in pieces]
    return render("notebook.html", result=result, notes=notes_on(result), each=each, blocks=blocks)


def _as_notebook(notebook: NotebookNode, pieces: Sequence[Piece], result: Result) -> str:
    """Feedback goes in text cells, since Jupyter strips the styles from an untrusted notebook."""
    cells = [_text_cell(0, f"## Feedback\n\n{_fenced(summary_text(result))}")]
    for number, piece in enumerate(pieces, start=1):
        cells.append(_text_cell(number, _markdown(piece)) if isinstance(piece, Feedback) else piece)
    return json.dumps({**notebook, "cells": cells}, indent=1) + "\n"


def _text_cell(number: int, source: str) -> NotebookNode:
    metadata = {"tags": [TAG]}
    return NotebookNode(
        cell_type="markdown", id=f"feedback-{number}", metadata=metadata, source=source
    )


def _markdown(feedback: Feedback) -> str:
    problem = feedback.problem
    parts = [f"### Feedback on `{problem.name}`", _fenced(problem_text(problem))]
    if svg := picture(feedback):
        address = f"data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}"
        parts.append(f'<img alt="A picture of this failure" src="{address}">')
    return "\n\n".join(parts)


def _fenced(text: str) -> str:
    """The fence is longer than any run of backticks inside, so nothing inside can close it."""
    fence = "```" + max(re.findall(r"`*", text))
    return f"{fence}text\n{text}\n{fence}"
