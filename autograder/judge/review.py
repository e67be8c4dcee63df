"""The reasons for which a person should look. "Could not grade" is never a silent zero."""

import ast
import copy
import re
from collections.abc import Iterator
from platform import python_version

import numpy as np

from autograder.cases.case import Case
from autograder.cases.edits import edit_line
from autograder.cases.loaded import LoadedSubmission
from autograder.cases.trial import Trial
from autograder.kinds.builder import ONE_ENTRY
from autograder.kinds.kind import Mark, ProblemCases
from autograder.result import Remark, Status, Symptom
from autograder.sandbox import Fault

_NEEDS_SOMETHING = ("ModuleNotFoundError", "ImportError", "FileNotFoundError")
_PYTHON_2_NAMES = ("xrange", "reduce", "long", "unicode", "basestring", "has_key", "iteritems")
# These are NumPy's and Python's own words. In Python 2, `6 / 2` was a whole number.
_OLDER_VERSIONS = re.compile(
    "module 'numpy.*' has no attribute|was removed in|argument '(newshape|dims)'"
    "|ndarray' object has no attribute '(itemset|newbyteorder|ptp|tostring)'"
    "|'float' object cannot be interpreted as an integer|slice indices must be integers"
    r"|or a single integer, got '\d+\.0'|^only integers, slices"
)


def reasons_to_review(
    work: LoadedSubmission, problem: ProblemCases, marks: dict[str, Mark]
) -> Iterator[str]:
    mark = marks[problem.name]
    yield from mark.concerns
    if mark.blocker and not marks[mark.blocker].is_unwritten:
        so_far = "only a part" if problem.is_cell else "only its forward half"
        so_far = so_far if mark.share else "0"
        yield f"It cannot be tested until {mark.blocker} is fixed, and scores {so_far} for now."
    if mark.failed is None or mark.status is Status.UNFINISHED:
        return
    failure, trial = mark.failed.failure, mark.trial
    defined = set(work.program.homes)
    if failure.symptom is Symptom.UNPARSABLE:
        yield f"The last definition of {failure.function} is not valid Python ({failure.location})."
    elif failure.symptom is Symptom.UNDEFINED and failure.detail:
        yield f"It has no {failure.function}, but {failure.detail} may be it under another name."
    elif failure.symptom is Symptom.FORBIDDEN:
        yield f"It imports {failure.detail}, which the assignment forbids."
    elif (
        failure.symptom is Symptom.UNDEFINED and defined and _is_a_class(problem, failure.function)
    ):
        yield f"It has no {failure.function}. The class may be there under another name."
    elif reason := trial and trial.fault and _not_the_students_fault(trial.fault):
        yield reason
    else:
        yield from _failed_statement(work, problem, trial.fault if trial else None)


def _is_a_class(problem: ProblemCases, name: str) -> bool:
    return any(each.startswith(f"{name}.") for each in problem.definitions())


def _not_the_students_fault(fault: Fault) -> str | None:
    if fault.is_total:
        return f"It could not be tested within {fault.message}."
    if fault.type in _NEEDS_SOMETHING:
        return f"It needs something that the grading machine lacks: {fault}"
    return None


def noting_older_versions(work: LoadedSubmission, mark: Mark) -> Mark:
    """An error that an older Python or NumPy may not raise gets a hint, and goes to review."""
    trial = mark.trial
    if trial is None or trial.fault is None or mark.is_unwritten:
        return mark
    fault, versions = trial.fault, f"Python {python_version()} and NumPy {np.__version__}"
    if ONE_ENTRY in fault.message or (
        ONE_ENTRY in fault.cause and _stores_one_entry(work, trial, fault)
    ):
        remark = Remark("one-entry")
    elif fault.name in _PYTHON_2_NAMES or _OLDER_VERSIONS.search(fault.message):
        remark = Remark("older-version", versions)
    else:
        return mark
    error = str(fault).partition("\n")[0]  # NumPy adds a paragraph of advice
    reason = f"It may have worked with an older Python or NumPy: {error}"
    return mark.noting(remark, concerns=[reason])


def _stores_one_entry(work: LoadedSubmission, trial: Trial[Case], fault: Fault) -> bool:
    """NumPy once let an array of one entry be stored in a cell. Its error is the same for more."""

    def with_item(statement: ast.stmt) -> ast.stmt | None:
        if not isinstance(statement, ast.Assign | ast.AugAssign):
            return None
        edited = copy.copy(statement)
        edited.value = ast.Call(ast.Attribute(statement.value, "item", ast.Load()), [], [])
        return edited

    patches = fault.location and edit_line(work, fault.location, with_item)
    again = work.run([trial.case], patches)[0].fault if patches else fault
    return again is None or again.location != fault.location


def _failed_statement(
    work: LoadedSubmission, problem: ProblemCases, fault: Fault | None
) -> Iterator[str]:
    for statement, cause in work.session.load_faults:
        # An import that fails does harm only where its name is then missed.
        is_missed = not statement.is_import or (fault is not None and fault.type == "NameError")
        if set(statement.needed_by) & set(problem.needs) and is_missed:
            yield f"It depends on `{statement.location.text}`, which failed: {cause}"
            return
