"""Search for one small edit that makes failing work pass."""

import ast
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from autograder.cases.edits import Edit, edits, replacing_node
from autograder.cases.loaded import LoadedSubmission, Patches, first_line
from autograder.kinds.kind import FailedTrial
from autograder.program import Location
from autograder.sandbox.worker.protocol import Frame

TRIES = 400  # a count, and not a time, so that every run finds the same
MOST_HANGS = 2  # each costs seconds


@dataclass(frozen=True)
class Place:
    """A statement in one of the student's functions."""

    filename: str
    top: ast.stmt  # the top-level statement that holds it
    function: ast.FunctionDef
    statement: ast.stmt


@dataclass(frozen=True)
class Repair:
    edit: Edit
    location: Location | None
    patches: Patches


def places_in(work: LoadedSubmission, start: Frame) -> Iterator[Place]:
    """Those of the function that starts there."""
    for top in work.statements.get(start.filename, ()):
        for function in (node for node in ast.walk(top) if isinstance(node, ast.FunctionDef)):
            if first_line(function) == start.line:
                statements = (node for node in ast.walk(function) if isinstance(node, ast.stmt))
                yield from (Place(start.filename, top, function, each) for each in statements)


def repairs(
    work: LoadedSubmission, places: Iterable[Place], failures: Sequence[FailedTrial]
) -> Iterator[Repair]:
    """The edits with which those cases pass, likeliest first. Other cases may still fail."""
    candidates = [(edit, at) for at in places for edit in edits(at.statement, at.function)]
    hangs = 0
    for edit, at in islice(sorted(candidates, key=lambda each: each[0].kind), TRIES):
        patches = replacing_node(at.filename, at.top, edit.old, edit.new)
        for failed in failures:
            (trial,) = work.run([failed.trial.case] if failed.trial else [], patches)
            hangs += trial.is_fatal
            if not failed.passes(trial):
                break
        else:
            yield Repair(edit, work.program.locate(at.filename, edit.old.lineno), patches)
        if hangs == MOST_HANGS:
            return
