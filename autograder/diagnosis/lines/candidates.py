"""The general repairs to try on some lines. Those of known mistakes are in `rewriting`."""

import ast
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, pairwise

from autograder.cases.additions import additions
from autograder.cases.edits import Edit, EditKind, edits
from autograder.diagnosis.lines.code import Line
from autograder.diagnosis.lines.repair import Repair
from gradcheck.locating.trees import block, but

NEARBY = 3  # lines, within which a student copies a slip or misplaces a statement
_OFTEN_COPIED = {
    EditKind.ACCUMULATION,
    EditKind.OPERATOR,
    EditKind.SIGN,
    EditKind.TRANSPOSE,
    EditKind.AXIS,
    EditKind.CONSTANT,
    EditKind.DROPPED,
    EditKind.NAME,
    EditKind.BRACKETS,
    EditKind.TAKEN_FROM,
    EditKind.FACTOR,
}


@dataclass(frozen=True)
class Candidates:
    """In four groups, from the likeliest to the least. Most searches need only the first."""

    lines: Sequence[Line]

    def __iter__(self) -> Iterator[Repair]:
        for group in self.tokens, self.larger, self.factors, self.rest:
            yield from group()

    def tokens(self) -> list[Repair]:
        return [each for each in self._slips if each.kind is not EditKind.FAR_NAME]

    def larger(self) -> list[Repair]:
        far_names = (each for each in self._slips if each.kind is EditKind.FAR_NAME)
        return [*_moves(self.lines), *_twice(self._slips), *far_names, *self._small_additions]

    def factors(self) -> list[Repair]:
        return [each for each in self._additions if each.kind is EditKind.FACTOR]

    def rest(self) -> list[Repair]:
        terms = (each for each in self._additions if each.kind > EditKind.FACTOR)
        return [*terms, *_twice(self._small_additions), *_twice(self.factors())]

    @cached_property
    def _slips(self) -> list[Repair]:
        return slips(self.lines)

    @cached_property
    def _additions(self) -> list[Repair]:
        return _cheapest_first(self.lines, additions)

    @property
    def _small_additions(self) -> list[Repair]:
        return [each for each in self._additions if each.kind < EditKind.FACTOR]


def slips(lines: Sequence[Line]) -> list[Repair]:
    """Edits of one token."""
    return _cheapest_first(lines, edits)


def _cheapest_first(
    lines: Iterable[Line], make: Callable[[ast.stmt, ast.FunctionDef], list[Edit]]
) -> list[Repair]:
    found = (Repair(x, (edit,)) for x in lines for edit in make(x.statement, x.function.node))
    return sorted(found, key=lambda repair: repair.kind)


def _twice(repairs: Iterable[Repair]) -> Iterator[Repair]:
    """A line that was copied from its neighbour has the same slip."""
    alike: dict[object, list[Repair]] = {}
    for repair in (each for each in repairs if each.kind in _OFTEN_COPIED):
        alike.setdefault((repair.line.function, _effect(repair.edits[0])), []).append(repair)
    for group in alike.values():
        for first, second in combinations(group, 2):
            if 0 < abs(first.line.statement.lineno - second.line.statement.lineno) <= NEARBY:
                yield Repair(first.line, first.edits + second.edits)


def _effect(edit: Edit) -> object:
    """What the edit does, apart from where it does it."""
    forms = [(type(x), type(getattr(x, "op", None))) for x in (edit.old, edit.new)]
    match edit:
        case Edit(EditKind.NAME, ast.Name(old), ast.Name(new)):
            return edit.kind, old, new
        case Edit(EditKind.FACTOR, new=ast.BinOp(right=put_in)) | Edit(
            EditKind.CONSTANT, _, put_in
        ):
            return edit.kind, *forms, ast.dump(put_in)
    return edit.kind, *forms


Move = tuple[Sequence[ast.stmt], ast.stmt, ast.stmt]  # what moves, and an old and a new statement


def _moves(lines: Sequence[Line]) -> Iterator[Repair]:
    by_statement = {line.statement: line for line in lines}
    nodes = (x for each in dict.fromkeys(x.function for x in lines) for x in ast.walk(each.node))
    bodies = (body for x in nodes if isinstance(body := getattr(x, "body", None), list))
    for moved, old, new in (move for body in bodies for move in _moves_in(body)):
        if line := by_statement.get(moved[0]):
            gone = (Edit(EditKind.MOVED, x, ast.Pass()) for x in moved if x not in ast.walk(old))
            yield Repair(line, (Edit(EditKind.MOVED, old, new), *gone))


def _moves_in(body: list[ast.stmt]) -> Iterator[Move]:
    """A statement changes places with the next, or goes into or out of a loop or an `if`."""
    for first, second in pairwise(body):
        yield [first], second, block(second, first)
    for n, outer in enumerate(body):
        if not isinstance(outer, ast.For | ast.While | ast.If):
            continue
        inside, after = outer.body, body[n + 1 :]
        for before in body[max(0, n - NEARBY) : n]:
            yield [before], outer, but(outer, body=[before, *inside])
        if after:
            yield after[:1], outer, but(outer, body=inside + after[:1])
        if len(after) > 1 and isinstance(outer, ast.If):
            yield after, outer, but(outer, body=inside + after)
        if len(inside) > 1:
            yield inside[-1:], outer, block(but(outer, body=inside[:-1]), inside[-1])
            yield inside[:1], outer, block(inside[0], but(outer, body=inside[1:]))
