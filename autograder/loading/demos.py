"""Tell the work from the code that tries it out: examples, checks and training."""

import ast
from collections.abc import Collection, Iterator
from functools import cache
from itertools import chain

from autograder.loading.imports import aliases
from autograder.loading.lookup import Lookup, last
from autograder.loading.units import DEFINITIONS, LOOPS, Unit
from autograder.loading.usage import Dotted, is_builtin, scan
from autograder.loading.walking import reachable

_FRAMEWORKS = ("autograd", "cupy", "jax", "micrograd", "sympy", "tensorflow", "tinygrad", "torch")


class Demos:
    def __init__(self, lookup: Lookup) -> None:
        self.lookup = lookup
        self._callees = cache(self._callees_of)
        self._verdicts: dict[Unit, bool] = {}
        self._graded_names = cache(self._graded_names_in)

    def is_demo(self, unit: Unit) -> bool:
        """Whether a unit calls the graded work, or needs the results of one that does."""

        def inputs(user: Unit) -> Iterator[Unit]:
            if user not in self._verdicts and self._calls_graded(user):
                self._verdicts[user] = True
            for name in () if user in self._verdicts else {path[0] for path in user.usage.reads}:
                binders = self.lookup.before(user, name)
                yield from (each for each in binders if not self.lookup.is_code(each, name))

        units = reachable([unit], inputs)
        if not any(map(self._verdicts.get, units)):
            self._verdicts.update(dict.fromkeys(units, False))
        return self._verdicts.setdefault(unit, True)

    def meant_by(self, reader: Unit, name: str) -> list[Unit]:
        """What a global name should be when the functions of `reader` are called."""
        binders = self.lookup.contenders(reader.module, name)
        if not binders:
            return []
        if self.lookup.modules[reader.module].in_package:
            return last(binders)
        above = [each for each in binders if each.position <= reader.position]
        if self.lookup.is_code(binders[-1], name):
            # `import jax.numpy as np`, further down, is there for a comparison.
            below = [each for each in binders[len(above) :] if not imports_framework(each)]
            return last([*above, *below] or binders)
        stars = [each for each in binders if each.starred]
        if stars or is_builtin(name):
            # The function means the built-in `sum` or math's `e`, whatever a demo names so.
            if (name,) in reader.bodies.nested.calls:
                above = [each for each in above if each.starred]
            return last(above if above or is_builtin(name) else stars)
        return last(self._without_scratch(binders, name))

    def _without_scratch(self, binders: list[Unit], name: str) -> list[Unit]:
        if len(binders) == 1:
            return binders
        settled = [
            each for each in binders if not _is_loop_variable(each, name) and not self.is_demo(each)
        ]
        # `ONE = None` may hold a place for `ONE = Value(1)`.
        return settled if settled and not _assigns_none(settled[-1]) else binders

    def is_training(self, unit: Unit) -> bool:
        return isinstance(unit.core, LOOPS) and self.is_demo(unit)

    def called_by(self, unit: Unit) -> list[Unit]:
        """The student's functions and classes that running a unit calls, at any depth."""
        direct = (self.lookup.origins_at(unit, path) for path in sorted(unit.usage.calls))
        return reachable(chain.from_iterable(direct), self._callees)

    def _callees_of(self, callee: Unit) -> list[Unit]:
        # Calling `model` runs the code of whatever made it, so those calls count too.
        return [
            origin
            for path in sorted(callee.bodies.own.calls | callee.usage.calls)
            for origin in self.lookup.origins(self.lookup.at_end(callee.module, path[0]), path)
        ]

    def _calls_graded(self, unit: Unit) -> bool:
        def any_graded(module: str, calls: set[Dotted]) -> bool:
            names = (name for path in calls for name in names_run(path))
            return not self._graded_names(module).isdisjoint(names)

        if any_graded(unit.module, unit.usage.calls):
            return True
        # `Value.register(...)` runs one method, not the arithmetic of the whole class.
        receivers = {name for path in unit.usage.calls for name in path[:-1]}
        return any(
            any_graded(callee.module, callee.bodies.own.calls)
            for callee in self.called_by(unit)
            if not (isinstance(callee.core, DEFINITIONS) and callee.core.name in receivers)
        )

    def _graded_names_in(self, module: str) -> set[str]:
        """With the `Node` of `Value = Node`."""
        names = set(self.lookup.binders.graded)
        for name in self.lookup.binders.graded:
            for unit in self.lookup.modules[module].binders.get(name, ()):
                if isinstance(unit.node, ast.Assign) and isinstance(unit.node.value, ast.Name):
                    names.add(unit.node.value.id)
        return names


def names_run(call: Dotted) -> Dotted:
    """`Swish.apply(x)` runs Swish, just as `swish(x)` runs swish."""
    return call[-2:] if call[-1:] in (("apply",), ("forward",), ("backward",)) else call[-1:]


def imports_framework(unit: Unit) -> bool:
    return imports_any(unit, _FRAMEWORKS)


def imports_any(unit: Unit, libraries: Collection[str]) -> bool:
    imports = aliases([node for node in unit.usage.imports if not getattr(node, "level", 0)])
    names = (getattr(node, "module", None) or alias.name for node, alias in imports)
    return any(name.partition(".")[0] in libraries for name in names)


def _is_loop_variable(unit: Unit, name: str) -> bool:
    return isinstance(unit.core, ast.For) and name in scan([unit.core.target]).binds


def _assigns_none(unit: Unit) -> bool:
    match unit.node:
        case ast.Assign(value=ast.Constant(None)) | ast.AnnAssign(value=ast.Constant(None)):
            return True
    return False
