"""Which step a name refers to. The last definition wins, but a demo's variables do not."""

import ast
import builtins
import importlib
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache
from typing import TypeVar

from autograder.loading.imports import Imports, Target
from autograder.loading.modules import Module
from autograder.loading.parsing import Broken
from autograder.loading.steps import Step, holds_definition, replaced
from autograder.loading.usage import Dotted, Import, bound_name, dotted

# Safe and quick to import here, so we can see what `import *` brings from them.
_KNOWN_LIBRARIES = ("math", "cmath", "numpy", "operator", "random", "functools", "itertools")

Item = TypeVar("Item", bound=Hashable)


def reachable(start: Iterable[Item], neighbours: Callable[[Item], Iterable[Item]]) -> list[Item]:
    found = list(dict.fromkeys(start))
    seen = set(found)
    for item in found:
        for neighbour in neighbours(item):
            if neighbour not in seen:
                seen.add(neighbour)
                found.append(neighbour)
    return found


class Lookup:
    def __init__(self, modules: Mapping[str, Module], graded: Collection[str]) -> None:
        self.modules = modules
        self.graded = graded
        self.imports = Imports(modules)
        self._binders: dict[tuple[str, str], list[Step]] = {}
        self._is_code: dict[tuple[Step, str], bool] = {}
        self._is_demo: dict[Step, bool] = {}

    def before(self, step: Step, name: str) -> list[Step]:
        """What gives `name` its value when `step` runs."""
        binders = [each for each in self.binders(step.module, name) if each is not step]
        earlier = [each for each in binders if each.position < step.position]
        if earlier or hasattr(builtins, name) or name in step.usage.binds:
            return _last(self._preferred(earlier, name))
        return self._preferred(binders, name)[:1]  # the cells were run out of order

    def finally_(self, module: str, name: str, reader: Step | None = None) -> list[Step]:
        """What gives `name` its value once all has run, for a function defined by `reader`."""
        binders = self._preferred(self.binders(module, name), name)
        if not binders or self.is_code(binders[-1], name):
            return _last(binders)
        if reader and (hasattr(builtins, name) or any(map(_came_by_star, binders))):
            # The function meant the built-in `sum` or math's `e`, whatever a demo did with them.
            return _last([each for each in binders if each.position < reader.position])
        if len(binders) > 1:
            settled = [each for each in binders if not self._is_scratch(each)]
            if settled and not _assigns_none(settled[-1]):
                binders = settled
        return _last(binders)

    def binders(self, module: str, name: str) -> list[Step]:
        """Every step that may bind the name. A star import becomes an import of that one name."""
        if (module, name) not in self._binders:
            own = self.modules[module].binders
            self._binders[module, name] = own.get(name, [])  # modules may import each other
            starred = [
                _narrowed(star, name) for star in own.get("*", ()) if self._brings(star, name)
            ]
            steps = sorted([*own.get(name, ()), *starred], key=lambda step: step.position)
            self._binders[module, name] = steps
        return self._binders[module, name]

    def imported(self, step: Step, name: str) -> Iterator[Target]:
        """The student's own things that a step imports under this name."""
        for node in step.usage.imports:
            for alias in node.names:
                if bound_name(alias) == name and (target := self.target(step, node, alias)):
                    yield target

    def target(self, step: Step, node: Import, alias: ast.alias) -> Target | None:
        target = self.imports.target(self.modules[step.module], node, alias)
        if target and isinstance(node, ast.Import) and not alias.asname:
            package = target.module.name.rsplit(".", alias.name.count("."))[0]
            return Target(self.modules[package])  # `import a.b` binds a
        return target

    def inside(self, target: Target) -> list[tuple[Step, Dotted]]:
        """The steps that bind the start of a path in another module, each with the path."""
        module, path = target.module, target.path
        while path:
            steps, inner = (
                self.finally_(module.name, path[0]),
                self.imports.submodule(module, path[0]),
            )
            if steps or not inner:
                return [(step, path) for step in steps]
            module, path = inner, path[1:]
        return []

    def origins(self, steps: Iterable[Step], path: Dotted) -> list[Step]:
        """Follow imports and aliases to the student's steps that made the object."""

        def sources(link: tuple[Step, Dotted]) -> Iterator[tuple[Step, Dotted]]:
            step, (name, *rest) = link
            for target in self.imported(step, name):
                yield from self.inside(Target(target.module, (*target.path, *rest)[:8]))
            if isinstance(step.node, ast.Assign) and (alias := dotted(step.node.value)):
                yield from ((each, (*alias, *rest)[:8]) for each in self.before(step, alias[0]))

        links = reachable(((step, path) for step in steps), sources)
        return [step for step, (name, *_) in links if not _only_imports(step, name)]

    def called_by(self, step: Step) -> list[Step]:
        """The student's functions and classes that running a step calls, at any depth."""

        def callees(caller: Step, calls: set[Dotted]) -> Iterator[Step]:
            for path in sorted(calls):
                if caller.module == step.module:
                    yield from self.origins(self.before(step, path[0]), path)
                else:
                    yield from self.origins(self.finally_(caller.module, path[0]), path)

        direct = callees(step, step.usage.calls)
        return reachable(direct, lambda each: callees(each, each.bodies.own.calls))

    def is_demo(self, step: Step) -> bool:
        """Whether a step puts the graded work to use, or needs the results of one that does."""

        def inputs(user: Step) -> Iterator[Step]:
            for name, *_ in user.usage.reads:
                yield from (
                    each for each in self.before(user, name) if not self.is_code(each, name)
                )

        if step not in self._is_demo:
            self._is_demo[step] = False  # for the time that it takes to find out
            self._is_demo[step] = any(map(self._calls_graded, reachable([step], inputs)))
        return self._is_demo[step]

    def is_code(self, step: Step, name: str) -> bool:
        """Whether a step binds the name to a function, class or module, rather than to data."""
        if (step, name) not in self._is_code:
            self._is_code[step, name] = False  # `a = b` and `b = a` would go round for ever
            self._is_code[step, name] = self._binds_code(step, name)
        return self._is_code[step, name]

    def _binds_code(self, step: Step, name: str) -> bool:
        match step.node:
            case Broken(defines=defines):
                return name in defines
            case ast.Assign(value=value) | ast.AnnAssign(value=ast.expr() as value):
                return self._makes_code(step, value)
        if _only_imports(step, name):
            targets = [target for target in self.imported(step, name) if target.path]
            links = [link for target in targets for link in self.inside(target)]
            if links:
                return any(self.is_code(each, path[0]) for each, path in links)
            return not _came_by_star(step)
        return holds_definition(step.node)

    def _makes_code(self, step: Step, value: ast.expr) -> bool:
        if isinstance(value, ast.Call):
            path = dotted(value.func)
            makers = self.origins(self.before(step, path[0]), path) if path else []
            wraps = any(self._makes_code(step, argument) for argument in value.args[:1])
            if makers:
                return any(_returns_code(maker, wraps) for maker in makers)
            return wraps or path == ("type",)
        if path := dotted(value):
            steps = self.before(step, path[0])
            is_constant = path[-1] in ("e", "pi", "inf", "nan")
            return not is_constant and any(self.is_code(each, path[0]) for each in steps)
        return isinstance(value, ast.Lambda)

    def _preferred(self, binders: list[Step], name: str) -> list[Step]:
        """Leave out what must not replace the rest."""
        if len(binders) < 2:
            return binders
        if name in self.graded:  # a library's Value, imported for comparison, is not the work
            binders = [each for each in binders if self.is_own(each, name)] or binders
        code = [each for each in binders if self.is_code(each, name)]
        sound = [each for each in binders if not isinstance(each.node, Broken)]
        return code or sound or binders

    def is_own(self, step: Step, name: str) -> bool:
        """Whether the student wrote what this step binds."""
        origins = self.origins([step], (name,))
        return any(not self.modules[each.module].provided for each in origins)

    def _is_scratch(self, step: Step) -> bool:
        is_loop_variable = isinstance(step.node, ast.For) and any(
            isinstance(each, ast.Name) and len(step.usage.binds) == 1
            for each in ast.walk(step.node.target)
        )
        return step.under_main or is_loop_variable or self.is_demo(step)

    def _calls_graded(self, step: Step) -> bool:
        called = [each.bodies.own for each in self.called_by(step) if _is_entered(step, each)]
        return any(
            path[-1] in self.graded for usage in (step.usage, *called) for path in usage.calls
        )

    def _brings(self, star: Step, name: str) -> bool:
        if name.startswith("_") or not isinstance(star.node, ast.ImportFrom):
            return (
                any(self.binders(each.module.name, name) for each in self.imported(star, "*"))
                and not star.is_import
            )
        if target := next(self.imported(star, "*"), None):
            return _exports(target.module, name) and bool(self.binders(target.module.name, name))
        return name in _library_names(star.node.module)


