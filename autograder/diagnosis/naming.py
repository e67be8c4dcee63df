"""Pick the one mistake that explains a failure. A wrong name is worse than none."""

from collections.abc import Iterator
from contextlib import suppress

from autograder.judge.bench import Bench
from autograder.diagnosis.catalogue import MISTAKES, Mistake
from autograder.diagnosis.evidence import gather
from autograder.diagnosis.evidence.faults import Unresponsive
from autograder.judge.finding import Finding


def diagnose(finding: Finding, bench: Bench) -> str | None:
    """The id of the mistake, if exactly one fits. The bench's session must still be open."""
    fitting: set[Mistake] = set()
    try:
        # A student's numbers may be of any shape, or no numbers at all. What a test cannot even
        # compute with is not the mistake that it looks for.
        with suppress(Exception):
            for evidence in gather(finding, bench):
                fitting.update(_mistakes_in(evidence))
    except Unresponsive:
        return None
    broader = {name for mistake in fitting for name in mistake.refines}
    names = {mistake.id for mistake in fitting} - broader
    return names.pop() if len(names) == 1 else None


def _mistakes_in(evidence: object) -> Iterator[Mistake]:
    for mistake in MISTAKES.values():
        for kind, test in mistake.tests:
            with suppress(Exception):
                if isinstance(evidence, kind) and test(evidence):
                    yield mistake
