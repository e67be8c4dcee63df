"""List the units that may bind a name, seeing through `import *`."""

import ast
import copy
import importlib
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from functools import cache

from autograder.loading.imports import Imports, Target, import_of
from autograder.loading.modules import Module
from autograder.loading.units import Unit, usage_of
from autograder.loading.usage import Import, bound_name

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
            units = self._found[module, name] = own.get(name, [])  # modules may import each other
            stars = [star for star in own.get("*", ()) if self._brings(star, name)]
            units = [*units, *(_narrowed(star, name) for star in stars)]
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

    def _brings(self, star: Unit, name: str) -> bool:
        sources = [target.module for target in self.imported(star, "*")]
        if sources:
            return any(_exports(source, name) and self.of(source.name, name) for source in sources)
        return any(name in _names_in(getattr(node, "module", "")) for node in star.usage.imports)

    def _as_attribute(self, module: str, name: str) -> Iterator[Unit]:
        """A notebook can add to `engine.Value` without ever binding `Value`."""
        if not self.modules[module].mentions(f".{name}"):
            return
        for unit in self.modules[module].units:
            for node, alias in aliases(unit.usage.imports):
                target = self.imports.loaded(self.modules[module], node, alias)
                if target and not target.path and self.of(target.module.name, name):
                    yield with_node(unit, import_of(Target(target.module, (name,)), name, node))


def aliases(imports: list[Import]) -> Iterator[tuple[Import, ast.alias]]:
    return ((node, alias) for node in imports for alias in node.names)


def with_node(unit: Unit, node: ast.stmt, *, starred: bool = False) -> Unit:
    return replace(unit, node=node, usage=usage_of(node), starred=starred)


def _narrowed(star: Unit, name: str) -> Unit:
    node = copy.deepcopy(star.node)
    assert isinstance(node, ast.stmt)
    for alias in ast.walk(node):
        if isinstance(alias, ast.alias) and alias.name == "*":
            alias.name = name
    return with_node(star, node, starred=True)


def _exports(module: Module, name: str) -> bool:
    match [unit.node for unit in module.binders.get("__all__", ())]:
        case [ast.Assign(value=ast.List(listed) | ast.Tuple(listed))]:
            return any(getattr(each, "value", name) == name for each in listed)
        case []:
            return not name.startswith("_")
    return True


@cache
def _names_in(library: str | None) -> frozenset[str]:
    if library not in _KNOWN_LIBRARIES:
        return frozenset()
    module = importlib.import_module(library)
    names = getattr(module, "__all__", dir(module))
    return frozenset(name for name in names if not name.startswith("_"))
