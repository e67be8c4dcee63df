"""What an entry of the catalogue consists of."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

Evidence = TypeVar("Evidence")
Test = Callable[[Evidence], bool]


@dataclass(frozen=True, eq=False)
class Mistake:
    id: str
    title: str  # a plain statement, for the student and for the instructor's list
    hint: str  # a question that teaches without giving the code
    refines: tuple[str, ...] = ()  # the broader mistakes that yield to this one if both fit
    tests: list[tuple[type, Test[Any]]] = field(default_factory=list, repr=False)

    def shows_in(self, kind: type[Evidence]) -> Callable[[Test[Evidence]], Test[Evidence]]:
        """Decorates a test that recognises this mistake in one kind of evidence."""

        def register(test: Test[Evidence]) -> Test[Evidence]:
            self.tests.append((kind, test))
            return test

        return register
