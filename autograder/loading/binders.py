"""List the units that may bind a name, seeing through `import *`."""

import ast
import copy
import importlib
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from functools import cache

from autograder.loading.imports import Imports, Target, aliases, import_of
from autograder.loading.modules import Module
from autograder.loading.units import Unit, usage_of
from autograder.loading.usage import bound_name
from autograder.loading.walking import reachable

# Safe and quick to import here, so we can see what `import *` brings from them.
_KNOWN_LIBRARIES = ("cmath", "functools", "itertools", "math", "numpy", "operator", "random")


class Binders:
    def __init__(self, modules: Mapping[str, Module], graded: Collection[str]) -> None:
        self.modules = modules
        self.graded = graded
        self.imports = Imports(modules, graded)
        self._found: dict[tuple[str, str], list[Unit]] = {}

    def of(self, module: str, name: str) -> list[Unit]:
        """In order. A star import counts as an import of this name alone, so it harms no other."""
        if (module, name) not in self._found:
            own = self.modules[module].binders
            shares = (self._share(star, name) for star in own.get("*", ()))
            units = self._found[module, name] = [*own.get(name, ()), *filter(None, shares)]
            if not units and name in self.graded:
                units = list(self._as_attribute(module, name))
            self._found[module, name] = sorted(units, key=lambda unit: unit.position)
        return self._found[module, name]

    def imported(self, unit: Unit, name: str) -> Iterator[Target]:
        """The student's own things that a unit imports under this name."""
        for node, alias in aliases(unit.usage.imports):
            if bound_name(alias) == name:
                yield from filter(
                    None, [self.imports.bound(self.modules[unit.module], node, alias)]
                )

    def names(self, module: Module) -> list[str]:
        """All that a module may bind, by itself or by a star import of the student's code."""
        sources = reachable([module], self._star_sources)
        return sorted({name for source in sources for name in source.binders} - {"*"})

    def _star_sources(self, module: Module) -> Iterator[Module]:
        stars = module.binders.get("*", ())
        return (target.module for star in stars for target in self.imported(star, "*"))

    def _share(self, star: Unit, name: str) -> Unit | None:
        """What a star import does for one name. The name may come through many modules."""

        def is_unsettled(source: Module) -> bool:
            is_computed = "__all__" in source.binders and source.exports is None
            return is_computed or star.module in self.imports.run_by(source.name)

        def may_export(source: Module) -> bool:
            if "__all__" not in source.binders:
                return not name.startswith("_")
            return is_unsettled(source) or name in (source.exports or ())

        first = filter(may_export, (target.module for target in self.imported(star, "*")))
        sources = reachable(first, lambda each: filter(may_export, self._star_sources(each)))
        stars = [star, *(each for source in sources for each in source.binders.get("*", ()))]
        units = [unit for source in sources for unit in source.binders.get(name, ())]
        units += [each for each in stars if _library_brings(each, name)]
        if not units and not any(self.imports.submodule(source, name) for source in sources):
            return None
        is_sure = any(not unit.is_conditional for unit in units) and not any(
            is_unsettled(source) or any(each.is_conditional for each in source.binders.get("*", ()))
            for source in sources
        )
        return replace(_narrowed(star, name), is_doubtful=bool(sources) and not is_sure)

    def _as_attribute(self, module: str, name: str) -> Iterator[Unit]:
        """A notebook can add to `engine.Value` without ever binding `Value`."""
        if self.modules[module].in_package or not self.modules[module].mentions(f".{name}"):
            return
        for unit in self.modules[module].units:
            for node, alias in aliases(unit.usage.imports):
                target = self.imports.loaded(self.modules[module], node, alias)
                if target and not target.path and self.of(target.module.name, name):
                    yield with_node(unit, import_of(Target(target.module, (name,)), name, node))


def with_node(unit: Unit, node: ast.stmt, *, starred: bool = False) -> Unit:
    return replace(unit, node=node, usage=usage_of(node), starred=starred)


def _narrowed(star: Unit, name: str) -> Unit:
    node = copy.deepcopy(star.node)
    assert isinstance(node, ast.stmt)
    for alias in ast.walk(node):
        if isinstance(alias, ast.alias) and alias.name == "*":
            alias.name = name
    return with_node(star, node, starred=True)


def _library_brings(star: Unit, name: str) -> bool:
    absolute = (n for n in star.usage.imports if isinstance(n, ast.ImportFrom) and not n.level)
    return any(name in _names_in(node.module) for node in absolute)


@cache
def _names_in(library: str | None) -> frozenset[str]:
    if library not in _KNOWN_LIBRARIES:
        return frozenset()
    module = importlib.import_module(library)
    names = getattr(module, "__all__", dir(module))
    return frozenset(name for name in names if not name.startswith("_"))
