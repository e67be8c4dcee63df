"""Whose code is whose: that of the failing problem, and that of the problems which pass.

An engine's operator may be no more than `return Add.apply(a, b)`. So the code behind it counts as
its own, and so does any line that runs for it and for no problem that passes.
"""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from autograder.cases.case import Case
from autograder.cases.edits import own_nodes
from autograder.diagnosis.lines.code import (
    Function,
    Line,
    Trace,
    functions_of,
    last_name,
    line_limit,
)
from autograder.diagnosis.lines.engines import has_rules_in_its_ops
from autograder.diagnosis.lines.repair import Repair
from autograder.diagnosis.lines.trying import RepairTester
from autograder.kinds.engine import GraphCases, OpCases
from autograder.kinds.kind import ProblemCases
from autograder.kinds.tensors import TensorCases
from autograder.result import Status
from autograder.sandbox.worker.script import EngineNames

CASES_TRACED = 3  # of each problem that passes


class Scope:
    """`right` are the definitions of the problems that pass."""

    def __init__(self, tester: RepairTester, right: Sequence[str]) -> None:
        self._problem, self._grading, self._right = tester.problem, tester.grading, right
        self._run, self._case = tester.run, tester.shown.case
        name, self._traversal = tester.failed.failure.function, _traversal_of(self._problem)
        self.scalar_engine: EngineNames | None = getattr(self._problem, "names", None)
        self.is_engine, self.is_traversal = bool(self._traversal), name == self._traversal
        self._is_its_own_problem = name in self._problem.definitions()
        self.functions = list(functions_of(self._grading.work))
        self.named = self.find([name])

    def find(self, names: Sequence[str]) -> list[Function]:
        starts = [self._grading.work.session.definitions.get(name) for name in names]
        return [each for each in self.functions if any(map(each.covers, starts))]

    @cached_property
    def trace(self) -> Trace:
        return Trace(self._run, self._case, self.functions)

    @cached_property
    def graded(self) -> list[Function]:
        return self.find(
            [x for each in self._grading.problems.values() for x in each.definitions()]
        )

    @cached_property
    def holds_the_rules(self) -> set[Function]:
        """An engine's `backward`, if its ops define no rules. It may be wrong for just one op."""
        if not self.scalar_engine or has_rules_in_its_ops(self.functions, self.scalar_engine):
            return set()
        return {*self.find([self._traversal])} - {*self.named}

    @cached_property
    def cleared(self) -> set[Function]:
        """The code of problems that are right or are replaced, with the classes of right ops."""
        problems = self._grading.problems
        replaced = (x for name in self._grading.replaced for x in problems[name].definitions())
        in_question = {*self.named, *self.find(self._problem.definitions()), *self.holds_the_rules}
        others = {*self.find([*self._right, *replaced])} - in_question
        classes: set[Function] = set()
        for problem, trace in self._right_traces:
            start = [x for x in self.find(problem.definitions()) if x in others]
            classes |= {x for x in self._behind(start, trace) if not x.is_plain}
        return others | classes

    @cached_property
    def own(self) -> list[Function]:
        """The named function and, in an engine, the code behind it. The nearest comes first."""
        if not self.is_engine:
            return self.named
        return [x for x in self._behind(self.named, self.trace) if x not in self.cleared]

    def _behind(self, start: Sequence[Function], trace: Trace) -> list[Function]:
        """These, the plain functions that they call, and the methods of the classes they name.

        A class is found by its name, since its backward rule runs only after the op has returned.
        """
        apart = {each.top for each in self.graded}
        if all(each.top in apart for each in trace.functions):
            return list(start)
        called = trace.called_from(
            trace.lines_in(*start), lambda x: x.is_plain and x.top not in apart
        )
        lines = trace.lines_in(*start, *called)
        names = {last_name(node) for line in lines for node in own_nodes(line.statement)}
        methods = (x for x in trace.functions if x.top not in apart)
        named = (x for x in methods if isinstance(x.top, ast.ClassDef) and x.top.name in names)
        return list(dict.fromkeys([*start, *called, *named]))

    @cached_property
    def is_op(self) -> bool:
        """It is an op that no right problem tests. `broadcasting` fails in one that some do."""
        if not self.is_engine or self.is_traversal:
            return False
        methods = (x for x in self.own if not x.is_plain and x not in self.named)
        return self._is_its_own_problem or not all(map(self._is_shared, methods))

    def _is_shared(self, function: Function) -> bool:
        return any(function in trace.functions for _, trace in self._right_traces)

    @cached_property
    def never_right(self) -> set[Line]:
        """The lines that ran for the failing op, and in no problem that passes."""
        seen = {line for _, trace in self._right_traces for line in trace.runs}
        if not self.is_op or not seen:
            return set()
        # A traversal passes on the right ops, though it may hold a wrong rule for another.
        apart = self.cleared - {*self.find([self._traversal])}
        return {x for x in self.trace.runs if x not in seen and x.function not in apart}

    def is_own(self, line: Line) -> bool:
        return line.function in self.own or line in self.never_right

    def is_machinery(self, function: Function) -> bool:
        """A method that the failing op shares with right ones, such as `Function.apply`."""
        is_another_method = not function.is_plain and function not in self.own
        return self.is_op and is_another_method and self._is_shared(function)

    def spares_right_work(self, repair: Repair) -> bool:
        """An edit to shared code may suit the failing op, and break one that was right."""
        function = repair.line.function
        is_private = function in self.own and not self._is_shared(function)
        if is_private or function in self.graded or not self._right_traces:
            return True
        work = self._grading.work.patched(repair.patches + line_limit([function]))
        grading = replace(self._grading, work=work, shared={})
        return all(x.grade(grading).status is Status.CORRECT for x in self._right_problems())

    @cached_property
    def _right_traces(self) -> list[tuple[ProblemCases, Trace]]:
        """A few cases of each problem of this engine that passes."""
        rest = (x for x in self.trace.functions if x not in self.graded)
        if not self.is_engine or (self.scalar_engine and all(x.is_constructor for x in rest)):
            return []  # there is no code behind the ops
        return [(x, trace) for x in self._right_problems() for trace in self._traces_of(x)]

    def _right_problems(self) -> Iterator[ProblemCases]:
        for problem in self._grading.problems.values():
            names = problem.definitions()
            is_right = problem is not self._problem and names and {*names} <= {*self._right}
            if is_right and _traversal_of(problem) == self._traversal:
                yield problem

    def _traces_of(self, problem: ProblemCases) -> list[Trace]:
        """They are made once, for all the problems that fail."""
        shared, key = self._grading.shared, (Trace, problem.name)
        if key not in shared:
            cases: Sequence[Case] = problem.cases[:CASES_TRACED]
            if isinstance(problem, TensorCases):  # its grader knows how to start a backward pass
                trials = problem.grader(self._grading).run(problem.cases[:CASES_TRACED])
                cases = [trial.case for trial in trials]
            shared[key] = [Trace(self._run, case, self.functions) for case in cases]
        return [trace for trace in shared[key] if trace.trial.is_right]


def _traversal_of(problem: ProblemCases) -> str:
    """Such as "Value.backward", if the problem is an engine's."""
    if isinstance(problem, TensorCases):
        return problem.dialect.definition("backward")
    if isinstance(problem, OpCases | GraphCases):
        return f"{problem.names.node}.{problem.names.backward}"
    return ""
