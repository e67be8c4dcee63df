"""What became of each planted bug and each slip, and how to say it."""

import ast
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import groupby
from typing import Any

from autograder.authoring.solution import Solution
from autograder.authoring.sweep import Slip
from autograder.cases.edits import Edit, EditKind
from autograder.cases.source import source
from autograder.cases.trial import Trial
from autograder.sandbox.worker.script import Bug


class Outcome(StrEnum):
    """A cell of the table shows the first of these that any of its bugs met."""

    SURVIVED = "SURVIVED"
    CAUGHT = "caught"
    NO_EFFECT = "no effect"
    NOT_APPLICABLE = "-"


@dataclass(frozen=True)
class Verdict:
    problem: str
    bug: Bug
    outcome: Outcome
    advice: str = ""


def planted_bugs(solution: Solution) -> Iterator[Verdict]:
    for problem in solution.key.problems:
        for mutant in problem.mutants(solution):
            outcome = _outcome(solution.failing_trial(problem, mutant.patches), mutant.is_harmless)
            advice = (
                f"problem {problem.name!r}: {mutant.advice}" if outcome is Outcome.SURVIVED else ""
            )
            yield Verdict(problem.name, mutant.bug, outcome, advice)


def overwrites(slips: Sequence[Slip]) -> Iterator[Verdict]:
    """Some += only ever add to zero, so one that changes no number is no failure."""
    for slip in (slip for slip in slips if _is_overwrite(slip.edit)):
        outcome = _outcome(slip.trial if slip.is_caught else None, is_harmless=True)
        note = (
            f"note: `{_text(slip.edit.old)}` gives the same numbers with = for +=. If other inputs "
            "would tell them apart, as overlapping windows do, add one to the field 'examples'."
        )
        yield Verdict(slip.problem, Bug.OVERWRITE, outcome, "" if slip.is_caught else note)


def _is_overwrite(edit: Edit) -> bool:
    match edit:
        case Edit(EditKind.ACCUMULATION, ast.AugAssign(op=ast.Add(), value=amount)):
            return not isinstance(amount, ast.Constant)  # a counter is not a gradient
    return False


def _outcome(failing: Trial[Any] | None, is_harmless: bool) -> Outcome:
    if failing is None:
        return Outcome.NO_EFFECT if is_harmless else Outcome.SURVIVED
    # A bug that only crashes shows nothing about the cases.
    return Outcome.NOT_APPLICABLE if failing.fault else Outcome.CAUGHT


def table(problems: Sequence[str], verdicts: Sequence[Verdict]) -> Iterator[str]:
    rows = [["problem", *Bug]]
    rows += [[name, *(_cell(verdicts, name, bug) for bug in Bug)] for name in problems]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  ".join(map(str.ljust, row, widths)).rstrip()


def _cell(verdicts: Sequence[Verdict], problem: str, bug: Bug) -> str:
    met = {
        verdict.outcome for verdict in verdicts if (verdict.problem, verdict.bug) == (problem, bug)
    }
    return next((outcome for outcome in Outcome if outcome in met), Outcome.NOT_APPLICABLE)


def survivors(slips: Sequence[Slip]) -> Iterator[str]:
    """Each input is shown once, after all the slips that it would catch."""
    caught, idle = sum(x.is_caught for x in slips), sum(x.trial is None for x in slips)
    yield (
        f"\nOne-token slips: {caught} lose points, {idle} change nothing, "
        f"{len(slips) - caught - idle} would earn full points"
    )
    groups: dict[tuple[str, str], list[Slip]] = {}
    for slip in slips:
        if slip.trial and not slip.is_caught:
            groups.setdefault((slip.problem, source(slip.trial.case, ())), []).append(slip)
    for (problem, code), group in groups.items():
        yield f"\nproblem {problem!r} would accept:"
        for location, on_line in groupby(group, lambda slip: slip.location):
            yield f"  {location}: {location and location.text}"
            for old, new in ((slip.edit.old, slip.edit.new) for slip in on_line):
                yield f"    with `{_text(new)}` for `{_text(old)}` at column {old.col_offset + 1}"
        yield f"This input shows the difference:\n{textwrap.indent(code, '    ')}"
    if groups:
        yield "\nTo catch a slip, add its input to the field 'examples', or widen 'inputs'."


def _text(node: ast.AST) -> str:
    return ast.unparse(ast.fix_missing_locations(node))
