"""What an exam concludes about one problem, before it becomes a score."""

from dataclasses import dataclass, replace

from autograder.result import Failure, Remark, Status, Symptom

HALF = 0.5  # forward and backward each carry this share of a problem's marks

_STATUSES = {
    Symptom.RAISED: Status.ERROR,
    Symptom.DIED: Status.ERROR,
    Symptom.FORBIDDEN: Status.ERROR,
    Symptom.UNPARSABLE: Status.ERROR,
    Symptom.TIMEOUT: Status.TIMEOUT,
    Symptom.UNWRITTEN: Status.UNFINISHED,
    Symptom.UNDEFINED: Status.MISSING,
}


@dataclass(frozen=True, kw_only=True)
class Finding:
    """With no failure and no blocker, the problem is correct."""

    share: float = 1.0
    failure: Failure | None = None
    blocker: str | None = None
    is_consistent: bool = False  # the backward pass is the derivative of a wrong forward pass
    remarks: tuple[Remark, ...] = ()
    concerns: tuple[str, ...] = ()
    evidence: object = None  # the exam, from which diagnosis may name the mistake

    @property
    def status(self) -> Status:
        if self.blocker:
            return Status.BLOCKED
        if self.failure:
            return _STATUSES.get(self.failure.symptom, Status.WRONG)
        return Status.CORRECT

    @property
    def is_correct(self) -> bool:
        return self.status is Status.CORRECT

    @property
    def is_unwritten(self) -> bool:
        return self.status in (Status.UNFINISHED, Status.MISSING)

    def with_concern(self, concern: str) -> "Finding":
        return replace(self, concerns=(*self.concerns, concern))


def blocked_by(problem: str) -> Finding:
    return Finding(share=0, blocker=problem)
