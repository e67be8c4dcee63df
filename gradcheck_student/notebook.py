"""Checking work from inside Jupyter or Colab."""

import os
import sys
from pathlib import Path
from typing import Any

from gradcheck_student.child import KEY_FILE, CannotCheck, Child
from gradcheck_student.history import History

_shell: Any = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
_history = History(_shell) if _shell else None
_child = Child()


def check(problem: str | None = None) -> None:
    """Judge one problem, or else all, on the definitions now live in the kernel."""
    named = "" if problem is None else repr(problem)
    if _history is None:
        print(f"check({named}) works inside a notebook. From a terminal, run pytest.")
        return
    try:
        shown = _child.ask(
            "check_cells",
            assignment=str(_find_key()),
            cells=_history.cells(),
            folder=str(Path.cwd()),
            problem=None if problem is None else str(problem),
        )
    except CannotCheck as error:
        shown = {"text/plain": f"Cannot check {named or 'your work'}: {error}"}
    _shell.display_pub.publish(shown)


def unpack_provided_files() -> None:
    """The key holds the instructor's helper files, so nobody need upload those to Colab."""
    try:
        _child.ask("unpack_provided_files", key_file=str(Path.cwd() / KEY_FILE))
    except CannotCheck as error:
        print(f"Cannot unpack the provided files: {error}")


def _find_key() -> Path:
    """The practice key or, for a master notebook, the declaration from which to build one."""
    folders = _notebook_folders()
    above = [parent for folder in folders for parent in folder.parents]
    candidates = [folder / KEY_FILE for folder in folders + above]
    candidates += [folder / "assignment.py" for folder in folders]
    if found := next(filter(os.path.isfile, candidates), None):
        return found
    if "google.colab" in sys.modules:
        raise CannotCheck(f"upload {KEY_FILE}, by running the set-up cell or in the Files pane.")
    raise CannotCheck(f"put the assignment's {KEY_FILE} beside this notebook, in {folders[0]}.")


def _notebook_folders() -> list[Path]:
    """A kernel is not told where its notebook is, and `%cd` may have led elsewhere."""
    in_vs_code = _shell.user_ns.get("__vsc_ipynb_file__")
    beside_notebook = [Path(in_vs_code).parent] if in_vs_code else []
    return [*beside_notebook, Path.cwd(), Path(_shell.starting_dir)]
