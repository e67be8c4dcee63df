"""What became of each planted bug."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from autograder.cases.trial import Trial
from autograder.sandbox.worker.script import Bug


class Fate(StrEnum):
    """A cell of the table shows the first of these that any of its bugs met."""

    SURVIVED = "SURVIVED"
    CAUGHT = "caught"
    NO_EFFECT = "no effect"
    NOT_APPLICABLE = "-"


@dataclass(frozen=True)
class Verdict:
    problem: str
    bug: Bug
    fate: Fate
    advice: str = ""


def fate_of(failing: Trial[Any] | None, is_harmless: bool) -> Fate:
    if failing is None:
        return Fate.NO_EFFECT if is_harmless else Fate.SURVIVED
    # A bug that only crashes shows nothing about the cases.
    return Fate.NOT_APPLICABLE if failing.fault else Fate.CAUGHT


def table(problems: Sequence[str], verdicts: Sequence[Verdict]) -> Iterator[str]:
    rows = [["problem", *Bug]]
    rows += [[name, *(_cell(verdicts, name, bug) for bug in Bug)] for name in problems]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  ".join(map(str.ljust, row, widths)).rstrip()


def _cell(verdicts: Sequence[Verdict], problem: str, bug: Bug) -> str:
    met = {verdict.fate for verdict in verdicts if (verdict.problem, verdict.bug) == (problem, bug)}
    return next((fate for fate in Fate if fate in met), Fate.NOT_APPLICABLE)
