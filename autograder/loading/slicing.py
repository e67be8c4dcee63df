"""Gather every unit that one graded name needs."""

import ast
from collections.abc import Iterable, Iterator
from functools import cache

from autograder.loading.changes import Changes, Subject
from autograder.loading.demos import Demos
from autograder.loading.imports import Target, aliases
from autograder.loading.lookup import Link, Lookup
from autograder.loading.modules import Module
from autograder.loading.units import DEFINITIONS, Unit
from autograder.loading.usage import Dotted, Function, bound_name, is_builtin, scan
from autograder.loading.walking import reachable


class Slicer:
    def __init__(self, lookup: Lookup) -> None:
        self.lookup = lookup
        self.imports = lookup.binders.imports
        self.demos = Demos(lookup)
        self._changes = Changes(self.demos)
        # The graded names share most of their work.
        self.needed_to_run = cache(self._needed_to_run)
        self.changers = cache(self._changers_in)
        self.modules_under = cache(self.imports.run_for)

    def slice(self, home: str, name: str, also: Iterable[Unit] = ()) -> list[Unit]:
        """The units that give `name` its whole meaning in the module `home`."""
        return [each for each in self.subjects(home, name, also) if isinstance(each, Unit)]

    def subjects(self, home: str, name: str, also: Iterable[Unit] = ()) -> list[Subject]:
        """Those units, and the global names that they read but that no unit binds."""

        def needs(subject: Subject) -> Iterator[Subject]:
            if isinstance(subject, Unit):
                yield from self.needed_to_run(subject)
                yield from self._needed_when_called(subject)
                yield from self._needed_by_imports(subject)
            for module in self.modules_under(home):
                yield from filter(self._changes.is_wanted, self.changers(module).get(subject, ()))

        start: list[Subject] = [*self._follow(self.lookup.at_end(home, name), (name,)), *also]
        return reachable(start, needs)

    def _needed_to_run(self, unit: Unit) -> list[Subject]:
        reads = set(unit.usage.reads)
        for callee in self.demos.called_by(unit):
            if callee.module == unit.module:
                reads |= callee.bodies.own.reads
        return [
            subject
            for path in sorted(reads)
            for subject in self._providers(unit, path, self.lookup.before(unit, path[0]))
        ]

    def _needed_when_called(self, unit: Unit) -> Iterator[Subject]:
        for path in sorted(unit.bodies.nested.reads):
            yield from self._providers(unit, path, self.demos.meant_by(unit, path[0]))

    def _needed_by_imports(self, unit: Unit) -> Iterator[Unit]:
        """An import fails unless its name exists. One in a function has its uses there too."""
        importer, late = self.lookup.modules[unit.module], unit.bodies.nested.imports
        links: list[Link] = []
        for node, alias in aliases([*unit.usage.imports, *late]):
            if target := self.imports.bound(importer, node, alias):
                for path in (target.path, ("__all__",)) if unit.is_doubtful else (target.path,):
                    binders = self.lookup.inside(Target(target.module, path), unit.module)
                    yield from (binder for binder, _ in binders)
                for name, *rest in _local_reads(unit) if node in late else ():
                    if name == bound_name(alias):
                        links += self._links(Target(target.module, (*target.path, *rest)), unit)
        for binder, path in links:
            yield from self._follow([binder], path)

    def _providers(self, reader: Unit, path: Dotted, units: list[Unit]) -> Iterator[Subject]:
        # A name that only a training loop binds is left unbound, to be reported as the slip it is.
        yield from self._follow((each for each in units if not self.demos.is_training(each)), path)
        package = self.lookup.modules[reader.module]
        if self.imports.submodule(package, path[0]):  # importing it gave it a name in __init__.py
            for binder, rest in self._links(Target(package, path), reader):
                yield from self._follow([binder], rest)
        if not units and path[0] in ("globals", "eval", "exec"):  # they reach any definition
            whole = self._whole(self.lookup.modules[reader.module])
            yield from (unit for unit, _ in whole if isinstance(unit.core, DEFINITIONS))
        if not units and not is_builtin(path[0]) and path[0] not in reader.usage.binds:
            yield reader.module, path[0]  # a function may declare it global,
            for star in self.lookup.modules[reader.module].binders.get("*", ()):
                if not any(self.lookup.binders.imported(star, "*")):
                    yield star  # or any library's `import *` may bring it

    def _follow(self, units: Iterable[Unit], path: Dotted) -> list[Unit]:
        """These units, and those that the rest of the path leads to in other modules."""

        def onward(link: Link) -> Iterator[Link]:
            unit, (name, *rest) = link
            for target in self.lookup.binders.imported(unit, name):
                yield from self._links(Target(target.module, (*target.path, *rest)), unit)

        return [unit for unit, _ in reachable(((unit, path) for unit in units), onward)]

    def _links(self, target: Target, importer: Unit) -> list[Link]:
        links = self.lookup.inside(target, importer.module)
        if module := self.lookup.module_at(target):
            # The module is handed around whole, so anything in it may be wanted.
            loaded = self.modules_under(importer.module)
            inner = [name for name in loaded if name.startswith(f"{module.name}.")]
            for name in (module.name, *inner):
                links += self._whole(self.lookup.modules[name])
        return links

    def _whole(self, module: Module) -> list[Link]:
        """All of a module but its demos and the libraries that it imports."""
        return [
            (unit, (name,))
            for name in self.lookup.binders.names(module)
            for unit in self.lookup.at_end(module.name, name)
            if not unit.usage.imports or any(self.lookup.binders.imported(unit, name))
            if not (unit.under_main or self.demos.is_demo(unit))
        ]

    def _changers_in(self, module: str) -> dict[Subject, list[Unit]]:
        changers: dict[Subject, list[Unit]] = {}
        for unit in self.lookup.modules[module].units:
            for subject in self._changes.subjects(unit):
                changers.setdefault(subject, []).append(unit)
        return changers


def _local_reads(unit: Unit) -> list[Dotted]:
    """What its functions read, with their own variables."""
    nodes = (node for function in unit.usage.functions for node in ast.walk(function))
    functions = (node for node in nodes if isinstance(node, Function))
    reads = (scan(ast.iter_child_nodes(function)).reads for function in functions)
    return sorted({path for paths in reads for path in paths})
