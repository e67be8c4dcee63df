"""From an assignment and a seed to a proved key."""

from collections.abc import Iterable
from pathlib import PurePath

import numpy as np

from autograder.assignment.declaration import Assignment
from autograder.cases.streams import PRACTICE_SEED
from autograder.key.given_autograd import allowing_given_autograd
from autograder.key.key import Key
from autograder.kinds import KINDS
from autograder.kinds.builder import KeyBuilder
from autograder.kinds.kind import Costs, ProblemCases
from autograder.sandbox import Sandbox
from autograder.sandbox.installation import require_framework


def build_key(
    assignment: Assignment,
    seed: str | None = None,
    *,
    is_whole: bool = False,
    sandbox: Sandbox | None = None,
) -> Key:
    """The practice key or, given a seed, a key with the practice cases and as many private ones.

    Hidden tests and rubrics are only in a key that has a seed, or that `is_whole`. The solution
    runs in `sandbox`, or else in a new one.
    """
    require_framework(assignment.framework)
    seeds = [PRACTICE_SEED] if seed is None else [PRACTICE_SEED, f"private {seed}"]
    with (
        KeyBuilder(assignment, seeds, sandbox, is_whole=is_whole) as builder,
        np.errstate(all="ignore"),
    ):
        problems = [
            each for declared in assignment.problems for each in build_problems(declared, builder)
        ]
        problems = [problem.among(problems, builder) for problem in problems]
    key = Key(
        assignment=assignment.name,
        seed=seed,
        problems=tuple(problems),
        glue=assignment.glue_source(),
        provided=assignment.provided_files(),
        places=builder.places_of([name for problem in problems for name in problem.needs]),
        folder=PurePath(assignment.solution).name if assignment.has_solution_folder else "",
        forbidden=assignment.forbidden_packages,
        framework=assignment.framework,
        costs=Costs(
            mutation=assignment.mutation_cost,
            overflow=assignment.overflow_cost,
            shape=assignment.shape_cost,
        ),
    )
    # Through its stored form, so that a fresh key and a reloaded one grade exactly alike.
    return Key.from_bytes(key.to_bytes())


def build_problems(declared: object, builder: KeyBuilder) -> Iterable[ProblemCases]:
    for declaration in type(declared).__mro__:
        for kind in KINDS:
            if declaration in kind.declared_by:
                return [allowing_given_autograd(x, builder) for x in kind.build(declared, builder)]
    raise TypeError(f"{type(declared).__name__} is not a kind of problem")
