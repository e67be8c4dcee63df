"""Problems that are cells of the instructor's notebook, by nbgrader id, tag or Otter question."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

from autograder import limits
from autograder.assignment.base import Problem, require_name, require_points


@dataclass(frozen=True, kw_only=True)
class CellProblem(Problem):
    points: float | None = None  # type: ignore[assignment]  # None for what the notebook says

    def __post_init__(self) -> None:
        require_name(self.name)
        if self.points is not None:
            require_points(self.name, self.points)


@dataclass(frozen=True, kw_only=True)
class Tests(CellProblem):
    """An ordinary cell of assertions."""

    __test__ = False  # or pytest would take it for a test, wherever it is imported

    seconds: float = limits.TEST_SECONDS  # of CPU time, with the student's statements that it needs

    def __post_init__(self) -> None:
        super().__post_init__()
        most = limits.TOTAL_SECONDS / 2
        fits = isinstance(self.seconds, int | float) and 0 < self.seconds <= most
        self._require("seconds", fits, f"give a number above 0, and at most {most:g}")


@dataclass(frozen=True, kw_only=True)
class Written(CellProblem):
    """An answer that a person marks: prose, a derivation or a plot."""

    rubric: Mapping[str, float] = field(default_factory=dict)  # below 0 for a deduction

    def __post_init__(self) -> None:
        super().__post_init__()
        wanted = 'the points of each item, such as {"Names the chain rule": 3}'
        self._expect("rubric", dict[str, int | float], wanted)
        for item, points in self.rubric.items():
            self._require("rubric", item.strip() and math.isfinite(points), f"give {wanted}")
