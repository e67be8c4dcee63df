"""Make every one-token slip in the solution, and find those that the cases miss."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from autograder.assignment.cells import CellProblem
from autograder.assignment.declaration import Assignment
from autograder.authoring.solution import Solution
from autograder.cases.edits import Edit, EditKind, edits, replacing
from autograder.cases.loaded import Patches
from autograder.cases.trial import Trial
from autograder.diagnosis.lines.code import Function, functions_of
from autograder.errors import UserError
from autograder.key.build import build_problems
from autograder.kinds.builder import KeyBuilder
from autograder.kinds.kind import ProblemCases
from autograder.program import Location
from autograder.sandbox import Sandbox
from autograder.sandbox.worker.protocol import Frame


@dataclass(frozen=True)
class Slip:
    edit: Edit
    location: Location | None
    problem: str  # the one whose trial failed or, with none, the nearest
    trial: Trial[Any] | None  # None if it changes no result that we can find
    is_caught: bool  # by a case of the key, and not only by a wider one


def wider_problems(
    assignment: Assignment, solution: Solution, sandbox: Sandbox
) -> dict[str, ProblemCases]:
    """The same problems on other seeds, sizes and ranges, as far as the solution can take them."""
    problems: list[ProblemCases] = []
    with KeyBuilder(assignment, ["wide"], sandbox, is_wide=True) as builder:
        for declared in (x for x in assignment.problems if not isinstance(x, CellProblem)):
            try:
                problems += build_problems(declared, builder)
            except UserError:  # the wide draws left the solution's domain
                continue
    return {each.name: each for each in map(solution.passing_part, problems) if each}


class Sweep:
    """`ran` holds the functions that each problem runs."""

    def __init__(
        self, solution: Solution, ran: Mapping[str, set[Frame]], wider: Mapping[str, ProblemCases]
    ) -> None:
        self.solution, self.ran, self.wider = solution, ran, wider
        self.problems = solution.key.problems
        self.first_cases = {x.name: replace(x, cases=x.cases[:1]) for x in self.problems}
        self.has_caught: set[str] = set()

    def slips(self) -> Iterator[Slip]:
        """Far names are left out: they are half of all edits, and the least likely."""
        provided = self.solution.program.provided  # where no student can make a slip
        for function in functions_of(self.solution):
            if function.filename not in provided and (users := self._users(function)):
                yield from self._slips_in(function, users)

    def _users(self, function: Function) -> list[ProblemCases]:
        """The problems that run the function. Those that are about it come first."""

        def distance(problem: ProblemCases) -> tuple[bool, int]:
            starts = map(self.solution.start_of, problem.definitions())
            return not any(map(function.covers, starts)), len(self.ran[problem.name])

        users = (x for x in self.problems if any(map(function.covers, self.ran[x.name])))
        return sorted(users, key=distance)

    def _slips_in(self, function: Function, users: list[ProblemCases]) -> Iterator[Slip]:
        for statement in function.statements:
            for edit in edits(statement, function.node):
                if edit.kind is not EditKind.FAR_NAME:
                    patches = replacing(function.filename, function.top, {edit.old: edit.new})
                    location = self.solution.program.locate(function.filename, edit.old.lineno)
                    yield Slip(edit, location, *self._outcome(patches, users))
            if self.solution.failing_trial(self.first_cases[users[0].name]):
                self.solution.session.close()  # a slip has spoilt a global, so load afresh

    def _outcome(
        self, bug: Patches, users: Sequence[ProblemCases]
    ) -> tuple[str, Trial[Any] | None, bool]:
        # A problem that has caught nothing yet goes first, so that each shows what it can do.
        users = sorted(users, key=lambda problem: problem.name in self.has_caught)
        for problem in (self.first_cases[users[0].name], *users):  # most slips fail at once
            if trial := self.solution.failing_trial(problem, bug):
                self.has_caught.update([] if trial.fault else [problem.name])
                return problem.name, trial, True
        for problem in (self.wider[x.name] for x in users if x.name in self.wider):
            trial = self.solution.failing_trial(problem, bug)
            if trial and not trial.is_fatal:  # a wide case may just be slow
                return problem.name, trial, False
        return users[0].name, None, False
