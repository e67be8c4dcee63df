"""Find the units that a slice leaves out, though they could have changed what it reads.

Slicing follows the changes that it can see in the code. These are the ones that only running can
show, so they are tried when a problem fails.
"""

import ast
import re
from collections.abc import Collection, Iterator
from functools import cached_property

from autograder.loading.changes import Subject
from autograder.loading.demos import imports_any, names_run
from autograder.loading.lookup import last, only_imports
from autograder.loading.modules import Module
from autograder.loading.parsing import Broken
from autograder.loading.slicing import Slicer
from autograder.loading.units import DEFINITIONS, Unit
from autograder.loading.usage import Dotted, dotted, owner_of
from autograder.loading.walking import reachable
from autograder.program import Source

ONLY_LOOKS = re.compile(
    "p?print|display|help|dir$|len$|type$|repr|isinstance|issubclass|hasattr|assert|check"
    "|save|dump|write|to_|info|debug|warn|.*plot|.*show|scatter|hist|draw"
)
_PLOTTING = {"bokeh", "graphviz", "matplotlib", "plotly", "pylab", "seaborn"}
_NAMESPACES = {("globals",), ("locals",), ("vars",)}
_ARITHMETIC = (ast.Constant, ast.UnaryOp, ast.BinOp, ast.unaryop, ast.operator)
_SETTINGS = {"setrecursionlimit", "seterr"}


