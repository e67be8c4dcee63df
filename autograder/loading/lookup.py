"""Which unit a name refers to. The last definition wins, but plain data never replaces code."""

import ast
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from functools import cache

from autograder import limits
from autograder.loading.binders import Binders
from autograder.loading.imports import Target, aliases
from autograder.loading.modules import Module
from autograder.loading.parsing import Broken
from autograder.loading.reading import room
from autograder.loading.units import Unit, defined_names
from autograder.loading.usage import Dotted, bound_name, dotted, is_builtin
from autograder.loading.walking import reachable

Link = tuple[Unit, Dotted]  # a path, and a unit that binds its first name

_LONGEST_PATH = 8  # `a = a.next` in a circle would make paths grow for ever
_CONSTANTS = ("e", "pi", "inf", "nan")


class TooManyLookups(Exception):
    """Working out what the code needs is taking too long."""


class Lookup:
    def __init__(self, binders: Binders) -> None:
        self.binders = binders
        self.modules = binders.modules
        self._provided = {module.path for module in self.modules.values() if module.provided}
        self._lookups = 0
        self._most_lookups = limits.LOOKUPS * max(room(m.path) for m in self.modules.values())
        self._is_code: dict[tuple[Unit, str], bool] = {}
        self.contenders = cache(self._contenders)

    def start_counting(self) -> None:
        """Give a new piece of analysis the whole allowance of lookups."""
        self._lookups = 0

    def before(self, unit: Unit, name: str) -> list[Unit]:
        """What gives `name` its value when `unit` runs."""
        binders = self.contenders(unit.module, name)
        earlier = _above(unit, binders) or _above(unit, self.binders.of(unit.module, name))
        if not earlier and (is_builtin(name) or name in unit.usage.binds):
            return self._counted([])
        if not earlier or isinstance(earlier[-1].node, Broken):
            # The cells were run out of order, or a typo was put right further down.
            later = (each for each in binders[len(_above(unit, binders)) :] if each is not unit)
            if sound := next((each for each in later if not isinstance(each.node, Broken)), None):
                return self._counted([sound])
        return self._counted(last(earlier))

    def at_end(self, module: str, name: str) -> list[Unit]:
        """What gives `name` its value once the whole module has run."""
        return self._counted(last(self.contenders(module, name)))

    def inside(self, target: Target, reader: str = "") -> list[Link]:
        """The units that bind a path in another module, or in a package's modules."""
        module, path, links = target.module.name, target.path[:_LONGEST_PATH], []
        while path and module in self.modules:
            units = [*self._meanwhile(module, path[0], reader), *self.at_end(module, path[0])]
            links += [(unit, path) for unit in dict.fromkeys(units)]
            module, path = f"{module}.{path[0]}", path[1:]
        return links

    def module_at(self, target: Target) -> Module | None:
        """The module that a path may end at."""
        package, imports = target.module, self.binders.imports
        for name in target.path:
            inner = imports.submodule(package, name)
            if not inner or any(
                not (unit.is_conditional or only_imports(unit, name))
                for unit in self.origins(self.at_end(package.name, name), (name,))
            ):
                return None
            package = inner
        return package

    def _meanwhile(self, module: str, name: str, reader: str) -> Iterator[Unit]:
        """In a circle of imports, the reader sees a module that has only run in part."""
        binders, imports = self.contenders(module, name), self.binders.imports
        if len(binders) > 1 and reader in imports.run_by(module):
            for unit in self.modules[module].units:
                others = (x for each in imports.started_by(unit) for x in imports.run_by(each))
                if unit.usage.imports and (reader == module or reader in others):
                    yield from last(_above(unit, binders))

    def origins(self, units: Iterable[Unit], path: Dotted) -> list[Unit]:
        """Follow imports and aliases to the student's units that made an object."""

        def sources(link: Link) -> Iterator[Link]:
            unit, (name, *rest) = link
            for target in self.binders.imported(unit, name):
                yield from self.inside(Target(target.module, (*target.path, *rest)))
            if isinstance(unit.core, ast.Assign) and (alias := dotted(unit.core.value)):
                longer = (*alias, *rest)[:_LONGEST_PATH]
                yield from ((each, longer) for each in self.before(unit, alias[0]))

        links = reachable(((unit, path) for unit in units), sources)
        return [unit for unit, path in links if not only_imports(unit, path[0])]

    def origins_at(self, unit: Unit, path: Dotted) -> list[Unit]:
        return self.origins(self.before(unit, path[0]), path) if path else []

    def is_own(self, unit: Unit, name: str) -> bool:
        """Whether the student wrote what this unit binds, not a library or the instructor."""
        return any(each.source.file not in self._provided for each in self.origins([unit], (name,)))

    def is_code(self, unit: Unit, name: str) -> bool:
        """Whether a unit binds the name to a function, class or module, rather than to data."""
        if (unit, name) not in self._is_code:
            self._is_code[unit, name] = False  # modules may import it from each other
            self._is_code[unit, name] = self._binds_code(unit, name)
        return self._is_code[unit, name]

    def _contenders(self, module: str, name: str) -> list[Unit]:
        """The binders of a name, less those that must not replace the rest."""
        binders = self.binders.of(module, name)
        if len(binders) < 2:
            return binders
        if name in self.binders.graded:  # a library's Value, imported to compare, is not the work
            binders = [each for each in binders if self._is_written(each, name)] or binders
        code = [each for each in binders if self.is_code(each, name)]
        if self.modules[module].in_package:  # where only a demo's data must not replace code
            code = [each for each in binders if each in code or not each.under_main]
        sound = [each for each in binders if not isinstance(each.node, Broken)]
        return code or [each for each in sound if not each.under_main] or sound or binders

    def _is_written(self, unit: Unit, name: str) -> bool:
        return not only_imports(unit, name) or any(self.binders.imported(unit, name))

    def _binds_code(self, unit: Unit, name: str) -> bool:
        match unit.core:
            case ast.Assign(value=value) | ast.AnnAssign(value=ast.expr() as value):
                return self._makes_code(unit, value)
            case node if not only_imports(unit, name):
                return name in defined_names(node)
        targets = [target for target in self.binders.imported(unit, name) if target.path]
        units = [
            (each, target.path[0])
            for target in targets
            for each in self.binders.of(target.module.name, target.path[0])
        ]
        return any(self.is_code(*each) for each in units) if units else not unit.starred

    def _makes_code(self, unit: Unit, value: ast.expr) -> bool:
        if isinstance(value, ast.Call):
            wraps = any(self._makes_code(unit, argument) for argument in value.args[:1])
            for maker in self._latest(unit, dotted(value.func)):
                if isinstance(maker.core, ast.FunctionDef):
                    return _returns_code(maker.core, wraps)
            return wraps or (dotted(value.func) == ("type",) and len(value.args) == 3)
        if (path := dotted(value)) and path[-1] not in _CONSTANTS:
            return any(self.is_code(each, path[0]) for each in self._latest(unit, path))
        return isinstance(value, ast.Lambda)

    def _latest(self, unit: Unit, path: Dotted) -> list[Unit]:
        """The binder just above a unit, as Python sees it: in `f = f.data`, f may be data."""
        return _above(unit, self.binders.of(unit.module, path[0]))[-1:] if path else []

    def _counted(self, units: list[Unit]) -> list[Unit]:
        self._lookups += 1 + len(units)
        if self._lookups > self._most_lookups:
            raise TooManyLookups
        return units


