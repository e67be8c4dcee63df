"""One bug costs once, even where one problem's function calls another's."""

from collections.abc import Callable
from dataclasses import replace

from autograder.judge.bench import Bench
from autograder.judge.finding import HALF, Finding, blocked_by
from autograder.judge.stand_ins import StandIns
from autograder.key.banks import AnyBank, FunctionBank
from autograder.result import Remark, Status, Symptom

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
            if _has_died(retry) and not _has_died(finding):
                repairable = []  # it was called in a way that the stand-in cannot answer
            if retry.share > finding.share:
                findings[bank.name] = replace(finding, share=retry.share, is_consistent=False)
        if others := [culprit for culprit in culprits if culprit not in repairable]:
            findings[bank.name] = blocked_by(others[0].name)


def _has_died(finding: Finding) -> bool:
    return finding.failure is not None and finding.failure.symptom is Symptom.DIED


def _may_spoil(bench: Bench, culprit: AnyBank, finding: Finding, victim: AnyBank) -> bool:
    its_own = [name for name in victim.needs if name not in culprit.needs]
    if finding.failure is None or not its_own or bench.depends_on(culprit.needs, its_own):
        return False
    # A caller that uses only a right forward pass cannot blame a wrong backward one.
    at_fault = finding.failure.function.partition(".")[0]
    return bench.depends_on(victim.needs, [at_fault] if finding.share >= HALF else culprit.needs)


def _is_repairable(bench: Bench, bank: FunctionBank) -> bool:
    is_defined = all(call.function in bench.program.homes for call in bank.task.calls)
    return bank.reference is not None and is_defined


def doubt_shared_helpers(bench: Bench, banks: list[AnyBank], findings: Findings) -> None:
    """A helper of the student's own has no stand-in. If all its users fail, a person decides."""
    for helper in bench.helpers():
        users = [bank for bank in banks if set(bank.needs) & set(helper.needed_by)]
        direct = [
            bank.name
            for bank in users
            if not any(bench.depends_on(bank.needs, o.needs) for o in users if o is not bank)
        ]
        charged = [n for n in direct if findings[n].failure and not findings[n].is_unwritten]
        if len(charged) > 1 and not any(findings[name].is_correct for name in direct):
            concern = f"{' and '.join(charged)} share a helper, so one bug may cost more than once."
            for name in (name for name in charged if concern not in findings[name].concerns):
                findings[name] = findings[name].with_concern(concern)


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
        findings[name] = findings[name].with_concern(concern)
