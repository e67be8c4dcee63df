"""Lay a submission's files out as modules, each a list of units."""

import ast
import posixpath
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import islice
from typing import TypeVar

from autograder import limits
from autograder.loading import colab, magics
from autograder.loading.parsing import Broken, parse
from autograder.loading.reading import SCRIPT, UnreadableCode, room, stem
from autograder.loading.units import Unit, is_main_guard, split, usage_of
from autograder.program import Source

# Every module lies in this package, so no file name can hide a library.
ROOT = "submission"
GLUE = "<glue>.py"  # the instructor's glue is laid out too, since it may import the same files

LONGEST_KEPT = 10_000  # characters of a cell whose parse is kept for other students

_WRITES_A_FILE = re.compile(r"%%(write)?file|_magic\(.writefile")
_RELATIVE_IMPORT = re.compile(r"^from +\.", re.MULTILINE)
_BINDING_MAGICS = ("run", "store", "cython")
_PYLAB = "import numpy; import numpy as np; from numpy import *"

Statement = ast.stmt | Broken
Item = TypeVar("Item")


@dataclass(eq=False)
class Module:
    path: str
    parts: list[tuple[Source, str]]  # each cell or script, with the code to take from it
    provided: bool = False
    name: str = ""
    neighbours: Mapping[str, "Module"] = field(default_factory=dict)  # by path, for `%run`

    @property
    def is_package(self) -> bool:
        return posixpath.basename(self.path) == "__init__.py"

    @cached_property
    def in_package(self) -> bool:
        """Then it was written to be imported, and not to be run cell by cell."""
        has_init = posixpath.join(posixpath.dirname(self.path), "__init__.py") in self.neighbours
        return bool(SCRIPT.search(self.path) and (has_init or _RELATIVE_IMPORT.search(self.code)))

    @cached_property
    def root(self) -> str:
        """The folder that `sys.path` must hold, with its final slash."""
        folders = self.path.split("/")[:-1]
        while folders and "/".join([*folders, "__init__.py"]) in self.neighbours:
            folders.pop()
        return "".join(f"{folder}/" for folder in folders)

    @cached_property
    def exports(self) -> list[str] | None:
        """The names in `__all__`, if it is a plain list that nothing changes."""
        match [unit.node for unit in self.binders.get("__all__", ())]:
            case [ast.Assign(value=ast.List(listed) | ast.Tuple(listed))]:
                names = [str(each.value) for each in listed if isinstance(each, ast.Constant)]
                is_changed = any(("__all__",) in unit.usage.changes for unit in self.units)
                return names if len(names) == len(listed) and not is_changed else None
        return None

    @cached_property
    def statements(self) -> list[tuple[Source, Statement | magics.Magic]]:
        parts = ((source, colab.restored(code)) for source, code in self.parts)
        found = ((source, each) for source, code in parts for each in _parsed(code))
        return self._within_limit(found)

    @cached_property
    def code(self) -> str:
        return "\n".join(code for _, code in self.parts)

    @cached_property
    def units(self) -> list[Unit]:
        pieces = self._within_limit(
            (source, *piece) for source, each in self._inlined({self}) for piece in _pieces(each)
        )
        return [
            Unit(self.name, position, source, node, usage_of(node), under_main)
            for position, (source, node, under_main) in enumerate(pieces)
        ]

    @cached_property
    def binders(self) -> dict[str, list[Unit]]:
        """The units that bind each name. Star imports are under "*"."""
        binders: dict[str, list[Unit]] = {}
        for unit in self.units:
            for name in unit.usage.binds:
                binders.setdefault(name, []).append(unit)
        return binders

    def mentions(self, name: str) -> bool:
        """A quick test that saves parsing most files."""
        return name in self.code

    def may_bind(self, name: str) -> bool:
        return name in self.binders or "*" in self.binders

    def defines_any(self, names: Collection[str]) -> bool:
        return any(not unit.is_import for name in names for unit in self.binders.get(name, ()))

    def _within_limit(self, statements: Iterator[Item]) -> list[Item]:
        most = limits.STATEMENTS * room(self.path)
        kept = list(islice(statements, most))
        if next(statements, None):
            raise UnreadableCode(f"{self.path} has more than {most:,} statements.")
        return kept

    def _inlined(self, running: set["Module"]) -> Iterator[tuple[Source, Statement]]:
        """Its statements, with those of another file in place of the first `%run` of that file."""
        for source, statement in self.statements:
            if not isinstance(statement, magics.Magic):
                yield source, statement
            elif (other := self._file_run_by(statement)) and other not in running:
                running.add(other)
                yield from other._inlined(running)

    def unseen_binders(self) -> Iterator[Source]:
        """The cells whose magic brings in names from where we cannot look."""
        for source, magic in self.statements:
            if isinstance(magic, magics.Magic) and magic.name in _BINDING_MAGICS:
                yield from [] if self._file_run_by(magic) else [source]

    def _file_run_by(self, magic: magics.Magic) -> "Module | None":
        if magic.name not in ("run", "load"):
            return None
        for word in _words(magic.arguments):
            # By file name alone, since the folders were those of the student's machine.
            names = [posixpath.basename(word) + suffix for suffix in ("", ".py", ".ipynb")]
            found = [m for m in self.neighbours.values() if posixpath.basename(m.path) in names]
            if found:
                return max(found, key=self.nearness)
        return None

    def nearness(self, other: "Module") -> tuple[int, int]:
        shared = posixpath.commonprefix([self.path.split("/")[:-1], other.path.split("/")[:-1]])
        return len(shared), -other.path.count("/")


