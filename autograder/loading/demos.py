"""Tell the work from the code that tries it out: examples, checks and training."""

import ast
from collections.abc import Collection, Iterator
from functools import cache
from itertools import chain

from autograder.loading.binders import aliases
from autograder.loading.lookup import Lookup, last
from autograder.loading.steps import LOOPS, Step
from autograder.loading.usage import Dotted, is_builtin, scan
from autograder.loading.walking import reachable

_FRAMEWORKS = ("autograd", "cupy", "jax", "micrograd", "sympy", "tensorflow", "tinygrad", "torch")


class Demos:
    def __init__(self, lookup: Lookup) -> None:
        self.lookup = lookup
        self._callees = cache(self._callees_of)
        self._verdicts: dict[Step, bool] = {}
        self._graded_names = cache(self._graded_names_in)

    def is_demo(self, step: Step) -> bool:
        """Whether a step calls the graded work, or needs the results of one that does."""

        def inputs(user: Step) -> Iterator[Step]:
            if user not in self._verdicts and self._calls_graded(user):
                self._verdicts[user] = True
            for name in () if user in self._verdicts else {path[0] for path in user.usage.reads}:
                binders = self.lookup.before(user, name)
                yield from (each for each in binders if not self.lookup.is_code(each, name))

        steps = reachable([step], inputs)
        if not any(map(self._verdicts.get, steps)):
            self._verdicts.update(dict.fromkeys(steps, False))
        return self._verdicts.setdefault(step, True)

    def meant_by(self, reader: Step, name: str) -> list[Step]:
        """What a global name should be when the functions of `reader` are called."""
        binders = self.lookup.contenders(reader.module, name)
        if not binders:
            return []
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

    def _without_scratch(self, binders: list[Step], name: str) -> list[Step]:
        if len(binders) == 1:
            return binders
        settled = [
            each for each in binders if not _is_loop_variable(each, name) and not self.is_demo(each)
        ]
        # `ONE = None` may hold a place for `ONE = Value(1)`.
        return settled if settled and not _assigns_none(settled[-1]) else binders

    def is_training(self, step: Step) -> bool:
        return isinstance(step.core, LOOPS) and self.is_demo(step)

    def called_by(self, step: Step) -> list[Step]:
        """The student's functions and classes that running a step calls, at any depth."""
        direct = (self.lookup.origins_at(step, path) for path in sorted(step.usage.calls))
        return reachable(chain.from_iterable(direct), self._callees)

    def _callees_of(self, callee: Step) -> list[Step]:
        # Calling `model` runs the code of whatever made it, so those calls count too.
        return [
            origin
            for path in sorted(callee.bodies.own.calls | callee.usage.calls)
            for origin in self.lookup.origins(self.lookup.at_end(callee.module, path[0]), path)
        ]

    def _calls_graded(self, step: Step) -> bool:
        def any_graded(module: str, calls: set[Dotted]) -> bool:
            return any(path[-1] in self._graded_names(module) for path in calls)

        if any_graded(step.module, step.usage.calls):
            return True
        # `Value.register(...)` runs one method, not the arithmetic of the whole class.
        receivers = {name for path in step.usage.calls for name in path[:-1]}
        return any(
            any_graded(callee.module, callee.bodies.own.calls)
            for callee in self.called_by(step)
            if not (isinstance(callee.core, ast.ClassDef) and callee.core.name in receivers)
        )

    def _graded_names_in(self, module: str) -> set[str]:
        """With the `Node` of `Value = Node`."""
        names = set(self.lookup.binders.graded)
        for name in self.lookup.binders.graded:
            for step in self.lookup.modules[module].binders.get(name, ()):
                if isinstance(step.node, ast.Assign) and isinstance(step.node.value, ast.Name):
                    names.add(step.node.value.id)
        return names


def imports_framework(step: Step) -> bool:
    return imports_any(step, _FRAMEWORKS)


def imports_any(step: Step, libraries: Collection[str]) -> bool:
    imports = aliases(step.usage.imports)
    names = (getattr(node, "module", None) or alias.name for node, alias in imports)
    return any(name.partition(".")[0] in libraries for name in names)


def _is_loop_variable(step: Step, name: str) -> bool:
    return isinstance(step.core, ast.For) and name in scan([step.core.target]).binds


def _assigns_none(step: Step) -> bool:
    match step.node:
        case ast.Assign(value=ast.Constant(None)) | ast.AnnAssign(value=ast.Constant(None)):
            return True
    return False
