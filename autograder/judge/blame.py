"""One bug costs once, even where one problem's function calls another's."""

from collections.abc import Callable
from dataclasses import replace

from autograder.judge.bench import Bench
from autograder.judge.finding import HALF, Finding, blocked_by
from autograder.judge.stand_ins import StandIns
from autograder.key.banks import AnyBank, FunctionBank
from autograder.result import Remark, Status

Findings = dict[str, Finding]


def excuse_callers(
    bench: Bench,
    banks: list[AnyBank],
    findings: Findings,
    examine: Callable[[AnyBank, StandIns], Finding],
) -> None:
    """Retry each failed problem with the failed functions that it calls put right."""
    for bank in banks:
        finding = findings[bank.name]
        if finding.failure is None or finding.status is Status.MISSING:
            continue
        culprits = [
            other for other in banks if _may_spoil(bench, other, findings[other.name], bank)
        ]
        repairable = [
            c for c in culprits if isinstance(c, FunctionBank) and _is_repairable(bench, c)
        ]
        if repairable:
            retry = examine(bank, StandIns(repairable))
            if retry.is_correct:
                excuse = Remark("excused", ", ".join(culprit.name for culprit in repairable))
                findings[bank.name] = replace(retry, remarks=(*retry.remarks, excuse))
                continue
            if retry.is_unwritten and retry.failure == finding.failure:
                continue  # its own gap, whatever else is wrong
            if retry.share > finding.share:
                findings[bank.name] = replace(finding, share=retry.share, is_consistent=False)
        if others := [culprit for culprit in culprits if culprit not in repairable]:
            findings[bank.name] = blocked_by(others[0].name)


def _may_spoil(bench: Bench, culprit: AnyBank, finding: Finding, victim: AnyBank) -> bool:
    if finding.failure is None or bench.depends_on(culprit.needs, victim.needs):
        return False
    # A caller that uses only a right forward pass cannot blame a wrong backward one.
    faulty = [finding.failure.function] if finding.share >= HALF else culprit.needs
    return bench.depends_on(victim.needs, faulty)


def _is_repairable(bench: Bench, bank: FunctionBank) -> bool:
    is_defined = all(call.function in bench.program.homes for call in bank.task.calls)
    return bank.reference is not None and is_defined


def credit_consistency(findings: Findings) -> None:
    """The true derivative of a wrong forward pass keeps its marks, once.

    Pasting `x * x` and `2 * x` everywhere would be consistent too, so a person decides on more.
    """
    consistent = [name for name, finding in findings.items() if finding.is_consistent]
    for name in consistent[:1]:
        remarks = (*findings[name].remarks, Remark("consistent"))
        findings[name] = replace(findings[name], share=HALF, remarks=remarks)
    for name in consistent[1:]:
        concern = (
            "Its backward pass is the true derivative of its own wrong forward pass. "
            f"That has earned half the marks in {consistent[0]} already, so not here."
        )
        findings[name] = replace(findings[name], concerns=(*findings[name].concerns, concern))
