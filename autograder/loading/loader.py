"""From a submission's files to the Program that the sandbox runs."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from types import MappingProxyType

from msgspec.structs import replace

from autograder import limits
from autograder.errors import UserError
from autograder.loading.binders import Binders
from autograder.loading.compiling import assemble
from autograder.loading.copies import copies_of_reference
from autograder.loading.lookalikes import misspelling_of
from autograder.loading.lookup import Lookup
from autograder.loading.modules import GLUE, Module, lay_out
from autograder.loading.parsing import Broken
from autograder.loading.reading import (
    SCRIPT,
    UnreadableCode,
    is_code,
    number_cells,
    read_sources,
)
from autograder.loading.replaced import replaced_work
from autograder.loading.replay import Wanted, plan
from autograder.loading.slicing import Slicer
from autograder.loading.versions import Version, rank_versions
from autograder.loading.work import Work, analysing
from autograder.program import HISTORY, Program, Source

Files = Mapping[str, bytes]
Documents = dict[str, list[Source]]

NO_FILES: Files = MappingProxyType({})


@dataclass(frozen=True)
class Course:
    """What the instructor's own files say about a submission's."""

    glue: str = ""
    places: Mapping[str, str] = field(default_factory=dict)  # the solution's file for each name
    tests: Mapping[str, Wanted] = field(default_factory=dict)
    folder: str = ""  # the name of the solution's


NO_COURSE = Course()

# By the text alone, since a file that mentions no graded name is never parsed.
_DEFINED = re.compile(r"^(?:def|class) +(\w+)", re.MULTILINE)


def load(
    files: Files, names: Sequence[str], provided: Files = NO_FILES, course: Course = NO_COURSE
) -> Program:
    """The statements of `files` that the graded `names` need. Nothing is run.

    The instructor's `provided` scripts can be imported, but are never graded.
    """
    return load_work(files, names, provided, course).program


def load_work(
    files: Files, names: Sequence[str], provided: Files = NO_FILES, course: Course = NO_COURSE
) -> Work:
    """That program, with the others that could be made from the same files."""
    documents, faults = _read_all(files)
    if not documents:
        raise UnreadableCode(" ".join(faults) or "There is no notebook (.ipynb) or script (.py).")
    return _build(documents, names, provided, course, faults, files, favourite=None)


def load_renamed(
    files: Files, names: Sequence[str], provided: Files, course: Course, meant: Mapping[str, str]
) -> Program:
    """As if each definition of a misspelt name were followed by `Value = value`."""

    def with_aliases(source: Source) -> Source:
        defined = _DEFINED.findall(source.text)
        aliases = (f"{name} = {typed}" for name, typed in meant.items() if typed in defined)
        return replace(source, text="\n".join([source.text, *aliases]))

    documents, faults = _read_all(files)
    documents = {path: [*map(with_aliases, sources)] for path, sources in documents.items()}
    return _build(documents, names, provided, course, faults, files, favourite=None).program


def load_cells(
    cells: Sequence[str], names: Sequence[str], files: Files = NO_FILES, provided: Files = NO_FILES
) -> Program:
    """The same as `load`, for a live kernel's input history and the scripts beside it."""
    return load_history(cells, names, files, provided).program


def load_history(
    cells: Sequence[str],
    names: Sequence[str],
    files: Files = NO_FILES,
    provided: Files = NO_FILES,
    course: Course = NO_COURSE,
) -> Work:
    """The same as `load_work`, for that history."""
    documents, faults = _read_all(_scripts(files))
    try:
        documents[HISTORY] = number_cells(HISTORY, cells)
    except UnreadableCode as error:
        advice = "Restart the kernel and run the cells again."
        raise UnreadableCode(f"The kernel's history cannot be read: {error}. {advice}") from None
    return _build(documents, names, provided, course, faults, NO_FILES, favourite=HISTORY)


def _build(
    documents: Documents,
    names: Sequence[str],
    provided: Files,
    course: Course,
    faults: list[str],
    files: Files,
    favourite: str | None,
) -> Work:
    helpers, instructors_faults = _read_all(_scripts(provided))
    if instructors_faults:
        raise UserError(f"The provided file {instructors_faults[0]}")
    glue = {GLUE: [Source(file=GLUE, cell=None, text=course.glue)]} if course.glue else {}
    with analysing(documents):
        modules = lay_out(documents, helpers | glue, names)
        _check_total_size(modules, names)
        slicer = Slicer(Lookup(Binders(modules, names)))
        versions = rank_versions(slicer, names, favourite, course.places, course.folder)
        chosen = {name: found[0] for name, found in versions.items()}
        found = {name: plan(slicer, chosen, wanted, files) for name, wanted in course.tests.items()}
        plans = {name: each for name, each in found.items() if each}
        program = assemble(slicer, chosen, plans)

        unbound = [name for name in names if name not in chosen]
        concerns = [*_broken_parts(chosen, program), *_imported_from_elsewhere(modules, unbound)]
        concerns += filter(None, (replaced_work(slicer.lookup, *each) for each in chosen.items()))
        if faults and (unbound or any(version.is_unwritten for version in chosen.values())):
            concerns += faults  # the real work may be in a file that could not be read
    if copies := copies_of_reference(documents, helpers):
        listed = ", ".join(copies[:3]) + (", ..." if copies[3:] else "")
        concerns.append(f"It holds a copy of the grader's reference package ({listed}).")
    lookalikes = _lookalikes(modules, names, unbound)
    program = replace(program, lookalikes=lookalikes, concerns=tuple(concerns))
    return Work(slicer, names, versions, program, plans)


def _lookalikes(
    modules: Mapping[str, Module], names: Sequence[str], unbound: list[str]
) -> dict[str, str]:
    own = (module for module in modules.values() if unbound and not module.provided)
    spare = {name for module in own for name in _DEFINED.findall(module.code)}.difference(names)
    return {name: found for name in unbound if (found := misspelling_of(name, spare))}


def _read_all(files: Files) -> tuple[Documents, list[str]]:
    documents, faults = {}, []
    for path in sorted(filter(is_code, files)):
        try:
            documents[path] = read_sources(path, files[path])
        except UnreadableCode as error:
            faults.append(str(error))
    return documents, faults


def _check_total_size(modules: Mapping[str, Module], names: Sequence[str]) -> None:
    """Each file that mentions a graded name will be parsed."""
    size = sum(len(each.code) for each in modules.values() if any(map(each.mentions, names)))
    if size > limits.GRADED_CODE_BYTES:
        raise UnreadableCode(
            f"The files hold more than {limits.GRADED_CODE_BYTES // limits.MB} MB of code in all."
        )


def _scripts(files: Files) -> Files:
    return {path: data for path, data in files.items() if SCRIPT.search(path)}


def _broken_parts(chosen: Mapping[str, Version], program: Program) -> Iterator[str]:
    """A typo in a helper or an attached method may hide right work."""
    for name, version in chosen.items():
        for unit in dict.fromkeys([*version.units, *version.module.units]):
            if not isinstance(unit.node, Broken) or name in program.unparsable:
                continue
            if unit in version.units or name in unit.node.adds_to:
                cause = unit.node.message
                yield f"{unit.place} is part of {name}, but is not valid Python: {cause}."


def _imported_from_elsewhere(modules: Mapping[str, Module], unbound: list[str]) -> Iterator[str]:
    """The student may have forgotten to hand in a file."""
    for module in (each for each in modules.values() if each.path != GLUE):
        names = [name for name in unbound if module.mentions(name) and name in module.binders]
        if names and not module.provided:
            yield f"{module.path} imports {', '.join(names)}, but no file handed in defines it."
