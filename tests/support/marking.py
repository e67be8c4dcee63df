"""A class with code, a test cell and a written answer, and a marker who needs no browser."""

import re
from contextlib import contextmanager
from http.client import HTTPConnection
from typing import NamedTuple
from urllib.parse import urlencode, urlsplit

import lms_downloads as lms
import nbformat
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output
from small_course import DECLARATION, IN_REVIEW, RIGHT, WRONG, Course

from autograder.review.server import running

SCRIPT = "<script>document.title='ran'</script><img src=x onerror=\"document.title='ran'\">"
PICTURE = (
    '<svg xmlns="http://www.w3.org/2000/svg" width="90" height="40" '
    'onload="top.document.title=\'ran\'"><circle cx="20" cy="20" r="15"/></svg>'
)
PROBLEMS = """problems += [
    Tests("test_square", points=2),
    Written("why", points=4, rubric={"Names the chain rule": 3, "Adds the paths": 1}),
]
assignment ="""


def notebook(code, answer):
    cells = [
        new_code_cell(code),
        new_code_cell("assert square_backward(2.0, 3.0) == 12", metadata={"tags": ["test_square"]}),
        new_markdown_cell("Why does backward multiply by `upstream`?"),
        new_markdown_cell(answer, metadata={"tags": ["why"]})
        if isinstance(answer, str)
        else answer,
    ]
    return nbformat.writes(new_notebook(cells=cells))


def _hostile():
    svg = new_output("display_data", {"image/svg+xml": PICTURE, "text/html": SCRIPT})
    outputs = [new_output("stream", text=SCRIPT), svg]
    return new_code_cell(f"# {SCRIPT}", metadata={"tags": ["why"]}, outputs=outputs)


WORK = [
    notebook(
        RIGHT, r"By the chain rule, $\frac{dL}{dx} = \frac{dL}{dy}\frac{dy}{dx}$, on all paths."
    ),
    notebook(WRONG, f"It is the chain rule. {SCRIPT}"),
    notebook(f"# {SCRIPT}\n{IN_REVIEW}", _hostile()),
    notebook(IN_REVIEW, "I do not know."),
    '{"cells": [',
]
PEOPLE = lms.students(*({"work.ipynb": text.encode()} for text in WORK))


def course_in(root):
    """Its download and its gradebook are Canvas's."""
    course = Course(root)
    course.declare(DECLARATION.replace("assignment =", PROBLEMS))
    master = notebook(RIGHT, "The chain rule multiplies along a path, and adds the paths.")
    (course.assignment / "master.ipynb").write_text(master)
    course.submissions = lms.write_folder(root / "download", lms.canvas(PEOPLE))
    (root / "gradebook.csv").write_bytes(lms.canvas_gradebook(PEOPLE, "small", "16.00"))
    return course


class Reply(NamedTuple):
    status: int
    text: str

    @property
    def seen(self):
        """What the page's own form would send, to say which state it showed."""
        return re.findall(
            r'<form method="post"(?![^>]*action)[^>]*>\s*<[^>]*value="(\w+)"', self.text
        )[0]


class Marker:
    def __init__(self, address):
        self.address = address

    def ask(self, path, form=None, **headers):
        parts = urlsplit(self.address)
        connection = HTTPConnection(parts.netloc)
        headers["Content-Type"] = "application/x-www-form-urlencoded"
        body = urlencode(form, doseq=True) if form else None
        target = path if path.startswith("/") else parts.path + path
        connection.request("POST" if form else "GET", target, body, headers)
        with connection.getresponse() as response:
            return Reply(response.status, response.read().decode(errors="replace"))

    def save(self, path, **form):
        """Open a page, and send its form."""
        return self.ask(path, {"seen": self.ask(path).seen} | form)

    def scores(self):
        rows = [line.split(",") for line in self.ask("files/grades.csv").text.splitlines()[1:]]
        return {row[0]: row[2] for row in rows if row[1] == "graded"}


@contextmanager
def marking(out):
    with running(out) as (address, _):
        yield Marker(address)
