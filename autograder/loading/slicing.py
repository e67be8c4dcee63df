"""Gather every step that one graded name needs."""

import ast
import builtins
from collections.abc import Iterable, Iterator
from dataclasses import replace

from autograder.loading import changes
from autograder.loading.changes import Subject
from autograder.loading.imports import Target
from autograder.loading.lookup import Lookup, reachable
from autograder.loading.steps import Step
from autograder.loading.usage import Dotted


class Slicer:
    def __init__(self, lookup: Lookup) -> None:
        self.lookup = lookup
        self.prerequisites: dict[Step, list[Step]] = {}  # what must have run before each step
        self._needs: dict[Step, list[Subject]] = {}
        self._changes: dict[str, dict[Subject, list[Step]]] = {}

    def slice(self, module: str, name: str) -> list[Step]:
        changers = self._changers(module)

        def needs(subject: Subject) -> Iterator[Subject]:
            if isinstance(subject, Step):
                yield from self._needed_by(subject)
            for step, *carriers in changers.get(subject, ()):
                if changes.is_wanted(self.lookup, step):
                    yield from (step, *carriers)

        start = self._follow(self.lookup.finally_(module, name), (name,))
        found: list[Subject] = reachable(start, needs)
        return [each for each in found if isinstance(each, Step)]

    def _needed_by(self, step: Step) -> list[Subject]:
        if step not in self._needs:
            now = list(self._needed_to_run(step))
            self.prerequisites[step] = [each for each in now if isinstance(each, Step)]
            self._needs[step] = [*now, *self._needed_when_called(step), *self._imported_by(step)]
        return self._needs[step]

    def _needed_to_run(self, step: Step) -> Iterator[Subject]:
        reads = set(step.usage.reads)
        for callee in self.lookup.called_by(step):
            if callee.module == step.module:
                reads |= callee.bodies.own.reads
        for path in sorted(reads):
            yield from self._providers(step, path, self.lookup.before(step, path[0]))

    def _needed_when_called(self, step: Step) -> Iterator[Subject]:
        for path in sorted(step.bodies.nested.reads):
            yield from self._providers(step, path, self.lookup.finally_(step.module, path[0], step))

    def _imported_by(self, step: Step) -> Iterator[Step]:
        """An import fails unless its name exists, even if nothing uses that name."""
        late = step.bodies.nested.imports
        for node in (*step.usage.imports, *late):
            for alias in node.names:
                target = self.lookup.target(step, node, alias)
                if target and alias.name != "*" and (target.path or node in late):
                    yield from self._within(target)

    def _providers(self, reader: Step, path: Dotted, steps: list[Step]) -> Iterator[Subject]:
        yield from self._follow(steps, path)
        if not steps and not hasattr(builtins, path[0]) and path[0] not in reader.usage.binds:
            yield reader.module, path[0]
            yield from self._library_stars(reader.module)

    def _follow(self, steps: Iterable[Step], path: Dotted) -> list[Step]:
        """These steps, and those that the rest of the path leads to in other modules."""

        def onward(link: tuple[Step, Dotted]) -> Iterator[tuple[Step, Dotted]]:
            step, (name, *rest) = link
            for target in self.lookup.imported(step, name):
                yield from self._links(Target(target.module, (*target.path, *rest)[:8]))

        return [step for step, _ in reachable(((step, path) for step in steps), onward)]

    def _within(self, target: Target) -> Iterator[Step]:
        for step, path in self._links(target):
            yield from self._follow([step], path)

    def _links(self, target: Target) -> list[tuple[Step, Dotted]]:
        if target.path:
            return self.lookup.inside(target)
        # The module is handed around whole, so any of its functions may be wanted.
        return [
            (step, (name,))
            for name in sorted(target.module.binders)
            for step in self.lookup.finally_(target.module.name, name)
            if not step.is_import and not self.lookup.is_demo(step)
        ]

    def _library_stars(self, module: str) -> Iterator[Step]:
        """A name that nothing binds may come from any library's `import *`."""
        for star in self.lookup.modules[module].binders.get("*", ()):
            if not any(self.lookup.imported(star, "*")):
                yield star

    def _changers(self, home: str) -> dict[Subject, list[list[Step]]]:
        """The steps that change each thing, each followed by the import that makes it run."""
        changers: dict[Subject, list[list[Step]]] = {}
        for module, carriers in self._imported_modules(home).items():
            for subject, steps in self._changes_in(module).items():
                changers.setdefault(subject, []).extend([step, *carriers] for step in steps)
        return changers

    def _changes_in(self, module: str) -> dict[Subject, list[Step]]:
        if module not in self._changes:
            self._changes[module] = {}
            for step in self.lookup.modules[module].steps:
                for subject in changes.subjects(self.lookup, step):
                    self._changes[module].setdefault(subject, []).append(step)
        return self._changes[module]

    def _imported_modules(self, home: str) -> dict[str, list[Step]]:
        """Each module that running `home` would load, with a chain of imports that loads it."""
        chains: dict[str, list[Step]] = {home: []}

        def imported(module: str) -> Iterator[str]:
            for step in self.lookup.modules[module].steps:
                for node in step.usage.imports:
                    for alias in node.names:
                        target = self.lookup.imports.target(
                            self.lookup.modules[module], node, alias
                        )
                        if target and (name := target.module.name) not in chains:
                            bare = ast.copy_location(
                                ast.Import([ast.copy_location(ast.alias(name), node)]), node
                            )
                            chains[name] = [*chains[module], replace(step, node=bare)]
                            yield name

        reachable([home], imported)
        return chains
