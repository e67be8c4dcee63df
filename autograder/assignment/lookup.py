"""From the name or folder on the command line to an assignment."""

import runpy
import traceback
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import autograder.assignment as vocabulary
from autograder.assignment.declaration import Assignment
from autograder.errors import UserError

DECLARATION = "assignment.py"


def bundled_assignments() -> dict[str, Path]:
    # A student's copy of this package comes without them, since they hold solutions.
    package = find_spec("assignments")
    folders = (package and package.submodule_search_locations) or []
    found = (path.parent for root in folders for path in Path(root).glob(f"*/{DECLARATION}"))
    return {folder.name: folder for folder in sorted(found)}


def find_assignment(name_or_folder: str | Path) -> Assignment:
    path = Path(name_or_folder)
    folder = path.parent if path.name == DECLARATION else path
    if not (folder / DECLARATION).is_file():
        bundled = bundled_assignments()
        if str(name_or_folder) not in bundled:
            new, names = "(`autograder new DIR` writes one)", ", ".join(bundled)
            others = f"{new} or one of: {names}" if bundled else "or practice.key"
            raise UserError(
                f"there is no assignment {str(name_or_folder)!r}. "
                f"Give a folder that holds {DECLARATION} {others}."
            )
        folder = bundled[str(name_or_folder)]
    return replace(_run(folder / DECLARATION), folder=folder.resolve())


def _run(declaration: Path) -> Assignment:
    names = {name: getattr(vocabulary, name) for name in vocabulary.__all__}
    try:
        assignment = runpy.run_path(str(declaration), names).get("assignment")
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(declaration)]
        place = f"{declaration}, line {lines[-1]}" if lines else str(declaration)
        kind = "" if isinstance(error, UserError) else f"{type(error).__name__}: "
        raise UserError(f"{place}: {kind}{error}") from error
    if not isinstance(assignment, Assignment):
        raise UserError(f"{declaration} must set `assignment = Assignment(...)`.")
    return assignment
