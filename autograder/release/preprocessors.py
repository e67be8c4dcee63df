"""The nbconvert preprocessors that turn a master notebook into a starter."""

from typing import Any

from nbconvert.preprocessors import Preprocessor
from nbformat import NotebookNode

from autograder.loading.markers import CODE_STUB, TEXT_STUB, strip
from autograder.loading.roles import Cell, cells_of

# "file" names the master, and "solutions" gathers what is taken out. "problems" are the names that
# cells keep as tags, and "written" are those of written answers.
Resources = dict[str, Any]


class ClearBlocks(Preprocessor):
    """Take out Otter's raw cells, and all that is for staff. Only tags are kept of the roles."""

    def preprocess(self, nb: NotebookNode, resources: Resources) -> tuple[NotebookNode, Resources]:
        cells = [cell for cell in cells_of(resources["file"], nb.cells) if cell.is_released]
        for cell in cells:
            names = [name for name in cell.names if name in resources["problems"]]
            cell.written_for = next((x for x in names if x in resources["written"]), "")
            cell.node.metadata = NotebookNode(is_solution=cell.is_marked_solution, names=names)
        nb.cells = [cell.node for cell in cells]
        return nb, resources


class ClearSolutions(Preprocessor):
    def preprocess_cell(
        self, cell: NotebookNode, resources: Resources, index: int
    ) -> tuple[NotebookNode, Resources]:
        is_code, names = cell.cell_type == "code", cell.metadata.names
        stripped = strip(cell.source, Cell(cell, resources["file"]).place, is_code=is_code)
        if cell.metadata.is_solution and not stripped.solutions:
            stripped.solutions = [cell.source]
            stripped.lines = list(CODE_STUB if is_code else TEXT_STUB)
        cell.source, cell.metadata = stripped.text, NotebookNode({"tags": names} if names else {})
        resources["solutions"] += stripped.solutions
        # A picture pasted into a solution is stored apart from the text.
        attached = (cell.pop("attachments", None) or {}).items()
        if shown := {name: data for name, data in attached if _shows(cell.source, name)}:
            cell.attachments = shown
        return cell, resources


def _shows(source: str, attachment: str) -> bool:
    return f"attachment:{attachment}" in source.replace("%20", " ")
