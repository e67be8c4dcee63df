"""Find the statements that the graded names need, without running any of them.

`loader` drives these stages, each of which builds on those above it:

    reading    files into cells and scripts
    magics     IPython's syntax into Python
    parsing    text into statements, saving what it can from a broken cell
    usage      what a statement binds, reads and changes
    steps      statements into the smallest pieces that can be left out
    modules    files into modules of steps
    imports    which of the student's files an import means
    binders    which steps may bind a name
    lookup     which of those a use of the name refers to
    demos      which steps only try the work out
    changes    which steps alter what another step defined
    slicing    all that one graded name needs
    stubs      which functions are not written yet
    entry      which file's version of that name is graded
    replaced   whether that version has pushed written work aside
    compiling  the chosen steps into a Program
"""

from autograder.loading.loader import load, load_cells
from autograder.loading.reading import Unreadable, read_notebook

__all__ = ["Unreadable", "load", "load_cells", "read_notebook"]
