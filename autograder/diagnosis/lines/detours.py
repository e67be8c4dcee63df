"""Tell an edit that repairs a fault from one that only steers around it.

If the branch under `if mu == 0` is wrong, `if mu == 1` may pass every case too. What gives that
edit away is that the branch then never runs. Once a wrong condition is put right, it still does.
"""

import ast
from collections.abc import Callable, Iterator
from dataclasses import replace

from autograder.cases.case import Case
from autograder.cases.edits import Edit, own_nodes
from autograder.cases.loaded import Patches
from autograder.diagnosis.lines.code import Line, LineCounter, Run, Trace
from autograder.diagnosis.lines.repair import Repair
from gradcheck.locating.trees import expression

MOST_CHECKS = 8  # each runs all the cases; after that, an edit that skips code is not trusted


class Detours:
    """`trace` is that of the failing `case`, and `passes` grades the problem with some patches."""

    def __init__(
        self, run: Run, passes: Callable[[Patches], bool], case: Case, trace: Trace
    ) -> None:
        self._run, self._passes, self._case, self._trace = run, passes, case, trace
        self._checks = 0
        self.lines: list[Line] = []  # where an edit has steered around other code

    def include(self, repair: Repair) -> bool:
        """Whether the edit leaves code that the failing case ran with no case to run it."""
        is_detour = self._strands_a_statement(repair) or self._strands_an_alternative(repair)
        if is_detour and repair.line not in self.lines:
            self.lines.append(repair.line)
        return is_detour

    def _strands_a_statement(self, repair: Repair) -> bool:
        after = Trace(
            lambda case, patches: self._run(case, repair.patches + patches),
            self._case,
            self._trace.functions,
        )
        # What the edit rewrites may be gone, and so may a helper that it no longer calls.
        rewritten = {node for edit in repair.edits for node in ast.walk(edit.old)}
        skipped = [
            line
            for line in self._trace.runs
            if line not in after.runs and line.function in after.functions
            if line.statement not in rewritten
            if not isinstance(line.statement, ast.Raise)  # which is meant not to run
        ]
        if not skipped:
            return False
        if not self._may_check():
            return True
        counter = LineCounter()
        self._passes(repair.patches + counter.patches)
        return not all(counter.runs_of(line) for line in skipped)

    def _strands_an_alternative(self, repair: Repair) -> bool:
        """Both sides of `a if test else b` share a line, so each in turn is made to raise."""
        for side in _sides_chosen_by(repair):
            trap = Edit(repair.kind, side, expression("1 / 0"))
            trapped = replace(repair, edits=(*repair.edits, trap))
            if not self._may_check() or self._passes(trapped.patches):
                return True
        return False

    def _may_check(self) -> bool:
        self._checks += 1
        return self._checks <= MOST_CHECKS


def _sides_chosen_by(repair: Repair) -> Iterator[ast.expr]:
    for node in own_nodes(repair.line.statement):
        if isinstance(node, ast.IfExp) and any(x.old in own_nodes(node.test) for x in repair.edits):
            yield from (node.body, node.orelse)
