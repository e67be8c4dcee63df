"""A change to the student's code that may make the failing case pass."""

import ast
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeGuard

from autograder import result
from autograder.cases.edits import Edit, EditKind, replacing
from autograder.cases.loaded import Patches
from autograder.diagnosis.lines.code import Line
from gradcheck.locating.trees import with_nodes


@dataclass(frozen=True, eq=False)
class Repair:
    """One edit, or a few that belong together. It is only a candidate until cases confirm it."""

    line: Line
    edits: tuple[Edit, ...]
    elsewhere: tuple["Repair", ...] = ()  # the same in other functions
    mistake: str | None = None  # the id of the one that offered the edits
    is_whole: bool = True  # false once it is known to leave the problem failing

    @property
    def kind(self) -> EditKind:
        return self.edits[0].kind

    @property
    def evidence(self) -> result.LineEvidence:
        """What it shows about its line, once it is confirmed."""
        if self.only_inserts:
            return "missing"
        return "edit" if self.is_whole and self.is_in_one_line else "partial-edit"

    @property
    def only_adds(self) -> bool:
        """It puts in a sign, a factor or a term, and so points at nothing that is written."""
        edit = self.edits[0]
        is_new_sign = edit.kind is EditKind.SIGN and isinstance(edit.old, ast.stmt)
        return is_new_sign or edit.kind >= EditKind.FACTOR

    @property
    def only_inserts(self) -> bool:
        """It puts a new statement beside the line, and leaves the line as it is."""
        edit = self.edits[0]
        is_kept = _is_a_block(edit.new) and edit.old in ast.iter_child_nodes(edit.new)
        return is_kept and len(self.edits) == 1

    @property
    def flips_a_sign(self) -> bool:
        """It makes a minus of a plus, or a plus of a minus."""
        edit = self.edits[0]
        operators = {type(getattr(node, "op", None)) for node in (edit.old, edit.new)}
        return edit.kind is EditKind.OPERATOR and operators == {ast.Add, ast.Sub}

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
        changed = sorted(self._changed, key=lambda each: (each.lineno, each.col_offset))
        before = "\n".join(map(_text, changed))
        after = "\n".join(_text(with_nodes(each, new)) for each in changed)
        return result.Repair(before=before, after=after)


def _is_a_block(node: ast.AST) -> TypeGuard[ast.If]:
    return isinstance(node, ast.If) and isinstance(node.test, ast.Constant)


def _text(statement: ast.stmt) -> str:
    if _is_a_block(statement):
        return "\n".join(map(_text, statement.body))
    return ast.unparse(ast.fix_missing_locations(statement))
