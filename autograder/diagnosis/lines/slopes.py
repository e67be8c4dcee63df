"""Which values in a backward pass are true gradients of the student's own forward pass.

Nudge a value that the forward pass assigns, and see how fast the loss changes. A later value that
predicts that slope is its gradient. This needs no reference, and no knowledge of what names mean.
"""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from msgspec import convert

from autograder.cases.case import Case
from autograder.cases.edits import replacing
from autograder.cases.loaded import NO_PATCHES, Patches
from autograder.cases.trial import Trial
from autograder.diagnosis.lines.code import Function, Line, Run
from autograder.diagnosis.lines.feeding import Variable, stores
from autograder.kinds.suspicion import loss_of
from autograder.sandbox.worker.script import NOTE, WatchValues, nudge_direction
from gradcheck.locating.trees import block, parse_statement

STEP = 1e-6
AGREEMENT = 1e-4  # of two slopes, relative to their size
LEAST_SLOPE = 1e-4  # a smaller one may be rounding, and any array of zeros would predict it
MOST_NUDGES = 30


@dataclass(frozen=True, eq=False)
class Value:
    line: Line  # after which the variable holds it
    variable: Variable
    array: Any


@dataclass(frozen=True)
class TrueGradient:
    gradient: Value
    of: Variable


def true_gradients(run: Run, case: Case, functions: Sequence[Function]) -> list[TrueGradient]:
    """In the order in which they are computed."""
    places: list[tuple[Line, Variable]] = []
    noting = sum((_noting(function, places) for function in functions), NO_PATCHES)

    def watched(part: Case) -> tuple[Trial[Case], list[Value]]:
        seen: list[Value] = []

        def note(rows: Any) -> None:
            for place, array in convert(rows, list[tuple[int, Any]]):
                seen.append(Value(*places[place], np.asarray(array, dtype=float)))

        return run(part, noting + Patches((WatchValues(),), {"values": note})), seen

    unchanged, forward_values = watched(case.forward_only)
    values, found = watched(case)[1], []
    for turn, value in enumerate(forward_values[:MOST_NUDGES]):
        nudged = run(case.forward_only, noting + Patches((WatchValues(turn, STEP),)))
        slope = (loss_of(nudged) - loss_of(unchanged)) / STEP
        later = values[turn + 1 :] if abs(slope) > LEAST_SLOPE else []
        found += [TrueGradient(x, value.variable) for x in later if _predicts(x, value, slope)]
    return sorted(found, key=lambda each: values.index(each.gradient))


def _predicts(gradient: Value, value: Value, slope: float) -> bool:
    if np.squeeze(gradient.array).shape != np.squeeze(value.array).shape:
        return False
    predicted = gradient.array.ravel() @ nudge_direction(value.array.shape).ravel()
    return bool(abs(predicted - slope) <= AGREEMENT * abs(slope))


def _noting(function: Function, places: list[tuple[Line, Variable]]) -> Patches:
    """After `z = x @ w` comes `z = note(7, z)`. What a loop stores is noted once, after it."""
    new: dict[ast.AST, ast.AST] = {}
    for statement in _outside_loops(function.node.body):
        inside = (each for each in ast.walk(statement) if isinstance(each, ast.stmt))
        is_loop = isinstance(statement, ast.For | ast.While)
        stored = (x for each in inside if not is_loop or _updates(each) for x in _stored(each))
        notes = []
        for variable in dict.fromkeys(stored):
            notes.append(parse_statement(f"{variable} = {NOTE}({len(places)}, {variable})"))
            places.append((Line(function, statement), variable))
        new[statement] = block(statement, *notes)
    return replacing(function.filename, function.top, new)


def _stored(statement: ast.stmt) -> list[Variable]:
    return [] if isinstance(statement, ast.Expr) else stores(statement)


def _updates(statement: ast.stmt) -> bool:
    """Only such a variable is sure to exist if the loop makes no round."""
    is_item = isinstance(statement, ast.Assign) and isinstance(statement.targets[0], ast.Subscript)
    return is_item or isinstance(statement, ast.AugAssign)


def _outside_loops(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    for statement in body:
        if isinstance(statement, ast.If):
            yield from _outside_loops(statement.body + statement.orelse)
        elif isinstance(statement, ast.Assign | ast.AugAssign | ast.For | ast.While):
            yield statement
