"""A problem that calls a faulty one keeps its points, and is told the truth about why."""

import pytest
from declaring import declare
from judging import built, faults, grade, marked, planted, problem

SOLUTION = """
def scale_forward(x, w, state):
    state["mean"] = 0.5 * state["mean"] + 0.5 * x.mean(axis=0)
    return x * w, {"x": x, "w": w}

def scale_backward(dout, cache):
    return dout * cache["w"], (dout * cache["x"]).sum(axis=0)

def scale_backward_alt(dout, cache):
    return cache["w"] * dout, np.einsum("nd,nd->d", dout, cache["x"])

def cube_forward(x):
    return x**3, x

def cube_backward(dout, cache):
    return 3 * cache**2 * dout

def block_forward(x, w, state):
    a, first = scale_forward(x.T, w, state)
    b, second = cube_forward(a)
    return b.T, (first, second)

def block_backward(dout, cache):
    dx, dw = scale_backward(cube_backward(dout.T.copy(), cache[1]), cache[0])
    return dx.T, dw
"""
PROBLEMS = """
    Layer("alt", forward="scale_forward(x, w, state) -> out, cache",
          backward="scale_backward_alt(dout, cache) -> dx, dw", forward_is_given=True,
          inputs=(given := {"x": array("N D"), "w": array("D"), "state": {"mean": array("D")}})),
    Layer("scale", forward="scale_forward(x, w, state) -> out, cache, state['mean']",
          backward="scale_backward(dout, cache) -> dx, dw", inputs=given),
    Layer("cube", forward="cube_forward(x) -> out, cache",
          backward="cube_backward(dout, cache) -> dx", inputs={"x": array("N D")}),
    Layer("block", forward="block_forward(x, w, state) -> out, cache, state['mean']",
          backward="block_backward(dout, cache) -> dx, dw", inputs=given | {"x": array("D N")})"""

CALLS_ALT = ("= scale_backward(", "= scale_backward_alt(")
NO_ALT = ("def scale_backward_alt", "def unused")
UNWRITTEN_ALT = ('return cache["w"] * dout, np.einsum("nd,nd->d", dout, cache["x"])', "pass")
WRONG_ALT = ("nd,nd->d", "nd,md->d")
WRONG_STATE = ("0.5 * x.mean", "0.4 * x.mean")
WRONG_CUBE = ("3 * cache**2", "2 * cache**2")
WRONG_BLOCK = ("dout.T.copy()", "2 * dout.T")


@pytest.fixture(scope="module")
def key(tmp_path_factory):
    return built(declare(tmp_path_factory.mktemp("block"), PROBLEMS, SOLUTION))


def changed(source, *changes):
    for old, new in changes:
        source = planted(source, old, new)
    return f"import numpy as np\n{source}"


def excuses(result, name):
    return [x.subject for x in problem(result, name).remarks if x.kind == "excused"]


@pytest.mark.parametrize(
    ("changes", "charged", "excuse"),
    [
        ([UNWRITTEN_ALT, WRONG_CUBE], ["alt", "cube"], "cube"),
        ([NO_ALT, WRONG_STATE], ["alt", "scale"], "scale"),
        ([CALLS_ALT, WRONG_ALT], ["alt"], "alt"),
        ([CALLS_ALT, WRONG_STATE], ["scale"], "scale"),
    ],
)
def test_a_caller_may_use_either_of_two_backward_passes(key, changes, charged, excuse):
    result = marked(key, changed(SOLUTION, *changes))
    assert (list(faults(result)), result.review) == (charged, ())
    assert excuses(result, "block") == [excuse]


def test_a_callers_own_bug_is_charged_though_a_second_backward_pass_is_unwritten(key):
    result = grade(key, changed(SOLUTION, UNWRITTEN_ALT, WRONG_BLOCK))
    assert faults(result) == {"alt": "unfinished", "block": "wrong"}
    block = problem(result, "block")
    assert (block.score, block.failure.symptom, result.review) == (0.5, "gradient", ())


def test_only_the_problems_that_break_a_caller_are_named(key):
    in_place = ("return 3 * cache**2 * dout", "dout *= 3 * cache**2; return dout")
    result = marked(key, changed(SOLUTION, in_place, WRONG_STATE))
    assert (list(faults(result)), excuses(result, "block")) == (["scale", "cube"], ["scale"])


def test_a_wrong_shape_is_not_hidden_by_a_bug_in_the_function_that_is_called(key):
    columns = [
        ("scale_forward(x.T, w, state)", "scale_forward(x.T, w[None], state)"),
        ("return dx.T, dw", "return dx.T, dw.sum(axis=0, keepdims=True)"),
        ('dout * cache["w"],', 'dout / cache["w"],'),
    ]
    result = marked(key, changed(SOLUTION, *columns))
    assert (problem(result, "block").status, problem(result, "block").score) == ("blocked", 0.5)


SHARED = """
def make_total():
    def total(values):
        result = 0
        for value in values:
            result += value
        return result
    return total

total = make_total()

class Norm:
    def __init__(self, power):
        self.power = power

    def loss(self, w):
        return total(w**self.power), self.power * w ** (self.power - 1)
"""
SHARED_PROBLEMS = """*(
    Loss(f"power{n}", setup="Norm(power) -> norm", call="norm.loss(w) -> loss, dw",
         inputs={"power": n, "w": array("D")}) for n in (2, 4))"""


@pytest.mark.parametrize(
    ("change", "charged", "helper"),
    [
        (("(self.power - 1)", "(self.power + 1)"), ["power2"], "Norm.loss"),
        (("w ** (self.power - 1)", "np.cumsum(np.cos(w))"), ["power2", "power4"], "Norm.loss"),
        (("self.power = power", "self.power = power + 1"), ["power2"], "Norm.__init__"),
        (("result += value", "result = value"), ["power2"], "make_total.<locals>.total"),
    ],
)
def test_of_several_shared_functions_the_faulty_one_is_named(tmp_path, change, charged, helper):
    key = built(declare(tmp_path, SHARED_PROBLEMS, SHARED))
    result = marked(key, changed(SHARED, change))
    assert list(faults(result)) == charged
    assert [x.subject for x in problem(result, "power2").remarks if x.kind == "helper"] == [helper]


SQUARE = """
def square_forward(x):
    return x * x, x

def square_backward(dout, cache):
    return 2 * cache * dout
"""
SQUARE_PROBLEM = """
    Layer("square", forward="square_forward(x) -> out, cache",
          backward="square_backward(dout, cache) -> dx", inputs={"x": array("N D")})"""


@pytest.mark.parametrize(("slope", "score"), [("2 * cache", 0.5), ("3 * cache", 0)])
def test_a_second_forward_pass_that_crashes_does_not_cost_the_backward_half(tmp_path, slope, score):
    key = built(declare(tmp_path, SQUARE_PROBLEM, SQUARE))
    only_small = ("x * x", "(x * x).ravel()[:6].reshape(x.shape)")
    source = changed(SQUARE, only_small, ("2 * cache", slope))
    square = problem(marked(key, source), "square")
    assert (square.score, square.remarks) == (score, ())
