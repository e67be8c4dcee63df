"""What the makers of banks share while a key is built."""

from collections.abc import Sequence
from contextlib import ExitStack

from autograder.assignment.declaration import Assignment
from autograder.assignment.glue import Glue
from autograder.assignment.problems import Calculation, blaming, require
from autograder.errors import UserError
from autograder.key.oracles import Oracle, ReferenceOracle, SolutionOracle
from autograder.loading import Unreadable, load
from autograder.sandbox import Isolation, Sandbox, Session


class Workshop(ExitStack):
    def __init__(self, assignment: Assignment, seeds: Sequence[str]) -> None:
        super().__init__()
        self.assignment, self.seeds = assignment, seeds
        self.glue = Glue(assignment.glue_source())
        self._sandbox: Sandbox | None = None

    def needs(self, problem: str, functions: Sequence[str]) -> tuple[str, ...]:
        with blaming(problem, "glue"):
            names = self.glue.student_names(functions)
        require(problem, "glue", names, "it calls nothing of the student's (`student.NAME`)")
        for name in names:
            require(problem, "glue", name not in self.glue, f"give the glue's {name} another name")
        return names

    def oracle(self, problem: Calculation) -> Oracle:
        task = problem.task()
        if problem.reference:
            return ReferenceOracle(task, problem.reference)
        functions = [call.function for call in task.calls]
        return SolutionOracle(task, self.solution(self.needs(problem.name, functions)))

    def solution(self, names: Sequence[str]) -> Session:
        """The solution, loaded just as a submission is."""
        files, provided = self.assignment.solution_code(), self.assignment.provided_files()
        try:
            program = load(files, names, provided)
        except Unreadable as error:
            raise UserError(f"the solution cannot be read: {error}") from error
        for name, broken in program.unparsable.items():
            raise UserError(f"the solution's {name} is not valid Python: {broken.message}")
        # It is the instructor's own code, so it needs no confinement.
        self._sandbox = self._sandbox or self.enter_context(Sandbox(Isolation.UNCONFINED))
        session = self._sandbox.open(
            program,
            files=files | provided,
            glue=self.assignment.glue_source(),
            forbidden=self.assignment.forbidden,
        )
        return self.enter_context(session)
