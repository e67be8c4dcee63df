"""Notebooks with nbgrader's and Otter's kinds of cell."""

import json

from declaring import declare
from judging import built


def code(source, outputs=(), **metadata):
    return {"cell_type": "code", "source": source, "metadata": metadata, "outputs": list(outputs)}


def text(source, **metadata):
    return {"cell_type": "markdown", "source": source, "metadata": metadata}


def raw(source):
    return {"cell_type": "raw", "source": source, "metadata": {}}


def nbgrader(name, **flags):
    return {"grade_id": name, "grade": False, "solution": False, "locked": False} | flags


def answer(source):
    return code(source, nbgrader=nbgrader("answer", solution=True))


def asserts(name, source, points=1):
    return code(source, nbgrader=nbgrader(name, grade=True, locked=True, points=points))


def prose(name, source, points=1):
    return text(source, nbgrader=nbgrader(name, grade=True, solution=True, points=points))


def block(kind, *cells, settings=""):
    return [raw(f"# BEGIN {kind}\n{settings}"), *cells, raw(f"# END {kind}")]


def notebook(*cells):
    return json.dumps({"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 4})


def handed_in(*cells):
    return {"homework.ipynb": notebook(*(code(x) if isinstance(x, str) else x for x in cells))}


def assignment_of(folder, problems, *cells):
    (folder / "master.ipynb").write_text(notebook(*cells))
    return declare(folder, problems, "", "solution='master.ipynb'")


def key_for(folder, problems, *cells):
    return built(assignment_of(folder, problems, *cells), seed="term")
