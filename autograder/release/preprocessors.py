"""The nbconvert preprocessors that turn a master notebook into a starter."""

import re
from collections.abc import Iterator
from typing import Any

from nbconvert.preprocessors import Preprocessor
from nbformat import NotebookNode, from_dict

from autograder.errors import UserError
from autograder.release.markers import CODE_STUB, TEXT_STUB, strip

Resources = dict[str, Any]  # "file" names the master, and "solutions" gathers what is taken out

_FENCE = re.compile(r"^[ \t]*```otter[ \t]*\n(.*?)^[ \t]*```[ \t]*$", re.MULTILINE | re.DOTALL)
_BLOCK_EDGE = re.compile(r"\s*#+\s*(BEGIN|END)\s*(QUESTION|PROMPT|SOLUTION|TESTS)\b", re.IGNORECASE)
_CONFIG = re.compile(r"\s*#+\s*ASSIGNMENT\s*CONFIG", re.IGNORECASE)
_FOR_STAFF = re.compile(r"\s*(#\s*HIDDEN|##\s*(HIDDEN TEST|IGNORE)\s*##)\s*(\n|$)", re.IGNORECASE)


def number_of(cell: NotebookNode) -> int:
    """Its place in the master, which `read_notebook` put in its id."""
    return int(cell.id.removeprefix("cell-"))


def _place(cell: NotebookNode, resources: Resources) -> str:
    return f"{resources['file']}, cell {number_of(cell)}"


class ClearBlocks(Preprocessor):
    """Otter wraps whole cells in raw `# BEGIN ...` and `# END ...` cells."""

    def preprocess(self, nb: NotebookNode, resources: Resources) -> tuple[NotebookNode, Resources]:
        kept = []
        blocks: list[tuple[str, str]] = []  # those now open, each with its place
        for cell in (part for whole in nb.cells for part in _unfenced(whole)):
            inside = [kind for kind, _ in blocks]
            if cell.cell_type == "raw" and (edge := _edge(cell.source)):
                _follow(edge, blocks, _place(cell, resources))
            elif "TESTS" not in inside and not _is_for_staff(cell):
                if "SOLUTION" in inside and "otter_include" not in _tags(cell):
                    cell.metadata["tags"] = ["solution"]
                kept.append(cell)
        for kind, place in blocks:
            raise UserError(f"{place}: `# BEGIN {kind}` is never ended.")
        nb.cells = kept
        return nb, resources


class ClearSolutions(Preprocessor):
    def preprocess_cell(
        self, cell: NotebookNode, resources: Resources, index: int
    ) -> tuple[NotebookNode, Resources]:
        is_code = cell.cell_type == "code"
        stripped = strip(cell.source, _place(cell, resources), is_code=is_code)
        if _is_solution(cell) and not stripped.solutions:
            stripped.solutions = [cell.source]
            stripped.lines = list(CODE_STUB if is_code else TEXT_STUB)
        cell.source, cell.metadata = stripped.text, NotebookNode()
        resources["solutions"] += stripped.solutions
        # A picture pasted into a solution is stored apart from the text.
        attached = (cell.pop("attachments", None) or {}).items()
        if shown := {name: data for name, data in attached if _shows(cell.source, name)}:
            cell.attachments = shown
        return cell, resources


def _unfenced(cell: NotebookNode) -> Iterator[NotebookNode]:
    """Colab has no raw cells, so Otter lets an `otter` code fence in a text cell stand for one."""
    parts = _FENCE.split(cell.source) if cell.cell_type == "markdown" else []
    if len(parts) < 2:
        yield cell
        return
    for index, part in enumerate(parts):
        if part.strip():
            kind = "raw" if index % 2 else "markdown"
            yield from_dict({**cell, "cell_type": kind, "source": part.strip("\n")})


def _edge(source: str) -> tuple[str, str] | None:
    """A raw cell that holds a whole region is no edge of a block."""
    edge, *more = map(_BLOCK_EDGE.match, source.strip().split("\n"))
    return (edge[1].upper(), edge[2].upper()) if edge and not any(more) else None


def _follow(edge: tuple[str, str], blocks: list[tuple[str, str]], place: str) -> None:
    word, kind = edge
    if word == "BEGIN":
        blocks.append((kind, place))
    elif not blocks or blocks.pop()[0] != kind:
        raise UserError(f"{place}: `# END {kind}` does not end the block that began last.")


def _is_for_staff(cell: NotebookNode) -> bool:
    pattern = {"raw": _CONFIG, "code": _FOR_STAFF}.get(cell.cell_type)
    return bool(pattern and pattern.match(cell.source))


def _is_solution(cell: NotebookNode) -> bool:
    return "solution" in _tags(cell) or bool((cell.metadata.get("nbgrader") or {}).get("solution"))


def _tags(cell: NotebookNode) -> list[str]:
    return [str(tag).lower() for tag in cell.metadata.get("tags") or []]


def _shows(source: str, attachment: str) -> bool:
    return f"attachment:{attachment}" in source.replace("%20", " ")
