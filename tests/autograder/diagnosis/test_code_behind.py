"""An operator may only call the code that does its work. The fault is then sought in that code."""

import pytest
from declaring import declare
from judging import built, grade, planted, problem
from tensor_engines import OP_CLASSES

PROBLEMS = """
    TensorEngine(points=dict.fromkeys(["add", "sub", "mul", "exp", "graphs"], 1),
                 spellings={"backward": "x.backward(upstream)"}),
    Optimizer("step", call="step(w, dw, rate) -> w", inputs={"w": array("N"), "rate": 0.1}),
"""
SOLUTION = f"""{OP_CLASSES}
def moved(w, dw, rate):
    return w - rate * dw
def step(w, dw, rate):
    return moved(w, dw, rate)
"""


@pytest.fixture(scope="module")
def key(tmp_path_factory):
    return built(declare(tmp_path_factory.mktemp("classes"), PROBLEMS, SOLUTION))


def failure_of(key, name, old, new):
    return problem(grade(key, planted(SOLUTION, old, new)), name).failure


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("exp", "return [g * slope]", "return [g + slope]"),
        ("sub", "return Add()(self, Neg()(other))", "return Add()(other, Neg()(self))"),
        ("graphs", "grads[x] = grads.get(x, 0) + g", "grads[x] = g"),
    ],
)
def test_the_faulty_line_is_found_or_listed(key, name, old, new):
    failure = failure_of(key, name, old, new)
    shown = [failure.location] if failure.line_evidence else failure.suspects
    assert new in [place.text for place in shown]


@pytest.mark.usefixtures("few_tries")
@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("exp", "slope = np.exp(a.data)", "slope = np.cosh(a.data) + 0.37"),
        ("step", "return w - rate * dw", "return w - np.hypot(rate, dw) + 0.37"),
    ],
)
def test_a_line_that_only_calls_more_code_is_not_where_a_value_turns_wrong(key, name, old, new):
    failure = failure_of(key, name, old, new)
    assert failure.line_evidence is None
    assert new in [place.text for place in failure.suspects]


@pytest.mark.usefixtures("few_tries")
def test_a_rule_that_is_too_long_to_list_is_shown_whole(key):
    long = "slope = np.cosh(a.data)" + "\n        slope = slope + 0.37" * 6
    failure = failure_of(key, "exp", "slope = np.exp(a.data)", long)
    assert (failure.line_evidence, failure.suspects) == (None, ())
    assert "slope = np.cosh(a.data)" in [text.strip() for _, text in failure.listing.lines]


@pytest.mark.usefixtures("few_tries")
def test_the_class_of_a_right_op_is_not_edited_to_suit_a_wrong_one(key):
    failure = failure_of(key, "sub", "Add()(self, Neg()(other))", "Add()(self, other)")
    assert {x.text for x in (failure.location, *failure.suspects)} <= {
        "def __sub__(self, other):",
        "return Add()(self, other)",
    }
