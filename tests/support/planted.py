"""Right solutions of different construction, and a way to plant a bug in one."""

import ast
import sys
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

import msgspec
import numpy as np
import pytest
from engines import ENGINES
from judging import grade, key_of, master_source, planted, problem
from planted_layers import LOOPS

from autograder.nests import leaves

COURSE = Path(__file__).with_name("planted_course")

# By a short name: the assignment, and the source.
SOLUTIONS = {
    **{name: ("engine", source) for name, source in ENGINES.items()},
    **{name: (name, master_source(name)) for name in ("gates", "network", "layers")},
    # A faulty walk over a set gives other numbers in every process.
    "tuples": ("engine", planted(ENGINES["closures"], "set(children)", "tuple(children)")),
    "loops": ("layers", LOOPS),
    "course": (str(COURSE), (COURSE / "solution.py").read_text(encoding="utf-8")),
}


@dataclass(frozen=True)
class Plant:
    solution: str
    problem: str
    edits: tuple[str, ...]  # a passage, what replaces it, and so on

    @property
    def source(self):
        source = SOLUTIONS[self.solution][1]
        for old, new in zip(self.edits[::2], self.edits[1::2], strict=True):
            source = planted(source, old, new)
        return source

    def key(self, seed=None):
        return key_of(SOLUTIONS[self.solution][0], seed)

    def graded_alone(self, seed=None):
        """The result for its own problem, without the cost of grading the others."""
        key = self.key(seed)
        if key.assignment != "engine":  # whose problems can only be judged together
            key = msgspec.structs.replace(key, problems=key.select([self.problem]))
        return problem(grade(key, self.source), self.problem)

    def __str__(self):
        return f"{self.solution}.{self.problem}"


def plant(place, *edits):
    """`place` is a solution and the problem that the edits spoil, as in "loops.relu"."""
    return Plant(*place.split("."), edits)


def printed_by(source, code):
    """The numbers that `code` prints when it is pasted below the definitions in `source`."""
    kept = [statement for statement in ast.parse(source).body if _is_definition(statement)]
    script = compile(ast.Module([*kept, *ast.parse(code).body], []), "notebook.py", "exec")
    printed = []

    def record(*values):
        for value in leaves(list(values)).values():
            printed.extend([] if isinstance(value, str) else np.ravel(value).tolist())

    notebook = ModuleType("__main__")
    notebook.print = record
    with np.errstate(all="ignore"), pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "__main__", notebook)  # where glue looks for the student's names
        exec(script, vars(notebook))
    return printed


def _is_definition(statement):
    """Not the demonstrations and checks of a master notebook."""
    if isinstance(statement, ast.Assign):
        return not any(isinstance(node, ast.Call | ast.Name) for node in ast.walk(statement.value))
    if isinstance(statement, ast.ImportFrom):
        return statement.module != "gradcheck_student"
    return isinstance(statement, ast.Import | ast.FunctionDef | ast.ClassDef)
