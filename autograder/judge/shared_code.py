"""One bug costs once, even in code that the key has no stand-in for.

That is a graded function that another problem calls in its own way, or a helper that nobody grades.
We try to put it right from the student's own code. Where we cannot, a person decides.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice

from autograder.cases.case import Case
from autograder.cases.loaded import NO_PATCHES, Patches
from autograder.diagnosis.lines.code import functions_of
from autograder.judge.mending import mending_edits
from autograder.kinds.kind import HALF, Grading, Mark, ProblemCases
from autograder.program import Location
from autograder.result import Remark, Status
from autograder.sandbox.worker.protocol import Frame
from autograder.sandbox.worker.script import head

Marks = dict[str, Mark]

MOST_REGRADED = 12  # of the edits that mend the failing cases, this many are tried on all cases


class SharedCode:
    """`charged` are the problems that fail when the others among them are replaced."""

    def __init__(
        self, grading: Grading, marks: Marks, charged: Sequence[str], failed: Collection[str]
    ) -> None:
        self.grading, self.work, self.problems = grading, grading.work, grading.problems
        self.marks, self.charged, self.failed = dict(marks), charged, failed
        self.ran = {name: self._ran_in_failure(name) for name in charged}

    def settled(self) -> Marks:
        self.marks |= {caller: self._mark_of_caller(caller) for caller in self.charged}
        explained: set[str] = set()
        helpers = self._shared_helpers()
        # An edit that repairs a helper is proof, so all are tried before one is only suspected.
        for charge in (self._charge_repaired, self._charge_suspected):
            for helper, users in helpers:
                if not explained >= set(users) and charge(helper, users):
                    explained |= set(users)
        return self.marks

    # A problem that calls another

    def _faulty_code_run(self, caller: str, callee: str) -> list[Frame]:
        """The callee's functions that may be wrong, and that ran when the caller failed."""
        own, theirs, mark = self.problems[caller], self.problems[callee], self.marks[callee]
        has_own_code = own.is_cell or not set(own.needs) <= set(theirs.needs)
        has_wrong_numbers = mark.share <= HALF  # and not only a small fault
        if theirs.is_cell or not (has_own_code and has_wrong_numbers):
            return []
        # Glue may use a class that both need, such as a tensor, only to carry the numbers.
        at_fault = head(mark.failed.failure.function) if mark.failed else ""
        carriers = {x for x in own.needs if x != at_fault and self.work.methods(x)}
        names = tuple(x for x in theirs.definitions() if x not in carriers)
        has_a_right_pass = mark.share == HALF or mark.forward_is_right
        if mark.failed and has_a_right_pass:
            names = (mark.failed.failure.function,)
        methods = (f"{name}.{method}" for name in names for method in self.work.methods(name))
        classes = () if mark.share or has_a_right_pass else map(head, names)
        return self._among(self.ran[caller], [*names, *methods, *classes])

    def _mark_of_caller(self, caller: str) -> Mark:
        problem, mark = self.problems[caller], self.marks[caller]
        callees = [
            callee
            for callee in self.charged
            if self._faulty_code_run(caller, callee) and not self._faulty_code_run(callee, caller)
        ]
        if callees and problem.takes_stand_ins():
            callee = callees[0]
            frames = self._faulty_code_run(caller, callee)
            right = self._with_measured_gradients(caller) or (
                self._after_one_edit(frames, [callee, caller]).get(caller)
            )
            if right:
                return right.noting(Remark("excused", callee))
        blocker = next((x for x in callees if not self._is_mended_elsewhere(caller, x)), None)
        if blocker is None:
            return mark
        has_forward_half = mark.share == HALF and mark.trial and mark.trial.values_are_right
        return Mark(share=mark.share if has_forward_half or problem.is_cell else 0, blocker=blocker)

    def _is_mended_elsewhere(self, caller: str, callee: str) -> bool:
        """Whether one edit puts the callee right, in code that the caller never ran."""
        elsewhere = [frame for frame in self.ran[callee] if frame not in self.ran[caller]]
        return bool(self.ran[caller] and self._after_one_edit(elsewhere, [callee]))

    def _with_measured_gradients(self, caller: str) -> Mark | None:
        """Where only a backward pass is wrong, the slopes of its forward pass can stand in."""
        patches, replaced = NO_PATCHES, set(self.charged)
        for name in (x for x in self.charged if x != caller and self._faulty_code_run(caller, x)):
            if (trial := self.marks[name].trial) and trial.values_are_right:
                patches += self.problems[name].measured_backward()
                replaced.remove(name)
        if not patches.changes:
            return None
        mark = self.problems[caller].grade(self._patched(patches).of(caller, replaced))
        # Measured slopes take the shape of any argument, so a wrong shape here is no small fault.
        if mark.share <= HALF or (mark.trial and not mark.trial.is_right):
            return None
        return replace(mark, evidence=None)  # a closer look would find our own finite differences

    # A helper of several problems

    def _shared_helpers(self) -> list[tuple[Frame, list[str]]]:
        """Each helper that several failures use, with their problems."""
        problems = self.problems.values()
        users: dict[Frame, list[str]] = {}
        for name, frames in self.ran.items():
            mark = self.marks[name]
            # An instructor who gives one function several test cells means each to count.
            if not mark.is_at_fault or mark.is_unwritten or self.problems[name].is_cell:
                continue
            # A method that two graded classes inherit belongs to neither.
            owners = Counter(x for p in problems for x in self._among(frames, self._graded_by(p)))
            functions = {frame.function for frame in frames}
            for frame in dict.fromkeys(frames):
                if owners[frame] != 1 and _stands_alone(frame.function, functions):
                    users.setdefault(frame, []).append(name)
        shared = ((frame, names) for frame, names in users.items() if len(names) > 1)
        return sorted(shared, key=lambda each: self._suspicion(*each), reverse=True)

    def _suspicion(self, helper: Frame, users: list[str]) -> tuple[int, ...]:
        failures = (failed.failure for name in users if (failed := self.marks[name].failed))
        return (
            not helper.filename,  # an undefined name
            len(users),
            self._crashes_in(helper, users),
            helper not in self._ran_in_right_work,
            any(failure.function == helper.function for failure in failures),
        )

    def _crashes_in(self, helper: Frame, users: list[str]) -> int:
        faults = (trial.fault for name in users if (trial := self.marks[name].trial))
        return sum(fault.function == helper.function for fault in faults if fault)

    def _graded_by(self, problem: ProblemCases) -> list[str]:
        """Behind glue, it may be about a method that another problem grades too."""
        failed = self.marks[problem.name].failed
        return [*problem.definitions(), *([failed.failure.function] if failed else ())]

    def _charge_repaired(self, helper: Frame, users: list[str]) -> bool:
        if not (repaired := self._after_one_edit([helper], users)):
            return False
        owners = [x for x in users if self._among([helper], self.problems[x].definitions())]
        payer = min(owners or users, key=self._points_lost)
        excuse = Remark("excused", helper.function)
        self.marks |= {name: x.noting(excuse) for name, x in repaired.items() if name != payer}
        outcome = f"One edit to it makes them pass, so only {payer} loses points."
        self._point_at(helper, [payer], f"{_all_use(helper, users)} {outcome}")
        return True

    def _charge_suspected(self, helper: Frame, users: list[str]) -> bool:
        """Nothing is done if a right problem uses the helper too, and nothing else points at it."""
        if self._crashes_in(helper, users) < 2 and helper in self._ran_in_right_work:
            return False
        self._point_at(helper, users, f"{_all_use(helper, users)} One bug may cost more than once.")
        return True

    def _point_at(self, helper: Frame, names: list[str], concern: str) -> None:
        remark = Remark("helper", helper.function, self._locate(helper))
        self.marks |= {x: self.marks[x].noting(remark, concerns=[concern]) for x in names}

    def _points_lost(self, name: str) -> float:
        return self.problems[name].points * (1 - self.marks[name].share)

    def _locate(self, helper: Frame) -> Location | None:
        """A constant has no line of its own in a trace, and an undefined name has none at all."""
        program = self.work.program
        if helper.line:
            return program.locate(helper.filename, helper.line)
        statements = (each for module in program.modules.values() for each in reversed(module))
        return next((each.location for each in statements if helper.function in each.binds), None)

    # One edit

    def _after_one_edit(self, frames: Sequence[Frame], names: Sequence[str]) -> Marks:
        """The marks of these problems, and of any that they block, if one edit makes all right."""
        failures = [failed for name in names if (failed := self.marks[name].failed)]
        functions = [x for x in functions_of(self.work) if any(map(x.covers, frames))]
        blocked = [name for name, mark in self.marks.items() if mark.blocker in names]
        best: Marks = {}
        for patches in islice(mending_edits(self.work, functions, failures), MOST_REGRADED):
            best = max(best, self._right_with(patches, names, blocked), key=len)
            if len(best) == len(names) + len(blocked):
                break
        return best

    def _right_with(self, patches: Patches, names: Sequence[str], blocked: Sequence[str]) -> Marks:
        """Nothing, unless all the `names` are right."""
        # An edit that breaks something else could take away the cases that showed the fault.
        right = [name for name, mark in self.marks.items() if mark.status is Status.CORRECT]
        patched = self._patched(patches).replacing(set(self.charged) - {*names, *blocked})
        again = {name: self.problems[name].grade(patched) for name in (*names, *right, *blocked)}
        passing = [name for name, mark in again.items() if mark.status is Status.CORRECT]
        if not {*names, *right} <= set(passing):
            return {}
        return {name: again[name] for name in passing if name not in right}

    def _patched(self, patches: Patches) -> Grading:
        return replace(self.grading, work=self.work.patched(patches), shared={})

    # What ran

    def _ran_in_failure(self, name: str) -> list[Frame]:
        """The student's functions and constants behind a failure, and any undefined name."""
        mark = self.marks[name]
        if mark.trial is None:
            absent = mark.failed if mark.is_unwritten else None
            return [Frame("", 0, absent.failure.function)] if absent else []
        fault = mark.trial.fault
        if fault and fault.is_fatal:  # a second run would give no trace either
            return [Frame("", 0, fault.function)] if fault.function else []
        undefined = [Frame("", 0, fault.name)] if fault and fault.type == "NameError" else []
        return undefined + _ran_in(mark.trial.case, self.grading.of(name, self.charged))

    @cached_property
    def _ran_in_right_work(self) -> set[Frame]:
        right = (x for name, x in self.problems.items() if name not in self.failed)
        cases = (case for problem in right for case in problem.cases[:1])
        return {frame for case in cases for frame in _ran_in(case, self.grading)}

    def _among(self, frames: Iterable[Frame], definitions: Sequence[str]) -> list[Frame]:
        starts = set(map(self.work.session.definitions.get, definitions))
        return [x for x in dict.fromkeys(frames) if x in starts or x.function in definitions]


def _ran_in(case: Case, grading: Grading) -> list[Frame]:
    return grading.run([case], traced=True)[0].reply.ran


def _stands_alone(function: str, ran: Collection[str]) -> bool:
    """A function inside another is a part of it, unless that one only made it at import."""
    outer, is_inner, _ = function.partition(".<locals>")
    return not function.endswith(">") and not (is_inner and outer in ran)


def _all_use(helper: Frame, users: list[str]) -> str:
    each = "both" if len(users) == 2 else "all"
    return f"{', '.join(users[:-1])} and {users[-1]} {each} fail and use {helper.function}."