def last(binders: list[Unit]) -> list[Unit]:
    """The last unit that is sure to bind, and those after it that may."""
    sure = len(binders) - 1
    while sure > 0 and binders[sure].is_conditional:
        sure -= 1
    if binders and isinstance(binders[sure].node, ast.Import):
        # `import scipy.special` adds to the name that `import scipy` binds.
        return [*filter(_imports_submodule, binders[:sure]), *binders[sure:]]
    return binders[sure:]


def only_imports(unit: Unit, name: str) -> bool:
    """Whether a unit binds the name by importing it, and in no other way."""
    imported = (bound_name(alias) for _, alias in aliases(unit.usage.imports))
    return name in imported and name not in defined_names(unit.node)


def _above(unit: Unit, binders: list[Unit]) -> list[Unit]:
    return binders[: bisect_left(binders, unit.position, key=lambda each: each.position)]


def _imports_submodule(unit: Unit) -> bool:
    return any("." in alias.name and not alias.asname for _, alias in aliases(unit.usage.imports))


def _returns_code(function: ast.FunctionDef, given_code: bool) -> bool:
    """Whether a function is a factory or a decorator."""
    nodes = list(ast.walk(function))
    code = {node.name for node in nodes[1:] if isinstance(node, ast.FunctionDef | ast.ClassDef)}
    if given_code:
        code.update(parameter.arg for parameter in function.args.args[:1])
    for node in nodes:
        if isinstance(node, ast.Return):
            for value in node.value.elts if isinstance(node.value, ast.Tuple) else [node.value]:
                if isinstance(value, ast.Lambda) or getattr(value, "id", "") in code:
                    return True
    return False
