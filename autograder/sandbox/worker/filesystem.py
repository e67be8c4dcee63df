"""Landlock rules: read Python and its libraries, write in one scratch folder, and nothing else."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import landlockpy
from landlockpy import AccessFS, Ruleset

READ = AccessFS.READ_FILE | AccessFS.READ_DIR
WRITE_FILE = AccessFS.READ_FILE | AccessFS.WRITE_FILE | AccessFS.TRUNCATE
MAKE = AccessFS.MAKE_REG | AccessFS.MAKE_DIR | AccessFS.REFER
WRITE = READ | WRITE_FILE | MAKE | AccessFS.REMOVE_FILE | AccessFS.REMOVE_DIR

Rule = tuple[Path, AccessFS]


def available() -> bool:
    with suppress(OSError):  # a container may refuse even the question
        return landlockpy.supported()
    return False


class FileRules:
    """Two layers, both of which must allow an access.

    The first has a rule for each library and is built once. The second is built in each worker,
    with only a few rules, to shut it out of the other workers' scratch folders.
    """

    def __init__(self, readable: list[str], hidden: list[str], scratch_parent: Path) -> None:
        roots = {Path(path).resolve() for path in readable if Path(path).exists()}
        self._roots = sorted(roots)
        self._hidden = hidden
        self._scratch_parent = scratch_parent
        self._layers: dict[tuple[str, ...], tuple[Ruleset, list[Rule]]] = {}

    def prepare(self, also_hidden: tuple[str, ...]) -> None:
        if also_hidden in self._layers:
            return
        hidden = {Path(path).resolve() for path in (*self._hidden, *also_hidden)}
        rules = [rule for root in self._roots for rule in _rules_around(root, hidden)]
        paths = {*self._roots, *(path for path, _ in rules)}
        outermost = [(path, _reading(path)) for path in paths if paths.isdisjoint(path.parents)]
        self._layers[also_hidden] = _ruleset(rules, self._scratch_parent), outermost

    def apply(self, also_hidden: tuple[str, ...], scratch: Path) -> None:
        libraries, outermost = self._layers[also_hidden]
        with _ruleset(outermost, scratch) as own:
            libraries.restrict()
            own.restrict()


def _rules_around(path: Path, hidden: set[Path]) -> Iterator[Rule]:
    """Landlock cannot deny, so a folder with something to hide is allowed entry by entry."""
    if path in hidden:
        return
    if not _holds(path, hidden):
        yield path, _reading(path)
        return
    yield path, AccessFS.READ_DIR  # imports need the list of names
    for entry in path.iterdir():
        if not entry.is_symlink():
            yield from _rules_around(entry, hidden)
        elif entry.exists() and _is_clear_of(target := entry.resolve(), hidden):
            yield target, _reading(target)  # some installers link every package from a cache


def _holds(folder: Path, hidden: set[Path]) -> bool:
    return any(path.parts[: len(folder.parts)] == folder.parts for path in hidden)


def _is_clear_of(path: Path, hidden: set[Path]) -> bool:
    return hidden.isdisjoint(path.parents) and not _holds(path, hidden)


def _reading(path: Path) -> AccessFS:
    return READ if path.is_dir() else AccessFS.READ_FILE


def _ruleset(rules: list[Rule], writable: Path) -> Ruleset:
    ruleset = Ruleset()
    for path, access in rules:
        with suppress(FileNotFoundError, PermissionError):
            ruleset.allow_path(path, access)
    ruleset.allow_path(os.devnull, WRITE_FILE)
    ruleset.allow_path(writable, WRITE)
    return ruleset
