"""Show that an assignment rewards right work, and nothing less."""

import textwrap
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from autograder.assignment.cells import CellProblem
from autograder.assignment.declaration import Assignment
from autograder.authoring.solution import Solution, with_short_limit
from autograder.authoring.sweep import Sweep, wider_problems
from autograder.authoring.verdicts import Outcome, overwrites, planted_bugs, survivors, table
from autograder.judge import judge
from autograder.key.build import build_key
from autograder.key.key import Key
from autograder.kinds.engine import OpCases
from autograder.kinds.functions import FunctionCases
from autograder.kinds.master import Master
from autograder.kinds.tensors import TensorCases
from autograder.kinds.test_cells import TestCellCases
from autograder.kinds.written import WrittenCases
from autograder.loading.reading import read_sources
from autograder.release.starter import make_starter
from autograder.report.terminal import WIDTH, problem_text
from autograder.report.text import points
from autograder.result import Result, Status, Symptom
from autograder.sandbox import Isolation, Sandbox
from autograder.submission import Submission

_NOT_WRONG = (Status.CORRECT, Status.UNMARKED)


def validate(assignment: Assignment, say: Callable[[str], None]) -> bool:
    """A slip in the declaration, or a gradient that finite differences refute, is a UserError."""
    # It is the instructor's own code, so it needs no confinement.
    with Sandbox(Isolation.UNCONFINED) as sandbox, np.errstate(all="ignore"):
        # Every grading key holds the practice cases, so what they catch is always caught.
        key = build_key(assignment, is_whole=True, sandbox=sandbox)
        has_gradients = not all(problem.is_cell for problem in key.problems)
        say("Key:       built" + ", and finite differences confirm its gradients" * has_gradients)
        solution = Submission(student="solution", files=assignment.solution_code())
        checks = Validator(key, solution, sandbox, say)
        is_valid = checks.solution_earns_all() and all(
            [checks.starter_earns_nothing(assignment), checks.bugs_are_caught(assignment)]
        )
        checks.tell_sizes_never_one()
        checks.tell_what_engines_lack()
        checks.tell_of_cells()
        left_out = checks.uncovered_points(assignment)
    rest = f" But {points(left_out)} of its notebook's points are left out." if left_out else ""
    say(f"\n{assignment.name} is {'valid' if is_valid else 'NOT valid'}.{rest}")
    return is_valid


