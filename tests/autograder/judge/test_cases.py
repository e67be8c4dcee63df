"""The cases of an instructor's own assignment catch what only shows at an edge."""

import math

import numpy as np
import pytest
from declaring import declare
from engines import CLOSURES
from judging import built, faults, grade, key_of, marked, master_source, planted, problem

from autograder.cases.case import Case, read_step
from autograder.cases.trial import Trial
from autograder.report.terminal import problem_text
from autograder.sandbox import Reply

SOLUTION = """
import numpy as np

def scale_forward(x, g):
    return x * g, (x, g)

def scale_backward(dout, cache):
    x, g = cache
    return dout * g, (dout * x).sum(axis=0)

def momentum(w, dw, state, rate):
    state["v"] = 0.5 * state.get("v", 0) + dw
    return w - rate * state["v"], state
"""
PROBLEMS = """
    Layer("scale", forward="scale_forward(x, g) -> out, cache",
          backward="scale_backward(dout, cache) -> dx, dg",
          inputs={"x": array("N D"), "g": array("D")}%s),
    Optimizer("momentum", call="momentum(w, dw, state, rate) -> w, state",
              inputs={"w": array("A B"), "state": {}, "rate": number(0.1, 0.3)}),
"""


def key_for(folder, solution=SOLUTION, more="", seed=None, settings=""):
    folder.mkdir(exist_ok=True)
    return built(declare(folder, PROBLEMS % more, solution, settings), seed)


@pytest.fixture(scope="module")
def key(tmp_path_factory):
    return key_for(tmp_path_factory.mktemp("hw"), seed="secret")


@pytest.mark.parametrize(
    ("name", "edits"),
    [
        ("scale", ["return x * g,", "return x * g if len(x) > 1 else x,"]),
        ("scale", ["(dout * x).sum(axis=0)", "(dout * x).squeeze().sum(axis=0)"]),
        ("scale", ["return dout * g,", "return dout * (x * g) / x,"]),
        (
            "scale",
            [
                *("    return x * g,", "    global kept\n    kept = x, g\n    return x * g,"),
                *("x, g = cache", "x, g = kept"),
            ],
        ),
        ("momentum", ["    return w -", "    rows, columns = w.shape\n    return w -"]),
        (
            "momentum",
            [
                'state["v"] = 0.5 * state.get("v", 0) + dw',
                'global v\n    v = state["v"] = 0.5 * v + dw if state else dw',
            ],
        ),
    ],
    ids=["one row", "squeeze", "zero", "global cache", "vector", "global state"],
)
def test_a_bug_that_ordinary_inputs_hide_costs_its_own_problem(key, name, edits):
    source = SOLUTION
    for old, new in zip(edits[::2], edits[1::2], strict=True):
        source = planted(source, old, new)
    assert list(faults(marked(key, source))) == [name]


@pytest.mark.parametrize(
    ("number", "is_right"),
    [(2.0, True), (2.00001, True), (2.001, False), (math.nan, False), (math.inf, False)],
)
def test_a_plain_number_is_judged_as_an_array_of_it_is(number, is_right):
    case = Case(steps=(read_step(["out"]),), values={"out": 2.0})
    for reading in (number, np.array(number)):
        assert Trial(case, Reply(readings=[reading])).is_right is is_right


def test_the_solution_passes_the_same_edges(key):
    assert faults(marked(key, SOLUTION)) == {}


def test_a_size_is_never_1_if_the_declaration_excludes_it(tmp_path):
    key = key_for(tmp_path, more=', sizes={"N": (2, 4)}')
    source = planted(SOLUTION, "return x * g,", "return x * g if len(x) > 1 else x,")
    assert faults(marked(key, source)) == {}


def test_a_float32_solution_makes_a_key_that_both_precisions_pass(tmp_path):
    single = planted(SOLUTION, "return x * g,", "return np.float32(x) * np.float32(g),")
    key = key_for(tmp_path, single)
    assert faults(marked(key, single)) == faults(marked(key, SOLUTION)) == {}
    assert faults(marked(key, planted(single, "dout * g,", "dout * g * 1.001,"))) != {}


@pytest.mark.parametrize(("settings", "score"), [("", 1.9), ("shape_cost=0", 2)])
def test_an_extra_axis_of_length_1_costs_a_tenth_unless_waived(tmp_path, settings, score):
    source = planted(SOLUTION, "axis=0", "axis=0, keepdims=True")
    assert marked(key_for(tmp_path, settings=settings), source).score == score


@pytest.mark.parametrize("way_out", ["print(seen)", "raise ValueError(seen)"])
def test_feedback_holds_no_input_but_those_of_the_case_shown(key, way_out):
    private = key.problems[0].cases[-1].inputs["g"].tolist()
    spy = f"seen.append(g.tolist())\n    if g.tolist() == {private}:\n        {way_out}"
    source = "seen = []\n" + planted(
        SOLUTION, "return x * g,", f"{spy}\n        return x, (x, g)\n    return x * g,"
    )
    shown = problem_text(problem(grade(key, source), "scale"))
    others = [str(case.inputs["g"].tolist()) for case in key.problems[0].cases]
    assert str(private) in shown
    assert not [each for each in others if each != str(private) and each in shown]


@pytest.mark.parametrize(
    "call", ["gradient(params=params, X=%s, Y=%s)", "gradient(params, X_batch=%s, Y_batch=%s)"]
)
def test_a_training_loop_may_call_gradient_by_name(call):
    source = planted(
        master_source("network"),
        "gradient(params, X[:, batch], Y[:, batch])",
        call % ("X[:, batch]", "Y[:, batch]"),
    )
    assert faults(marked(key_of("network"), source)) == {}


def test_an_op_in_the_table_needs_nothing_more_to_be_graded(tmp_path):
    sine = """
    def sin(self):
        out = Value(math.sin(self.data), (self,))
        def push():
            self.grad += math.cos(self.data) * out.grad
        out.push = push
        return out

    def exp(self):"""
    source = planted(CLOSURES, "\n    def exp(self):", sine)
    points = dict.fromkeys(["add", "mul", "sin", "graphs"], 1)
    key = built(declare(tmp_path, f"Engine(points={points})", source))
    assert faults(marked(key, source)) == {}
    assert faults(marked(key, planted(source, "+= math.cos", "+= -math.cos"))) == {"sin": "wrong"}
