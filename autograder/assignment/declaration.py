"""An assignment: its problems, its files, and its policies."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path

from autograder.assignment.problems import Engine, Problem, require
from autograder.errors import UserError

# These would do the student's differentiating for them.
FORBIDDEN = (
    *("autograd", "chainer", "jax", "keras", "micrograd", "minitorch", "mxnet", "mygrad"),
    *("numdifftools", "pytensor", "sympy", "tensorflow", "theano", "tinygrad", "torch"),
    *("assignments", "autograder", "gradcheck", "reference"),
)
_CSV_COLUMNS = ("student", "status", "score", "max_score")


@dataclass(frozen=True)
class Assignment:
    name: str
    problems: Sequence[Problem | Engine]
    _: KW_ONLY
    solution: str = "master.ipynb"
    provided: Sequence[str] = ()  # files that every student is given
    glue: str | None = None
    forbidden: Sequence[str] = FORBIDDEN
    mutation_cost: float = 0.1  # the share of a problem's marks lost for changing an argument
    overflow_cost: float = 0.0  # and for failing on its extreme inputs
    folder: Path = Path()  # set by `find_assignment`

    def __post_init__(self) -> None:
        self._require("name", isinstance(self.name, str) and self.name.strip(), "it must be text")
        self._require(
            "problems",
            isinstance(self.problems, list | tuple)
            and self.problems
            and all(isinstance(problem, Problem | Engine) for problem in self.problems),
            "give a list of problems, such as [Layer(...), Loss(...)]",
        )
        self._require("solution", isinstance(self.solution, str), "give one file's name")
        for listed in ("provided", "forbidden"):
            self._require(listed, not isinstance(getattr(self, listed), str), "give a list")
        for cost in ("mutation_cost", "overflow_cost"):
            self._require(cost, 0 <= getattr(self, cost) <= 1, "it must lie between 0 and 1")
        is_secret = Path(self.solution) not in map(Path, self.provided)
        self._require("provided", is_secret, "it would hand the solution to every student")
        for name, count in Counter(self.problem_names).items():
            require(name, "name", count == 1, "two problems have this name")
            require(name, "name", name not in _CSV_COLUMNS, "grades.csv has such a column already")

    @property
    def problem_names(self) -> list[str]:
        return [
            name
            for problem in self.problems
            for name in (problem.points if isinstance(problem, Engine) else [problem.name])
        ]

    def solution_files(self) -> dict[str, bytes]:
        return {Path(self.solution).name: self._read("solution", self.solution)}

    def provided_files(self) -> dict[str, bytes]:
        for name in self.provided:
            is_inside = not Path(name).is_absolute() and ".." not in Path(name).parts
            self._require("provided", is_inside, f"{name} must lie inside the assignment's folder")
        return {Path(name).as_posix(): self._read("provided", name) for name in self.provided}

    def glue_source(self) -> str:
        if self.glue is None:
            return ""
        return self._read("glue", self.glue).decode("utf-8-sig", "replace").replace("\r\n", "\n")

    def _read(self, field: str, name: str) -> bytes:
        path = self.folder / name
        self._require(field, path.is_file(), f"there is no file {path}")
        return path.read_bytes()

    def _require(self, field: str, holds: object, complaint: str) -> None:
        if not holds:
            raise UserError(f"assignment {self.name!r}, field {field!r}: {complaint}")
