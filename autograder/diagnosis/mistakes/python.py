"""Mistakes in Python rather than in calculus."""

import difflib
import re
import sys
from collections.abc import Callable

import numpy as np

from autograder.diagnosis.arrays import close
from autograder.diagnosis.evidence.batch import batch_sizes
from autograder.diagnosis.evidence.calls import Answer, Calls
from autograder.diagnosis.evidence.faults import Complaint
from autograder.diagnosis.evidence.graphs import Graph, Op
from autograder.diagnosis.mistake import Mistake
from autograder.result import Symptom

MODULES = {"np", "numpy", "scipy", "torch", *sys.stdlib_module_names}

UNFINISHED_STUB = Mistake(
    "unfinished-stub",
    "This part is not written yet",
    "Start with the smallest case that you can do by hand. What should come out?",
)


@UNFINISHED_STUB.shows_in(Complaint)
def is_still_the_starter_code(complaint: Complaint) -> bool:
    return complaint.failure.symptom is Symptom.UNWRITTEN


RESULT_NOT_RETURNED = Mistake(
    "result-not-returned",
    "The function computes a result but does not return it",
    "What does the caller get when your function reaches its last line?",
)


@RESULT_NOT_RETURNED.shows_in(Complaint)
def gives_none(complaint: Complaint) -> bool:
    """The judge has already told this from starter code, which computes nothing."""
    failure = complaint.failure
    is_whole_result = re.fullmatch(r"None( instead of .*| for \w+)?", failure.detail)
    return failure.symptom is Symptom.FORM and bool(is_whole_result)


MUTATES_ARGUMENT = Mistake(
    "mutates-argument",
    "The function changes something that belongs to its caller",
    "Which of your lines writes into an argument, and who else is holding it?",
)


@MUTATES_ARGUMENT.shows_in(Complaint)
def leaves_an_argument_changed(complaint: Complaint) -> bool:
    return complaint.failure.symptom is Symptom.MUTATION


@MUTATES_ARGUMENT.shows_in(Op)
def leaves_its_result_in_an_input(op: Op) -> bool:
    def is_overwritten(graph: Graph) -> bool:
        first = graph.run.wrong_values[0]
        return first in graph.run.inputs and close(
            graph.run.traced.values[first], graph.case.values[-1]
        )

    alone = [Graph(run) for run in op.exam.forward_misses]
    return bool(alone) and all(map(is_overwritten, alone))


HIDDEN_GLOBAL = Mistake(
    "hidden-global",
    "The function uses a variable that it was not given",
    "Would this function work in an empty notebook? Where could it get that value from instead?",
)


@HIDDEN_GLOBAL.shows_in(Complaint)
def reads_a_variable_that_is_not_there(complaint: Complaint) -> bool:
    """A missing import, a missing helper and a slip of the keys raise the same error."""
    missing = re.fullmatch(r"NameError: name '(\w+)' is not defined", complaint.failure.detail)
    if not missing or missing[1] in MODULES:
        return False
    name, code = missing[1], "\n".join(s.text for s in complaint.bench.program.sources.values())
    words = re.findall(r"\w+", code)
    is_typo = words.count(name) == 1 and difflib.get_close_matches(name, {*words} - {name}, 1, 0.75)
    return not is_typo and not re.search(rf"(?<![\w.]){name}\(", code)


@HIDDEN_GLOBAL.shows_in(Calls)
def divides_by_the_size_of_other_data(calls: Calls) -> bool:
    needs, modules = set(calls.exam.bank.needs), calls.exam.bench.program.modules
    used = (s for statements in modules.values() for s in statements if needs & set(s.needed_by))
    reads_data = any(re.match(r"[\w, ]+=", statement.location.text) for statement in used)
    return reads_data and any(_has_fixed_divisor(calls, size) for size in batch_sizes(calls))


def _has_fixed_divisor(calls: Calls, size: Callable[[Answer], int]) -> bool:
    first = calls.wrong[0]
    right, yours = (np.abs(x - first.penalty).sum() for x in (first.right, first.yours))
    divisor = round(size(first) * right / yours)
    return divisor > 1 and calls.follow(
        lambda a: (a.right - a.penalty) * size(a) / divisor + a.penalty
    )
