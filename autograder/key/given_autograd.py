"""A provided layer may use autograd, but only in the problems where the solution has it do so.

Otherwise a student could earn a graded backward pass by handing it to the provided layer.
"""

from collections.abc import Sequence
from typing import Any

from msgspec import structs

from autograder.cases.case import Case
from autograder.kinds.builder import KeyBuilder
from autograder.kinds.kind import ProblemCases
from autograder.sandbox.worker.frameworks import NUMPY


def allowing_given_autograd(problem: ProblemCases, builder: KeyBuilder) -> ProblemCases:
    """Each of its cases names the provided functions that may differentiate."""
    assignment = builder.assignment
    has_gradients = any(case.gradients for case in problem.cases)
    may_use_it = assignment.framework != NUMPY and assignment.provided and has_gradients
    if not (may_use_it and assignment.has_solution):
        return problem
    groups = {name: x for name, x in structs.asdict(problem).items() if _holds_cases(x)}
    trials = builder.whole_solution.run([case for group in groups.values() for case in group])
    given = tuple(sorted({use.message for x in trials for use in x.reply.autodiff} - {""}))

    def allowing(cases: Sequence[Case]) -> tuple[Case, ...]:
        return tuple(case.but(given_autodiff=given) for case in cases)

    return structs.replace(problem, **{name: allowing(cases) for name, cases in groups.items()})


def _holds_cases(field: Any) -> bool:
    return isinstance(field, tuple) and any(isinstance(each, Case) for each in field)
