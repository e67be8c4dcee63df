"""From a submission's files to the Program that the sandbox runs."""

import warnings
from collections.abc import Iterator, Mapping, Sequence

from autograder.loading.compiling import assemble
from autograder.loading.entry import choose
from autograder.loading.lookup import Lookup
from autograder.loading.modules import lay_out
from autograder.loading.reading import SCRIPT, Unreadable, is_code, number_cells, read_sources
from autograder.loading.slicing import Slicer
from autograder.program import Program, Source

HISTORY = "notebook"  # what stands for a file name when the cells come from a live kernel

Files = Mapping[str, bytes]
Documents = dict[str, list[Source]]


def load(files: Files, names: Sequence[str], provided: Files = {}) -> Program:
    """The statements of `files` that the graded `names` need. Nothing is run.

    The instructor's `provided` scripts can be imported, but are never graded.
    """
    documents, faults = _read_all(files)
    if not documents:
        raise Unreadable(" ".join(faults) or "There is no notebook (.ipynb) or script (.py).")
    return _build(documents, names, provided, faults)


def load_cells(
    cells: Sequence[str], names: Sequence[str], files: Files = {}, provided: Files = {}
) -> Program:
    """The same as `load`, for a live kernel's input history and the `files` beside it."""
    documents, faults = _read_all(_scripts(files))
    try:
        documents[HISTORY] = number_cells(HISTORY, cells)
    except Unreadable as error:
        raise Unreadable(f"This session cannot be read: {error}. Restart the kernel.") from None
    return _build(documents, names, provided, faults, entry=HISTORY)


def _build(
    documents: Documents, names: Sequence[str], provided: Files, faults: list[str], entry: str = ""
) -> Program:
    helpers, _ = _read_all(_scripts(provided))
    try:
        with warnings.catch_warnings(action="ignore"):  # such as a bad escape in a docstring
            slicer = Slicer(Lookup(lay_out(documents, helpers, names), names))
            chosen, concerns = choose(slicer, names)
            unbound = [name for name in names if name not in chosen]
            if unbound:
                concerns += [*faults, *_only_imported(slicer.lookup, unbound)]
            return assemble(slicer, chosen, concerns)
    except (RecursionError, MemoryError):  # Python's parser raises either
        raise Unreadable(f"The code in {', '.join(documents)} is nested too deeply.") from None


def _read_all(files: Files) -> tuple[Documents, list[str]]:
    documents, faults = {}, []
    for path in sorted(filter(is_code, files)):
        try:
            documents[path] = read_sources(path, files[path])
        except Unreadable as error:
            faults.append(str(error))
    return documents, faults


def _scripts(files: Files) -> Files:
    return {path: data for path, data in files.items() if SCRIPT.search(path)}


def _only_imported(lookup: Lookup, unbound: list[str]) -> Iterator[str]:
    """The student may have forgotten to hand in a file."""
    for module in lookup.modules.values():
        names = [name for name in unbound if module.mentions(name) and name in module.binders]
        if names and not module.provided:
            yield f"{module.path} imports {', '.join(names)} from a file that was not handed in."
