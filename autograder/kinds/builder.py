"""What the kinds of problem share while a key is built."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import cached_property

from autograder.assignment.base import Problem
from autograder.assignment.cells import Written
from autograder.assignment.declaration import Assignment
from autograder.assignment.fields import errors_about, require
from autograder.assignment.glue import Glue
from autograder.assignment.inputs import Draw, WideDraw
from autograder.assignment.problems import Networks
from autograder.cases.case import Case
from autograder.cases.failure import last_call, miscount
from autograder.cases.loaded import NO_PATCHES, AnyCase, LoadedSubmission, Patches
from autograder.cases.streams import stream
from autograder.cases.trial import Trial
from autograder.errors import UserError
from autograder.kinds.master import Master
from autograder.loading import Course, UnreadableCode, load_work
from autograder.loading.replay import Wanted
from autograder.program import Program, Statement
from autograder.sandbox import Isolation, Sandbox

ONE_ENTRY = "only 0-dimensional arrays can be converted"  # NumPy's own words


class SolutionFailed(UserError):
    """The solution gave no answer. In finite differences, this marks the edge of a domain."""


class AskedSolution(LoadedSubmission):
    """It shows which provided functions may use autograd, so none of them is refused here."""

    def run(
        self, cases: Sequence[AnyCase], patches: Patches = NO_PATCHES, traced: bool = False
    ) -> list[Trial[AnyCase]]:
        return list(map(_with_given_autodiff, super().run(cases, patches, traced)))


def _with_given_autodiff(trial: Trial[AnyCase]) -> Trial[AnyCase]:
    given = tuple(use.message for use in trial.reply.autodiff if use.message)
    return Trial(trial.case.but(given_autodiff=given), trial.reply) if given else trial


class KeyBuilder(ExitStack):
    def __init__(
        self,
        assignment: Assignment,
        seeds: Sequence[str],
        sandbox: Sandbox | None = None,
        *,
        is_wide: bool = False,
        is_whole: bool = False,
    ) -> None:
        super().__init__()
        # The solution is the instructor's own code, so it needs no confinement.
        self._sandbox = sandbox or self.enter_context(Sandbox(Isolation.UNCONFINED))
        self.assignment, self.seeds = assignment, seeds
        self.is_wide = is_wide  # then the cases go beyond the declaration, and grade nobody
        self.glue = Glue(assignment.glue_source())
        self.places: dict[str, str] = {}  # the file of each name, in a solution folder
        self.is_private = is_whole or len(seeds) > 1  # then it may hold what students must not see
        self.tests: dict[str, Wanted] = {}  # what each test cell so far takes from the student

    @cached_property
    def master(self) -> Master:
        master = Master(self.assignment.solution_code())
        for declared in (each for each in self.assignment.problems if isinstance(each, Written)):
            for cell in master.part(declared).cells:
                cell.written_for = declared.name
        return master

    @cached_property
    def graded_names(self) -> tuple[str, ...]:
        """The functions and classes that the declarations name."""
        problems = self.assignment.problems
        functions = [f for p in problems if isinstance(p, Problem) for f in p.functions]
        return self.glue.student_names(functions)

    def needs(self, problem: str, functions: Sequence[str]) -> tuple[str, ...]:
        with errors_about(problem, "glue"):
            names = self.glue.student_names(functions)
        require(problem, "glue", names, "it calls nothing of the student's (`student.NAME`)")
        for name in names:
            require(problem, "glue", name not in self.glue, f"give the glue's {name} another name")
        return names

    def draws(self, problem: str, count: int) -> Iterator[Draw]:
        draw = WideDraw if self.is_wide else Draw
        return (draw(stream(seed, problem, n), n, {}) for seed in self.seeds for n in range(count))

    def solution(self, names: Sequence[str]) -> LoadedSubmission:
        """The solution, loaded just as a submission is."""
        if self.assignment.has_solution_folder:
            _ = self._statements  # all the names together show best which of two `Add`s is meant
        assignment, program = self.assignment, self._load(names)
        for name, broken in program.unparsable.items():
            raise UserError(f"the solution's {name} is not valid Python: {broken.message}")
        files, glue = assignment.solution_code() | assignment.provided_files(), self.glue.source
        session = self._sandbox.open(
            program,
            files=files,
            glue=glue,
            forbidden=assignment.forbidden_packages,
            framework=assignment.framework,
        )
        return AskedSolution(program, self.enter_context(session), glue)

    @cached_property
    def whole_solution(self) -> LoadedSubmission:
        return self.solution(self.graded_names)

    def places_of(self, names: Sequence[str]) -> dict[str, str]:
        """An engine's cases seldom ask the solution, so it may not have been read yet."""
        if self.assignment.has_solution_folder:
            self._load(list(dict.fromkeys(names)))
        return self.places

    def is_building_block(self, problem: str, functions: Sequence[str]) -> bool:
        """Whether another problem uses this one, and so may feed it far larger numbers."""
        declared = self.assignment.problems
        if any(isinstance(other, Networks) and problem in other.layers for other in declared):
            return True
        own = self.glue.student_names(functions)
        return self.users_of(own) > set(own)

    def users_of(self, names: Sequence[str]) -> set[str]:
        """These graded names, and all that depend on them in the solution."""
        binding = (each for each in self._statements if not set(names).isdisjoint(each.binds))
        return {*names, *(user for each in binding for user in each.needed_by)}

    @cached_property
    def _statements(self) -> list[Statement]:
        """Of the whole solution. There may be none, if every problem has a `reference`."""
        if not self.assignment.has_solution:
            return []
        program = self._load(self.graded_names)
        return [statement for module in program.modules.values() for statement in module]

    def _load(self, names: Sequence[str]) -> Program:
        files, provided = self.assignment.solution_code(), self.assignment.provided_files()
        try:
            course = Course(self.glue.source, self.places, self.tests)
            work = load_work(files, names, provided, course)
        except UnreadableCode as error:
            raise UserError(f"the solution cannot be read: {error}") from error
        if self.assignment.has_solution_folder:
            self.places |= {name: version.module.path for name, version in work.chosen.items()}
        return work.program


def ask_solution(solution: LoadedSubmission, case: Case, function: str) -> Trial[Case]:
    (trial,) = solution.run([case])
    if (fault := trial.fault) is None:
        return trial
    place = f" (at `{fault.location.text}`)" if fault.location else ""
    causes = "".join(
        f" Loading it, `{statement.location.text}` failed: {cause.type} {cause.message}."
        for statement, cause in solution.session.load_faults[:1]
    )
    if fault.kind == "miscounted":
        raise SolutionFailed(f"the solution's {last_call(trial).name} returns {miscount(trial)}.")
    what = {
        "undefined": f"does not define {fault.message}",
        "forbidden": f"imports {fault.message}, which the assignment forbids",
        "autodiff": f"leaves a gradient to autograd{place}, which students may not do",
    }.get(fault.kind, f"fails in {function}{place}: {fault.type or fault.kind}: {fault.message}")
    if fault.kind == "raised" and ONE_ENTRY in fault.message + fault.cause:
        causes += " Newer NumPy needs `.item()` to turn an array of one entry into a number."
    raise SolutionFailed(f"the solution {what.removesuffix('.')}.{causes}")
