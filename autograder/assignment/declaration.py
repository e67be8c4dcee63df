"""An assignment: its problems, its files, and its policies."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from importlib.util import decode_source
from pathlib import Path
from typing import ClassVar

from autograder.assignment.fields import CheckedArguments, has_form, require
from autograder.assignment.problems import Engine, Problem
from autograder.sandbox.worker.frameworks import FRAMEWORKS, NUMPY

# These would do the student's differentiating for them.
FORBIDDEN = (
    *("autograd", "chainer", "jax", "keras", "micrograd", "minitorch", "mxnet", "mygrad"),
    *("numdifftools", "pytensor", "sympy", "tensorflow", "theano", "tinygrad", "torch"),
    *("assignments", "autograder", "gradcheck", "reference"),
)
_CSV_COLUMNS = ("student", "status", "score", "max_score")


@dataclass(frozen=True)
class Assignment(metaclass=CheckedArguments):
    noun: ClassVar[str] = "assignment"

    name: str
    problems: Sequence[Problem | Engine]
    _: KW_ONLY
    solution: str = "master.ipynb"  # a notebook, a script, or a folder of them
    provided: Sequence[str] = ()  # files that every student is given
    glue: str | None = None
    framework: str = NUMPY  # or "torch" or "jax": whose arrays the students' code takes
    forbidden: Sequence[str] = FORBIDDEN
    mutation_cost: float = 0.1  # the share of a problem's marks lost for changing an argument
    overflow_cost: float = 0.0  # and for failing on its extreme inputs
    shape_cost: float = 0.1  # and for right numbers with an extra or missing axis of length 1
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
        self._require("solution", isinstance(self.solution, str), "name one file or folder")
        self._require("glue", isinstance(self.glue, str | None), 'name a file, such as "glue.py"')
        choices = ", ".join(f'"{name}"' for name in FRAMEWORKS)
        self._require("framework", self.framework in tuple(FRAMEWORKS), f"give one of {choices}")
        for listed in ("provided", "forbidden"):
            self._require(
                listed, has_form(getattr(self, listed), list[str]), "give a list of names"
            )
        for cost in ("mutation_cost", "overflow_cost", "shape_cost"):
            share = getattr(self, cost)
            self._require(cost, isinstance(share, int | float) and 0 <= share <= 1, "give 0 to 1")
        for module in self.forbidden:
            self._require("forbidden", module.isidentifier(), f"{module!r} is not a package's name")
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

    @property
    def forbidden_packages(self) -> tuple[str, ...]:
        needed = FRAMEWORKS[self.framework].packages
        return tuple(name for name in self.forbidden if name not in needed)

    @property
    def has_solution_folder(self) -> bool:
        return (self.folder / self.solution).is_dir()

    def solution_files(self) -> dict[str, bytes]:
        """The one file from which a starter is made."""
        complaint = "a starter is made from one notebook or script, not from a folder"
        self._require("solution", not self.has_solution_folder, complaint)
        return self.solution_code()

    def solution_code(self) -> dict[str, bytes]:
        """Every notebook and script of the solution."""
        place = self.folder / self.solution
        self._require("solution", place.exists(), f"there is no file {place}")
        is_apart = not self.folder.resolve().is_relative_to(place.resolve())
        self._require("solution", is_apart, "give it a folder of its own")
        root, paths = (place, place.rglob("*")) if place.is_dir() else (place.parent, [place])
        named = {path.relative_to(root).as_posix(): path for path in sorted(paths)}
        files = {name: path.read_bytes() for name, path in named.items() if _is_code(name)}
        self._require("solution", files, "it must be a .ipynb or .py file, or a folder of them")
        return files

    def provided_files(self) -> dict[str, bytes]:
        for name in self.provided:
            is_inside = not Path(name).is_absolute() and ".." not in Path(name).parts
            self._require("provided", is_inside, f"{name} must lie inside the assignment's folder")
            self._keep_secret("provided", name)
        return {Path(name).as_posix(): self._read("provided", name) for name in self.provided}

    def glue_source(self) -> str:
        if self.glue is None:
            return ""
        self._keep_secret("glue", self.glue)
        self._require("glue", Path(self.glue).suffix == ".py", "it must be a .py file")
        data = self._read("glue", self.glue)
        try:
            source = decode_source(data)
            compile(source, self.glue, "exec")
        except (SyntaxError, ValueError) as error:
            self._require("glue", False, f"{self.glue} is not valid Python in UTF-8: {error}")
        return source

    def _keep_secret(self, field: str, name: str) -> None:
        """Students get every provided file, and the glue."""
        path, solution = ((self.folder / each).resolve() for each in (name, self.solution))
        is_secret = path.is_relative_to(solution)
        self._require(field, not is_secret, f"{name} would hand the solution to every student")

    def _read(self, field: str, name: str) -> bytes:
        path = self.folder / name
        self._require(field, path.is_file(), f"there is no file {path}")
        return path.read_bytes()

    def _require(self, field: str, holds: object, complaint: str) -> None:
        require(self.name, field, holds, complaint, self.noun)


def _is_code(name: str) -> bool:
    is_hidden = any(part.startswith(".") for part in Path(name).parts)  # as checkpoints are
    return name.lower().endswith((".ipynb", ".py")) and not is_hidden
