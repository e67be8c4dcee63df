"""The student's statements that a case runs."""

import ast
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from msgspec import convert

from autograder.cases.case import Case
from autograder.cases.edits import own_nodes
from autograder.cases.loaded import NO_PATCHES, LoadedSubmission, Patches, lines_of
from autograder.cases.trial import Trial
from autograder.program import Location
from autograder.sandbox.worker.protocol import Frame
from autograder.sandbox.worker.script import WatchLines

MOST_LINES = 100_000  # that one small case may run

Run = Callable[[Case, Patches], Trial[Any]]


@dataclass(frozen=True)
class Function:
    """A function or method. Any function inside it is a part of it."""

    filename: str
    top: ast.stmt  # the top-level statement that holds it
    node: ast.FunctionDef

    @cached_property
    def statements(self) -> list[ast.stmt]:
        inside = (each for each in ast.walk(self.node) if isinstance(each, ast.stmt))
        own = (each for each in inside if not isinstance(each, ast.FunctionDef))
        return sorted(own, key=lambda each: each.lineno)

    @cached_property
    def may_loop_for_ever(self) -> bool:
        return any(isinstance(each, ast.While) for each in self.statements)

    @cached_property
    def statement_of(self) -> dict[ast.AST, ast.stmt]:
        """For each node that an edit may change."""
        return {node: statement for statement in self.statements for node in own_nodes(statement)}

    @property
    def is_plain(self) -> bool:
        """It is not a method."""
        return self.top is self.node

    @property
    def is_constructor(self) -> bool:
        return self.node.name == "__init__"

    def statement_at(self, number: int) -> ast.stmt | None:
        """The innermost one on that line."""
        return next((x for x in reversed(self.statements) if number in lines_of(x)), None)

    def covers(self, frame: Frame | None) -> bool:
        lines = lines_of(self.node)
        return frame is not None and frame.filename == self.filename and frame.line in lines


@dataclass(frozen=True)
class Line:
    """A statement. Of an `if` or a loop, only the heading."""

    function: Function
    statement: ast.stmt

    def location(self, work: LoadedSubmission) -> Location:
        found = work.program.locate(self.function.filename, self.statement.lineno)
        assert found is not None
        return found


def functions_of(work: LoadedSubmission) -> Iterator[Function]:
    def within(node: ast.AST) -> Iterator[ast.FunctionDef]:
        if isinstance(node, ast.FunctionDef):
            yield node
        elif isinstance(node, ast.stmt):
            for child in ast.iter_child_nodes(node):
                yield from within(child)

    for filename, tops in work.statements.items():
        yield from (Function(filename, top, node) for top in tops for node in within(top))


def line_limit(edited: Iterable[Function]) -> Patches:
    """An edit may make a `while` loop endless."""
    may_hang = any(function.may_loop_for_ever for function in edited)
    return Patches((WatchLines(MOST_LINES, only_stops=True),)) if may_hang else NO_PATCHES


def last_name(node: ast.AST) -> str:
    """Such as "b" for `b` and for `a.b`."""
    return getattr(node, "attr", getattr(node, "id", ""))


class LineCounter:
    """Counts the lines of all the cases that run with its patches."""

    def __init__(self) -> None:
        self.counts: Counter[tuple[str, int]] = Counter()
        self.patches = Patches((WatchLines(MOST_LINES),), {"lines": self._note})

    def _note(self, rows: Any) -> None:
        for filename, line, count in convert(rows, list[tuple[str, int, int]]):
            self.counts[filename, line] += count

    def runs_of(self, line: Line) -> int:
        return self.counts[line.function.filename, line.statement.lineno]


class Trace:
    """How often each statement ran in one case."""

    def __init__(self, run: Run, case: Case, functions: Sequence[Function]) -> None:
        self._run, self._case = run, case
        counter = LineCounter()
        self.trial = run(case, counter.patches)
        self.total = counter.counts.total()
        lines = (Line(function, each) for function in functions for each in function.statements)
        self.runs = {line: count for line in lines if (count := counter.runs_of(line))}

    @cached_property
    def functions(self) -> list[Function]:
        return list(dict.fromkeys(line.function for line in self.runs))

    def lines_in(self, *functions: Function) -> list[Line]:
        return [line for line in self.runs if line.function in functions]

    @cached_property
    def calls(self) -> dict[Line, list[Function]]:
        """The student's other functions that each line called. The case runs again for this."""
        found: dict[Line, list[Function]] = {}

        def around(filename: str, number: int) -> Function | None:
            return next((x for x in self.functions if x.covers(Frame(filename, number, ""))), None)

        def note(rows: Any) -> None:
            for file, number, other_file, start in convert(rows, list[tuple[str, int, str, int]]):
                caller, callee = around(file, number), around(other_file, start)
                statement = caller.statement_at(number) if caller else None
                if caller and statement and callee and callee != caller:
                    found.setdefault(Line(caller, statement), []).append(callee)

        watch = WatchLines(MOST_LINES, only_stops=True, with_calls=True)
        self._run(self._case, Patches((watch,), {"calls": note}))
        return found

    def called_from(
        self, lines: Iterable[Line], is_followed: Callable[[Function], bool]
    ) -> list[Function]:
        """Directly or not. The calls of a function that is not followed are left out too."""
        found: list[Function] = []
        waiting = list(lines)
        for line in waiting:
            for function in self.calls.get(line, ()):
                if function not in found and is_followed(function):
                    found.append(function)
                    waiting += self.lines_in(function)
        return found
