"""The faulty line of an engine, whose rules run long after the ops that made them."""

import re

import pytest
from engines import CLOSURES
from judging import grade, key_of, planted, problem

WALK = "for node in reversed(order):\n            node.push()"
BREADTH_FIRST = """queue = [self]
        for node in queue:
            node.push()
            queue += [child for child in node.children if child not in queue]"""


@pytest.mark.parametrize(
    ("name", "old", "new", "text", "mistake"),
    [
        ("pow", "out.push = push  # pow", "out.rule = push", "out.rule =", "rule-not-attached"),
        ("pow", "self.data ** (k - 1)", "self.data ** k - 1", "self.grad += k", None),
        ("exp", "Value(math.exp(self.data), (self,))", "Value(math.exp(self.data))", "out =", None),
        ("exp", "+= out.data * out.grad", "+= out * out.grad", "self.grad +=", "node-for-number"),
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


def test_an_engine_that_overwrites_everywhere_is_shown_one_such_line():
    found = problem(grade(key_of("engine"), re.sub(r"grad \+=", "grad =", CLOSURES)), "graphs")
    assert found.failure.line_evidence == "partial-edit"
    assert "+=" in found.repair.after and "+=" not in found.failure.location.text
