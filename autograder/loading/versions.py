"""Choose which file's version of a graded name is the student's answer."""

import ast
import posixpath
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from autograder import limits
from autograder.loading.demos import imports_framework
from autograder.loading.lookup import Lookup
from autograder.loading.modules import Module
from autograder.loading.reading import stem
from autograder.loading.slicing import Slicer
from autograder.loading.stubs import PLACEHOLDER, is_stub
from autograder.loading.units import Unit, defined_names
from autograder.loading.usage import Dotted, dotted

# Not "Copy of", which is how Colab names the notebook that a student works in.
LEFTOVER = re.compile(
    r"(?<![a-z])(old|backup|bak|copy(?![ _]of)|draft|checkpoints?|starter)(?![a-z])"
)
_DOCSTRING = re.compile(r'(?ms)^ *(""".*?"""|\'\'\'.*?\'\'\')$')


@dataclass(eq=False)
class Version:
    """A graded name as one module has it."""

    module: Module
    units: list[Unit]
    fit: int = 0  # how many parts at the end of its path are those of the solution's file
    is_in_namesake_folder: bool = False  # the rest of its path ends as the solution's folder does
    lenders: frozenset[str] = frozenset()  # the modules of a package from which it takes the name

    @property
    def import_name(self) -> str:
        """Its module's name, if that lies in a package."""
        parts = stem(self.module.path.removeprefix(self.module.root)).split("/")
        if len(parts) == 1 and (self.fit > 1 or self.module.in_package):  # with no __init__.py
            parts = stem(self.module.path).split("/")[-max(self.fit, 2) :]
        is_importable = len(parts) > 1 and all(map(str.isidentifier, parts))
        is_script = self.module.path.endswith(".py")
        return ".".join(parts).removesuffix(".__init__") if is_importable and is_script else ""

    @property
    def is_in_place(self) -> bool:
        """A file's name alone says little, since every homework of a course may have one."""
        return self.fit > 1 or self.is_in_namesake_folder

    @cached_property
    def work(self) -> list[Unit]:
        return [unit for unit in self.units if not unit.is_import]

    @cached_property
    def places(self) -> set[tuple[str, int | None, int]]:
        return {(unit.source.file, unit.source.cell, unit.line) for unit in self.work}

    @cached_property
    def lines(self) -> list[str]:
        """Its code, whatever the comments, docstrings and layout."""
        nodes = [unit.node for unit in self.work]
        texts = [ast.unparse(node) if isinstance(node, ast.AST) else repr(node) for node in nodes]
        return [line for line in _DOCSTRING.sub("", "\n".join(texts)).split("\n") if line]

    @cached_property
    def written(self) -> set[str]:
        """The lines that do something."""
        lines = (line.strip() for line in self.lines if not line.endswith(":"))
        return {line for line in lines if not PLACEHOLDER.fullmatch(line)}

    @cached_property
    def stub_share(self) -> float:
        functions = (each for unit in self.work for each in unit.usage.functions)
        stubs = [is_stub(each) for each in functions if isinstance(each, ast.FunctionDef)]
        return sum(stubs) / max(len(stubs), 1)

    @property
    def is_unwritten(self) -> bool:
        """A starter gives a few functions, such as `__init__`, and leaves the rest."""
        return self.stub_share >= 3 / 4

    @cached_property
    def is_a_frameworks(self) -> bool:
        """As in `class Flattener(nn.Module)`, from the part of a course that uses PyTorch."""
        imported = {n for unit in self.units if imports_framework(unit) for n in unit.usage.binds}
        own = {name for unit in self.work for name in defined_names(unit.core)}
        return any(base[0] in imported and base[-1] not in own for base in self._bases)

    @cached_property
    def _bases(self) -> list[Dotted]:
        classes = (unit.core for unit in self.work if isinstance(unit.core, ast.ClassDef))
        return list(filter(None, (dotted(base) for each in classes for base in each.bases)))

    def passed_on(self) -> frozenset[Unit] | None:
        """The work that its module imports, perhaps in a `try`, if it adds nothing to that."""
        own = [unit for unit in self.work if unit.module == self.module.name]
        is_plain = not any(map(_adds_behaviour, own)) and any(each.usage.imports for each in own)
        return frozenset(self.work).difference(own) if is_plain or not own else None

    def is_starter_of(self, other: "Version") -> bool:
        """Whether the other fills this one's gaps, or is written where this one is not."""
        if self.is_unwritten and not other.is_unwritten:
            return True
        has_gaps = any(PLACEHOLDER.fullmatch(line.strip()) for line in self.lines)
        return has_gaps and self.written <= other.written

    def gives_way_to(self, other: "Version") -> bool:
        """Whether the other is this one built upon or filled in, or is the real work."""
        is_namesake = self.fit > other.fit > 0  # as hw1/layers.py is to hw2/layers.py
        if is_namesake or (self.is_in_place > other.is_in_place and self._is_apart_from(other)):
            return False
        if self.is_a_frameworks != other.is_a_frameworks and not other.is_unwritten:
            return self.is_a_frameworks
        return self.places <= other.places or self.is_starter_of(other)

    def _is_apart_from(self, other: "Version") -> bool:
        """Neither's folder holds the other, as with two homeworks of one course."""
        own, theirs = (each.module.path.split("/")[:-1] for each in (self, other))
        return posixpath.commonprefix([own, theirs]) not in (own, theirs)


