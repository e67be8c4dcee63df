"""The file that students start from: the solution, with its marked regions taken out."""

import re
from dataclasses import dataclass
from importlib.util import decode_source

import nbformat
from nbconvert.preprocessors import ClearOutputPreprocessor

from autograder.assignment.declaration import Assignment
from autograder.key.key import Key
from autograder.loading import read_notebook
from autograder.loading.reading import NOTEBOOK, read_sources, stem
from autograder.program import Source
from autograder.release.check_cells import with_checks
from autograder.release.markers import strip
from autograder.release.preprocessors import ClearBlocks, ClearSolutions

_SOLUTION_WORDS = re.compile("master|solution|answer|solved|instructor", re.IGNORECASE)
# The instructor's own kernel will not exist on a student's computer.
_METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python"},
}


@dataclass(frozen=True, kw_only=True)
class Starter:
    name: str
    content: bytes
    master_name: str
    master: list[Source]
    solutions: list[str]  # the text of each region that was taken out


def make_starter(assignment: Assignment, key: Key, first_cell: str = "") -> Starter:
    ((file, data),) = assignment.solution_files().items()
    master = read_sources(file, data)
    if NOTEBOOK.search(file):
        notebook, solutions = cleared_notebook(file, data)
        opening = [nbformat.v4.new_code_cell(first_cell)] if first_cell else []
        notebook.cells = opening + with_checks(notebook.cells, master, key)
        text = _saved(notebook)
    else:
        stripped = strip(decode_source(data), file)
        text, solutions = _without_encoding_line(stripped.text), stripped.solutions
    return Starter(
        name=_starter_name(assignment.name, file),
        content=text.encode(errors="replace"),
        master_name=file,
        master=master,
        solutions=solutions,
    )


def cleared_notebook(file: str, data: bytes) -> tuple[nbformat.NotebookNode, list[str]]:
    """The notebook without solutions, outputs or metadata, and the solutions that it held."""
    notebook = read_notebook(data)
    solutions: list[str] = []
    notebook.cells = [cell for cell in notebook.cells if "cell_type" in cell]
    for step in (ClearBlocks, ClearSolutions, ClearOutputPreprocessor):
        notebook, _ = step().preprocess(notebook, {"file": file, "solutions": solutions})
    notebook.metadata = nbformat.from_dict(_METADATA)
    notebook.cells = [cell for cell in notebook.cells if cell.source.strip()]
    return notebook, solutions


def _starter_name(assignment: str, file: str) -> str:
    """The solution's own name, by which other files may import it, unless that says "solution"."""
    name = assignment if _SOLUTION_WORDS.search(file) else stem(file)
    return re.sub(r"\W+", "_", name) + (".ipynb" if NOTEBOOK.search(file) else ".py")


def _saved(notebook: nbformat.NotebookNode) -> str:
    for number, cell in enumerate(notebook.cells, start=1):
        cell.id = f"cell-{number}"  # in place of random ids, so that a release is repeatable
    return str(nbformat.v4.writes(notebook)) + "\n"


def _without_encoding_line(text: str) -> str:
    """The starter is saved as UTF-8, whatever the solution declared."""
    return re.sub(r"\A((?:#.*\n)?)#.*coding[:=].*\n", r"\1", text)
