"""The student's statements that a test cell needs, as they stand above that cell.

Graded definitions are loaded once, and the last one counts. A variable such as `accuracy` may
mean something else further down, so its statements are run again for each test.
"""

import ast
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass

from msgspec import Struct

from autograder.loading.binders import Binders
from autograder.loading.lookup import last, only_imports
from autograder.loading.modules import Module
from autograder.loading.sites import Site, copies
from autograder.loading.skipped import ONLY_LOOKS
from autograder.loading.slicing import Slicer
from autograder.loading.units import DEFINITIONS, Unit
from autograder.loading.usage import is_builtin
from autograder.loading.versions import LEFTOVER, Version
from autograder.loading.walking import reachable


class Wanted(Struct, frozen=True):
    """What a test cell takes from the student."""

    site: Site
    definitions: tuple[str, ...]  # graded names
    variables: tuple[str, ...]


@dataclass(frozen=True)
class Plan:
    module: str
    needed: list[Unit]  # those that are seen to shape the variables
    thorough: list[Unit]  # with all that may do so unseen, as `train(model)` does


def shaping(binders: Binders, module: Module, name: str, position: int) -> list[Unit]:
    """The units above a position that give a name its value: a binder, and the changes since."""
    every = binders.of(module.name, name)
    found = last([unit for unit in every if unit.position < position])
    if not found:
        return []
    since = module.units[found[0].position + 1 : position]
    changers = [unit for unit in since if any(path[0] == name for path in unit.usage.changes)]
    if only_imports(found[-1], name) and not any(binders.imported(found[-1], name)):
        return [*found, *last([unit for unit in since if _seeds(unit, name)])]  # of a library
    return [*found, *changers]


def names_read(unit: Unit, end: int) -> Iterator[tuple[str, int]]:
    """Each with the position at which it is read. A function reads when the test calls it."""
    yield from ((name, unit.position) for name in sorted({x[0] for x in unit.usage.reads}))
    yield from ((name, end) for name in sorted({x[0] for x in unit.bodies.nested.reads}))


def plan(
    slicer: Slicer, chosen: Mapping[str, Version], wanted: Wanted, files: Mapping[str, bytes]
) -> Plan | None:
    found = copies(wanted.site.outline, files)
    homes = [chosen[name].module for name in wanted.definitions if name in chosen]

    def likelihood(module: Module) -> tuple[int, ...]:
        bound = sum(module.mentions(x) and module.may_bind(x) for x in wanted.variables)
        is_leftover = bool(LEFTOVER.search(module.path.lower()))
        return bound, module in homes, not is_leftover, module.path in found, len(module.code)

    own = (each for each in slicer.lookup.modules.values() if each.parts and not each.provided)
    module = max(own, key=likelihood, default=None)
    if module is None:
        return None
    end = len(module.units)
    if (copy := found.get(module.path)) and copy.next_from(wanted.site.start) < len(copy.cells):
        cell = copy.cells[copy.next_from(wanted.site.start)].number
        below = (x for x in module.units if x.source.file == module.path)
        end = next((x.position for x in below if (x.source.cell or 0) >= cell), end)
    return _Planner(slicer, chosen, wanted, module, end).plan()


class _Planner:
    def __init__(
        self,
        slicer: Slicer,
        chosen: Mapping[str, Version],
        wanted: Wanted,
        module: Module,
        end: int,
    ) -> None:
        self.lookup, self.wanted, self.module, self.end = slicer.lookup, wanted, module, end
        self.loaded = {name: x for name, x in chosen.items() if name not in wanted.variables}

    def plan(self) -> Plan:
        needed = self._with_inputs(self._shaping(x, self.end) for x in self.wanted.variables)
        versions = (self.loaded[name] for name in self.wanted.definitions if name in self.loaded)
        functions = [unit for each in versions for unit in each.units]
        read = {path[0] for unit in functions for path in unit.bodies.nested.reads}
        start = self._with_inputs([needed, *(self._shaping(x, self.end) for x in sorted(read))])
        touching = list(self._touching(start))
        thorough = self._with_inputs([start, touching]) if touching or needed else []
        return Plan(self.module.name, needed, thorough)

    def _shaping(self, name: str, position: int) -> list[Unit]:
        if name in self.loaded:
            return []
        if found := shaping(self.lookup.binders, self.module, name, position):
            return found
        if is_builtin(name):
            return []
        binders = self.lookup.binders.of(self.module.name, name)  # the cells were run out of order
        return binders[:1] or self.module.binders.get("*", [])

    def _with_inputs(self, groups: Iterable[Iterable[Unit]]) -> list[Unit]:
        def inputs(unit: Unit) -> Iterator[Unit]:
            for name, position in names_read(unit, self.end):
                yield from self._shaping(name, position)

        units = reachable((unit for group in groups for unit in group), inputs)
        kept = (unit for unit in units if unit.usage.binds.isdisjoint(self.loaded))
        return sorted(kept, key=lambda unit: (not unit.is_import, unit.position))

    def _touching(self, units: Collection[Unit]) -> Iterator[Unit]:
        """Those that get hold of the data, or of what is made from it, or draw random numbers."""
        data = [x for x in units if not x.is_import and not isinstance(x.core, DEFINITIONS)]
        names = {name for unit in data for name in unit.usage.binds}
        is_random = any(map(_is_random, units))
        for unit in self.module.units[: self.end] if data else ():
            reads = {path[0] for path in unit.usage.reads | unit.bodies.nested.reads}
            if (reads & names or (is_random and _is_random(unit))) and not _only_looks(unit):
                names |= unit.usage.binds
                yield unit


def _seeds(unit: Unit, library: str) -> bool:
    calls = unit.usage.calls if isinstance(unit.core, ast.Expr) else ()
    return any(path[0] == library and path[-1].endswith("seed") for path in calls)


def _is_random(unit: Unit) -> bool:
    calls = unit.usage.calls | unit.bodies.nested.calls
    return any(word.startswith("rand") or word.endswith("seed") for x in calls for word in x)


def _only_looks(unit: Unit) -> bool:
    match unit.core:
        case ast.Expr(ast.Call(ast.Attribute(attr=name) | ast.Name(name))):
            return bool(ONLY_LOOKS.match(name))
    return isinstance(unit.core, ast.Assert)
