"""Gather every unit that one graded name needs."""

from collections.abc import Iterable, Iterator
from functools import cache

from autograder.loading.binders import aliases, with_node
from autograder.loading.changes import Changes, Subject
from autograder.loading.demos import Demos
from autograder.loading.imports import Target, import_of
from autograder.loading.lookup import Link, Lookup
from autograder.loading.units import DEFINITIONS, Unit
from autograder.loading.usage import Dotted, is_builtin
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
        self.modules_under = cache(self._modules_loaded_by)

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
            for module, imports in self.modules_under(home).items():
                for unit in filter(self._changes.is_wanted, self.changers(module).get(subject, ())):
                    yield from (unit, *imports)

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
        """An import fails unless its name exists. What a function imports, it may use any way."""
        late = unit.bodies.nested.imports
        for node, alias in aliases([*unit.usage.imports, *late]):
            target = self.imports.loaded(self.lookup.modules[unit.module], node, alias)
            if target and (target.path or node in late):
                for binder, path in self._links(target):
                    yield from self._follow([binder], path)

    def _providers(self, reader: Unit, path: Dotted, units: list[Unit]) -> Iterator[Subject]:
        # A name that only a training loop binds is left unbound, to be reported as the slip it is.
        yield from self._follow((each for each in units if not self.demos.is_training(each)), path)
        if not units and path[0] in ("globals", "eval", "exec"):  # they reach any definition
            whole = Target(self.lookup.modules[reader.module])
            yield from (
                unit for unit, _ in self._links(whole) if isinstance(unit.core, DEFINITIONS)
            )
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
                yield from self._links(Target(target.module, (*target.path, *rest)))

        return [unit for unit, _ in reachable(((unit, path) for unit in units), onward)]

    def _links(self, target: Target) -> list[Link]:
        if target.path:
            return [] if target.path == ("*",) else self.lookup.inside(target)
        # The module is handed around whole, so anything of its own may be wanted.
        return [
            (unit, (name,))
            for name in sorted(target.module.binders)
            for unit in self.lookup.at_end(target.module.name, name)
            if not (unit.usage.imports or unit.under_main or self.demos.is_demo(unit))
        ]

    def _changers_in(self, module: str) -> dict[Subject, list[Unit]]:
        changers: dict[Subject, list[Unit]] = {}
        for unit in self.lookup.modules[module].units:
            for subject in self._changes.subjects(unit):
                changers.setdefault(subject, []).append(unit)
        return changers

    def _modules_loaded_by(self, home: str) -> dict[str, list[Unit]]:
        """Each module that running `home` would load, with a chain of imports that loads it."""
        chains: dict[str, list[Unit]] = {home: []}

        def imported(name: str) -> Iterator[str]:
            module = self.lookup.modules[name]
            for unit in module.units:
                for node, alias in aliases(unit.usage.imports):
                    target = self.imports.loaded(module, node, alias)
                    if target and target.module.name not in chains:
                        bare = import_of(Target(target.module), "<imported>", node)
                        chains[target.module.name] = [*chains[name], with_node(unit, bare)]
                        yield target.module.name

        reachable([home], imported)
        return chains