@dataclass(frozen=True)
class Validator:
    key: Key
    solution: Submission
    sandbox: Sandbox
    say: Callable[[str], None]

    def solution_earns_all(self) -> bool:
        result = judge(self.key, self.solution, self.sandbox)
        self.say(f"Solution:  {_marks(result)}")
        wrong = [problem for problem in result.problems if problem.status not in _NOT_WRONG]
        for problem in wrong:
            self.say(f"\nproblem {problem.name!r}: {problem_text(problem)}")
            if problem.failure and problem.failure.symptom is Symptom.MUTATION:  # by a `reference`
                self._advise("To allow that, give the assignment mutation_cost=0.")
        for concern in result.review:
            where = f"problem {concern.problem!r}" if concern.problem else "the solution"
            self._advise(f"{where} would be sent to review: {concern.reason}")
        return not wrong and not result.review

    def starter_earns_nothing(self, assignment: Assignment) -> bool:
        starter = make_starter(assignment, self.key)
        sources = (x for file in self.solution.files.items() for x in read_sources(*file))
        code = "\n".join(source.text for source in sources)
        is_marked = any(text.strip() in code for text in starter.solutions)  # and not only prose
        released = starter.files if is_marked or not self.key.needs else {}
        files = released or self._stubs()
        result = judge(self.key, Submission(student="starter", files=files), self.sandbox)
        self.say(f"Starter:   {_marks(result)}")
        if not released:
            self._advise(
                "note: empty functions were used as the starter. `release` needs each answer "
                "between the markers ### BEGIN SOLUTION and ### END SOLUTION."
            )
        cells = {problem.name for problem in self.key.problems if problem.is_cell}
        earning = [x for x in result.problems if x.score and x.name not in cells]
        tests = [x for x in result.problems if x.score and x.name in cells]
        for problem in tests:
            self._advise(
                f"problem {problem.name!r}: the starter earns {points(problem.score)} of "
                f"{points(problem.max_score)}. Add an assertion that only written work passes."
            )
        for problem in earning:
            self._advise(
                f"problem {problem.name!r}: the starter earns {points(problem.score)}. Put all "
                "that is graded between solution markers or, if students are given the forward "
                "pass, say forward_is_given=True."
            )
        return not earning and all(problem.score < problem.max_score for problem in tests)

    def bugs_are_caught(self, assignment: Assignment) -> bool:
        problems = tuple(problem for problem in self.key.problems if not problem.is_cell)
        if not problems:
            return True
        solution = Solution(replace(self.key, problems=problems), self.solution.files, self.sandbox)
        ran = {problem.name: solution.functions_run(problem) for problem in problems}
        verdicts = list(planted_bugs(solution))
        with with_short_limit(solution, self.solution.files) as quick:
            slips = list(Sweep(quick, ran, wider_problems(assignment, quick, self.sandbox)).slips())
        verdicts += overwrites(slips)

        caught = [verdict.problem for verdict in verdicts if verdict.outcome is Outcome.CAUGHT]
        survived = sum(verdict.outcome is Outcome.SURVIVED for verdict in verdicts)
        self.say(f"\nPlanted bugs: {len(caught)} caught, {survived} survived (- does not apply)\n")
        self.say("\n".join(table([problem.name for problem in problems], verdicts)))
        for advice in dict.fromkeys(verdict.advice for verdict in verdicts if verdict.advice):
            self._advise(advice)
        self.say("\n".join(survivors(slips)))

        by_slips = {x.problem for x in slips if x.is_caught and x.trial and not x.trial.fault}
        uncaught = [problem.name for problem in problems if problem.name not in caught]
        for name in (name for name in uncaught if name in by_slips):
            self._advise(f"note: {name!r} caught no bug of the table, but it does catch slips.")
        untested = [name for name in uncaught if name not in by_slips]
        for name in untested:
            self._advise(f"problem {name!r}: its cases caught no bug, so they may test nothing.")
        return not survived and not untested

    def tell_sizes_never_one(self) -> None:
        for problem in (x for x in self.key.problems if isinstance(x, FunctionCases)):
            if sizes := sorted({size for x in (problem, *problem.also) for size in x.never_one}):
                self._advise(
                    f"problem {problem.name!r}: the solution cannot take a size of 1 for "
                    f"{', '.join(sizes)}, so no student is tested on that."
                )

    def tell_what_engines_lack(self) -> None:
        for problem in self.key.problems:
            if isinstance(problem, OpCases | TensorCases) and problem.left_out:
                forms = " or ".join(f"`{form}`" for form in problem.left_out)
                self._advise(
                    f"problem {problem.name!r}: the solution cannot take "
                    f"{forms}, so no student is tested on that."
                )

    def tell_of_cells(self) -> None:
        for problem in self.key.problems:
            if isinstance(problem, TestCellCases):
                checks = (check for case in problem.cases for check in case.checks[:-1])
                for text in dict.fromkeys(x.text for x in checks if not x.condition):
                    self._advise(
                        f"note: in {problem.name!r}, `{text}` is decided in the student's "
                        "process, where a determined student could fake it. Compare plain data, "
                        "if you can."
                    )
            if isinstance(problem, WrittenCases):
                most = sum(each for each in problem.rubric.values() if each > 0)
                if 0 < most < problem.points:
                    self._advise(
                        f"note: the rubric of {problem.name!r} gives at most {points(most)} of "
                        f"its {points(problem.points)} points."
                    )

    def uncovered_points(self, assignment: Assignment) -> float:
        """Name the cells that nbgrader or Otter would grade, but that no problem stands for."""
        master = Master(assignment.solution_code())
        declared = (each for each in assignment.problems if isinstance(each, CellProblem))
        covered = {cell for each in declared for cell in master.part(each).cells}
        taken, lines, total = set(assignment.problem_names), [], 0.0
        for kind, name, part in master.graded():
            if covered.isdisjoint(part.cells):
                worth = part.stated_points or 0
                clash = ". Another problem has this name, so tag the cell and use the tag" * (
                    name in taken
                )
                comment = f"{part.cells[0].place}, worth {points(worth)}{clash}"
                lines.append(f'    {kind.__name__}("{name}"),  # {comment}')
                total += worth
        if lines:
            self._advise("No problem covers these graded cells. To count them, add these problems:")
            self.say("\n" + "\n".join(lines))
        return total

    def _stubs(self) -> dict[str, bytes]:
        stubs = (f"def {name}(*_):\n    raise NotImplementedError\n" for name in self.key.needs)
        return {"starter.py": "".join(stubs).encode()}

    def _advise(self, advice: str) -> None:
        self.say("\n" + textwrap.fill(advice, WIDTH, subsequent_indent="    "))


def _marks(result: Result) -> str:
    by_hand = sum(problem.max_score for problem in result.unmarked)
    more = f", and {points(by_hand)} more are marked by hand" if by_hand else ""
    return f"{points(result.score or 0)} of {points(result.max_score - by_hand)} points{more}"
