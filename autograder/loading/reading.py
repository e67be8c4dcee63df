"""Turn the bytes of a notebook or script into the text of its code."""

import json
import re
import warnings
from collections.abc import Sequence
from importlib.util import decode_source
from typing import TYPE_CHECKING, Any

from autograder import limits
from autograder.errors import UserError
from autograder.program import HISTORY, Source

if TYPE_CHECKING:
    from nbformat import NotebookNode

# Browsers and mail programs add the second extension.
NOTEBOOK = re.compile(r"\.ipynb(\.json|\.txt)?$", re.IGNORECASE)
SCRIPT = re.compile(r"\.py(\.txt)?$", re.IGNORECASE)

GIT_CONFLICT = "it holds the markers of a Git conflict (<<<<<<<) that was never resolved"

# Files get renamed, so the content has the last word on what they are.
_START = rb"\A(\xef\xbb\xbf)?\s*"
_NOTEBOOK_TEXT = re.compile(_START + rb'\{\s*"(cells|metadata|nbformat\w*|worksheets)"')
_SCRIPT_TEXT = re.compile(rb"(^|\xef\xbb\xbf)(class|def) \w+ *[(:]", re.MULTILINE)
_OTHER_KINDS = {
    "a web page (HTML)": re.compile(_START + rb"<(!doctype|html)", re.IGNORECASE),
    "a PDF": re.compile(rb"%PDF-"),
    "a zip archive": re.compile(rb"PK\x03\x04"),
}


class UnreadableCode(UserError):
    """There is no code to grade. The message names the file and the cause."""


def is_code(path: str) -> bool:
    return bool(NOTEBOOK.search(path) or SCRIPT.search(path))


def stem(path: str) -> str:
    return SCRIPT.sub("", NOTEBOOK.sub("", path))


def room(path: str) -> int:
    """The factor by which the limits on code are multiplied for this file."""
    return limits.HISTORY_FACTOR if path == HISTORY else 1


def read_sources(path: str, data: bytes) -> list[Source]:
    """The code cells of a notebook, or a script as one piece."""
    try:
        if _is_notebook(path, data):
            return number_cells(path, [_code_in(cell) for cell in _cells(_decode(data))])
        _check_code_size(path, len(data))
        return [Source(file=path, cell=None, text=_tidy(decode_source(data)))]
    except (UnreadableCode, SyntaxError, UnicodeError, LookupError) as error:
        cause = error if isinstance(error, UnreadableCode) else "it is not saved as UTF-8 text"
        raise UnreadableCode(f"{path} cannot be read: {cause}.") from None


def number_cells(path: str, texts: Sequence[str]) -> list[Source]:
    _check_code_size(path, sum(map(len, texts)))
    numbered = enumerate(texts, start=1)
    return [Source(file=path, cell=cell, text=_tidy(text)) for cell, text in numbered if text]


def read_notebook(data: bytes) -> "NotebookNode":
    """A whole notebook in format 4, outputs included. Like Jupyter, it forgives the schema."""
    import nbformat  # slow to import, and `load` does without it

    try:
        content = _decode(data)
        for cell in _cells(content):
            _fill_in(cell)
        content["metadata"] = content.get("metadata") or {}
        with warnings.catch_warnings(action="ignore"):
            if "cells" in content:
                notebook = nbformat.v4.to_notebook_json({**content, "nbformat": 4})
            else:
                notebook = nbformat.v4.upgrade(nbformat.v3.to_notebook_json(content), 3, 0)
    except UnreadableCode as error:
        raise UnreadableCode(f"The notebook cannot be read: {error}.") from None
    except (AttributeError, LookupError, RecursionError, TypeError, ValueError):
        raise UnreadableCode("The notebook cannot be read: its cells are damaged.") from None
    notebook.nbformat_minor = 5
    for number, cell in enumerate(notebook.cells, start=1):
        cell.id = f"cell-{number}"  # saved ids may be missing or repeated
    result: NotebookNode = notebook
    return result


def _is_notebook(path: str, data: bytes) -> bool:
    for kind, start in _OTHER_KINDS.items():
        if start.match(data):
            raise UnreadableCode(f"it is {kind}, not a notebook or a script")
    if _NOTEBOOK_TEXT.match(data):
        return True
    return bool(NOTEBOOK.search(path)) and not _SCRIPT_TEXT.search(data, endpos=limits.CODE_BYTES)


def _decode(data: bytes) -> Any:
    if len(data) > limits.NOTEBOOK_BYTES:
        raise UnreadableCode(f"it is larger than {limits.NOTEBOOK_BYTES // limits.MB} MB")
    try:
        return json.loads(data)
    except RecursionError:
        raise UnreadableCode("it is nested too deeply") from None
    except ValueError:
        if b"<<<<<<< " in data and b">>>>>>> " in data:
            raise UnreadableCode(GIT_CONFLICT) from None
        cause = "it is not valid JSON, so it may have been cut short or damaged"
        raise UnreadableCode(cause if data.strip() else "it is empty") from None


def _cells(content: Any) -> list[dict[str, Any]]:
    match content:
        case {"cells": list(cells)} | {"worksheets": [{"cells": list(cells)}, *_]}:
            if len(cells) > limits.NOTEBOOK_CELLS:
                raise UnreadableCode(f"it has more than {limits.NOTEBOOK_CELLS:,} cells")
            return [cell if isinstance(cell, dict) else {} for cell in cells]
    raise UnreadableCode("it holds no list of cells, so it is not a notebook")


def _code_in(cell: dict[str, Any]) -> str:
    if cell.get("cell_type") != "code":
        return ""
    match cell.get("source") or cell.get("input"):  # format 3 says "input"
        case str(text):
            return text
        case list(lines):
            return "".join(line for line in lines if isinstance(line, str))
    return ""


def _fill_in(cell: dict[str, Any]) -> None:
    """Replace the fields that other tools leave out or set to null."""
    cell["metadata"] = cell.get("metadata") or {}
    cell["source"] = cell.get("source") or ""
    if cell.get("cell_type") == "code":
        cell["outputs"] = cell.get("outputs") or []
        cell.setdefault("execution_count", None)


def _check_code_size(path: str, size: int) -> None:
    most = limits.CODE_BYTES * room(path)
    if size > most:
        raise UnreadableCode(f"it holds more than {most // limits.KB:,} KB of code")


def _tidy(text: str) -> str:
    """One kind of line end, and no half characters, which JSON allows but UTF-8 does not."""
    return text.replace("\r\n", "\n").replace("\r", "\n").encode(errors="replace").decode()
