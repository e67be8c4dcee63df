"""The reasons for which a person should look. "Could not grade" is never a silent zero."""

from collections.abc import Iterator

from autograder.judge.bench import Bench
from autograder.judge.finding import Finding
from autograder.key.banks import AnyBank
from autograder.result import Status, Symptom


def reasons_to_review(bench: Bench, bank: AnyBank, findings: dict[str, Finding]) -> Iterator[str]:
    finding = findings[bank.name]
    yield from finding.concerns
    if finding.blocker and not findings[finding.blocker].is_unwritten:
        yield f"It cannot be tested until {finding.blocker} is fixed, and scores 0 for now."
    failure = finding.failure
    if failure is None or finding.status is Status.UNFINISHED:
        return
    if failure.symptom is Symptom.UNPARSABLE:
        yield f"The last definition of {failure.function} is not valid Python: {failure.detail}"
    elif failure.symptom is Symptom.FORBIDDEN:
        yield f"It imports {failure.detail}, which the assignment forbids."
    elif failure.detail.startswith(("ModuleNotFoundError", "ImportError", "FileNotFoundError")):
        yield f"It needs something that the grading machine lacks: {failure.detail}"
    elif finding.status in (Status.ERROR, Status.MISSING) or finding.status is Status.WRONG:
        for statement, fault in bench.load_faults(bank.needs):
            # An import that fails does harm only where its name is then missed.
            if not statement.is_import or "NameError" in failure.detail:
                cause = ": ".join(filter(None, (fault.type, fault.message)))
                yield f"It depends on `{statement.location.text}`, which failed: {cause}"
                break
