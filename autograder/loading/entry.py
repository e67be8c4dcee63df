"""Choose which file's version of a graded name is the student's answer."""

import ast
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from autograder.loading.modules import Module
from autograder.loading.parsing import Broken
from autograder.loading.slicing import Slicer
from autograder.loading.steps import Step

_LEFTOVER = re.compile(
    r"(?<![a-z])(old|backup|bak|copy|draft|checkpoints?|starter|untitled)(?![a-z])"
)
_PLACEHOLDER = re.compile(
    r"pass|raise NotImplemented.*|return( None| NotImplemented| \.\.\.)?|.* = \(?(None|\.\.\.)(, None)*\)?|\.\.\."
)


@dataclass(eq=False)
class Version:
    """A graded name as one module has it."""

    module: Module
    steps: list[Step]

    @cached_property
    def work(self) -> list[Step]:
        return [step for step in self.steps if not step.is_import]

    @cached_property
    def lines(self) -> list[str]:
        """Its code, whatever the comments, docstrings and layout."""
        texts = (
            repr(step.node) if isinstance(step.node, Broken) else ast.unparse(step.node)
            for step in self.work
        )
        code = re.sub(r'(?ms)^ *(""".*?"""|\'\'\'.*?\'\'\')$', "", "\n".join(texts))
        return [line for line in code.split("\n") if line]

    @cached_property
    def written(self) -> set[str]:
        return {line for line in map(str.strip, self.lines) if not _PLACEHOLDER.fullmatch(line)}

    def gives_way_to(self, other: "Version") -> bool:
        """Whether the other is this one, copied, built upon or filled in."""
        if self.lines == other.lines or _places(self) <= _places(other):
            return True
        is_stub = any(_PLACEHOLDER.fullmatch(line.strip()) for line in self.lines)
        statements = {line for line in self.written if not line.startswith(("def ", "class "))}
        return is_stub and statements <= other.written and len(self.written) < len(other.written)


def choose(slicer: Slicer, names: Sequence[str]) -> tuple[dict[str, Version], list[str]]:
    """The version to grade of each name that has one, and concerns about the choice."""
    versions = {name: _versions(slicer, name) for name in names}
    homes = [version.module for found in versions.values() for version in found]
    chosen: dict[str, Version] = {}
    rivalries: dict[tuple[str, ...], list[str]] = {}
    for name, found in versions.items():
        if len(found) > 1:
            found.sort(key=lambda each: _likelihood(each, homes.count(each.module)), reverse=True)
            found = _distinct(found)
        if found:
            chosen[name] = found[0]
        if len(found) > 1:
            rivalries.setdefault(tuple(each.module.path for each in found), []).append(name)
    concerns = [
        f"There are different versions of {', '.join(rivals)} in {' and '.join(paths)}. "
        f"The one in {paths[0]} was graded."
        for paths, rivals in rivalries.items()
    ]
    return chosen, concerns


def _versions(slicer: Slicer, name: str) -> list[Version]:
    lookup = slicer.lookup
    return [
        Version(module, slicer.slice(module.name, name))
        for module in lookup.modules.values()
        if not module.provided and module.mentions(name)
        if any(lookup.is_own(step, name) for step in lookup.finally_(module.name, name))
    ]


def _likelihood(version: Version, graded_names: int) -> tuple[int, ...]:
    path = version.module.path
    only_imports = all(step.module != version.module.name for step in version.work)
    is_leftover = bool(_LEFTOVER.search(path.lower()))
    return not only_imports, not is_leftover, graded_names, len(version.written), -path.count("/")


def _distinct(versions: list[Version]) -> list[Version]:
    """Of those that are the same work, the likeliest stays."""
    remaining = list(versions)
    for version in reversed(versions):
        if any(version.gives_way_to(other) for other in remaining if other is not version):
            remaining.remove(version)
    return remaining


def _places(version: Version) -> set[tuple[str, int | None, int]]:
    return {(step.source.file, step.source.cell, step.line) for step in version.work}
