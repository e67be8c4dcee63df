"""Work under the wrong name is missing, but the student is told, and the mark is not final."""

import re

import pytest
from engines import CLOSURES
from judging import faults, grade, key_of, master_source, planted, problem

from autograder.report.headlines import headline


def engine(source):
    return grade(key_of("engine"), source)


@pytest.mark.parametrize(
    ("old", "new", "lost", "meant"),
    [
        ("Value", "value", "add", "value"),
        ("Value", "Vaule", "graphs", "Vaule"),
        ("def sgd_step", "def SGDStep", "sgd", "SGDStep"),
        ("def backward", "def backprop", "graphs", "backprop"),
        ("def relu", "def ReLU", "relu", "ReLU"),
        ("__truediv__", "__div__", "div", "__div__"),
    ],
)
def test_a_near_miss_is_named_and_reviewed(old, new, lost, meant):
    result = engine(CLOSURES.replace(old, new))
    assert faults(result)[lost] == "missing"
    assert f"but `{meant}` is" in headline(problem(result, lost))
    assert any(each.problem == lost and meant in each.reason for each in result.review)


def test_the_review_says_what_a_misspelt_class_would_earn():
    source = planted(CLOSURES, "def relu", "def unused").replace("Value", "value")
    result = engine(source)
    assert result.score == 2
    assert result.review[-1].reason == "With value for Value, it would earn 28 points in all."


def test_a_gradient_under_another_name_is_named_though_it_starts_as_a_whole_number():
    result = engine(re.sub(r"\.grad\b", "._grad", CLOSURES).replace("_grad = 0.0", "_grad = 0"))
    assert "has no .grad (it has ._grad instead)" in result.review[-1].reason


def test_a_class_under_quite_another_name_is_reviewed():
    result = engine(CLOSURES.replace("Value", "Node"))
    assert (result.score, result.status) == (2, "needs-review")


@pytest.mark.parametrize("method", ["__radd__", "__rmul__", "__pow__", "exp", "log", "backward"])
def test_a_method_that_is_simply_absent_needs_no_review(method):
    result = engine(f"{CLOSURES}\nValue.__iadd__ = Value.__add__\ndelattr(Value, {method!r})")
    assert faults(result) and result.review == ()


@pytest.mark.parametrize(("name", "is_reviewed"), [("relu_foward", True), ("rnn_forward", False)])
def test_only_a_close_spelling_of_a_function_is_reviewed(name, is_reviewed):
    result = grade(key_of("layers"), master_source("layers").replace("relu_forward", name))
    assert faults(result) == {"relu": "missing"}
    assert bool(result.review) is is_reviewed


def test_an_absent_attribute_is_not_called_none():
    result = engine(CLOSURES.replace(".data", ".value"))
    assert headline(problem(result, "add")) == "`Value` gives no attribute out.data"


def test_a_missing_operator_is_not_charged_to_constants_too():
    source = planted(CLOSURES, "def __sub__(", "def __matmul__(")
    assert faults(engine(source)) == {"sub": "missing"}


def test_a_backward_that_each_node_is_given_counts_as_written():
    source = """
class Value:
    def __init__(self, data):
        self.data, self.grad, self.backward = data, 0.0, lambda: None

    def __add__(self, other):
        out = Value(self.data + other.data)
        def back():
            for node in (self, other):
                node.grad += out.grad
                node.backward()
        out.backward = back
        return out
"""
    assert problem(engine(source), "graphs").mistake == "seed-missing"
