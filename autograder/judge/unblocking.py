"""One bug costs once, even if it keeps other problems from being tested.

A typo in an engine's traversal hides every op's gradient. If one edit puts it right, the ops are
marked with that edit in place. The traversal still pays.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice

from autograder.cases.case import Case
from autograder.cases.loaded import LoadedSubmission, Patches
from autograder.diagnosis.lines.code import functions_of
from autograder.judge.mending import mending_edits
from autograder.judge.shared_code import Marks
from autograder.kinds.kind import FailedTrial, Grading
from autograder.result import Remark, Status

MOST_FUNCTIONS = 10
MOST_COMPARED = 12  # of the edits that mend the blocker's failing case


def unblocked(
    grading: Grading, marks: Marks, blocker: str, settle: Callable[[Grading], Marks]
) -> Marks:
    """New marks for the blocked problems that turn out to be right."""
    blocked = [name for name, mark in marks.items() if mark.blocker == blocker]
    failed = marks[blocker].failed
    if not (blocked and failed and marks[blocker].is_at_fault) or marks[blocker].is_unwritten:
        return {}
    samples = [case for name in blocked for case in grading.problems[name].cases[:1]]
    if (patches := _best_edit(grading.work, failed, samples)) is None:
        return {}
    again = settle(replace(grading, work=grading.work.patched(patches), shared={}))
    right = (name for name in blocked if again[name].status is Status.CORRECT)
    return {name: again[name].noting(Remark("excused", blocker)) for name in right}


def _best_edit(work: LoadedSubmission, failed: FailedTrial, samples: list[Case]) -> Patches | None:
    """An edit may mend one case by luck, so we take the one with which most others pass too."""
    best, most = None, min(1, len(samples) - 1)  # what mends one op only may lie in that op
    for patches in islice(_edits(work, failed), MOST_COMPARED):
        passed = sum(trial.is_right for trial in work.run(samples, patches))
        if passed > most:
            best, most = patches, passed
        if passed == len(samples):
            break
    return best


def _edits(work: LoadedSubmission, failed: FailedTrial) -> Iterator[Patches]:
    """In the function that raised the error, and then in those that only the backward pass runs."""
    trial = failed.trial
    if trial is None or trial.is_fatal or not trial.case.gradients:
        return
    whole, forward = (work.run([x], traced=True)[0] for x in (trial.case, trial.case.forward_only))
    ran = list(dict.fromkeys(whole.reply.ran))
    raising = [frame for frame in ran if trial.fault and frame.function == trial.fault.function]
    rest = [frame for frame in ran if frame not in (*raising, *forward.reply.ran)]
    # They are in the order of their first calls, so the traversal comes before the ops.
    functions = [x for frame in raising + rest for x in functions_of(work) if x.covers(frame)]
    for function in islice(dict.fromkeys(functions), MOST_FUNCTIONS):
        yield from mending_edits(work, [function], [failed])
