"""The one ladder: a trial crashed, is unwritten, has the wrong form, or has the wrong numbers."""

import ast
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec.structs import replace

from autograder.cases.case import Case, Step, Verb
from autograder.cases.compare import Pair, Unusable
from autograder.cases.loaded import LoadedSubmission
from autograder.cases.source import in_a_function, source
from autograder.cases.trial import Trial
from autograder.loading.lookalikes import misspelling_of
from autograder.loading.stubs import says_unwritten
from autograder.loading.usage import scan
from autograder.program import Statement
from autograder.result import Failure, Symptom
from autograder.sandbox import Absent, Fault, Reply

_SYMPTOMS = {
    "raised": Symptom.RAISED,
    "timeout": Symptom.TIMEOUT,
    "died": Symptom.DIED,
    "forbidden": Symptom.FORBIDDEN,
    "autodiff": Symptom.AUTODIFF,
}


def first_failure(
    work: LoadedSubmission, trial: Trial[Case], function: str, symptom: Symptom
) -> Failure | None:
    """How the trial's gradients are wrong, if the symptom is GRADIENT, or else its values.

    `function` is the student's name for the code that should have computed them.
    """
    of_gradients = symptom is Symptom.GRADIENT
    pairs = trial.gradients if of_gradients else trial.values
    case = trial.case if of_gradients or not trial.case.gradients else trial.case.forward_only
    wrong = [pair for pair in pairs if not pair.is_right]
    if not wrong:
        return None
    right = [pair for pair in pairs if pair.is_right and pair.expected.ndim == 0]  # in its table
    shown = shown_failure(work, trial, function, symptom, case, [p.label for p in wrong + right])
    answers = trial.case.gradients if of_gradients else trial.case.values
    if trial.fault and not all(label in trial.yours for label in answers):
        return fault_failure(work, trial, shown)
    if _is_placeholder(work, function, case, wrong[0], pairs):
        return unwritten(work, function)
    return with_numbers(shown, pairs)


def shown_failure(
    work: LoadedSubmission,
    trial: Trial[Case],
    function: str,
    symptom: Symptom,
    case: Case,
    labels: Sequence[str],
) -> Failure:
    """What every failure has: the function, code that prints the labels, and what was printed."""
    functions = [step.name for step in case.steps if step.verb is Verb.CALL]
    code = source(case, labels, work.glue.pasteable(functions), work.session.framework)
    bound = scan(ast.parse(code).body).binds - set(work.program.homes)
    statements = (each for module in work.program.modules.values() for each in module)
    replaces_a_helper = any(bound & set(each.binds) for each in statements if not each.is_import)
    if replaces_a_helper or (trial.fault and trial.fault.type == "NameError"):
        code = in_a_function(code)
    code = _imports_for(code, work) + code
    return Failure(
        symptom=symptom,
        function=function,
        location=work.locate(function),
        code=code,
        printed=trial.reply.printed,
    )


def with_numbers(failure: Failure, pairs: Sequence[Pair]) -> Failure:
    """The first wrong pair decides whether it is the form, the shape or the numbers."""
    ordered = sorted(pairs, key=lambda pair: (pair.is_right, pair.has_right_numbers))
    wrong = ordered[0]
    if not wrong.is_numeric:
        return replace(failure, symptom=Symptom.FORM, detail=_form(wrong, failure.function))
    comparisons = tuple(pair.to_comparison() for pair in ordered if pair.is_numeric)
    symptom = failure.symptom if wrong.fits else Symptom.SHAPE
    return replace(failure, symptom=symptom, comparisons=comparisons)


def _form(wrong: Pair, function: str) -> str:
    found, owner = wrong.yours.found, function.partition(".")[0]
    if not isinstance(found, Absent):
        return f"{wrong.yours} for {wrong.label}"
    if found.owner == owner:
        return f"no attribute {wrong.label}"
    return f"{'' if found.owner == 'None' else 'a '}{found.owner} instead of a {owner}"


