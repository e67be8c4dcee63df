"""Watch the learner's code run, one statement at a time."""

import ast
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from types import CodeType, FrameType
from typing import Any

import numpy as np

from gradcheck.locating.source import Sources, Statement, is_reference, own_nodes
from gradcheck.locating.state import MISSING, is_learners
from gradcheck.nest import Array

MOST_VALUES = 5_000
ELEMENTS_FOR_A_LINE = 500  # NumPy gets through about so many in the time of one traced line


class TooLongError(Exception):
    """An edit has made a loop endless."""


@dataclass(eq=False)
class Value:
    """An array that a statement assigned or returned."""

    statement: Statement
    name: str  # empty for what is returned
    array: Array  # the learner's own, which may change later
    copy: Array
    inputs: list["Value"]
    named_at: int  # the line


@dataclass
class _Running:
    statement: Statement
    inputs: list[Value] = field(default_factory=list)


@contextmanager
def traced(tracer: Callable[..., Any] | None) -> Iterator[None]:
    """Use this tracer, then hand back to the debugger or the coverage tool."""
    previous = sys.gettrace()
    sys.settrace(tracer)
    try:
        yield
    finally:
        sys.settrace(previous)


class LineCounter:
    """A tracer that counts the learner's lines, and stops the code at a limit."""

    def __init__(self, limit: float) -> None:
        self.limit, self.count = limit, 0

    def __call__(self, frame: FrameType, event: str, argument: Any) -> "LineCounter | None":
        self.count += 1
        if self.count > self.limit:
            raise TooLongError
        return self if is_learners(frame.f_code.co_filename) else None


class Recorder:
    """A tracer that notes each array that is computed, and the arrays it was computed from."""

    def __init__(self, sources: Sources, visit: Callable[[int, Array], None] | None = None) -> None:
        self.values: list[Value] = []
        self.statements: dict[Statement, int] = {}  # with the count of values as each first ends
        self.cost = 0.0  # in lines. Unlike a time, it is the same on every machine.
        self._sources, self._visit = sources, visit
        self._running: dict[FrameType, _Running] = {}
        self._latest: dict[int, Value] = {}

    def __call__(self, frame: FrameType, event: str, argument: Any) -> "Recorder | None":
        function = self._sources.function(frame.f_code)
        if function is None:
            return None
        statement = function.statements.get(frame.f_lineno)
        running = self._running.get(frame)
        if event == "return" or (
            event == "line" and (not running or running.statement != statement)
        ):
            if running:
                self._finish(frame, self._running.pop(frame), argument)
            if statement and event == "line":
                self._start(frame, statement)
        return self

    def _start(self, frame: FrameType, statement: Statement) -> None:
        self._running[frame] = running = _Running(statement)
        self.cost += 1
        if self._visit is None and len(self.values) < MOST_VALUES:
            statement.scope = statement.scope or _scope(frame, statement)
            for text in _reads(statement):
                if value := self._latest.get(id(_evaluate(text, frame))):
                    running.inputs.append(value)
            operands = (_evaluate(text, frame) for text in _operands(statement))
            elements = sum(x.size for x in operands if isinstance(x, np.ndarray))
            self.cost += elements / ELEMENTS_FOR_A_LINE

    def _finish(self, frame: FrameType, running: _Running, returned: Any) -> None:
        self.statements.setdefault(running.statement, len(self.values))
        results = [(text, _evaluate(text, frame)) for text in _writes(running.statement)]
        if isinstance(running.statement.node, ast.Return):
            results = [("", x) for x in (returned if isinstance(returned, tuple) else [returned])]
        for name, array in results:
            if _is_floats(array) and len(self.values) < MOST_VALUES:
                value = self._note(running, name, array)
                if not name and frame.f_back in self._running:
                    self._running[frame.f_back].inputs.append(value)

    def _note(self, running: _Running, name: str, array: Array) -> Value:
        earlier, line = self._latest.get(id(array)), running.statement.node.lineno
        if earlier and np.array_equal(earlier.copy, array):  # it is only being passed along
            if not earlier.name:
                earlier.name, earlier.named_at = name, line
            return earlier
        value = Value(running.statement, name, array, array.copy(), running.inputs, line)
        if self._visit:
            self._visit(len(self.values), array)
            value.copy = array.copy()
        self.values.append(value)
        self._latest[id(array)] = value
        return value


def _is_floats(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.dtype.kind == "f"


def _evaluate(text: str, frame: FrameType) -> Any:
    try:
        return eval(_compiled(text), frame.f_globals, frame.f_locals)
    except (NameError, SyntaxError, AttributeError, LookupError, TypeError, ValueError):
        return MISSING  # it has no value at this point


@lru_cache(maxsize=1024)
def _compiled(text: str) -> CodeType:
    return compile(text, "<reference>", "eval")


@lru_cache(maxsize=256)
def _reads(statement: Statement) -> list[str]:
    nodes = [x for x in statement.expressions if is_reference(x)]
    if isinstance(statement.node, ast.Assign):
        nodes = [x for x in nodes if x not in statement.node.targets]
    return [ast.unparse(x) for x in nodes]


@lru_cache(maxsize=256)
def _operands(statement: Statement) -> list[str]:
    """What it computes with. In `X[i]` and in `X.shape`, that is not the whole of X."""
    nodes = statement.expressions
    partly = [x.value for x in nodes if isinstance(x, ast.Subscript)]
    partly += [x.value for x in nodes if isinstance(x, ast.Attribute) and x.attr == "shape"]
    return [ast.unparse(x) for x in nodes if is_reference(x) and x not in partly]


@lru_cache(maxsize=256)
def _writes(statement: Statement) -> list[str]:
    targets = [x for x in statement.expressions if isinstance(getattr(x, "ctx", 0), ast.Store)]
    wholes = [x.value for x in targets if isinstance(x, ast.Subscript)]
    nodes = [] if isinstance(statement.node, ast.For) else [*targets, *wholes]
    return [ast.unparse(x) for x in nodes if is_reference(x)]


def _scope(frame: FrameType, statement: Statement) -> dict[str, object]:
    """What the statement might have been meant to name, with the present values."""
    nodes = list(own_nodes(statement.function.node))
    texts = [*frame.f_locals, *(ast.unparse(x) for x in nodes if is_reference(x))]
    texts += [name for name, x in frame.f_globals.items() if callable(x) or x is np]
    if (owner := frame.f_locals.get("self")) is not None:
        texts += [f"self.{name}" for name in dir(owner) if not name.startswith("__")]
    scope = {text: _evaluate(text, frame) for text in texts}
    indexes = [x.slice for x in nodes if isinstance(x, ast.Subscript) and is_reference(x)]
    for text, value in list(scope.items()):
        if isinstance(value, dict | list) and len(value) <= 50:
            keys = [repr(key) for key in value if isinstance(key, str)]
            for key in [*keys, *map(ast.unparse, indexes)]:
                scope[f"{text}[{key}]"] = _evaluate(f"{text}[{key}]", frame)
    return {text: value for text, value in scope.items() if value is not MISSING}
