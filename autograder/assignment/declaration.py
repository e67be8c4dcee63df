"""An assignment: its problems, its files, and its policies."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from importlib.util import decode_source
from pathlib import Path
from typing import ClassVar

from autograder.assignment.base import Problem
from autograder.assignment.engines import AnyEngine
from autograder.assignment.fields import Declaration, has_form, require
from autograder.sandbox.worker.frameworks import FLOAT64, FRAMEWORKS, NUMPY

# These would do the student's differentiating for them.
FORBIDDEN = (
    *("autograd", "chainer", "jax", "keras", "micrograd", "minitorch", "mxnet", "mygrad"),
    *("numdifftools", "pytensor", "sympy", "tensorflow", "theano", "tinygrad", "torch"),
    *("assignments", "autograder", "gradcheck", "reference"),
)
SOLUTION_WORDS = re.compile("master|solution|answer|solved|instructor", re.IGNORECASE)
_LITTER = re.compile(r"(^|/)(\.|__pycache__/|__MACOSX/)|\.egg-info/|(~|\.(py[co]|bak|orig|swp))$")
_CSV_COLUMNS = ("student", "status", "score", "max_score")


@dataclass(frozen=True)
class Assignment(Declaration):
    noun: ClassVar[str] = "assignment"

    name: str
    problems: Sequence[Problem | AnyEngine]
    _: KW_ONLY
    solution: str = "master.ipynb"  # a notebook, a script, or a folder of them
    provided: Sequence[str] = ()  # files and folders that every student is given
    glue: str | None = None
    framework: str = NUMPY  # or "torch" or "jax": whose arrays the students' code takes
    forbidden: Sequence[str] = FORBIDDEN
    mutation_cost: float = 0.1  # the share of a problem's points lost for changing an argument
    overflow_cost: float = 0.0  # and for failing on its extreme inputs
    shape_cost: float = 0.1  # and for right numbers with an extra or missing axis of length 1
    folder: Path = Path()  # set by `find_assignment`

    def __post_init__(self) -> None:
        self._require("name", isinstance(self.name, str) and self.name.strip(), "it must be text")
        is_list = has_form(self.problems, list[Problem | AnyEngine]) and self.problems
        self._require(
            "problems", is_list, "give a list of problems, such as [Layer(...), Loss(...)]"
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
        for problem in (each for each in self.problems if isinstance(each, Problem)):
            for name in (
                x for call in problem.setup_calls for x in call.parameters if x in FLOAT64
            ):
                complaint = f'{name} needs Assignment(framework="{FLOAT64[name]}")'
                require(problem.name, "setup", FLOAT64[name] in (NUMPY, self.framework), complaint)

    @property
    def problem_names(self) -> list[str]:
        return [name for problem in self.problems for name in problem.problem_names]

    @property
    def forbidden_packages(self) -> tuple[str, ...]:
        needed = FRAMEWORKS[self.framework].packages
        return tuple(name for name in self.forbidden if name not in needed)

    @property
    def has_solution(self) -> bool:
        return (self.folder / self.solution).exists()

    @property
    def has_solution_folder(self) -> bool:
        return (self.folder / self.solution).is_dir()

    def solution_files(self) -> dict[str, bytes]:
        """All that a starter is made from, by the paths that students get."""
        place = self.folder / self.solution
        self._require("solution", place.exists(), f"there is no file {place}")
        is_apart = not self.folder.resolve().is_relative_to(place.resolve())
        self._require("solution", is_apart, "give it a folder of its own")
        is_package = (place / "__init__.py").is_file() and not SOLUTION_WORDS.search(place.name)
        root = place if place.is_dir() and not is_package else place.parent
        files = {path.relative_to(root).as_posix(): path.read_bytes() for path in _files_at(place)}
        complaint = "it must be a .ipynb or .py file, or a folder of them"
        self._require("solution", any(map(_is_code, files)), complaint)
        return files

    def solution_code(self) -> dict[str, bytes]:
        """Every notebook and script of the solution."""
        return {name: data for name, data in self.solution_files().items() if _is_code(name)}

    def provided_files(self) -> dict[str, bytes]:
        files = {}
        for given in self.provided:
            is_inside = not Path(given).is_absolute() and ".." not in Path(given).parts
            self._require("provided", is_inside, f"{given} must lie inside the assignment's folder")
            for path in _files_at(self.folder / given):
                name = path.relative_to(self.folder).as_posix()
                self._keep_secret("provided", name)
                files[name] = self._read("provided", name)
        return files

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


def _files_at(place: Path) -> list[Path]:
    """Hidden files and caches are left out of a folder: they hold old copies of the solution."""
    if not place.is_dir():
        return [place]
    found = (path for path in sorted(place.rglob("*")) if path.is_file())
    return [path for path in found if not _LITTER.search(path.relative_to(place).as_posix())]


def _is_code(name: str) -> bool:
    return name.lower().endswith((".ipynb", ".py"))
