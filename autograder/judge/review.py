"""The reasons for which a person should look. "Could not grade" is never a silent zero."""

import re
from collections.abc import Iterator

from autograder.judge.bench import Bench, fault_text
from autograder.judge.finding import Finding
from autograder.key.banks import AnyBank, GraphBank, OpBank
from autograder.result import Status, Symptom
from autograder.sandbox.meter import IN_ALL

_NEEDS_SOMETHING = re.compile("ModuleNotFoundError|ImportError|FileNotFoundError")
_OLDER_VERSIONS = re.compile(
    "module 'numpy.*' has no attribute|was removed in|argument 'newshape'"
    "|only 0-dimensional arrays can be converted"
    "|name '(xrange|reduce|long|unicode|basestring)' is not defined|'(has_key|iteritems)'"
    # In Python 2, `6 / 2` was a whole number.
    "|'float' object cannot be interpreted as an integer|slice indices must be integers"
)


def reasons_to_review(bench: Bench, bank: AnyBank, findings: dict[str, Finding]) -> Iterator[str]:
    finding = findings[bank.name]
    yield from finding.concerns
    if finding.blocker and not findings[finding.blocker].is_unwritten:
        yield f"It cannot be tested until {finding.blocker} is fixed, and scores 0 for now."
    failure = finding.failure
    if failure is None or finding.status is Status.UNFINISHED:
        return
    if failure.symptom is Symptom.UNPARSABLE:
        yield f"The last definition of {failure.function} is not valid Python ({failure.location})."
    elif failure.symptom is Symptom.UNDEFINED and failure.detail:
        yield f"It has no {failure.function}, but its {failure.detail} may be meant for that."
    elif failure.symptom is Symptom.UNDEFINED and _lacks_only_the_class(bench, bank):
        yield f"It has no {failure.function}. The class may be there under another name."
    elif failure.symptom is Symptom.FORBIDDEN:
        yield f"It imports {failure.detail}, which the assignment forbids."
    elif failure.detail.endswith(IN_ALL):
        yield f"It could not be tested within {failure.detail}."
    elif _NEEDS_SOMETHING.match(failure.detail):
        yield f"It needs something that the grading machine lacks: {failure.detail}"
    elif _OLDER_VERSIONS.search(failure.detail):
        yield f"It may have worked with an older Python or NumPy: {failure.detail}"
    else:
        # An import that fails does harm only where its name is then missed.
        failed = bench.load_faults(bank.needs)
        causes = [(s, f) for s, f in failed if not s.is_import or "NameError" in failure.detail]
        for statement, fault in causes[:1]:
            yield f"It depends on `{statement.location.text}`, which failed: {fault_text(fault)}"


def _lacks_only_the_class(bench: Bench, bank: AnyBank) -> bool:
    defined = set(bench.program.homes)
    is_engine = isinstance(bank, OpBank | GraphBank)
    return is_engine and bool(defined) and defined.isdisjoint(bank.needs)