def rank_versions(
    slicer: Slicer,
    names: Sequence[str],
    favourite: str | None,
    places: Mapping[str, str],
    folder: str,
) -> dict[str, list[Version]]:
    """The different versions of each name that has any. The first is the one to grade."""
    everywhere = {x: _versions(slicer, x, favourite, places.get(x, ""), folder) for x in names}
    versions = {name: _without_namesakes(found) for name, found in everywhere.items() if found}
    names_in = Counter(version.module for found in versions.values() for version in found)
    for name, found in versions.items():
        if len(found) > 1:
            found.sort(key=lambda each: _likelihood(each, names_in[each.module]), reverse=True)
            versions[name] = _distinct(found)
    return versions


def _versions(
    slicer: Slicer, name: str, favourite: str | None, place: str, folder: str
) -> list[Version]:
    lookup = slicer.lookup
    owned = [
        (module, unit)
        for module in lookup.modules.values()
        if not module.provided and module.mentions(name)
        for unit in lookup.at_end(module.name, name)
        if lookup.is_own(unit, name)
    ]
    # A demo's variable called `sgd` is no rival to the function.
    owned = [(module, unit) for module, unit in owned if lookup.is_code(unit, name)] or owned
    owned = [(module, unit) for module, unit in owned if module.path == favourite] or owned
    found = [
        Version(
            module,
            slicer.slice(module.name, name),
            fit=len(posixpath.commonprefix([p.split("/")[::-1] for p in (module.path, place)])),
            is_in_namesake_folder=f"/{module.path}".endswith(f"/{folder}/{place}"),
            lenders=_lenders(slicer.lookup, module, name),
        )
        for module in dict(owned)
    ]
    authors = [each for each in found if any(unit.module == each.module.name for unit in each.work)]
    authored = {frozenset(each.work) for each in authors}

    def only_passes_on(version: Version) -> bool:
        lenders = [each for each in found if each.module.name in version.lenders]
        if not lenders:
            return version.passed_on() in authored
        lent = {unit for each in lenders for unit in each.work}
        changers = map(slicer.changers, slicer.modules_under(version.module.name))
        changes = {change for each in changers for unit in lent for change in each.get(unit, ())}
        return changes.intersection(version.work) <= lent

    return [version for version in found if not only_passes_on(version)]


def _lenders(lookup: Lookup, module: Module, name: str) -> frozenset[str]:
    """There are none if the module defines the name, and does not just import it or alias it."""
    origins = lookup.origins(lookup.at_end(module.name, name), (name,))
    authors = {unit.module for unit in origins if name in defined_names(unit.core)}
    in_packages = (author for author in authors if lookup.modules[author].in_package)
    return frozenset(() if module.name in authors else in_packages)


def _without_namesakes(versions: list[Version]) -> list[Version]:
    """A package may use a name twice, for two things. The solution shows which is meant."""
    best = max(versions, key=lambda each: each.fit)

    def is_namesake(other: Version) -> bool:
        is_beside = other.module.in_package and other.module.root == best.module.root
        return is_beside and other.fit < best.fit and not other.lenders

    return [each for each in versions if not (best.module.in_package and is_namesake(each))]


def _adds_behaviour(unit: Unit) -> bool:
    is_assignment_or_import = bool(unit.usage.binds) and not any(defined_names(unit.core))
    return not is_assignment_or_import or bool(unit.usage.changes or unit.usage.functions)


def _likelihood(version: Version, graded_names: int) -> tuple[int, ...]:
    path = version.module.path
    is_leftover = bool(LEFTOVER.search(path.lower()))
    is_begun = version.stub_share < 1 / 2
    by_place = version.is_in_place, is_begun, not is_leftover, version.fit, not version.lenders
    return *by_place, graded_names, len(version.written), -path.count("/")


def _distinct(versions: list[Version]) -> list[Version]:
    """Of those that are the same work, the likeliest stays."""
    by_code: dict[tuple[str, ...], Version] = {}
    for version in versions:
        by_code.setdefault(tuple(version.lines), version)
    unique = list(by_code.values())
    # Each is compared with every other, so only the likeliest take part.
    remaining, rest = unique[: 4 * limits.RIVALS], unique[4 * limits.RIVALS :]
    for version in remaining[::-1]:
        if any(version.gives_way_to(other) for other in remaining if other is not version):
            remaining.remove(version)
    return remaining + rest
