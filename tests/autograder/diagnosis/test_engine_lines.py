"""The faulty line of an engine, whose rules run long after the ops that made them."""

import pytest
from engines import CLOSURES, PATHS, SLOPES
from judging import grade, key_of, planted, problem

from autograder.diagnosis.lines.trying import RepairTester

WALK = "for node in reversed(order):\n            node.push()"
BREADTH_FIRST = """queue = [self]
        for node in queue:
            node.push()
            queue += [child for child in node.children if child not in queue]"""


@pytest.mark.parametrize(
    ("name", "old", "new", "text", "mistake"),
    [
        ("pow", "self.data ** (k - 1)", "self.data ** k - 1", "self.grad += k", None),
        ("mul", "+= self.data * out.grad", "+= math.hypot(self.data, 3)", "other.grad +=", None),
        ("graphs", "        self.grad = 1.0\n", "", "for node in reversed", "seed-missing"),
        ("graphs", WALK, BREADTH_FIRST, "for node in queue", "visited-too-early"),
    ],
)
def test_the_line_is_found(name, old, new, text, mistake):
    found = problem(grade(key_of("engine"), planted(CLOSURES, old, new)), name)
    assert found.failure.line_evidence not in (None, "raised")
    assert found.failure.location.text.startswith(text)
    assert mistake in (None, found.mistake)


def test_an_endless_recursion_gets_no_edit_that_would_hang(monkeypatch):
    trials, run = [], RepairTester.run
    monkeypatch.setattr(RepairTester, "run", lambda *args: trials.append(run(*args)) or trials[-1])
    source = planted(CLOSURES, "return other + (-self)", "return other - self")
    found = problem(grade(key_of("engine"), source), "constants")
    assert found.failure.location.text == "return other - self"
    assert trials and not any(trial.is_fatal for trial in trials)


def test_an_engine_that_overwrites_everywhere_is_shown_one_such_line():
    result = grade(key_of("engine"), CLOSURES.replace("grad +=", "grad ="))
    assert {p.mistake for p in result.problems if p.failure} == {"grad-overwrite"}
    found = problem(result, "graphs")
    assert found.failure.line_evidence == "partial-edit"
    assert "+=" in found.repair.after and "+=" not in found.failure.location.text


def test_a_rule_that_is_written_in_backward_is_searched_too():
    found = problem(grade(key_of("engine"), planted(PATHS, "up / a.data", "up * a.data")), "log")
    assert found.failure.location.text == "a.backward(up * a.data)"


@pytest.mark.usefixtures("few_tries")
def test_an_op_that_only_calls_a_helper_is_not_blamed_for_it():
    source = planted(SLOPES, "(a, b.data), (b, a.data)", "(a, a.data), (b, b.data)")
    assert problem(grade(key_of("engine"), source), "mul").failure.line_evidence is None


@pytest.mark.usefixtures("few_tries")
def test_a_helper_of_the_traversal_is_not_taken_for_a_rule():
    found = problem(grade(key_of("engine"), planted(CLOSURES, "visit(self)", "")), "graphs")
    assert (found.mistake, found.failure.line_evidence) == (None, None)
