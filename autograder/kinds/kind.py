"""What a kind of problem provides, what it is given to grade with, and what it gives back."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from msgspec import Struct

from autograder.cases.case import Call, Case
from autograder.cases.failure import first_failure
from autograder.cases.loaded import NO_PATCHES, AnyCase, LoadedSubmission, Patches
from autograder.cases.trial import Trial
from autograder.result import Condition, Failure, Remark, Status, Symptom
from autograder.sandbox.worker.script import Bug, InjectBug, head, tail

if TYPE_CHECKING:
    from autograder.kinds.builder import KeyBuilder

HALF = 0.5  # forward and backward each carry this share of a problem's points

_STATUSES = {
    Symptom.RAISED: Status.ERROR,
    Symptom.DIED: Status.ERROR,
    Symptom.FORBIDDEN: Status.ERROR,
    Symptom.UNPARSABLE: Status.ERROR,
    Symptom.TIMEOUT: Status.TIMEOUT,
    Symptom.UNWRITTEN: Status.UNFINISHED,
    Symptom.UNDEFINED: Status.MISSING,
}


class ProblemCases(Struct, frozen=True, kw_only=True, tag=True, dict=True):
    """One problem, as a key stores it. Each kind is a subclass. Practice cases come first."""

    declared_by: ClassVar[tuple[type, ...]] = ()  # the declarations that `build` takes
    is_cell: ClassVar[bool] = False  # it is a cell of the notebook, and no definition is its own

    name: str
    points: float
    needs: tuple[str, ...]  # the names that the student must define
    cases: tuple[Case, ...]

    @classmethod
    def build(cls, declared: Any, builder: "KeyBuilder") -> Iterable["ProblemCases"]:
        """The problems that one declaration stands for, with proved cases."""
        raise NotImplementedError

    def among(self, problems: Sequence["ProblemCases"], builder: "KeyBuilder") -> "ProblemCases":
        """The problem, with anything more that it needs once all are built."""
        return self

    def grade(self, grading: "Grading") -> "Mark":
        """Blame calls this many times, with different problems replaced."""
        raise NotImplementedError

    def definitions(self) -> tuple[str, ...]:
        """The functions, classes and methods ("Value.exp") that the problem is about."""
        return () if self.is_cell else self.needs

    def stand_ins(self, grading: "Grading") -> Patches:
        """Right versions of those, for other problems that call them. There may be none."""
        return NO_PATCHES

    def measured_backward(self) -> Patches:
        """A stand-in for its backward pass alone, from the slopes of the student's forward pass."""
        return NO_PATCHES

    def takes_stand_ins(self) -> bool:
        """Whether it can earn marks while other problems' definitions are replaced."""
        return True

    def mutants(self, work: LoadedSubmission) -> Iterable["Mutant"]:
        """Bugs that the cases must catch. `validate` adds slips in the solution's source."""
        return ()

    def failing_trial(self, grading: "Grading") -> Trial[Any] | None:
        """One that costs marks. `validate` asks thousands of times, so a kind may be quicker."""
        return self.grade(grading).trial


@dataclass(frozen=True)
class Mutant:
    """The solution, with one bug."""

    bug: Bug
    patches: Patches
    advice: str = "Vary the field 'inputs' so that the mistake changes the result."
    is_harmless: bool = False  # as the transpose of a symmetric matrix is

    @classmethod
    def of(cls, patch: InjectBug, **facts: Any) -> "Mutant":
        return cls(patch.bug, Patches((patch,)), **facts)


def wrong_steps(call: Call, name: str, part: Literal["before", "change"]) -> list[Mutant]:
    """For an update of weights: it goes uphill, or twice as far."""
    place = call.parameters.index(name)
    return [Mutant.of(InjectBug(call.function, bug, place, part)) for bug in (Bug.SIGN, Bug.SCALE)]


class Costs(Struct, frozen=True, kw_only=True):
    """The share of a problem's points that each small fault costs."""

    mutation: float = 0.1
    overflow: float = 0.0
    shape: float = 0.1


@dataclass(frozen=True, kw_only=True)
class Grading:
    """The grading of one problem, while the definitions of some others are replaced."""

    work: LoadedSubmission
    problems: Mapping[str, ProblemCases]
    costs: Costs
    replaced: frozenset[str] = frozenset()
    used_stand_ins: set[str] = field(default_factory=set)  # the problems whose stand-ins ran
    shared: dict[Any, Any] = field(default_factory=dict)  # kept for the whole submission

    def replacing(self, problems: Iterable[str]) -> "Grading":
        return replace(self, replaced=frozenset(problems), used_stand_ins=set())

    def of(self, problem: str, faulty: Iterable[str]) -> "Grading":
        """For one problem, with the other faulty ones replaced if it allows that."""
        others = set(faulty) - {problem}
        return self.replacing(others if self.problems[problem].takes_stand_ins() else ())

    def run(self, cases: Sequence[AnyCase], traced: bool = False) -> list[Trial[AnyCase]]:
        called = {step.name for case in cases[:1] for step in case.steps}
        patches = NO_PATCHES
        for name in sorted(self.replaced):
            stand_ins = self.problems[name].stand_ins(self)
            if not self._would_replace(called, stand_ins):
                answers = {f: partial(self._note, name, x) for f, x in stand_ins.answers.items()}
                patches += Patches(stand_ins.changes, answers)
        return self.work.run(cases, patches, traced)

    def _would_replace(self, called: set[str], stand_ins: Patches) -> bool:
        """Nothing stands in for what a case tests, even if that is a method behind glue."""
        classes = [head(name) for name in stand_ins.answers]
        behind = {self.work.student_name(name, classes) for name in called}
        return not stand_ins.answers.keys().isdisjoint(called | {x for x in behind if tail(x)})

    def _note(self, problem: str, answer: Callable[..., Any], *arguments: Any) -> Any:
        self.used_stand_ins.add(problem)
        return answer(*arguments)


