"""What an instructor wants to know about a whole class."""

import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from msgspec import Struct

from autograder.report.feedback import Hint, hint_for
from autograder.result import Adjustment, Concern, Result, Standing, Status

BANDS = 10


class ProblemScore(Struct, frozen=True):
    """One student's result for one problem."""

    name: str
    status: Status
    score: float
    max_score: float
    mistake: str | None

    @property
    def is_right(self) -> bool:
        """By the judge's word, or because a person gave it full points."""
        return self.status is Status.CORRECT or 0 < self.max_score <= self.score


class StudentRow(Struct, frozen=True, kw_only=True):
    """A result without its failures, so that a large class takes little memory."""

    student: str
    name: str
    status: Standing
    score: float | None
    max_score: float
    problems: tuple[ProblemScore, ...]  # none if ungraded, even with a total set by hand
    review: tuple[Concern, ...]
    adjustments: tuple[Adjustment, ...]
    late: bool

    @classmethod
    def of(cls, result: Result) -> Self:
        judged = result.judged_problems
        return cls(
            student=result.student,
            name=result.name,
            status=result.status,
            score=result.score_so_far,
            max_score=result.max_score,
            problems=tuple(
                ProblemScore(p.name, p.status, p.score, p.max_score, p.mistake) for p in judged
            ),
            review=result.review,
            adjustments=result.adjustments,
            late=result.late,
        )

    @property
    def failed(self) -> list[ProblemScore]:
        return [problem for problem in self.scored if not problem.is_right]

    @property
    def scored(self) -> list[ProblemScore]:
        """An answer that waits for its marker is neither right nor wrong, and is no zero."""
        return [problem for problem in self.problems if problem.status is not Status.UNMARKED]

    @property
    def is_partial(self) -> bool:
        return len(self.scored) < len(self.problems) and self.status is Standing.NEEDS_REVIEW

    @property
    def scores(self) -> dict[str, float]:
        return {problem.name: problem.score for problem in self.scored}

    @property
    def tags(self) -> list[str]:
        by_hand = [each for each in self.adjustments if not each.late_rule]
        is_adjusted = not all(each.is_confirmation for each in by_hand)
        holds = {
            "review": self.status is Standing.NEEDS_REVIEW,
            "late": self.late,
            "adjusted": is_adjusted,
            "confirmed": bool(by_hand) and not is_adjusted,
        }
        return [tag for tag in holds if holds[tag]]

    @property
    def is_capped(self) -> bool:
        """Whether a bonus stopped at the maximum."""
        return any((each.excess or 0) > 0 for each in self.adjustments)

    @property
    def failed_by_tag(self) -> dict[str, list[str]]:
        """The failed problems, grouped by what stands in brackets after them."""
        adjusted = {each.problem for each in self.adjustments if each.is_change}
        groups: dict[str, list[str]] = defaultdict(list)
        for problem in self.failed:
            tags = [problem.mistake, "adjusted" if problem.name in adjusted else None]
            groups[" ".join(f"({tag})" for tag in tags if tag)].append(problem.name)
        return groups

    @property
    def reasons(self) -> dict[str, list[str]]:
        """Each reason for review, once, with the problems that it concerns."""
        reasons: dict[str, list[str]] = {concern.reason: [] for concern in self.review}
        for concern in self.review:
            if concern.problem:
                reasons[concern.reason].append(concern.problem)
        return reasons


@dataclass(frozen=True, kw_only=True)
class Distribution:
    mean: float
    median: float
    max_score: float
    with_full_points: int
    bands: list[int]  # how many students fall in each tenth of the points, lowest first


@dataclass(frozen=True)
class PassRate:
    problem: str
    correct: int
    unwritten: int
    total: int

    @property
    def percent(self) -> int:
        """0 means nobody and 100 means everybody, however large the class."""
        rounded = round(100 * self.correct / self.total)
        return min(max(rounded, 1), 99) if 0 < self.correct < self.total else rounded


@dataclass(frozen=True)
class CommonMistake:
    mistake: str
    hint: Hint
    students: int
    problems: list[str]


def distribution(rows: Sequence[StudentRow]) -> Distribution | None:
    scored = [(row.score, row.max_score) for row in rows if row.score is not None]
    if not scored:
        return None
    bands = Counter(_band(score, most) for score, most in scored)
    return Distribution(
        mean=statistics.fmean(score for score, _ in scored),
        median=statistics.median(score for score, _ in scored),
        max_score=max(most for _, most in scored),
        with_full_points=sum(score >= most for score, most in scored),
        bands=[bands[band] for band in range(BANDS)],
    )


def _band(score: float, most: float) -> int:
    """Full points join the top band."""
    tenths = round(BANDS * score / most, 6) if most else BANDS
    return min(max(math.floor(tenths), 0), BANDS - 1)


def pass_rates(rows: Sequence[StudentRow]) -> list[PassRate]:
    statuses: dict[str, Counter[Status]] = defaultdict(Counter)
    for row in rows:
        for problem in row.scored:
            statuses[problem.name][Status.CORRECT if problem.is_right else problem.status] += 1
    return [
        PassRate(name, n[Status.CORRECT], n[Status.UNFINISHED] + n[Status.MISSING], n.total())
        for name, n in statuses.items()
    ]


def common_mistakes(rows: Sequence[StudentRow]) -> list[CommonMistake]:
    """Most common first. A student who repeats a mistake counts once."""
    students: dict[str, set[str]] = defaultdict(set)
    problems: dict[str, Counter[str]] = defaultdict(Counter)
    for row in rows:
        for problem in row.failed:
            if problem.mistake:
                students[problem.mistake].add(row.student)
                problems[problem.mistake][problem.name] += 1
    return [
        CommonMistake(
            mistake,
            hint_for(mistake) or Hint(mistake, ""),
            len(students[mistake]),
            [name for name, _ in problems[mistake].most_common()],
        )
        for mistake in sorted(students, key=lambda mistake: (-len(students[mistake]), mistake))
    ]


def shared_reasons(queue: Sequence[StudentRow]) -> list[tuple[str, int]]:
    """The reasons for review that several students share: one decision may settle them all."""
    counts = Counter(reason for row in queue for reason in row.reasons)
    return [(reason, count) for reason, count in counts.most_common() if count > 1]
