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


class ProblemMark(Struct, frozen=True):
    """One student's result for one problem."""

    name: str
    status: Status
    score: float
    max_score: float
    mistake: str | None

    @property
    def is_right(self) -> bool:
        """By the judge's word, or because a person gave it full marks."""
        return self.status is Status.CORRECT or 0 < self.max_score <= self.score


class StudentRow(Struct, frozen=True, kw_only=True):
    """A result without its failures, so that a large class takes little memory."""

    student: str
    name: str
    status: Standing
    score: float | None
    max_score: float
    problems: tuple[ProblemMark, ...]  # none if ungraded, even with a total set by hand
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
            score=result.score,
            max_score=result.max_score,
            problems=tuple(
                ProblemMark(p.name, p.status, p.score, p.max_score, p.mistake) for p in judged
            ),
            review=result.review,
            adjustments=result.adjustments,
            late=result.late,
        )

    @property
    def failed(self) -> list[ProblemMark]:
        return [mark for mark in self.marked if not mark.is_right]

    @property
    def marked(self) -> list[ProblemMark]:
        """An answer that waits for its marker is neither right nor wrong, and is no zero."""
        return [mark for mark in self.problems if mark.status is not Status.UNMARKED]

    @property
    def is_partial(self) -> bool:
        return len(self.marked) < len(self.problems) and self.status is Standing.NEEDS_REVIEW

    @property
    def scores(self) -> dict[str, float]:
        return {mark.name: mark.score for mark in self.marked}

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
        for mark in self.failed:
            tags = [mark.mistake, "adjusted" if mark.name in adjusted else None]
            groups[" ".join(f"({tag})" for tag in tags if tag)].append(mark.name)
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
    full_marks: int
    bands: list[int]  # how many students fall in each tenth of the marks, lowest first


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
class Lesson:
    """A mistake worth teaching again."""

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
        full_marks=sum(score >= most for score, most in scored),
        bands=[bands[band] for band in range(BANDS)],
    )


def _band(score: float, most: float) -> int:
    """Full marks join the top band, and a mark set by hand may lie beyond either end."""
    tenths = round(BANDS * score / most, 6) if most else BANDS
    return min(max(math.floor(tenths), 0), BANDS - 1)


def pass_rates(rows: Sequence[StudentRow]) -> list[PassRate]:
    statuses: dict[str, Counter[Status]] = defaultdict(Counter)
    for row in rows:
        for mark in row.marked:
            statuses[mark.name][Status.CORRECT if mark.is_right else mark.status] += 1
    return [
        PassRate(name, n[Status.CORRECT], n[Status.UNFINISHED] + n[Status.MISSING], n.total())
        for name, n in statuses.items()
    ]


def lessons(rows: Sequence[StudentRow]) -> list[Lesson]:
    """Most common first. A student who repeats a mistake counts once."""
    students: dict[str, set[str]] = defaultdict(set)
    problems: dict[str, Counter[str]] = defaultdict(Counter)
    for row in rows:
        for mark in row.failed:
            if mark.mistake:
                students[mark.mistake].add(row.student)
                problems[mark.mistake][mark.name] += 1
    return [
        Lesson(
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
