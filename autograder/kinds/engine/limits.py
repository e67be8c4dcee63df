"""Ask the solution where a course stops. No student is tested on what it cannot take."""

from collections.abc import Mapping, Sequence

from autograder.cases.case import Case
from autograder.cases.trial import Trial
from autograder.kinds.builder import KeyBuilder

# How code turns down an operand that it was not written for. Any other error is a bug.
_REFUSALS = ("TypeError", "AttributeError", "NotImplementedError", "AssertionError")


def solution_trials(
    builder: KeyBuilder, needs: Sequence[str], cases: Sequence[Case]
) -> list[Trial[Case]]:
    """There are none without a solution, which an engine needs only for `validate`."""
    return builder.solution(needs).run(cases) if builder.assignment.has_solution else []


def lacking_forms(
    builder: KeyBuilder, needs: Sequence[str], probes: Mapping[str, Case]
) -> tuple[str, ...]:
    """Those such as "2 - x" that the solution refuses. If it refuses all, it is simply wrong."""
    trials = solution_trials(builder, needs, [case.forward_only for case in probes.values()])
    if not any(trial.is_right for trial in trials):
        return ()
    faults = zip(probes, (trial.fault for trial in trials), strict=False)
    return tuple(form for form, fault in faults if fault and fault.type in _REFUSALS)
