"""Each planted bug costs its own problem, gets the right name or none, and can be repeated."""

from dataclasses import replace

import numpy as np
import pytest
from judging import faults, grade, key_of, problem
from planted import SOLUTIONS, plant, printed_by
from planted_mistakes import PLANTED, REPAIRED, UNLISTED

from autograder.diagnosis import naming
from autograder.diagnosis.catalogue import MISTAKES
from autograder.diagnosis.lines import candidates, search

pytestmark = pytest.mark.usefixtures("without_search")

LISTED = [(mistake, bug) for mistake, bugs in PLANTED.items() for bug in bugs]
# One bug in each problem of each solution also shows that no other problem is blamed.
AMONG_THE_OTHERS = {str(bug): bug for _, bug in LISTED}
# The course is left out, since its grading key takes long to build and no other test needs it.
ONE_FOR_EACH_PROBLEM = {x.problem: (mistake, x) for mistake, x in LISTED if x.solution != "course"}


class NoCandidates(candidates.Candidates):
    tokens = larger = factors = rest = staticmethod(list)


def names(result):
    return {p.name: p.mistake for p in result.problems if p.mistake}


def test_every_mistake_is_planted():
    assert {*PLANTED, *REPAIRED} == set(MISTAKES)


@pytest.mark.parametrize("solution", SOLUTIONS)
def test_right_work_gets_no_name(solution):
    assignment, source = SOLUTIONS[solution]
    result = grade(key_of(assignment), source)
    assert (faults(result), names(result)) == ({}, {})


@pytest.mark.parametrize(("mistake", "bug"), LISTED, ids=str)
def test_a_listed_mistake_is_caught_named_and_shown(mistake, bug):
    if bug is AMONG_THE_OTHERS[str(bug)] or bug.key().assignment == "engine":
        result = grade(bug.key(), bug.source)
        assert list(faults(result)) == [bug.problem]
        found = problem(result, bug.problem)
    else:
        found = bug.graded_alone()
    assert found.mistake == mistake

    failure = found.failure
    if failure.graph:
        assert sum(op not in ("variable", "constant") for op, *_ in failure.graph.steps) <= 5
    if mistake != "unfinished-stub":
        assert_repeats(failure, bug.source)


@pytest.mark.parametrize(("mistake", "bug"), ONE_FOR_EACH_PROBLEM.values(), ids=str)
def test_a_grading_key_gives_the_same_name_as_the_practice_key(mistake, bug):
    assert bug.graded_alone(seed="1").mistake == mistake


@pytest.mark.parametrize("mistake", ["no-topological-order", "visited-too-early"])
def test_a_faulty_walk_is_named_whatever_order_a_set_puts_the_children_in(mistake):
    for bug in PLANTED[mistake][:2]:
        assert replace(bug, solution="closures").graded_alone().mistake == mistake


@pytest.mark.parametrize("bug", UNLISTED, ids=str)
def test_an_unlisted_bug_is_caught_and_shown_but_gets_no_false_name(bug, monkeypatch):
    """Of the edits, only those of known mistakes are tried: the general ones take far longer."""
    monkeypatch.setattr(naming, "find_line", search.find_line)
    monkeypatch.setattr(search, "Candidates", NoCandidates)
    result = bug.graded_alone()
    assert result.score < result.max_score
    assert result.mistake is None or bug in REPAIRED.get(result.mistake, ())
    if result.status != "missing":
        assert_repeats(result.failure, bug.source)


def test_a_failure_in_a_generated_network_can_be_repeated():
    two_slots = "kept.reverse(); out = kept[0][0] = np.tanh(x)\n    return out, kept[0]"
    bug = plant(
        "layers.graphs",
        *("out = np.tanh(x)\n    return out, out", two_slots),
        *("dout * (1 - out**2)", "dout * (1 - out[0] ** 2)"),
        *("def tanh_forward", "kept = [[0], [0]]\n\ndef tanh_forward"),
    )
    assert_repeats(problem(grade(bug.key(), bug.source), "graphs").failure, bug.source)


def assert_repeats(failure, source):
    """The pasted code raises the student's error, or prints the student's wrong numbers."""
    try:
        printed = printed_by(source, failure.code)
    except Exception as error:
        # What comes back in the wrong form cannot be unpacked, or has no attributes to print.
        is_misused = failure.symptom == "form" and isinstance(
            error, TypeError | AttributeError | ValueError
        )
        assert is_misused or failure.detail.startswith(type(error).__name__)
        return
    assert failure.symptom != "raised"
    assert printed or failure.symptom == "form"
    for shown in failure.comparisons:
        if shown.wrong or shown.yours.shape != shown.expected.shape:
            yours = np.array(shown.yours.values, dtype=float)
            assert np.isclose(yours[:, None], printed, equal_nan=True).any(axis=1).all()
