"""From a settled mark to all that is said of it. Nothing here can change a mark."""

import ast
import re
from collections.abc import Mapping

from msgspec.structs import replace

from autograder.cases.case import Case
from autograder.cases.loaded import LoadedSubmission, lines_of
from autograder.diagnosis import Diagnosis, diagnose
from autograder.diagnosis.lines import LineReport
from autograder.diagnosis.lines.code import functions_of
from autograder.kinds.kind import Grading, Mark, ProblemCases, status_of
from autograder.program import Location
from autograder.result import Failure, Listing, ProblemResult, Remark, Status, Symptom

LONGEST_LISTING = 300  # lines
SEEDS = 2  # a random case may pass by luck with one of them
_IMPORTS_RANDOM = re.compile(r"^\s*(import (\w+, *)*|from )random\b", re.MULTILINE)
# Python's words for a call that does not fit the `def`.
_WRONG_PARAMETERS = re.compile(
    r"TypeError: ([\w.]+)\(\) (takes|missing \d+ required|got (an unexpected|multiple))"
)


def diagnosis_of(problem: ProblemCases, marks: Mapping[str, Mark], grading: Grading) -> Diagnosis:
    # A test cell gets none, since an edit that passes a few assertions shows little.
    if problem.is_cell or marks[problem.name].failed is None:
        return Diagnosis()
    right = (grading.problems[x] for x, mark in marks.items() if mark.status is Status.CORRECT)
    cleared = [name for each in right for name in each.definitions()]
    return diagnose(problem, marks[problem.name], _without_others(problem, marks, grading), cleared)


def _without_others(problem: ProblemCases, marks: Mapping[str, Mark], grading: Grading) -> Grading:
    """With the other faulty problems replaced."""
    return grading.replacing(
        x for x, mark in marks.items() if mark.is_at_fault and x != problem.name
    )


def problem_result(
    problem: ProblemCases, marks: Mapping[str, Mark], grading: Grading, diagnosis: Diagnosis
) -> ProblemResult:
    work, mark = grading.work, marks[problem.name]
    grading = _without_others(problem, marks, grading)
    failure = _failure_to_show(grading, mark)
    if grading.used_stand_ins:
        mark = mark.noting(Remark("shown-without", ", ".join(sorted(grading.used_stand_ins))))
    if failure and not mark.is_unwritten:
        failure = _with_lines(work, failure, diagnosis.lines)
        if mark.evidence and mark.trial and not mark.trial.is_fatal:
            failure = replace(failure, conditions=mark.evidence.conditions(mark))
    return ProblemResult(
        name=problem.name,
        status=status_of(failure) if failure else mark.status,
        score=round(float(mark.share * problem.points), 4),
        max_score=problem.points,
        mistake=diagnosis.mistake,
        failure=failure,
        repair=diagnosis.lines.repair,
        blocker=None if failure else mark.blocker,
        remarks=mark.remarks,
    )


def _failure_to_show(grading: Grading, mark: Mark) -> Failure | None:
    """The case runs again on the code as it is, so that pasting it gives what the student is shown.

    Code that has seen other cases could carry them out in what it prints, raises or returns. So
    nothing is shown of the first run but its kind and its place.
    """
    if mark.failed is None:
        return None
    work, trial, first = grading.work, mark.failed.trial, mark.failed.failure
    if trial is None or mark.is_unwritten or first.symptom is Symptom.HIDDEN:
        return first
    if trial.is_fatal and not first.printed:  # nothing of it is shown, and it would hang again
        return first
    bare = Failure(symptom=first.symptom, function=first.function, location=first.location)
    # Twice, for a fault that needs an earlier call, as a mutable default does.
    seeded = [_seeded(work, trial.case, seed) for seed in range(SEEDS) if trial.case.is_random]
    again = work.run([*seeded, trial.case, trial.case])
    if (fault := again[0].fault) and fault.location != (trial.fault and trial.fault.location):
        again = grading.run([trial.case])  # another problem's crash would hide this one's fault
    failures = (failure for failure in map(mark.failed.describe, again) if failure)
    return next(failures, replace(bare, code=first.code))


def _seeded(work: LoadedSubmission, case: Case, seed: int) -> Case:
    """The case seeds the random numbers itself, so that it draws the same ones when pasted."""
    seeders = {"import numpy as np": "np.random.seed"}
    if any(_IMPORTS_RANDOM.search(source.text) for source in work.program.sources.values()):
        seeders["import random"] = "random.seed"
    if work.session.framework == "torch":
        seeders["import torch"] = "torch.manual_seed"
    imports = [line for line in seeders if line not in case.prelude]
    calls = [f"{seeder}({seed})" for seeder in seeders.values()]
    return case.but(prelude="\n".join(filter(None, [*imports, case.prelude, *calls])))


def _with_lines(work: LoadedSubmission, failure: Failure, found: LineReport) -> Failure:
    if found.line and (found.evidence or not failure.line_evidence):
        failure = replace(failure, location=found.line, line_evidence=found.evidence)
    suspects = found.suspects
    is_our_call = not failure.chain and not found.line  # a student's own call may be at fault
    if is_our_call and (called := _wrongly_called(work, failure)):
        failure, suspects = replace(failure, location=called, line_evidence="parameters"), ()
    place = next(iter(suspects), failure.location)
    return replace(
        failure,
        suspects=suspects,
        true_gradients=dict(found.true_gradients),
        listing=_listing(work, place) if place else None,
    )


def _wrongly_called(work: LoadedSubmission, failure: Failure) -> Location | None:
    found = _WRONG_PARAMETERS.match(failure.detail)
    return work.locate(found[1]) if found else None


def _listing(work: LoadedSubmission, place: Location) -> Listing | None:
    for function in functions_of(work):
        source, node = work.program.sources[function.filename], function.node
        lines = lines_of(node)
        if (source.file, source.cell) == (place.file, place.cell) and place.line in lines:
            text = source.text.split("\n")
            docstring = lines_of(node.body[0]) if ast.get_docstring(node) else range(0)
            near = (
                n for n in lines if abs(n - place.line) < LONGEST_LISTING and n not in docstring
            )
            return Listing(lines=tuple((n, text[n - 1].rstrip()) for n in near))
    return None
