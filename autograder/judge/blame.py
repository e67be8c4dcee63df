"""One bug costs once: charge the smallest set of problems whose replacement makes the rest pass."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import combinations, islice

from autograder.cases.case import Case
from autograder.cases.loaded import LoadedSubmission, Patches
from autograder.diagnosis.lines.code import Line, functions_of
from autograder.diagnosis.lines.repair import slips
from autograder.kinds.kind import HALF, FailedTrial, Grading, Mark
from autograder.program import Location
from autograder.result import Remark, Status
from autograder.sandbox.worker.protocol import Frame
from autograder.sandbox.worker.script import head

Marks = dict[str, Mark]

# Problems charged beyond those that fail whatever is replaced. Past it, all that fail are charged.
LARGEST_SEARCH = 3
MOST_REPAIRS = 200  # that are tried in one helper


def settle(grading: Grading) -> Marks:
    """The mark of every problem."""
    blame = Blame(grading)
    marks = {name: blame.mark(name, ()) for name in grading.problems}
    failed = [name for name, mark in marks.items() if mark.is_at_fault]
    if len(failed) > 1:
        charged = blame.smallest_set(failed)
        marks |= {name: blame.final_mark(name, charged) for name in failed}
        blame.hold_what_cannot_be_replaced(marks, charged)
    marks = {
        x: mark.evidence.look_closer(mark) if mark.evidence else mark for x, mark in marks.items()
    }
    return _credit_consistency(marks)


class Blame:
    def __init__(self, grading: Grading) -> None:
        self.grading, self.work, self.problems = grading, grading.work, grading.problems
        self._marks: dict[tuple[str, frozenset[str]], tuple[Mark, Grading]] = {}

    def mark(self, name: str, replaced: Iterable[str]) -> Mark:
        return self._graded(name, replaced)[0]

    def _graded(self, name: str, replaced: Iterable[str]) -> tuple[Mark, Grading]:
        grading = self.grading.replacing(self._others(name, replaced))
        if (name, grading.replaced) not in self._marks:
            self._marks[name, grading.replaced] = self.problems[name].grade(grading), grading
        return self._marks[name, grading.replaced]

    def _others(self, name: str, replaced: Iterable[str]) -> set[str]:
        return set(replaced) - {name} if self.problems[name].takes_stand_ins() else set()

    def smallest_set(self, failed: list[str]) -> list[str]:
        """Of two sets of one size, the student gets the one that leaves more marks."""
        certain = [name for name in failed if self.mark(name, failed).is_at_fault]
        doubtful = [name for name in failed if name not in certain]
        rest = list(doubtful)

        def cures_the_rest(charged: list[str]) -> bool:
            others = (name for name in rest if name not in charged)
            witness = next((name for name in others if self.mark(name, charged).is_at_fault), None)
            rest.sort(key=lambda name: name != witness)  # it may well refute the next set too
            return witness is None

        def total(charged: list[str]) -> float:
            return sum(self.problems[x].points * self.final_mark(x, charged).share for x in failed)

        for size in range(LARGEST_SEARCH + 1):
            sets = ([*certain, *more] for more in combinations(doubtful, size))
            if cures := list(filter(cures_the_rest, sets)):
                return max(cures, key=total)
        return failed

    def final_mark(self, name: str, charged: list[str]) -> Mark:
        mark, grading = self._graded(name, charged)
        if name in charged and not mark.is_at_fault:
            # Replacing the others took away the only cases that show its fault.
            return self.mark(name, ())
        if mark.failed or mark.blocker or not grading.used_stand_ins:
            return mark
        culprits = (each for each in self.problems if each in grading.used_stand_ins)
        return mark.noting(Remark("excused", ", ".join(culprits)))

    def hold_what_cannot_be_replaced(self, marks: Marks, charged: list[str]) -> None:
        """Where a failure runs code that may be at fault but has no stand-in, a person decides."""
        ran = {name: self._ran_in_failure(name, marks[name], charged) for name in charged}

        def is_spoilt(victim: str, by: str) -> bool:
            own, theirs = self.problems[victim], self.problems[by]
            has_own = own.is_cell or not set(own.needs) <= set(theirs.needs)
            has_wrong_numbers = marks[by].share <= HALF  # and not only a small fault
            return (
                has_own
                and not theirs.is_cell
                and has_wrong_numbers
                and bool(self._among(ran[victim], self._suspects(by, marks[by])))
            )

        held = {
            victim: culprit
            for victim in charged
            for culprit in reversed(charged)
            if is_spoilt(victim, by=culprit) and not is_spoilt(culprit, by=victim)
        }
        for victim, culprit in held.items():
            trial = marks[victim].trial
            has_forward_half = marks[victim].share == HALF and trial and trial.values_are_right
            kept = marks[victim].share if self.problems[victim].is_cell else 0
            marks[victim] = Mark(share=HALF if has_forward_half else kept, blocker=culprit)
        written = [x for x in charged if marks[x].is_at_fault and not marks[x].is_unwritten]
        # An instructor who gives one function several test cells means each to count.
        written = [name for name in written if not self.problems[name].is_cell]
        explained: set[str] = set()
        for helper, users in self._shared_helpers({name: ran[name] for name in written}):
            if not explained >= set(users) and self._charge_helper(helper, users, marks, charged):
                explained |= set(users)

    def _charge_helper(
        self, helper: Frame, users: list[str], marks: Marks, charged: list[str]
    ) -> bool:
        """Nothing is done if a right problem uses the helper too, and nothing else points at it."""
        repaired = self._with_repair(helper, users, marks, charged)
        raised_there = sum(_raised_in(marks[name]) == helper.function for name in users)
        if not repaired and raised_there < 2 and helper in self._ran_in_right_work:
            return False
        each = "both" if len(users) == 2 else "all"
        concern = f"{', '.join(users[:-1])} and {users[-1]} {each} fail and use {helper.function}."
        if repaired:
            payer = min(users, key=lambda x: self.problems[x].points * (1 - marks[x].share))
            excuse = Remark("excused", helper.function)
            marks |= {name: repaired[name].noting(excuse) for name in users if name != payer}
            concern += f" One edit to it makes them pass, so only {payer} loses marks."
            users = [payer]
        else:
            concern += " One bug may cost more than once."
        remark = Remark("helper", helper.function, _locate(self.work, helper))
        marks |= {name: marks[name].noting(remark, concerns=[concern]) for name in users}
        return True

    @cached_property
    def _ran_in_right_work(self) -> set[Frame]:
        right = (x for name, x in self.problems.items() if not self.mark(name, ()).is_at_fault)
        return {
            frame for problem in right for case in problem.cases[:1] for frame in self._ran_in(case)
        }

    def _with_repair(
        self, helper: Frame, users: list[str], marks: Marks, charged: list[str]
    ) -> Marks:
        """A helper has no reference, but one small edit may put it right."""
        failures = [failed for name in users if (failed := marks[name].failed)]
        if any(each.trial is None or each.trial.is_fatal for each in failures):
            return {}
        functions = (each for each in functions_of(self.work) if each.covers(helper))
        lines = [
            Line(x, each) for x in functions if not x.may_loop_for_ever for each in x.statements
        ]
        candidates = (x.patches for x in slips(lines)[:MOST_REPAIRS])
        likely = (x for x in candidates if all(self._passes(each, x) for each in failures))
        repaired: Marks = {}
        for patches in islice(likely, 3):
            patched = replace(self.grading, work=self.work.patched(patches), shared={})
            others = patched.replacing(set(charged) - set(users))
            # An edit that breaks something else could take away the cases that showed the fault.
            right = (name for name, mark in marks.items() if mark.status is Status.CORRECT)
            again = {name: self.problems[name].grade(others) for name in (*users, *right)}
            if all(mark.status is Status.CORRECT for mark in again.values()):
                repaired = again
                break
        if lines:
            self.work.session.close()  # a bad edit may have spoilt a global
        return repaired

    def _passes(self, failed: FailedTrial, patches: Patches) -> bool:
        return bool(failed.trial and failed.passes(*self.work.run([failed.trial.case], patches)))

    def _ran_in_failure(self, name: str, mark: Mark, charged: list[str]) -> list[Frame]:
        """The student's functions and constants behind a failure, and a name that was missed."""
        trial = mark.trial
        if trial is None:
            absent = mark.failed if mark.is_unwritten else None
            return [Frame("", 0, absent.failure.function)] if absent else []
        fault = trial.fault
        missed = [Frame("", 0, fault.name)] if fault and fault.type == "NameError" else []
        if fault and fault.is_fatal:  # it would not live to tell
            return [Frame("", 0, fault.function)] if fault.function else []
        return missed + self._ran_in(trial.case, self._others(name, charged))

    def _ran_in(self, case: Case, replaced: Iterable[str] = ()) -> list[Frame]:
        return self.grading.replacing(replaced).run([case], traced=True)[0].reply.ran

    def _suspects(self, name: str, mark: Mark) -> list[str]:
        """A caller that uses only a right forward pass cannot blame a wrong backward one."""
        names = self.problems[name].definitions()
        if mark.failed and mark.share >= HALF:
            names = (mark.failed.failure.function,)
        methods = (f"{name}.{method}" for name in names for method in self.work.methods(name))
        return [*names, *methods, *(() if mark.share else map(head, names))]

    def _among(self, frames: Iterable[Frame], definitions: Sequence[str]) -> set[Frame]:
        starts = set(map(self.work.session.definitions.get, definitions))
        return {frame for frame in frames if frame in starts or frame.function in definitions}

    def _shared_helpers(self, ran: dict[str, list[Frame]]) -> list[tuple[Frame, list[str]]]:
        """Each helper that several failures use, with their problems."""
        problems = self.problems.values()
        users: dict[Frame, list[str]] = {}
        for name, frames in ran.items():
            # A method that two graded classes inherit belongs to neither.
            owners = Counter(x for p in problems for x in self._among(frames, p.definitions()))
            for frame in dict.fromkeys(frames):
                if owners[frame] != 1 and "<" not in frame.function:
                    users.setdefault(frame, []).append(name)
        shared = ((frame, names) for frame, names in users.items() if len(names) > 1)
        # The helper with the most users explains the most, and a missed name beats all.
        return sorted(shared, key=lambda each: (bool(each[0].filename), -len(each[1])))


def _raised_in(mark: Mark) -> str:
    fault = mark.trial.fault if mark.trial else None
    return fault.function if fault else ""


def _locate(work: LoadedSubmission, helper: Frame) -> Location | None:
    """A constant has no line of its own in a trace, and a missed name has none at all."""
    if helper.line:
        return work.program.locate(helper.filename, helper.line)
    statements = (each for module in work.program.modules.values() for each in reversed(module))
    return next((each.location for each in statements if helper.function in each.binds), None)


def _credit_consistency(marks: Marks) -> Marks:
    """The true derivative of a wrong forward pass keeps its marks, once.

    Pasting `x * x` and `2 * x` everywhere would be consistent too, so a person decides on more.
    """
    consistent = [name for name, mark in marks.items() if mark.is_consistent]
    for name in consistent[:1]:
        marks[name] = replace(marks[name], share=HALF).noting(Remark("consistent"))
    for name in consistent[1:]:
        concern = (
            "Its backward pass is the true derivative of its own wrong forward pass. "
            f"That keeps half the marks in one problem only, which is {consistent[0]}."
        )
        marks[name] = marks[name].noting(concerns=[concern])
    return marks
