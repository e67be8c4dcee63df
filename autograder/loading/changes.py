"""Find the units that alter what another unit defined, such as `Value.exp = exp`."""

import ast
from collections.abc import Iterable, Iterator

from autograder.loading.demos import Demos, names_run
from autograder.loading.parsing import Broken
from autograder.loading.units import DEFINITIONS, Unit
from autograder.loading.usage import Dotted, dotted, patched_class, scan
from autograder.loading.walking import reachable

# What is changed: the unit that made it, or (module, name) where only a function binds it.
Subject = Unit | tuple[str, str]

_SUBCLASS_HOOKS = ("__init_subclass__", "__subclasses__", "metaclass")


class Changes:
    def __init__(self, demos: Demos) -> None:
        self.demos = demos
        self.lookup = demos.lookup

    def subjects(self, unit: Unit) -> set[Subject]:
        """All that running this unit may change. A library is never among them."""
        if isinstance(unit.node, Broken) or unit.is_import:
            return set()
        found = set(self._resolve(unit, _changed_directly(unit)))
        if unit.usage.calls:
            for call, is_decorator in _calls_for_effect(unit.node):
                found.update(self._changed_by_call(unit, call, is_decorator))
        if isinstance(unit.core, ast.ClassDef):
            found.update(self._changed_by_subclass(unit))
        return found

    def is_wanted(self, unit: Unit) -> bool:
        """Demos fill tapes and move counters too. They run only if they add to a definition."""
        if isinstance(unit.core, DEFINITIONS):
            return True
        if isinstance(unit.core, ast.Assign) and unit.usage.changes:
            return True
        return not self.demos.is_demo(unit) or self._attaches_methods(unit)

    def _attaches_methods(self, unit: Unit) -> bool:
        owners = set(unit.usage.given_methods)
        for callee in self.demos.called_by(unit):
            if isinstance(callee.core, ast.FunctionDef):
                owners |= callee.bodies.own.given_methods
        return any(map(_is_class, self._resolve(unit, owners)))

    def _changed_by_call(self, unit: Unit, call: ast.Call, is_decorator: bool) -> Iterator[Subject]:
        path = dotted(call.func)
        runs_graded = any(name in self.lookup.binders.graded for name in names_run(path))
        if not is_decorator and (not path or runs_graded):
            return
        callees = self.demos.called_by(unit) if self.lookup.origins_at(unit, path) else []
        if is_decorator or any(map(_is_class, callees)):  # any method of the student's own
            yield from self.lookup.origins_at(unit, path[:-1])
        for callee in callees:
            yield from self._changed_inside(callee, unit)
        if is_decorator or any(callee.bodies.changes_arguments for callee in callees):
            arguments = [*call.args, *(keyword.value for keyword in call.keywords)]
            yield from self._resolve(unit, filter(None, map(dotted, arguments)))

    def _changed_inside(self, callee: Unit, caller: Unit) -> Iterator[Subject]:
        if callee.module == caller.module:
            yield from self._resolve(caller, callee.bodies.nested.changes)
            return
        for path in callee.bodies.nested.changes:
            yield from self.lookup.origins(self.lookup.at_end(callee.module, path[0]), path)
            yield callee.module, path[0]

    def _changed_by_subclass(self, unit: Unit) -> Iterator[Subject]:
        """`class Exp(Op)` registers itself, if Op watches for subclasses."""

        def parents(child: Unit) -> Iterator[Unit]:
            if isinstance(child.core, ast.ClassDef):
                for base in (*child.core.bases, *(each.value for each in child.core.keywords)):
                    yield from self.lookup.origins_at(child, dotted(base))

        for ancestor in reachable(parents(unit), parents):
            if any(map(self.lookup.modules[ancestor.module].mentions, _SUBCLASS_HOOKS)):
                yield ancestor
                yield from self._changed_inside(ancestor, unit)

    def _resolve(self, unit: Unit, paths: Iterable[Dotted]) -> Iterator[Subject]:
        for path in paths:
            units = self.lookup.before(unit, path[0])
            yield from self.lookup.origins(units, path) if units else [(unit.module, path[0])]


def _is_class(subject: Subject) -> bool:
    return isinstance(subject, Unit) and isinstance(subject.core, ast.ClassDef)


def _changed_directly(unit: Unit) -> set[Dotted]:
    paths = set(unit.usage.changes)
    match unit.core:
        case ast.For(target, ast.Tuple() | ast.List() as items):  # for cls in (Value, Tensor):
            if any((name,) in paths for name in scan([target]).binds):
                paths |= scan([items]).reads
        case ast.FunctionDef() as function if annotation := patched_class(function):
            is_quoted = isinstance(annotation, ast.Constant)
            paths |= (
                {(ast.unparse(annotation).strip("'"),)} if is_quoted else scan([annotation]).reads
            )
    return paths


def _calls_for_effect(node: ast.AST) -> Iterator[tuple[ast.Call, bool]]:
    """The outermost calls of a statement and its blocks, and whether each is a decorator."""
    if isinstance(node, DEFINITIONS):
        for decorator in node.decorator_list:
            yield (
                decorator if isinstance(decorator, ast.Call) else ast.Call(decorator, [], []),
                True,
            )
    if isinstance(node, ast.Expr | ast.Assign):
        value = node.value.elt if isinstance(node.value, ast.ListComp) else node.value
        while isinstance(value, ast.Call):  # register(Value)(exp)
            yield value, False
            value = value.func
    elif not isinstance(node, ast.expr | ast.FunctionDef | ast.AsyncFunctionDef):
        for child in ast.iter_child_nodes(node):
            yield from _calls_for_effect(child)
