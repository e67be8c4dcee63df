"""Many students in a class hand in the same wrong code, so it is examined only once.

An examination is used again only if all the code that the problem needs has the same text, and
the same case fails with the same numbers. So it holds nothing that this student did not write.
"""

import hashlib
from collections import OrderedDict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from autograder.cases.loaded import LoadedSubmission, lines_of
from autograder.diagnosis.lines import LineReport
from autograder.diagnosis.mistake import Mistake
from autograder.kinds.kind import Grading, Mark, ProblemCases
from autograder.program import Location

MOST_REMEMBERED = 500


@dataclass(frozen=True)
class Examination:
    """What is learnt by running the student's code, which is the slow part of a diagnosis."""

    by_numbers: frozenset[Mistake] = frozenset()  # the mistakes that explain the wrong numbers
    by_line: frozenset[Mistake] = frozenset()  # those that the search for the line names
    lines: LineReport = field(default_factory=LineReport)
    is_complete: bool = True


@dataclass(frozen=True)
class _Entry:
    examination: Examination
    offsets: Mapping[Location, int]  # of the lines that it shows, among those that are needed
    problem: ProblemCases  # as long as it is kept, no other problem can get its id


_remembered: OrderedDict[bytes, _Entry] = OrderedDict()


def once_for_the_same_code(
    examine: Callable[[], Examination],
    problem: ProblemCases,
    mark: Mark,
    grading: Grading,
    cleared: Sequence[str],
) -> Examination:
    if mark.failed is None or mark.trial is None:
        return examine()
    work, trial, failure = grading.work, mark.trial, mark.failed.failure
    names = {*problem.needs, *(step.name for step in trial.case.steps)}
    needed = list(_needed_lines(work, names))
    facts = (
        (id(problem), list(grading.problems), grading.costs, sorted(grading.replaced), cleared),
        [(line.module, line.text) for line in needed],
        (bytes(trial.case.script), trial.reply.readings, failure.symptom, failure.function),
    )
    key = hashlib.sha256(ascii(facts).encode()).digest()
    if entry := _remembered.get(key):
        moved = {old: needed[n].location for old, n in entry.offsets.items()}
        return replace(entry.examination, lines=entry.examination.lines.moved(moved))

    examination = examine()
    shown = examination.lines.locations
    offsets = {line.location: n for n, line in enumerate(needed) if line.location in shown}
    # A submission that has used up its time gives no answers, whatever this part of it is like.
    if examination.is_complete and not work.session.has_given_up and offsets.keys() == shown:
        _remembered[key] = _Entry(examination, offsets, problem)
        if len(_remembered) > MOST_REMEMBERED:
            _remembered.popitem(last=False)
    return examination


@dataclass(frozen=True)
class _NeededLine:
    module: int  # by its place, since a notebook's module is named after the student's file
    text: str  # with its indentation
    location: Location


def _needed_lines(work: LoadedSubmission, names: Collection[str]) -> Iterator[_NeededLine]:
    """Those of each statement that these graded names, or the glue, need. In running order."""
    program = work.program
    filenames = {(source.file, source.cell): name for name, source in program.sources.items()}
    for module, statements in enumerate(filter(None, program.modules.values())):
        needed = (x for x in statements if not x.needed_by or any(n in names for n in x.needed_by))
        for start in (statement.location for statement in needed):
            if filename := filenames.get((start.file, start.cell)):
                texts = program.sources[filename].text.split("\n")
                spans = map(lines_of, work.statements[filename])
                for number in next((span for span in spans if start.line in span), [start.line]):
                    text = texts[number - 1]
                    at = Location(file=start.file, cell=start.cell, line=number, text=text.strip())
                    yield _NeededLine(module, text, at)