def _is_entered(step: Step, callee: Step) -> bool:
    """`Value.register(...)` runs one method, not the arithmetic of the whole class."""
    if not isinstance(callee.node, ast.ClassDef):
        return True
    return not any(callee.node.name in path[:-1] for path in step.usage.calls)


def _last(binders: list[Step]) -> list[Step]:
    """The last step that is sure to bind, and those after it that may."""
    sure = [index for index, step in enumerate(binders) if not step.is_conditional]
    return binders[sure[-1] :] if sure else binders


def _only_imports(step: Step, name: str) -> bool:
    imported = (bound_name(alias) for node in step.usage.imports for alias in node.names)
    return step.is_import or (name in imported and not holds_definition(step.node))


def _assigns_none(step: Step) -> bool:
    match step.node:
        case ast.Assign(value=ast.Constant(None)) | ast.AnnAssign(value=ast.Constant(None)):
            return True
    return False


def _returns_code(maker: Step, given_code: bool) -> bool:
    """Whether a function is a factory or a decorator."""
    if not isinstance(maker.node, ast.FunctionDef):
        return given_code
    nodes = list(ast.walk(maker.node))
    code = {node.name for node in nodes if isinstance(node, ast.FunctionDef | ast.ClassDef)}
    if given_code:
        code.update(parameter.arg for parameter in maker.node.args.args[:1])
    returned = [node.value for node in nodes if isinstance(node, ast.Return)]
    return any(isinstance(each, ast.Lambda) or getattr(each, "id", "") in code for each in returned)


def _narrowed(star: Step, name: str) -> Step:
    if not isinstance(star.node, ast.ImportFrom):
        return star
    alias = ast.copy_location(ast.alias(name, None), star.node)
    module = "numpy" if star.node.module == "pylab" else star.node.module
    return replace(star, node=replaced(star.node, module=module, names=[alias], starred=True))


def _came_by_star(step: Step) -> bool:
    return hasattr(step.node, "starred")


def _exports(module: Module, name: str) -> bool:
    match [step.node for step in module.binders.get("__all__", ())]:
        case [ast.Assign(value=ast.List(listed) | ast.Tuple(listed))]:
            return any(getattr(each, "value", name) == name for each in listed)
    return True


@cache
def _library_names(library: str | None) -> frozenset[str]:
    library = "numpy" if library == "pylab" else library
    if library not in _KNOWN_LIBRARIES:
        return frozenset()
    module = importlib.import_module(library)
    return frozenset(getattr(module, "__all__", dir(module)))
