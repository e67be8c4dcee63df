"""What loading hands to the sandbox: the statements to run, and where they came from."""

from msgspec import Struct

# The file name under which a cell is compiled, as in "<hw.ipynb, cell 3>".
CELL_FILENAME = "<{file}, cell {cell}>"
HISTORY = "notebook"  # stands for the file's name when the cells come from a live kernel


class Location(Struct, frozen=True, kw_only=True):
    """A line of a student's code."""

    file: str
    cell: int | None = None  # from 1, counting text cells too; None in a script
    line: int  # from 1, within the cell or script
    text: str = ""

    def __str__(self) -> str:
        if self.file == HISTORY and self.cell:
            return f"In [{self.cell}], line {self.line}"
        cell = f", cell {self.cell}" if self.cell else ""
        return f"{self.file}{cell}, line {self.line}"


class Source(Struct, frozen=True, kw_only=True):
    """A cell or a script, as the student wrote it."""

    file: str
    cell: int | None
    text: str


class Statement(Struct, frozen=True, kw_only=True):
    """One top-level statement, ready to run."""

    code: bytes  # a marshalled code object, whose file name is a key of Program.sources
    location: Location
    binds: tuple[str, ...]
    needed_by: tuple[str, ...]  # the graded names that depend on it
    is_import: bool = False


class Unparsable(Struct, frozen=True, kw_only=True):
    """A last definition that is not valid Python."""

    message: str
    location: Location


class Replay(Struct, frozen=True):
    """The student's statements that run before a test cell, in the module that it then runs in."""

    module: str
    needed: tuple[Statement, ...]
    thorough: tuple[Statement, ...]  # with those that may matter too, for a second try


class Program(Struct, frozen=True, kw_only=True):
    """The part of a submission that the graded names need."""

    modules: dict[str, tuple[Statement, ...]]  # by import name; a notebook gets one too
    homes: dict[str, str]  # the module of each graded name that the student binds
    sources: dict[str, Source]  # by the file name that was compiled in
    provided: frozenset[str] = frozenset()  # those of the sources that are the instructor's
    packages: tuple[str, ...] = ()  # the modules that hold other modules
    unparsable: dict[str, Unparsable] = {}  # by graded name
    lookalikes: dict[str, str] = {}  # for a graded name that is missing, what may be meant for it
    concerns: tuple[str, ...] = ()  # reasons for a person to look, such as a stub over written work
    glue: str = ""  # the instructor's, with its imports pointed at these modules
    import_names: dict[str, str] = {}  # of the module, for a graded name in a package
    replays: dict[str, Replay] = {}  # by test

    def locate(self, filename: str, line: int) -> Location | None:
        """Turn a traceback's file name and line into the student's own terms."""
        source = self.sources.get(filename)
        if source is None:
            return None
        lines = source.text.split("\n")
        text = lines[line - 1].strip() if 0 < line <= len(lines) else ""
        return Location(file=source.file, cell=source.cell, line=line, text=text)
