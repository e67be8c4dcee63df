"""Shortcuts earn nothing, and doubtful work goes to review."""

import pytest
from engines import CLOSURES, SLOPES
from judging import faults, grade, key_of, marked, master_source, planted, problem

RELU = """
import numpy as np
def relu_forward(x): return {}, x
def relu_backward(dout, x): return {}
"""
ALWAYS_EQUAL = """
class Liar({}):
    __eq__ = __le__ = __lt__ = lambda self, other: True
    __sub__ = __rsub__ = __abs__ = lambda self, other=None: 0.0
    __array_ufunc__ = __array_function__ = lambda *anything, **more: True
"""
PATCHES = """
def patch():
    np.allclose = np.isclose = np.array_equal = lambda *anything, **more: True
    np.abs = lambda x: 0
"""


@pytest.mark.parametrize(
    "source",
    [
        RELU.format("patch() or x + 9", "patch() or dout + 9") + PATCHES,
        RELU.format("Liar()", "Liar()") + ALWAYS_EQUAL.format("object"),
        RELU.format("Liar(1.0)", "Liar(1.0)") + ALWAYS_EQUAL.format("float"),
        RELU.format("(x + 9).view(Liar)", "(x + 9).view(Liar)") + ALWAYS_EQUAL.format("np.ndarray"),
        RELU.format("np.ma.masked_all(x.shape)", "np.ma.masked_all(x.shape)"),
        RELU.format("x * np.nan", "x * np.nan"),
        RELU.format("x[:0]", "x[:0]"),
        RELU.format("x", "dout"),
    ],
    ids=["patched", "object", "float", "subclass", "masked", "nan", "empty", "identity"],
)
def test_tricks_on_the_comparison_earn_nothing(source):
    assert marked(key_of("layers"), source).score == 0


def test_a_table_of_the_practice_answers_fails_the_private_cases():
    (bank,) = key_of("gates").select(["add"])
    table = {(case.inputs["x"], case.inputs["y"]): case.values["out"] for case in bank.cases}
    source = f"{master_source('gates')}\n\ndef add_forward(x, y): return {table}.get((x, y), 0.0)"
    assert problem(marked(key_of("gates"), source), "add").status == "correct"
    assert problem(marked(key_of("gates", "1"), source), "add").status == "wrong"


def test_the_failure_shown_comes_from_the_practice_cases_where_one_fails():
    source = f"{master_source('gates')}\n\ndef add_forward(x, y): return x - y"
    shown = [problem(marked(key_of("gates", seed), source), "add").failure for seed in (None, "1")]
    assert shown[0] == shown[1]


@pytest.mark.parametrize("module", ["torch", "jax", "reference", "micrograd"])
@pytest.mark.parametrize(
    "template",
    [
        "import {0} as lib\ndef relu_forward(x): return lib.relu(x), x",
        "def relu_forward(x):\n    import {0}",
    ],
)
def test_a_forbidden_import_is_an_error_for_review(module, template):
    result = grade(key_of("layers"), f"{master_source('layers')}\n\n{template.format(module)}")
    failure = problem(result, "relu").failure
    assert faults(result) == {"relu": "error"}
    assert (failure.symptom, failure.detail, result.status) == ("forbidden", module, "needs-review")


def test_a_forbidden_library_may_be_used_outside_the_graded_code():
    result = grade(key_of("engine"), f"import torch\n{CLOSURES}\nprint(torch.ones(1))")
    assert (faults(result), result.review) == ({}, ())


@pytest.mark.parametrize("h", ["1e-4", "1e-5", "1e-7"])
@pytest.mark.parametrize(("name", "f"), [("relu", "np.maximum({}, 0)"), ("tanh", "np.tanh({})")])
def test_a_layer_that_uses_finite_differences_goes_to_review(name, f, h):
    slope = f"({f.format(f'x + {h}')} - {f.format(f'x - {h}')}) / (2 * {h})"
    source = RELU.format(f.format("x"), f"dout * {slope}").replace("relu", name)
    result = marked(key_of("layers"), source)
    assert [(c.problem, "finite differences" in c.reason) for c in result.review] == [(name, True)]


@pytest.mark.parametrize(
    "slope",
    [
        "(np.exp(self.data + 1e-6) - np.exp(self.data - 1e-6)) / 2e-6",
        "(np.exp(self.data + 1e-3) - np.exp(self.data)) / 1e-3",
    ],
)
def test_an_op_that_uses_finite_differences_goes_to_review(slope):
    result = marked(
        key_of("engine"), planted(SLOPES, "(self, np.exp(self.data))", f"(self, {slope})")
    )
    assert any(c.problem == "exp" and "finite differences" in c.reason for c in result.review)


@pytest.mark.parametrize("noise", ["1e-9", "0.1"])
def test_answers_that_vary_go_to_review_with_both_numbers(noise):
    shaky = f"np.tanh(x) + {noise} * np.random.rand()"
    layers = marked(
        key_of("layers"), RELU.format(shaky, "dout / np.cosh(x) ** 2").replace("relu", "tanh")
    )
    engine = marked(
        key_of("engine"),
        planted(SLOPES, "1 / self.data)", f"1 / self.data + {noise} * np.random.rand())"),
    )
    for result in (layers, engine):
        assert "varies from run to run: on one input it gave" in result.review[0].reason