@dataclass(frozen=True)
class FailedTrial:
    """It is put into words only when needed, and the judge may have the case run again first."""

    trial: Trial[Case] | None  # None if the code could not even be loaded
    describe: Callable[[Any], Failure | None]  # from a trial of that case; None if it passed
    may_pass: Callable[[Any], bool] = lambda trial: True  # quicker than describing it

    @classmethod
    def of(
        cls, work: LoadedSubmission, trial: Trial[Case], function: str, symptom: Symptom
    ) -> "FailedTrial":
        describe = partial(first_failure, work, function=function, symptom=symptom)
        return cls(trial, describe, lambda again: again.is_right)

    @classmethod
    def at_load(cls, failure: Failure | None) -> "FailedTrial | None":
        return cls(None, lambda _: failure) if failure else None

    def passes(self, again: Trial[Any]) -> bool:
        """Whether another run of the case no longer fails."""
        return not again.fault and self.may_pass(again) and self.describe(again) is None

    @cached_property
    def failure(self) -> Failure:
        failure = self.describe(self.trial)
        assert failure is not None
        return failure


class Evidence:
    """A kind's own record of the trials behind a mark. Diagnosis reads it too."""

    def look_closer(self, mark: "Mark") -> "Mark":
        """Add the remarks and concerns that only the final mark needs."""
        return mark

    def conditions(self, mark: "Mark") -> tuple[Condition, ...]:
        """What separates the cases that fail as the mark's does from those that pass."""
        return ()


@dataclass(frozen=True, kw_only=True)
class Mark:
    """What one problem has earned, and why. With nothing failed and no blocker, it is correct."""

    share: float = 1.0
    failed: FailedTrial | None = None
    blocker: str | None = None  # the problem that keeps this one from being tested
    is_unmarked: bool = False  # nothing here can mark it
    forward_is_right: bool = False  # so only the backward pass can have failed
    is_consistent: bool = False  # the backward pass is the derivative of a wrong forward pass
    remarks: tuple[Remark, ...] = ()
    concerns: tuple[str, ...] = ()  # reasons for a person to look
    evidence: Evidence | None = None

    @property
    def trial(self) -> Trial[Any] | None:
        """The one that failed."""
        return self.failed.trial if self.failed else None

    @property
    def is_at_fault(self) -> bool:
        return self.failed is not None and self.blocker is None

    @property
    def status(self) -> Status:
        if self.failed:
            return status_of(self.failed.failure)
        if self.is_unmarked:
            return Status.UNMARKED
        return Status.BLOCKED if self.blocker else Status.CORRECT

    @property
    def is_unwritten(self) -> bool:
        return self.status in (Status.UNFINISHED, Status.MISSING)

    def noting(self, *remarks: Remark, concerns: Iterable[str] = ()) -> "Mark":
        return replace(
            self, remarks=(*self.remarks, *remarks), concerns=(*self.concerns, *concerns)
        )

    def less(self, cost: float, failed: FailedTrial | None, remark: Remark) -> "Mark":
        """The mark after a small fault. If that costs nothing, it is only remarked on."""
        if failed is None:
            return self
        if not cost:
            return self.noting(remark)
        return replace(self, share=max(0, self.share - cost), failed=self.failed or failed)


def status_of(failure: Failure) -> Status:
    return _STATUSES.get(failure.symptom, Status.WRONG)


def forward_and_backward(
    run: Callable[[Sequence[AnyCase]], list[Trial[AnyCase]]], cases: Sequence[AnyCase]
) -> tuple[list[Trial[AnyCase]], list[Trial[AnyCase]]]:
    """The trials in which to judge the values, and those in which to judge the gradients.

    The backward pass is judged wherever the forward pass has run, if it has run anywhere.
    """
    trials = forward = run(cases)
    if trials[-1].is_fatal and cases[0].gradients:  # we cannot tell which of the two did it
        forward = run([case.forward_only for case in cases])
    backward = [trial for trial, ahead in zip(trials, forward, strict=False) if ahead.has_values]
    return forward, backward or trials
