"""Show that an assignment rewards right work, and nothing less."""

import textwrap
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from msgspec.structs import replace

from autograder.assignment.declaration import Assignment
from autograder.authoring.overwrites import overwrites
from autograder.authoring.plants import plants_in
from autograder.authoring.verdicts import Fate, Verdict, fate_in, table
from autograder.judge import judge, judge_program
from autograder.key.banks import GraphBank, NetworkBank, OpBank
from autograder.key.build import build_key
from autograder.key.key import Key
from autograder.loading import load
from autograder.release.starter import make_starter
from autograder.report.terminal import WIDTH, problem_text
from autograder.report.text import points
from autograder.result import Result, Status, Symptom
from autograder.sandbox import Isolation, Sandbox
from autograder.submission import Submission


def validate(assignment: Assignment, say: Callable[[str], None]) -> bool:
    """A slip in the declaration, or a gradient that finite differences refute, is a UserError."""
    # Every grading key holds the practice cases, so what they catch is always caught.
    key = build_key(assignment)
    say("Key:       built, and finite differences confirm its gradients")
    solution = Submission(student="solution", files=assignment.solution_code())
    # It is the instructor's own code, so it needs no confinement.
    with Sandbox(Isolation.UNCONFINED) as sandbox:
        checks = Checks(key, solution, sandbox, say)
        is_valid = checks.solution_earns_all() and all(
            [checks.starter_earns_nothing(assignment), checks.bugs_are_caught()]
        )
    say(f"\n{assignment.name} is {'valid' if is_valid else 'NOT valid'}.")
    return is_valid


@dataclass(frozen=True)
class Checks:
    key: Key
    solution: Submission
    sandbox: Sandbox
    say: Callable[[str], None]

    def solution_earns_all(self) -> bool:
        result = judge(self.key, self.solution, self.sandbox)
        self.say(f"Solution:  {_marks(result)}")
        wrong = [problem for problem in result.problems if problem.status is not Status.CORRECT]
        for problem in wrong:
            self.say(f"\nproblem {problem.name!r}: {problem_text(problem)}")
            if problem.failure and problem.failure.symptom is Symptom.MUTATION:
                self._advise("To allow that, give the assignment mutation_cost=0.")
        for concern in result.review:
            where = f"problem {concern.problem!r}" if concern.problem else "the solution"
            self._advise(f"{where} would be sent to review: {concern.reason}")
        return not wrong and not result.review

    def starter_earns_nothing(self, assignment: Assignment) -> bool:
        starter = None if assignment.has_solution_folder else make_starter(assignment, self.key)
        released = {starter.name: starter.content} if starter and starter.solutions else {}
        files = released or self._stubs()
        result = judge(self.key, Submission(student="starter", files=files), self.sandbox)
        self.say(f"Starter:   {_marks(result)}")
        if not released:
            self._advise(
                "note: stubs stood in for the starter. `release` needs the solution in one file, "
                "with each answer between the markers ### BEGIN SOLUTION and ### END SOLUTION."
            )
        earning = [problem for problem in result.problems if problem.score]
        for problem in earning:
            self._advise(
                f"problem {problem.name!r}: the starter earns {points(problem.score)}. Put all "
                "that is graded between solution markers or, if students are given the forward "
                "pass, say forward_is_given=True."
            )
        return not earning

    def bugs_are_caught(self) -> bool:
        verdicts = [*self._wrapped_bugs(), *self._overwrites()]
        caught = sum(verdict.fate is Fate.CAUGHT for verdict in verdicts)
        survived = sum(verdict.fate is Fate.SURVIVED for verdict in verdicts)
        self.say(f"\nPlanted bugs: {caught} caught, {survived} survived (- does not apply)\n")
        self.say("\n".join(table([bank.name for bank in self.key.banks], verdicts)))
        for advice in dict.fromkeys(verdict.advice for verdict in verdicts if verdict.advice):
            self._advise(advice)
        return not survived

    def _wrapped_bugs(self) -> Iterator[Verdict]:
        program = load(self.solution.files, self.key.needs, self.key.provided)
        for bank in self.key.banks:
            for plant in plants_in(bank, self.key):
                result = judge_program(plant.key, self.solution, program, self.sandbox)
                fate = fate_in(result, plant.if_unnoticed)
                advice = f"problem {bank.name!r}: {plant.advice}" if fate is Fate.SURVIVED else ""
                yield Verdict(bank.name, plant.bug, fate, advice)

    def _overwrites(self) -> Iterator[Verdict]:
        """Some += only ever add to zero, so one that changes no number is no failure."""
        banks = [b for b in self.key.banks if not isinstance(b, OpBank | GraphBank | NetworkBank)]
        for overwrite in overwrites(self.solution.files, self.key):
            fates = {}
            for bank in (bank for bank in banks if overwrite.affects.intersection(bank.needs)):
                key = replace(self.key, banks=(bank,))
                result = judge_program(key, self.solution, overwrite.program, self.sandbox)
                fates[bank.name] = fate_in(result, Fate.NO_EFFECT)
            note = (
                f"note: `{overwrite.line}` gives the same numbers with = for +=. If other inputs "
                "would tell them apart, as overlapping windows do, add one to the field 'examples'."
            )
            is_idle = set(fates.values()) == {Fate.NO_EFFECT}
            for name, fate in fates.items():
                yield Verdict(name, "overwrite", fate, note if is_idle else "")

    def _stubs(self) -> dict[str, bytes]:
        stubs = (f"def {name}(*_):\n    raise NotImplementedError\n" for name in self.key.needs)
        return {"starter.py": "".join(stubs).encode()}

    def _advise(self, advice: str) -> None:
        self.say("\n" + textwrap.fill(advice, WIDTH, subsequent_indent="    "))


def _marks(result: Result) -> str:
    return f"{points(result.score or 0)} of {points(result.max_score)} marks"
