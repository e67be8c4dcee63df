"""The result of a check."""

from dataclasses import dataclass

from gradcheck import wording
from gradcheck.findings import Doubt, Finding, Mismatch, Verdict


@dataclass(frozen=True, kw_only=True, repr=False)
class Report:
    """The result of a check. It is true only if the verdict is "pass"."""

    elements: int
    evaluations: int  # calls of f
    mismatches: tuple[Mismatch, ...] = ()  # worst first
    findings: tuple[Finding, ...] = ()
    doubts: tuple[Doubt, ...] = ()
    stationary: bool = False  # the whole claimed gradient is zero, but for rounding
    low_precision: bool = False  # f seems to work in less than float64

    @property
    def verdict(self) -> Verdict:
        if self.mismatches or self.findings:
            return Verdict.FAIL
        return Verdict.INCONCLUSIVE if self.doubts else Verdict.PASS

    def __bool__(self) -> bool:
        return self.verdict is Verdict.PASS

    def __repr__(self) -> str:
        # Not only __str__: pytest shows the repr when `assert check(...)` fails.
        return wording.text(self)

    def _repr_html_(self) -> str:
        return wording.html(self)
