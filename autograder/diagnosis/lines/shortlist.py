"""What can be said when no edit repairs the problem. It never stops at a call of more code."""

import ast
from collections.abc import Sequence

from autograder.cases.edits import own_nodes
from autograder.diagnosis.lines.code import Function, Line, Trace
from autograder.diagnosis.lines.feeding import computes
from autograder.diagnosis.lines.suspects import MOST_SUSPECTS, Suspects

_WORK = ast.BinOp | ast.UnaryOp | ast.AugAssign | ast.For | ast.While


class Shortlist:
    def __init__(self, lines: Suspects) -> None:
        self.lines, self.scope = lines, lines.scope

    @property
    def trace(self) -> Trace:
        return self.scope.trace

    @property
    def _is_cut_short(self) -> bool:
        """An engine is traced with no stand-ins, so another op's crash may have ended the trace."""
        return self.scope.is_engine and self.trace.trial.fault is not None

    def does_it_alone(self, line: Line) -> bool:
        """It is in the named function, and no other code may be wrong in its place."""
        if self.lines.helpers or self._is_cut_short:
            return False
        if self.lines.grader:  # all else that it may call is among the helpers, or is right
            return True
        called = self.trace.called_from([line], lambda x: x not in self.scope.cleared)
        return line.function in self.scope.named and all(x.is_constructor for x in called)

    def of(self, suspects: Sequence[Line]) -> list[Line]:
        """With the lines that they call. None at all, if a short list might miss the fault."""
        if self._is_cut_short:
            return []
        if self.scope.is_engine or len(suspects) == 1:
            called = (x for x in self._called_from(suspects) if computes(x.statement))
            suspects = [x for x in dict.fromkeys([*suspects, *called]) if not self.is_between(x)]
        elif len(suspects) > MOST_SUSPECTS:
            suspects = [line for line in suspects if line in self.lines.feeding_all_wrong]
        shown = self.function_to_show()  # the feedback prints the function of the first line
        ordered = sorted(suspects, key=lambda line: line.function != shown)
        return ordered if len(ordered) <= MOST_SUSPECTS else []

    def function_to_show(self) -> Function | None:
        """The one that does the work of the failing pass, if the named one only leads there."""
        scope, feeding = self.scope, self.lines.feeding
        works_itself = any(_works(line) for line in feeding if line.function in scope.named)
        if works_itself or not (scope.is_op or scope.is_traversal):
            return None
        ran = dict.fromkeys(x.function for x in feeding if not self.is_between(x))
        own = [x for x in scope.own if x in ran and x not in scope.named and not x.is_constructor]
        unseen = [x for x in ran if x not in scope.own]
        methods = [x for x in own if not x.is_plain] if scope.is_op else []
        return next(iter(methods or own or (unseen if len(unseen) == 1 else [])), None)

    def _called_from(self, lines: Sequence[Line]) -> list[Line]:
        """Those of the failing pass that may be at fault as well."""
        scope = self.scope

        def is_in_doubt(x: Function) -> bool:
            return not (x in scope.cleared or x.is_constructor or scope.is_machinery(x))

        called = {*self.trace.called_from(lines, is_in_doubt)} - {*scope.named}
        possible = self.lines.helpers if self.lines.grader else self.lines.relevant
        return [line for line in possible if line.function in called]

    def is_between(self, line: Line) -> bool:
        """As the body of `def exp(a): return Exp()(a)` is, between an operator and its class."""
        function = line.function
        is_all_of_it = function.is_plain and self.trace.lines_in(function) == [line]
        return is_all_of_it and function not in self.scope.named and self._only_calls(line)

    def _only_calls(self, line: Line) -> bool:
        """It calls more of the student's code, and works out nothing itself."""
        called = self.trace.calls.get(line, ())
        return not _works(line) and not all(each.is_constructor for each in called)

    def leaves_it_to_a_helper(self, line: Line) -> bool:
        return self._only_calls(line) and bool(self._called_from([line]))


def _works(line: Line) -> bool:
    return any(isinstance(node, _WORK) for node in (line.statement, *own_nodes(line.statement)))
