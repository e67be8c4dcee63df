"""Search for one small edit that makes a failing case pass."""

import ast
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, pairwise

from autograder import result
from autograder.cases.additions import additions
from autograder.cases.edits import Edit, EditKind, edits, replacing
from autograder.cases.loaded import Patches
from autograder.diagnosis.lines.code import Line
from gradcheck.locating.trees import but, with_nodes

NEARBY = 3  # lines, within which a student copies a slip
_COPIED = {
    *(EditKind.ACCUMULATION, EditKind.OPERATOR, EditKind.SIGN, EditKind.TRANSPOSE, EditKind.AXIS),
    *(EditKind.CONSTANT, EditKind.DROPPED, EditKind.BRACKETS, EditKind.FACTOR),
}


@dataclass(frozen=True, eq=False)
class Repair:
    """One edit, or the same edit in two lines. It is only a candidate until cases confirm it."""

    line: Line
    edits: tuple[Edit, ...]
    elsewhere: tuple["Repair", ...] = ()  # the same in other functions
    mistake: str | None = None  # the id of the one that offered the edits
    is_whole: bool = True  # false once it is known to leave the problem failing

    @property
    def kind(self) -> EditKind:
        return self.edits[0].kind

    @property
    def only_adds(self) -> bool:
        """It puts in a sign, a factor or a term, and so points at nothing that is written."""
        edit = self.edits[0]
        is_new_sign = edit.kind is EditKind.SIGN and isinstance(edit.old, ast.stmt)
        return is_new_sign or edit.kind >= EditKind.FACTOR

    @property
    def is_in_one_line(self) -> bool:
        return not self.elsewhere and (self.kind is EditKind.MOVED or len(self._changed) <= 1)

    @cached_property
    def patches(self) -> Patches:
        function = self.line.function
        own = replacing(function.filename, function.top, {x.old: x.new for x in self.edits})
        return sum((each.patches for each in self.elsewhere), own)

    def together_with(self, other: "Repair") -> "Repair | None":
        """None unless they change different statements of one function."""
        if other.line.function != self.line.function or self._changed & other._changed:
            return None
        return replace(self, edits=self.edits + other.edits)

    @cached_property
    def _changed(self) -> set[ast.stmt]:
        owners = self.line.function.statement_of
        return {owners[edit.old] for edit in self.edits if edit.old in owners}

    def in_words(self) -> result.Repair:
        """The statements that it changes, before and after."""
        new = {edit.old: edit.new for edit in self.edits}
        changed = sorted(self._changed, key=lambda each: each.lineno)
        before = "\n".join(map(_text, changed))
        after = "\n".join(_text(with_nodes(each, new)) for each in changed)
        return result.Repair(before=before, after=after)


def _text(statement: ast.stmt) -> str:
    if isinstance(statement, ast.If) and isinstance(statement.test, ast.Constant):
        return "\n".join(map(_text, statement.body))  # it only holds statements that have moved
    return ast.unparse(ast.fix_missing_locations(statement))


def slips(lines: Sequence[Line]) -> list[Repair]:
    """Edits of one token, cheapest first."""
    return _by_kind(_of_each(lines, edits))


def rounds(lines: Sequence[Line]) -> Iterator[list[Repair]]:
    """Candidates, in groups from the likeliest to the least. A group is made when it is needed."""
    tokens = slips(lines)
    yield [each for each in tokens if each.kind is not EditKind.FAR_NAME]
    added = _by_kind(_of_each(lines, additions))
    simple = [each for each in added if each.kind < EditKind.FACTOR]
    far = [each for each in tokens if each.kind is EditKind.FAR_NAME]
    yield [*_moves(lines), *_twice(tokens), *far, *simple]
    factors = [each for each in added if each.kind is EditKind.FACTOR]
    yield factors
    yield [*(x for x in added if x.kind > EditKind.FACTOR), *_twice(simple), *_twice(factors)]


def _of_each(
    lines: Iterable[Line], make: Callable[[ast.stmt, ast.FunctionDef], list[Edit]]
) -> Iterator[Repair]:
    return (Repair(x, (edit,)) for x in lines for edit in make(x.statement, x.function.node))


def _by_kind(repairs: Iterable[Repair]) -> list[Repair]:
    return sorted(repairs, key=lambda repair: repair.kind)


def _twice(repairs: Iterable[Repair]) -> Iterator[Repair]:
    """A line that was copied from its neighbour has the same slip."""
    alike: dict[object, list[Repair]] = {}
    for repair in (each for each in repairs if each.kind in _COPIED):
        alike.setdefault((repair.line.function, _change(repair.edits[0])), []).append(repair)
    for group in alike.values():
        for first, second in combinations(group, 2):
            if 0 < abs(first.line.statement.lineno - second.line.statement.lineno) <= NEARBY:
                yield Repair(first.line, first.edits + second.edits)


def _change(edit: Edit) -> object:
    """What the edit does, apart from where."""
    sides = [(type(x), type(getattr(x, "op", None))) for x in (edit.old, edit.new)]
    new = (
        edit.new.right if edit.kind is EditKind.FACTOR and hasattr(edit.new, "right") else edit.new
    )
    is_brought_in = edit.kind in (EditKind.FACTOR, EditKind.CONSTANT) and new is not edit.old
    return edit.kind, *sides, ast.dump(new) if is_brought_in and not hasattr(new, "operand") else ""


def _moves(lines: Sequence[Line]) -> Iterator[Repair]:
    """A statement changes places with the next, or goes into or out of a loop."""
    by_statement = {line.statement: line for line in lines}

    def moved(statement: ast.stmt, old: ast.stmt, *new: ast.stmt) -> Iterator[Repair]:
        if line := by_statement.get(statement):
            there = Edit(EditKind.MOVED, old, ast.If(ast.Constant(True), list(new), []))
            gone = (
                () if statement in ast.walk(old) else (Edit(EditKind.MOVED, statement, ast.Pass()),)
            )
            yield Repair(line, (there, *gone))

    for function in dict.fromkeys(line.function for line in lines):
        for block in ast.walk(function.node):
            body = getattr(block, "body", None)
            for first, second in pairwise(body if isinstance(body, list) else ()):
                yield from moved(first, second, second, first)
            for n, loop in enumerate(body if isinstance(body, list) else ()):
                if isinstance(loop, ast.For | ast.While | ast.If):
                    *rest, last = loop.body
                    for before in body[max(0, n - NEARBY) : n]:  # type: ignore[index]
                        yield from moved(before, loop, but(loop, body=[before, *loop.body]))
                    for after in body[n + 1 : n + 2]:  # type: ignore[index]
                        yield from moved(after, loop, but(loop, body=[*loop.body, after]))
                    if isinstance(loop, ast.If) and len(rest_of_block := body[n + 1 :]) > 1:  # type: ignore[index]
                        gone = (Edit(EditKind.MOVED, each, ast.Pass()) for each in rest_of_block)
                        there = Edit(
                            EditKind.MOVED, loop, but(loop, body=loop.body + rest_of_block)
                        )
                        if line := by_statement.get(rest_of_block[0]):
                            yield Repair(line, (there, *gone))
                    if rest:
                        yield from moved(last, loop, but(loop, body=rest), last)
                        yield from moved(rest[0], loop, rest[0], but(loop, body=loop.body[1:]))
