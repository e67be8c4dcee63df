"""What an entry of the catalogue consists of."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from autograder.diagnosis.lines.rewriting import Rewriter

Evidence = TypeVar("Evidence")
Recogniser = Callable[[Evidence], bool]


@dataclass(frozen=True, eq=False)
class Mistake:
    id: str
    title: str  # a plain statement, for the student and for the instructor's list
    hint: str  # a question that teaches without giving the code
    refines: tuple[str, ...] = ()  # the broader mistakes that yield to this one if both fit
    recognisers: list[tuple[type, Recogniser[Any]]] = field(default_factory=list, repr=False)
    rewriters: list[Rewriter] = field(default_factory=list, repr=False)

    def shows_in(self, kind: type[Evidence]) -> Callable[[Recogniser[Evidence]], None]:
        """Decorates a function that recognises this mistake in one kind of evidence."""
        return lambda recogniser: self.recognisers.append((kind, recogniser))

    def is_repaired_by(self, rewriter: Rewriter) -> None:
        """Decorates a function that offers edits. If the cases confirm one, this is the mistake."""
        self.rewriters.append(rewriter)

    def fits(self, evidence: object) -> bool:
        return any(isinstance(evidence, kind) and test(evidence) for kind, test in self.recognisers)
