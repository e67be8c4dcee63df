"""Mistakes in Python rather than in calculus."""

import difflib
import re
import sys
from collections.abc import Callable

import numpy as np

from autograder.cases.case import Case, Verb
from autograder.cases.compare import close
from autograder.cases.failure import is_none
from autograder.diagnosis.evidence.calls import Answer, Calls
from autograder.diagnosis.evidence.failure import ShownFailure
from autograder.diagnosis.evidence.graphs import Graph, Op
from autograder.diagnosis.mistake import Mistake
from autograder.kinds.engine.graph_case import Role
from autograder.kinds.functions.call_case import CallCase
from autograder.kinds.optimizers import OptimizerCase
from autograder.result import Symptom

MODULES = {"np", "numpy", "scipy", "torch", *sys.stdlib_module_names}

UNFINISHED_STUB = Mistake(
    "unfinished-stub",
    "This part is not written yet",
    "Start with the smallest case that you can do by hand. What should come out?",
)


@UNFINISHED_STUB.shows_in(ShownFailure)
def is_still_the_starter_code(shown: ShownFailure) -> bool:
    return shown.failure.symptom is Symptom.UNWRITTEN


RESULT_NOT_RETURNED = Mistake(
    "result-not-returned",
    "The function computes a result but does not return it",
    "What does the caller get when your function reaches its last line?",
)


@RESULT_NOT_RETURNED.shows_in(ShownFailure)
def gives_none(shown: ShownFailure) -> bool:
    """The judge has already told this from starter code, which computes nothing."""
    if shown.trial is None or shown.failure.symptom is not Symptom.FORM:
        return False
    if (fault := shown.trial.fault) and fault.kind == "miscounted":
        return fault.count == 0
    # A node whose gradient is None is still a node.
    results = (x for label, x in shown.trial.yours.items() if x is not None or label.isidentifier())
    return any(map(is_none, results))


MUTATES_ARGUMENT = Mistake(
    "mutates-argument",
    "The function changes something that belongs to its caller",
    "Which of your lines writes into an argument? Does the caller still need the old values?",
)


@MUTATES_ARGUMENT.shows_in(ShownFailure)
def leaves_an_argument_changed(shown: ShownFailure) -> bool:
    return shown.failure.symptom is Symptom.MUTATION


@MUTATES_ARGUMENT.shows_in(Op)
def leaves_its_result_in_an_input(op: Op) -> bool:
    def is_overwritten(graph: Graph) -> bool:
        *before, result = graph.case.node_values
        changed = [graph.values[n] for n in graph.inputs if not close(graph.values[n], before[n])]
        return any(close(value, result) for value in changed)

    alone = [graph for graph in op.wrong_forward if graph.case.role is Role.ALONE]
    return bool(alone) and all(map(is_overwritten, alone))


UNDEFINED_NAME = Mistake(
    "undefined-name",
    "A name is used that has no value there",
    "Which line gives this name its value? Is it spelt the same there, and does it always run?",
)


@UNDEFINED_NAME.shows_in(ShownFailure)
def raises_a_name_error(shown: ShownFailure) -> bool:
    """If a definition failed to load, the mistake lies in that."""
    fault = shown.trial.fault if shown.trial else None
    if fault is None or shown.failure.exception not in ("NameError", "UnboundLocalError"):
        return False
    return not any(fault.name in each.binds for each, _ in shown.work.session.load_faults)


HIDDEN_GLOBAL = Mistake(
    "hidden-global",
    "The function uses a variable that it was not given",
    "Would this function work in an empty notebook? Where could it get that value from instead?",
    refines=("undefined-name",),
)


@HIDDEN_GLOBAL.shows_in(ShownFailure)
def reads_a_variable_that_is_not_there(shown: ShownFailure) -> bool:
    """A missing import, a missing helper and a slip of the keys raise the same error."""
    fault = shown.trial.fault if shown.trial else None
    if fault is None or shown.failure.exception != "NameError" or not (name := fault.name):
        return False
    if name in MODULES or any(name in each.binds for each, _ in shown.work.session.load_faults):
        return False
    code = "\n".join(source.text for source in shown.work.program.sources.values())
    words = re.findall(r"\w+", code)
    is_typo = words.count(name) == 1 and difflib.get_close_matches(name, {*words} - {name}, 1, 0.75)
    return not is_typo and not re.search(rf"(?<![\w.]){name}\(", code)


@HIDDEN_GLOBAL.shows_in(Calls)
def divides_by_the_size_of_other_data(calls: Calls) -> bool:
    needs, modules = set(calls.grader.problem.needs), calls.grader.work.program.modules
    used = (s for statements in modules.values() for s in statements if needs & set(s.needed_by))
    reads_data = any(re.match(r"[\w, ]+=", statement.location.text) for statement in used)
    return reads_data and any(_has_fixed_divisor(calls, size) for size in calls.batch_sizes)


def _has_fixed_divisor(calls: Calls, size: Callable[[Answer], int]) -> bool:
    if not (first := calls.wrong[0]).fits:
        return False
    right, yours = (np.abs(x - first.penalty).sum() for x in (first.right, first.yours))
    divisor = np.round(size(first) * right / yours)
    return bool(1 < divisor < np.inf) and calls.follow(
        lambda a: (a.right - a.penalty) * size(a) / divisor + a.penalty
    )


STATE_IN_GLOBAL = Mistake(
    "state-in-global",
    "A global variable is used in place of the cache or the optimiser's state",
    "One layer or parameter alone works. With two of them, where does each keep what it needs "
    "for later?",
)


@STATE_IN_GLOBAL.shows_in(ShownFailure)
def fails_only_when_two_take_turns(shown: ShownFailure) -> bool:
    def is_interleaved(case: Case) -> bool:
        called = [step.name for step in case.steps if step.verb is Verb.CALL]
        return (
            isinstance(case, CallCase | OptimizerCase)
            and case.is_edge
            and called.count(called[0]) > 1
        )

    return shown.trial is not None and all(is_interleaved(trial.case) for trial in shown.misses)
