"""What students start from: the solution, with its marked regions taken out."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import decode_source

import nbformat
from nbconvert.preprocessors import ClearOutputPreprocessor

from autograder.assignment.declaration import SOLUTION_WORDS, Assignment
from autograder.key.key import Key
from autograder.kinds.kind import ProblemCases
from autograder.kinds.written import WrittenCases
from autograder.loading import read_notebook
from autograder.loading.markers import strip
from autograder.loading.reading import NOTEBOOK, SCRIPT, read_sources, stem
from autograder.program import Source
from autograder.release.check_cells import with_checks
from autograder.release.preprocessors import ClearBlocks, ClearSolutions

# The instructor's own kernel will not exist on a student's computer.
_METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python"},
}


@dataclass(frozen=True, kw_only=True)
class Starter:
    name: str  # of its file or, for a folder, of what holds all the work
    files: dict[str, bytes]
    to_write: list[str]  # the files that had a solution taken out
    master_name: str
    master: list[Source]
    solutions: list[str]  # the text of each region that was taken out


def make_starter(assignment: Assignment, key: Key, first_cell: str = "") -> Starter:
    """A folder keeps its layout, and those of its files that are not code stay as they are."""
    files, masters = {}, []
    solutions: dict[str, list[str]] = {}
    for file, data in assignment.solution_files().items():
        name = file if assignment.has_solution_folder else _starter_name(assignment.name, file)
        if not (NOTEBOOK.search(file) or SCRIPT.search(file)):
            files[name] = data
            continue
        masters += (master := read_sources(file, data))
        if NOTEBOOK.search(file):
            notebook, solutions[name] = cleared_notebook(file, data, key.problems)
            opening = [nbformat.v4.new_code_cell(first_cell)] if first_cell else []
            if solutions[name] or not assignment.has_solution_folder:
                notebook.cells = opening + with_checks(notebook.cells, master, key)
            text = _saved(notebook)
        else:
            stripped = strip(decode_source(data), file)
            text, solutions[name] = _without_encoding_line(stripped.text), stripped.solutions
        files[name] = text.encode(errors="replace")
    to_write = [name for name, found in solutions.items() if found]
    return Starter(
        name=posixpath.commonpath(to_write or files) or ".",
        files=files,
        to_write=to_write,
        master_name=posixpath.basename(assignment.solution.rstrip("/")),
        master=masters,
        solutions=[each for found in solutions.values() for each in found],
    )


def cleared_notebook(
    file: str, data: bytes, problems: Sequence[ProblemCases] = ()
) -> tuple[nbformat.NotebookNode, list[str]]:
    """The notebook without solutions, outputs or metadata, and the solutions that it held."""
    notebook = read_notebook(data)
    solutions: list[str] = []
    notebook.cells = [cell for cell in notebook.cells if "cell_type" in cell]
    resources = {
        "file": file,
        "solutions": solutions,
        "problems": [each.name for each in problems if each.is_cell],
        "written": [each.name for each in problems if isinstance(each, WrittenCases)],
    }
    for step in (ClearBlocks, ClearSolutions, ClearOutputPreprocessor):
        notebook, _ = step().preprocess(notebook, resources)
    notebook.metadata = nbformat.from_dict(_METADATA)
    notebook.cells = [cell for cell in notebook.cells if cell.source.strip()]
    return notebook, solutions


def _starter_name(assignment: str, file: str) -> str:
    """The solution's own name, by which other files may import it, unless that says "solution"."""
    name = assignment if SOLUTION_WORDS.search(file) else stem(file)
    return re.sub(r"\W+", "_", name) + (".ipynb" if NOTEBOOK.search(file) else ".py")


def _saved(notebook: nbformat.NotebookNode) -> str:
    for number, cell in enumerate(notebook.cells, start=1):
        cell.id = f"cell-{number}"  # in place of random ids, so that a release is repeatable
    return str(nbformat.v4.writes(notebook)) + "\n"


def _without_encoding_line(text: str) -> str:
    """The starter is saved as UTF-8, whatever the solution declared."""
    return re.sub(r"\A((?:#.*\n)?)#.*coding[:=].*\n", r"\1", text)