def lay_out(
    documents: Mapping[str, list[Source]],
    provided: Mapping[str, list[Source]],
    graded: Collection[str],
) -> dict[str, Module]:
    """Every module by its import name, with one for each folder."""
    files = {path: _module(path, sources) for path, sources in sorted(documents.items())}
    for module in list(files.values()):
        files.update(_files_written_by(module))
    handed_in = set(files)
    for path, sources in sorted(provided.items()):
        for place in _places_for(path, handed_in):
            # A throwaway module, since units are kept and the real one has no name yet.
            if place not in files or not Module(place, files[place].parts).defines_any(graded):
                files[place] = _module(place, sources, provided=True)
    return _named(files)


def _module(path: str, sources: list[Source], *, provided: bool = False) -> Module:
    return Module(path, [(source, source.text) for source in sources], provided)


def _places_for(provided: str, paths: set[str]) -> list[str]:
    """Students wrap a provided file in folders, take it out of its own, or leave it behind."""
    top = provided.partition("/")[0]
    around = {
        "".join(f"{folder}/" for folder in parts[: parts.index(top)])
        for parts in (path.split("/") for path in paths)
        if top in parts
    }
    # A package's utils.py is another module than the utils.py beside the package.
    wrapped = {x + provided for x in around if top != provided or f"{x}__init__.py" not in paths}
    taken_out = {path for path in paths if provided.endswith(f"/{path}")}
    return sorted(wrapped or taken_out or {provided})


def _files_written_by(module: Module) -> dict[str, Module]:
    written: dict[str, Module] = {}
    if not _WRITES_A_FILE.search(module.code):
        return written
    for source, magic in module.statements:
        if isinstance(magic, magics.Magic) and magic.name in ("writefile", "file"):
            words = _words(magic.arguments)
            for word in filter(SCRIPT.search, words):
                folder = posixpath.dirname(module.path)
                path = posixpath.normpath(f"/{folder}/{word}").lstrip("/")
                if path not in written or {"-a", "--append"}.isdisjoint(words):
                    written[path] = Module(path, [])
                written[path].parts.append((source, magic.body))
    written.pop(module.path, None)  # a script may still hold the magic that wrote it
    return written


def _named(files: dict[str, Module]) -> dict[str, Module]:
    modules = {ROOT: Module("__init__.py", [], name=ROOT)}
    for path in files:
        folder = ""
        for part in path.split("/")[:-1]:
            folder += f"{part}/"
            name = _import_name(f"{folder}__init__")
            modules[name] = Module(f"{folder}__init__.py", [], name=name)
    for path, module in sorted(files.items()):
        module.neighbours = files
        module.name = _import_name(stem(path))
        while module.name in modules and (modules[module.name].parts or not module.is_package):
            module.name += "_"
        modules[module.name] = module
    return modules


def _import_name(path: str) -> str:
    parts = [re.sub(r"\W", "_", part) or "_" for part in path.split("/")]
    return ".".join([ROOT, *parts]).removesuffix(".__init__")


def _parsed(code: str) -> Iterable[Statement | magics.Magic]:
    return _parsed_once(code) if len(code) <= LONGEST_KEPT else _statements(code)


@lru_cache(maxsize=200)
def _parsed_once(code: str) -> tuple[Statement | magics.Magic, ...]:
    """In a class, most cells are the starter's. Nothing may change the nodes that they share."""
    return tuple(_statements(code))


def _statements(code: str) -> Iterator[Statement | magics.Magic]:
    while magic := magics.cell_magic(code):
        if magic.name not in magics.TRANSPARENT:
            yield magic
            return
        code = magic.body
    for node in parse(code):
        if isinstance(node, Broken) or not (magic := magics.called_magic(node)):
            yield node
        elif magic.name in magics.TRANSPARENT:
            yield from _statements("\n" * (node.lineno - 1) + (magic.body or magic.arguments))
        elif magic.name == "pylab":
            yield from parse("\n" * (node.lineno - 1) + _PYLAB)
        elif magic.body:
            yield replace(magic, body="\n" * (node.lineno - 1) + magic.body)
        else:
            yield magic


def _pieces(statement: Statement) -> Iterator[tuple[Statement, bool]]:
    """A statement's units, and whether each stood under the main guard."""
    if isinstance(statement, Broken):
        yield statement, False
    elif isinstance(statement, ast.If) and is_main_guard(statement):
        yield from ((part, True) for part in split(statement.body))
        yield from ((part, False) for part in split(statement.orelse))
    else:
        yield from ((part, False) for part in split([statement]))


def _words(arguments: str) -> list[str]:
    return [word.strip("\"'") for word in re.findall(r"""".*?"|'.*?'|\S+""", arguments)]
