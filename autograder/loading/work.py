"""A submission's code, from which more than one Program can be made."""

import warnings
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

from msgspec.structs import replace

from autograder.loading.compiling import assemble
from autograder.loading.lookup import TooManyLookups
from autograder.loading.modules import Module
from autograder.loading.reading import UnreadableCode
from autograder.loading.replay import Plan
from autograder.loading.skipped import Skipped, binds_any_name
from autograder.loading.slicing import Slicer
from autograder.loading.units import Unit
from autograder.loading.versions import Version
from autograder.program import Program, Source


@dataclass(frozen=True)
class Retry:
    """The program with statements that were skipped."""

    program: Program
    places: tuple[str, ...]  # of those statements
    is_likely: bool  # they all seem meant to change what the work reads


@dataclass(frozen=True)
class Rival:
    """A file with its own version of some graded names."""

    path: str
    versions: Mapping[str, Version]


class Work:
    def __init__(
        self,
        slicer: Slicer,
        names: Sequence[str],
        versions: Mapping[str, list[Version]],
        program: Program,
        plans: Mapping[str, Plan],
    ) -> None:
        """`versions` has the likeliest first, and `program` is made of those."""
        self.program = program
        self.chosen = {name: found[0] for name, found in versions.items()}
        self._slicer = slicer
        self._names = names
        self._plans = plans
        self._paths = sorted({version.module.path for version in self.chosen.values()})
        by_path: dict[str, dict[str, Version]] = {}
        for name, found in versions.items():
            for version in found[1:]:
                by_path.setdefault(version.module.path, {})[name] = version
        self.rivals = [Rival(path, found) for path, found in by_path.items()]

    def program_with(self, rival: Rival, names: Collection[str]) -> Program:
        """The program in which these names are the rival's."""
        self._slicer.lookup.start_counting()
        with analysing([rival.path]):
            versions = self.chosen | {name: rival.versions[name] for name in names}
            return assemble(self._slicer, versions, self._plans)

    def retries(self) -> list[Retry]:
        """Programs with more and more of the skipped statements. Most work has none."""
        found: dict[tuple[str, ...], Retry] = {}
        with analysing(self._paths):
            for kind in (Skipped.likely, Skipped.preparing, Skipped.possible):
                added = {name: kind(skipped) for name, skipped in self._skipped.items()}
                places = tuple(dict.fromkeys(s.place for units in added.values() for s in units))
                if places and places not in found:
                    found[places] = Retry(self._program_plus(added), places, kind is Skipped.likely)
        return list(found.values())

    def unrunnable(self) -> dict[str, Source]:
        """For a graded name, a cell whose magic it may depend on."""
        with analysing(self._paths):
            cells = {name: next(each.unrunnable(), None) for name, each in self._skipped.items()}
        return {name: cell for name, cell in cells.items() if cell}

    @cached_property
    def _skipped(self) -> dict[str, Skipped]:
        self._slicer.lookup.start_counting()
        homes = {name: version.module for name, version in self.chosen.items()}
        homes.update(self._unseen_definitions())
        return {name: Skipped(self._slicer, home, name) for name, home in homes.items()}

    def _program_plus(self, added: Mapping[str, list[Unit]]) -> Program:
        graded = {unit for version in self.chosen.values() for unit in version.units}

        def is_allowed(unit: Unit) -> bool:
            """No draft, and no library's function, may take the place of the graded definition."""
            return unit in graded or unit.usage.binds.isdisjoint(self._names)

        versions = {}
        for name, units in added.items():
            home = self._skipped[name].home
            if needed := self._slicer.slice(home.name, name, units):
                versions[name] = Version(home, list(filter(is_allowed, needed)))
        program = assemble(self._slicer, versions, self._plans)
        return replace(program, lookalikes=self.program.lookalikes, concerns=self.program.concerns)

    def _unseen_definitions(self) -> Iterator[tuple[str, Module]]:
        """A name that no statement binds may yet be made by `exec`, `global` or a magic."""
        modules = [each for each in self._slicer.lookup.modules.values() if not each.provided]
        homes = {version.module for version in self.chosen.values()}
        for name in (name for name in self._names if name not in self.chosen):
            for module in (each for each in modules if each in homes or each.mentions(name)):
                is_declared = (module.name, name) in self._slicer.changers(module.name)
                is_open = any(map(binds_any_name, module.units)) or any(module.unseen_binders())
                if is_declared or is_open:
                    yield name, module
                    break


@contextmanager
def analysing(paths: Collection[str]) -> Iterator[None]:
    """Refuse code that is too much for the analysis, by the names of its files."""
    try:
        with warnings.catch_warnings(action="ignore"):  # such as a bad escape in a docstring
            yield
    except (RecursionError, MemoryError):  # Python's parser raises either
        raise UnreadableCode(f"The code in {', '.join(paths)} is nested too deeply.") from None
    except TooManyLookups:
        raise UnreadableCode(f"The code in {', '.join(paths)} has too many steps.") from None
