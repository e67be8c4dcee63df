"""A mutant is caught for its bug, and not for the patch that carries it."""

import pytest
from judging import key_of, master_source, sandbox
from msgspec.structs import replace

from autograder.authoring.solution import Solution
from autograder.cases.loaded import Patches


@pytest.mark.parametrize(
    ("assignment", "problems"),
    [
        ("engine", ["sub", "pow", "log", "constants", "graphs", "sgd"]),
        ("network", ["neuron", "network", "decay", "train"]),
        ("layers", ["graphs", "adam"]),
    ],
)
def test_a_mutant_fails_its_problem_and_passes_once_disarmed(assignment, problems):
    key, files = key_of(assignment), {"master.py": master_source(assignment).encode()}
    solution = Solution(key, files, sandbox())
    with solution.session:
        for problem in key.select(problems):
            bug = next(each.patches for each in problem.mutants(solution) if each.bug == "sign")
            assert solution.failing_trial(problem, bug).fault is None

            idle = None if bug.answers else "overwrite"  # which leaves a result as it is
            disarmed = Patches(tuple(replace(x, bug=idle) for x in bug.changes), bug.answers)
            assert solution.failing_trial(problem, disarmed) is None
