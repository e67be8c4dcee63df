"""One submission in its own process: it runs cases, and says where its definitions are."""

import ast
import copy
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import Any, Self, TypeVar

from autograder.assignment.glue import Glue, StudentCall
from autograder.cases.case import Case, Patch
from autograder.cases.trial import Trial
from autograder.loading.parsing import Broken, parse
from autograder.loading.stubs import computes_nothing
from autograder.program import Location, Program
from autograder.sandbox import Session
from autograder.sandbox.worker.protocol import Frame

AnyCase = TypeVar("AnyCase", bound=Case)


@dataclass(frozen=True)
class Patches:
    """Changes to the student's code, with the judge's answers to what their stand-ins ask."""

    changes: tuple[Patch, ...] = ()
    answers: Mapping[str, Callable[..., Any]] = field(default_factory=dict)  # by function or op

    def __add__(self, other: "Patches") -> "Patches":
        return Patches(self.changes + other.changes, {**self.answers, **other.answers})

    def answer(self, question: Any) -> Any:
        name, *arguments = question
        try:
            return self.answers[name](*arguments)
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
            return None  # the student's code chose the arguments, and they may be anything


NO_PATCHES = Patches()


class LoadedSubmission:
    def __init__(self, program: Program, session: Session, glue: str) -> None:
        self.program, self.session, self.glue = program, session, Glue(glue)
        self.patches = NO_PATCHES

    def patched(self, patches: Patches) -> Self:
        """The same work in the same process, with these patches in every run."""
        other = copy.copy(self)
        other.patches += patches
        return other

    def run(
        self, cases: Sequence[AnyCase], patches: Patches = NO_PATCHES, traced: bool = False
    ) -> list[Trial[AnyCase]]:
        """A timeout or a death cuts the list short."""
        scripts, patches = [case.script for case in cases], self.patches + patches
        seconds = cases[0].seconds if cases else None
        replies = self.session.run(scripts, patches.changes, patches.answer, traced, seconds)
        return list(map(Trial, cases, replies))

    def student_name(self, function: str, classes: Sequence[str] = ()) -> str:
        """What the student calls the code behind a function that may be the instructor's glue.

        Glue for a backward pass may name nothing, since it is handed an object of the `classes`.
        """
        owner, _, method = function.partition(".")
        if owner not in self.glue:
            return function
        names = self.glue.student_names([owner]) or classes
        calls = [StudentCall(None, method)] if method else self.glue.calls(owner)
        methods = (f"{x}.{call.method}" for call in calls for x in names if call.owner in (x, None))
        called = (call.owner for call in calls if call.owner)
        return next(chain(filter(self.is_defined, methods), called, names), function)

    def is_defined(self, name: str) -> bool:
        """`name` is "function" or "Class.method", here and below."""
        return name in self.session.definitions

    def methods(self, class_name: str) -> list[str]:
        parts = (name.partition(".") for name in self.session.definitions)
        return [method for owner, _, method in parts if owner == class_name and method]

    def start_of(self, name: str) -> Frame | None:
        """For a class, that of its constructor."""
        definitions = self.session.definitions
        return definitions.get(name) or definitions.get(f"{name}.__init__")

    def locate(self, name: str) -> Location | None:
        start = self.start_of(name)
        return self.def_line(start) if start else None

    def def_line(self, start: Frame) -> Location | None:
        """The line of a function's `def`, which may stand below decorators."""
        line = next((node.lineno for node in self._written_at(start)), start.line)
        return self.program.locate(start.filename, line)

    def function_at(self, place: Location | None) -> str:
        """The name of the function or method around a line, if there is one."""
        for filename, source in self.program.sources.items():
            if place and (source.file, source.cell) == (place.file, place.cell):
                return ".".join(_names_around(place.line, self.statements[filename]))
        return ""

    def looks_blank(self, name: str) -> bool:
        """Whether it may be starter code. Of glue, or of a whole class, we cannot tell."""
        start = self.session.definitions.get(name)
        if start is None or start.filename not in self.program.sources:
            return name in self.glue or bool(self.methods(name))
        return any(map(computes_nothing, self._written_at(start)))

    def _written_at(self, start: Frame) -> Iterator[ast.FunctionDef | ast.Lambda]:
        tops = (x for x in self.statements.get(start.filename, ()) if start.line in lines_of(x))
        nodes = (node for top in tops for node in ast.walk(top))
        return (
            node
            for node in nodes
            if isinstance(node, ast.FunctionDef | ast.Lambda) and first_line(node) == start.line
        )

    @cached_property
    def statements(self) -> dict[str, list[ast.stmt]]:
        """The top-level statements of each cell or script that holds some of the work."""
        return {name: list(_valid(source.text)) for name, source in self.program.sources.items()}


def _valid(text: str) -> Iterator[ast.stmt]:
    return (statement for statement in parse(text) if not isinstance(statement, Broken))


def _names_around(line: int, body: Sequence[ast.stmt]) -> Iterator[str]:
    for statement in body:
        if isinstance(statement, ast.FunctionDef | ast.ClassDef) and line in lines_of(statement):
            yield statement.name
            if isinstance(statement, ast.ClassDef):
                yield from _names_around(line, statement.body)


def first_line(node: ast.stmt | ast.Lambda) -> int:
    return min(each.lineno for each in [node, *getattr(node, "decorator_list", [])])


def lines_of(statement: ast.stmt) -> range:
    return range(first_line(statement), (statement.end_lineno or statement.lineno) + 1)
