"""What became of each planted bug."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum

from autograder.result import Result, Symptom

BUGS = ("upstream", "sign", "scale", "transpose", "overwrite")
# A plant that only crashes shows nothing about the cases.
_WRONG_NUMBERS = (Symptom.VALUE, Symptom.GRADIENT, Symptom.UPDATE, Symptom.SHAPE)


class Fate(StrEnum):
    """A cell of the table shows the first of these that any of its plants met."""

    SURVIVED = "SURVIVED"
    CAUGHT = "caught"
    NO_EFFECT = "no effect"
    NOT_APPLICABLE = "-"


@dataclass(frozen=True)
class Verdict:
    problem: str
    bug: str
    fate: Fate
    advice: str = ""


def fate_in(result: Result, if_unnoticed: Fate) -> Fate:
    symptoms = [problem.failure.symptom for problem in result.problems if problem.failure]
    if any(symptom in _WRONG_NUMBERS for symptom in symptoms):
        return Fate.CAUGHT
    return Fate.NOT_APPLICABLE if symptoms else if_unnoticed


def table(problems: Sequence[str], verdicts: Sequence[Verdict]) -> Iterator[str]:
    rows = [["problem", *BUGS]]
    rows += [[name, *(_cell(verdicts, name, bug) for bug in BUGS)] for name in problems]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  ".join(map(str.ljust, row, widths)).rstrip()


def _cell(verdicts: Sequence[Verdict], problem: str, bug: str) -> str:
    met = {verdict.fate for verdict in verdicts if (verdict.problem, verdict.bug) == (problem, bug)}
    return next((fate for fate in Fate if fate in met), Fate.NOT_APPLICABLE)