def fault_failure(work: LoadedSubmission, trial: Trial[Case], shown: Failure) -> Failure:
    fault = trial.fault
    assert fault is not None
    function, location = shown.function, fault.location
    statement, cause = _cause_at_load(work, fault)
    if fault.kind == "undefined":
        return undefined(work, fault.message)
    owner, _, method = function.partition(".")
    if method and fault.name == method and not location and not work.is_defined(function):
        lookalike = misspelling_of(method, work.methods(owner)) or ""
        return Failure(symptom=Symptom.UNDEFINED, function=function, detail=lookalike)
    if fault.type == "NotImplementedError" or (location and says_unwritten(location.text)):
        stub = work.function_at(location)
        found = replace(unwritten(work, function), location=location or shown.location)
        is_its_own = stub == work.function_at(work.locate(function))
        return found if is_its_own else replace(found, detail=stub)
    if fault.kind == "miscounted":
        if fault.count == 0 and work.looks_blank(function):
            return unwritten(work, function)
        return replace(shown, symptom=Symptom.FORM, detail=miscount(trial))
    if statement and cause and cause.kind == "forbidden":
        fault, location = cause, statement.location
    detail = str(fault) if fault.kind == "raised" else fault.message
    if statement and cause and cause is not fault:
        detail += f" (`{statement.location.text}` failed: {cause})"
    if fault.glue_line and not location:  # `function` may never have been called
        shown = replace(shown, glue_line=fault.glue_line, location=None)
    return replace(
        shown,
        raised_by=_raised_by_another(work, fault, function),
        symptom=_SYMPTOMS[fault.kind],
        detail=detail,
        exception=fault.type if fault.kind == "raised" else "",
        is_out_of_memory=any(each.is_out_of_memory for each in (fault, cause) if each),
        location=location or shown.location,
        line_evidence="raised" if location else None,
        chain=(*fault.callers, location) if location else (),
    )


def _raised_by_another(work: LoadedSubmission, fault: Fault, function: str) -> str:
    """Glue may call other functions first, and so does a case that makes an object."""
    if fault.kind != "raised" or not fault.location:
        return ""
    running = [work.function_at(place) for place in (*fault.callers, fault.location)]
    is_apart = work.function_at(work.locate(function)) not in ("", *running)
    return running[0] if is_apart and (fault.glue_line or running[0].endswith(".__init__")) else ""


def last_call(trial: Trial[Case]) -> Step:
    """The first call with several results that comes after all that the trial has read."""
    read = 0
    for step in trial.case.steps:
        if len(step.results) > 1 and read >= len(trial.reply.readings):
            return step
        read += len(step.args) * (step.verb is Verb.READ)
    return next(step for step in trial.case.steps if len(step.results) > 1)  # in a loop


def miscount(trial: Trial[Case]) -> str:
    count, names = trial.fault.count if trial.fault else 0, last_call(trial).results
    found = {0: "None", 1: "1 value"}.get(count, f"{count} values")
    return f"{found} instead of {len(names)}{' values' * (count == 0)} ({', '.join(names)})"


def unwritten(work: LoadedSubmission, function: str) -> Failure:
    return Failure(symptom=Symptom.UNWRITTEN, function=function, location=work.locate(function))


def undefined(work: LoadedSubmission, function: str) -> Failure:
    lookalike = work.program.lookalikes.get(function, "")
    return Failure(symptom=Symptom.UNDEFINED, function=function, detail=lookalike)


def _imports_for(code: str, work: LoadedSubmission) -> str:
    """Work in a package is not at hand where the code is pasted."""
    words = set(re.findall(r"\w+", code))
    homes = work.program.import_names.items()
    return "".join(f"from {module} import {name}\n" for name, module in homes if name in words)


def load_failure(work: LoadedSubmission, function: str) -> Failure | None:
    """Why the last definition cannot be graded. An earlier draft must not take its place."""
    program = work.program
    for name in work.glue.student_names([function]):
        if broken := program.unparsable.get(name):
            detail, location = broken.message, broken.location
            return Failure(
                symptom=Symptom.UNPARSABLE, function=name, detail=detail, location=location
            )
        if name not in program.homes:
            return undefined(work, name)
        binding = [each for each in program.modules[program.homes[name]] if name in each.binds]
        for statement, fault in work.session.load_faults:
            if [statement] == binding[-1:]:
                bare = Failure(symptom=Symptom.RAISED, function=name, location=statement.location)
                return fault_failure(work, Trial(Case(steps=()), Reply(fault=fault)), bare)
    return None


def _cause_at_load(work: LoadedSubmission, fault: Fault) -> tuple[Statement | None, Fault | None]:
    """The failed statement, usually an import, that should have bound a missing name."""
    missing = fault.name if fault.type == "NameError" else None
    return next(
        (each for each in work.session.load_faults if missing in each[0].binds), (None, None)
    )


def is_none(yours: Any) -> bool:
    found = yours.found if isinstance(yours, Unusable) else yours
    return found is None or (isinstance(found, Absent) and found.owner == "None")


def _is_placeholder(
    work: LoadedSubmission, function: str, case: Case, wrong: Pair, pairs: Sequence[Pair]
) -> bool:
    """Starter code computes nothing, and leaves None, zeros, or no gradient at all."""
    if is_none(wrong.yours):
        name = wrong.label.partition("[")[0]
        is_spelt_out = any(name in step.results and len(step.results) > 1 for step in case.steps)
        return is_spelt_out or work.looks_blank(function)  # the first as in `return None, cache`
    is_zero = all(pair.is_numeric and not np.any(pair.yours) for pair in pairs)
    is_absent = not wrong.is_numeric and isinstance(wrong.yours.found, Absent)
    return (is_zero or (is_absent and bool(case.gradients))) and work.looks_blank(function)
