"""One bug costs once: charge the smallest set of problems whose replacement makes the rest pass."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import combinations

from autograder.judge.shared_code import Marks, SharedCode
from autograder.judge.unblocking import unblocked
from autograder.kinds.kind import HALF, Grading, Mark
from autograder.result import Remark

# Problems charged beyond those that fail whatever is replaced. Past it, all that fail are charged.
LARGEST_SEARCH = 3


def settle(grading: Grading) -> Marks:
    """The mark of every problem."""
    marks = _charged_once(grading)
    for name in grading.problems:
        marks |= unblocked(grading, marks, name, _charged_once)
    marks = {
        x: mark.evidence.look_closer(mark) if mark.evidence else mark for x, mark in marks.items()
    }
    return _credit_consistency(marks)


def _charged_once(grading: Grading) -> Marks:
    blame = Blame(grading)
    marks = {name: blame.mark(name, ()) for name in grading.problems}
    failed = [name for name, mark in marks.items() if mark.is_at_fault]
    if len(failed) < 2:
        return marks
    charged = blame.smallest_set(failed)
    marks |= {name: blame.final_mark(name, charged) for name in failed}
    return SharedCode(grading, marks, charged, failed).settled()


class Blame:
    def __init__(self, grading: Grading) -> None:
        self.grading, self.problems = grading, grading.problems
        self._marks: dict[tuple[str, frozenset[str]], tuple[Mark, Grading]] = {}

    def mark(self, name: str, replaced: Iterable[str]) -> Mark:
        return self._graded(name, replaced)[0]

    def _graded(self, name: str, replaced: Iterable[str]) -> tuple[Mark, Grading]:
        grading = self.grading.of(name, replaced)
        if (name, grading.replaced) not in self._marks:
            self._marks[name, grading.replaced] = self.problems[name].grade(grading), grading
        return self._marks[name, grading.replaced]

    def smallest_set(self, failed: list[str]) -> list[str]:
        """Of two sets of one size, the student gets the one that leaves more marks."""
        certain = [name for name in failed if self.mark(name, failed).is_at_fault]
        doubtful = [name for name in failed if name not in certain]
        rest = list(doubtful)

        def lets_the_rest_pass(charged: list[str]) -> bool:
            others = (name for name in rest if name not in charged)
            failing = next((name for name in others if self.mark(name, charged).is_at_fault), None)
            rest.sort(key=lambda name: name != failing)  # it may well fail with the next set too
            return failing is None

        def total(charged: list[str]) -> float:
            return sum(self.problems[x].points * self.final_mark(x, charged).share for x in failed)

        for size in range(LARGEST_SEARCH + 1):
            sets = ([*certain, *more] for more in combinations(doubtful, size))
            if enough := list(filter(lets_the_rest_pass, sets)):
                return max(enough, key=total)
        return failed

    def final_mark(self, name: str, charged: list[str]) -> Mark:
        mark, grading = self._graded(name, charged)
        if name in charged and not mark.is_at_fault:
            # Replacing the others took away the only cases that show its fault.
            return self.mark(name, ())
        if mark.failed or mark.blocker or not grading.used_stand_ins:
            return mark
        used = [each for each in self.problems if each in grading.used_stand_ins]
        needed = [x for x in used if used[1:] and self.mark(name, {*charged} - {x}).is_at_fault]
        return mark.noting(Remark("excused", ", ".join(needed or used)))


def _credit_consistency(marks: Marks) -> Marks:
    """The true derivative of a wrong forward pass keeps its points, once.

    Pasting `x * x` and `2 * x` everywhere would be consistent too, so a person decides on more.
    """
    consistent = [name for name, mark in marks.items() if mark.is_consistent]
    for name in consistent[:1]:
        marks[name] = replace(marks[name], share=HALF).noting(Remark("consistent"))
    for name in consistent[1:]:
        concern = (
            "Its backward pass is the true derivative of its own wrong forward pass. "
            f"That keeps half the points in one problem only, which is {consistent[0]}."
        )
        marks[name] = marks[name].noting(concerns=[concern])
    return marks
