"""Find the statements that the graded names need, without running any of them.

`loader` drives these stages, each of which builds on those above it:

    reading    files into cells and scripts
    commands   IPython's syntax into Python
    magics     the Python inside a magic
    colab      the comments of Colab's scripts back into code
    parsing    text into statements, saving what it can from a broken cell
    usage      what a statement binds, reads and changes
    units      statements into the smallest pieces that can be left out
    modules    files into modules of units
    imports    which of the student's files an import means, and which it runs
    binders    which units may bind a name
    lookup     which of those a use of the name refers to
    demos      which units only try the work out
    changes    which units alter what another unit defined
    slicing    all that one graded name needs
    stubs      which functions are not written yet
    versions   which file's version of that name is graded
    replaced   whether that version has pushed written work aside
    compiling  the chosen units into a Program
    skipped    what was left out, and yet could have changed those units
    work       the other Programs that are worth a try
    copies     whether our own answers were handed in
    replay     the statements that a test cell needs
    lookalikes what a student may have meant for a name that is missing

These read what is around the code:

    markers    the regions that a release takes out
    roles      what nbgrader, Otter and tags say that each cell is for
    sites      where a cell of the instructor's is in a student's copy
"""

from autograder.loading.loader import (
    Course,
    load,
    load_cells,
    load_history,
    load_renamed,
    load_work,
)
from autograder.loading.reading import UnreadableCode, read_notebook
from autograder.loading.work import Retry, Rival, Work

__all__ = [
    "Course",
    "Retry",
    "Rival",
    "UnreadableCode",
    "Work",
    "load",
    "load_cells",
    "load_history",
    "load_renamed",
    "load_work",
    "read_notebook",
]
