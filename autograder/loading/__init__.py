"""Find the statements that the graded names need, without running any of them.

The steps, in order:

    reading    files into cells and scripts
    magics     IPython's syntax into Python
    parsing    text into statements, saving what it can from a broken cell
    usage      what a statement binds, reads and changes
    modules    documents into modules of steps
    imports    which of the student's files an import means
    lookup     which step a name refers to
    changes    which steps alter what another step defined
    slicing    all that one graded name needs
    entry      which file's version of that name is graded
    loader     the chosen steps into a Program
"""

from autograder.loading.loader import load, load_cells
from autograder.loading.reading import Unreadable, read_notebook

__all__ = ["Unreadable", "load", "load_cells", "read_notebook"]
