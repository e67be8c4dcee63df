"""What the search has found: first as syntax trees, and then as plain data for a result."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from autograder import result
from autograder.cases.loaded import LoadedSubmission
from autograder.diagnosis.lines.code import Line
from autograder.diagnosis.lines.repair import Repair
from autograder.diagnosis.lines.slopes import TrueGradient
from autograder.program import Location


@dataclass(frozen=True)
class LineReport:
    line: Location | None = None
    evidence: result.LineEvidence | None = None
    repair: result.Repair | None = None
    suspects: tuple[Location, ...] = ()
    true_gradients: Mapping[str, str] = field(default_factory=dict)  # such as {"dz": "z"}

    @property
    def locations(self) -> set[Location]:
        return set(filter(None, (self.line, *self.suspects)))

    def moved(self, to: Mapping[Location, Location]) -> "LineReport":
        """For the same code in another place."""
        suspects = tuple(to[each] for each in self.suspects)
        return replace(self, line=self.line and to[self.line], suspects=suspects)


@dataclass(frozen=True)
class Finding:
    line: Line | None = None  # with no evidence, the `def` of the function to show
    evidence: result.LineEvidence | None = None
    repair: Repair | None = None
    suspects: Sequence[Line] = ()  # if no one line is established
    right_so_far: Sequence[TrueGradient] = ()

    def report(self, work: LoadedSubmission) -> LineReport:
        return LineReport(
            line=self.line.location(work) if self.line else None,
            evidence=self.evidence,
            repair=self.repair.in_words() if self.repair else None,
            suspects=tuple(line.location(work) for line in self.suspects),
            true_gradients={each.gradient.variable: each.of for each in self.right_so_far},
        )
