"""Submissions that fail in the same way, and what that may say of the key."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass

from autograder.report.text import counted
from autograder.result import Number, ProblemResult, Result, Status, Symptom

DIGITS = 4  # two ways to write one formula differ in later digits
MANY = 0.25  # of those who gave an answer


@dataclass(frozen=True)
class Doubt:
    """Students agree with each other, and not with the key."""

    problem: str
    students: list[str]
    correct: int  # how many agree with the key

    def text(self) -> str:
        students = counted(len(self.students), "student")
        right = f"{self.correct or 'none'} {'gives' if self.correct < 2 else 'give'}"
        return f"{students} give the same other answer, and {right} the key's"


def way_of_failing(problem: ProblemResult) -> Hashable:
    """Equal for failures that one adjustment can fairly settle."""
    failure = problem.failure
    how: Hashable = problem.mistake or _wrong_answer(problem)
    if not how and failure:
        place = failure.location.text if failure.location and failure.line_evidence else ""
        how = (failure.symptom, failure.function, failure.detail or place)
    return problem.name, problem.status, problem.score, problem.blocker, how


def doubts_about_the_key(results: Iterable[Result]) -> list[Doubt]:
    """A known mistake explains why students agree, unless they outnumber those who are right."""
    statuses: Counter[tuple[str, Status]] = Counter()
    givers: dict[tuple[str, str | None, Hashable], list[str]] = defaultdict(list)
    for result in results:
        for problem in result.judged_problems:
            statuses[problem.name, problem.status] += 1
            if (answer := _wrong_answer(problem)) and _could_be_right(problem):
                givers[problem.name, problem.mistake, answer].append(result.student)
    doubts = []
    for (name, mistake, _), students in givers.items():
        correct, wrong = statuses[name, Status.CORRECT], statuses[name, Status.WRONG]
        is_many = len(students) >= max(2, MANY * (correct + wrong))
        if is_many and (mistake is None or len(students) > correct):
            doubts.append(Doubt(name, students, correct))
    return sorted(doubts, key=lambda doubt: -len(doubt.students))


def _could_be_right(problem: ProblemResult) -> bool:
    """Finite differences have confirmed the key's gradients, up to a factor such as 1/N."""
    assert problem.failure
    first = problem.failure.comparisons[0]
    if problem.failure.symptom is not Symptom.GRADIENT:
        is_finite = all(math.isfinite(float(each)) for each in first.yours.values)
        return is_finite and 0 not in first.yours.shape
    pairs = zip(map(float, first.yours.values), map(float, first.expected.values), strict=False)
    ratios = {
        _rounded(yours / right if right else math.nan) for yours, right in pairs if yours or right
    }
    return len(ratios) == 1 and float(*ratios) > 0


def _wrong_answer(problem: ProblemResult) -> Hashable:
    """The first wrong quantity, with the right one to tell the case. None if there is none."""
    if problem.status is not Status.WRONG or not (problem.failure and problem.failure.comparisons):
        return None
    first = problem.failure.comparisons[0]
    if first.yours == first.expected:  # too large to have been kept
        return None
    return tuple((x.shape, *map(_rounded, x.values)) for x in (first.yours, first.expected))


def _rounded(number: Number) -> str:
    return f"{round(float(number), 9):z.{DIGITS}g}"