class Skipped:
    """What was left out of one graded name's slice."""

    def __init__(self, slicer: Slicer, home: Module, name: str) -> None:
        self.slicer, self.lookup, self.demos = slicer, slicer.lookup, slicer.demos
        self.home = home
        self.subjects: list[Subject] = slicer.subjects(home.name, name) or [(home.name, name)]
        self.kept = {each for each in self.subjects if isinstance(each, Unit)}
        self.units = [
            unit
            for module in slicer.modules_under(home.name)
            for unit in self.lookup.modules[module].units
            if unit not in self.kept and not isinstance(unit.node, Broken)
        ]
        self._reads = {
            path for unit in self.kept for path in unit.usage.reads | unit.bodies.nested.reads
        }
        self._objects = set(filter(_makes_a_changeable_object, self.kept))
        self._names = {path[0] for path in self._reads} | {name}

    def likely(self) -> list[Unit]:
        """Units that seem to be there to make such a change. If one cannot run, nobody knows."""
        return [
            unit
            for unit in self.units
            if (self._hands_to_a_library(unit) or self._changes_a_library(unit))
            and not self.demos.is_demo(unit)
        ]

    def preparing(self) -> list[Unit]:
        """Those, and the others that could make one, but for demos."""
        return [unit for unit in self._altering if not self.demos.is_demo(unit)]

    def possible(self) -> list[Unit]:
        """With demos too, and with units that give a needed name another value."""
        found = {*self._altering, *self._rebinders()}
        return [unit for unit in self.units if unit in found]

    def unrunnable(self) -> Iterator[Source]:
        """Cells with a magic that may give a needed name its value. Only a notebook can tell."""
        for subject in self.subjects:
            if not isinstance(subject, Unit):
                if subject not in self.slicer.changers(subject[0]):
                    yield from self.lookup.modules[subject[0]].unseen_binders()
            elif isinstance(subject.core, ast.Assign) and _is_a_commands_output(subject.core.value):
                yield subject.source

    @cached_property
    def _altering(self) -> list[Unit]:
        changers = (
            unit
            for module in {each.module for each in self.units}
            for subject in self.subjects
            for unit in self.slicer.changers(module).get(subject, ())
        )
        found = {*self.likely(), *changers, *self._users()}
        if any(map(binds_any_name, self.units)):  # what such code needs cannot be seen either
            found.update(unit for unit in self.units if binds_any_name(unit) or unit.is_import)
        return [unit for unit in self.units if unit in found]

    def _hands_to_a_library(self, unit: Unit) -> bool:
        match unit.core:
            case ast.Expr(ast.Call(function, arguments, keywords)):
                handed = map(owner_of, [function, *arguments, *(each.value for each in keywords)])
                graded = self.lookup.binders.graded
                is_a_check = any(path[-1] in graded for path in unit.usage.reads)
                return (
                    any(self._is_among(unit, path, self._objects) for path in handed if path)
                    and not self.demos.called_by(unit)
                    and not is_a_check
                    and not self._only_looks(unit)
                )
        return False

    def _changes_a_library(self, unit: Unit) -> bool:
        """As `np.float = float` does, to bring back a name that NumPy has dropped."""
        if any(path[-1] in _SETTINGS for path in unit.usage.calls):
            return True
        if isinstance(unit.core, ast.Expr) and ("setattr",) not in unit.usage.calls:
            return False
        return any(
            only_imports(binder, name) and not imports_any(binder, _PLOTTING)
            for name, *_ in unit.usage.changes
            if name in self._names or name == "builtins"
            for binder in self.lookup.before(unit, name)
        )

    def _rebinders(self) -> Iterator[Unit]:
        """What Python would leave in each global name, where we took it for a demo's scratch."""
        for reader in self.kept:
            for name in {path[0] for path in reader.bodies.nested.reads}:
                if name not in self.lookup.binders.graded:
                    yield from last(self.lookup.binders.of(reader.module, name))

    def _users(self) -> Iterator[Unit]:
        """Units that get hold of a needed object, or of what was made from one, such as a view."""
        objects, names = set(self._objects), set(self._names)
        for unit in self.units:
            if unit.is_import or isinstance(unit.core, ast.FunctionDef):
                continue
            paths = [path for path in self._held_by(unit) if path[0] in names]
            if any(self._is_among(unit, path, objects) for path in paths):
                if not self._only_looks(unit) and not self.demos.is_training(unit):
                    yield unit
                if not self.demos.is_demo(unit):
                    objects.add(unit)
                    names |= unit.usage.binds

    def _held_by(self, unit: Unit) -> set[Dotted]:
        """What a unit reads, itself or through its helpers. Calling `Value(2)` holds no `Value`."""

        def helpers(user: Unit) -> Iterator[Unit]:
            for name in {path[0] for path in user.usage.calls | user.bodies.own.calls}:
                for binder in self.lookup.modules[user.module].binders.get(name, ())[-1:]:
                    if isinstance(binder.core, DEFINITIONS) and binder not in self.kept:
                        yield binder

        own = unit.usage.reads - {path for path in unit.usage.calls if path == names_run(path)}
        if isinstance(unit.core, ast.ClassDef):
            return own - set(map(dotted, unit.core.bases))
        bodies = (each.bodies.nested for each in reachable(helpers(unit), helpers))
        return own.union(*(body.reads - {p for p in body.calls if len(p) == 1} for body in bodies))

    def _is_among(self, unit: Unit, path: Dotted, objects: Collection[Unit]) -> bool:
        return any(origin in objects for origin in self.lookup.origins_at(unit, path))

    def _only_looks(self, unit: Unit) -> bool:
        match unit.core:
            case ast.Expr(ast.Call(function)) if path := dotted(function):
                binders = self.lookup.before(unit, path[0])
                is_plot = any(imports_any(each, _PLOTTING) for each in binders)
                return is_plot or bool(ONLY_LOOKS.match(path[-1]))
        return isinstance(unit.core, ast.Assert | ast.Expr) and not unit.usage.calls


def binds_any_name(unit: Unit) -> bool:
    """Whether it uses `exec` or writes to `globals()`."""
    if isinstance(unit.core, ast.Expr | ast.Assign | ast.For) and unit.usage.calls & _NAMESPACES:
        return True
    return ("exec",) in unit.usage.calls


def _makes_a_changeable_object(unit: Unit) -> bool:
    """Not a function, an import or a plain number."""
    match unit.core:
        case ast.Assign(value=value) | ast.AnnAssign(value=ast.expr() as value):
            is_number = all(isinstance(node, _ARITHMETIC) for node in ast.walk(value))
            return bool(unit.usage.binds) and not is_number and not isinstance(value, ast.Lambda)
    return bool(unit.usage.binds) and not (unit.is_import or isinstance(unit.core, ast.FunctionDef))


def _is_a_commands_output(value: ast.expr) -> bool:
    match value:
        case ast.Call(ast.Attribute(ast.Call(ast.Name("get_ipython")))):
            return True
    return False
