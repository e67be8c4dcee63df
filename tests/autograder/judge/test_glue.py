"""Work that is reached through an instructor's glue is named, and blamed, as the student's own."""

import subprocess
import sys

import pytest
from declaring import declare
from judging import built, faults, grade, marked, planted, problem
from tensor_engines import OP_CLASSES

from autograder.assignment.glue import Glue
from autograder.program import Source
from autograder.release.check_cells import with_checks
from autograder.report.headlines import headline

PROBLEMS = """
    Layer("square", forward="square(x) -> out, layer", backward="back(dout, layer) -> dx",
          inputs={"x": array("N")}),
    Layer("twice", forward="twice(x) -> out, layer", backward="twice_back(dout, layer) -> dx",
          inputs={"x": array("N")}),
    Optimizer("step", call="step(w, dw, rate) -> w", inputs={"w": array("N"), "rate": 0.1}),
"""
GLUE = """import student
def square(x):
    layer = student.Square()
    return layer.forward(x), layer
def back(dout, layer):
    return layer.backward(dout)
def twice(x):
    layer = student.Chain(student.Square(), student.Square())
    return layer.forward(x), layer
def twice_back(dout, layer):
    return layer.backward(dout)
def step(w, dw, rate):
    student.descend(w, dw, rate)
    return w
"""
SOLUTION = """
def square(x):
    return x * x
class Square:
    def forward(self, x):
        self.x = x
        return square(x)
    def backward(self, dout):
        return 2 * self.x * dout
class Chain:
    def __init__(self, first, second):
        self.first, self.second = first, second
    def forward(self, x):
        return self.second.forward(self.first.forward(x))
    def backward(self, dout):
        return self.first.backward(self.second.backward(dout))
def descend(w, dw, rate):
    w -= rate * dw
"""
NO_TWO = planted(SOLUTION, "2 * self.x", "self.x")


@pytest.fixture(scope="module")
def key(tmp_path_factory):
    folder = tmp_path_factory.mktemp("glued")
    return built(declare(folder, PROBLEMS, SOLUTION, "glue='glue.py'", glue=GLUE))


def test_a_failure_points_at_the_students_method(key):
    failure = problem(grade(key, NO_TWO), "square").failure
    assert (failure.function, failure.location.line) == ("Square.backward", 9)


def test_a_problem_that_uses_a_faulty_class_is_blocked_and_reviewed(key):
    result = grade(key, planted(SOLUTION, "2 * self.x * dout", "dout"))
    assert faults(result) == {"square": "wrong", "twice": "blocked"}
    assert [concern.problem for concern in result.review] == ["twice"]


def test_pasted_glue_does_not_replace_a_helper_of_the_same_name(key):
    failure = problem(grade(key, NO_TWO), "square").failure
    script = f"{NO_TWO}\n{failure.code}"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    printed = [float(word) for word in done.stdout.strip("[]\n").split()]
    assert printed == pytest.approx(failure.comparisons[0].yours.values)


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ("w = w - rate * dw", "wrong"),
        ("pass", "unfinished"),
        ("raise Exception('Not implemented!')", "unfinished"),
        ("raise NotImplemented", "unfinished"),
        ("raise Exception('bad rate')", "error"),
    ],
)
def test_only_unwritten_work_is_called_unfinished(key, body, status):
    assert faults(grade(key, planted(SOLUTION, "w -= rate * dw", body))) == {"step": status}


def test_a_frameworks_class_of_the_same_name_is_no_rival(key):
    other = "import torch.nn as nn\nclass Square(nn.Module):\n    def forward(s, x): return x**2"
    result = grade(key, {"hw.py": SOLUTION, "a_torch_part.py": other})
    assert (faults(result), result.review) == ({}, ())


def test_a_check_follows_its_classes_whatever_their_methods_are_called(key):
    texts = ["class Square:\n def f(s): 1", "def descend(): 1", "class Chain:\n def f(s): 1"]
    master = [Source(file="hw.ipynb", cell=n, text=text) for n, text in enumerate(texts, 1)]
    checks = [cell.source for cell in with_checks([], master, key)[1:]]
    assert checks == ['check("square")', 'check("step")', 'check("twice")']


SHARED_METHOD = """
    Layer("scale", points=4, setup="Scale() -> layer", forward="layer.forward(x) -> out",
          backward="layer.backward(dout) -> dx, layer.dw",
          inputs={"x": array("N"), "layer.w": array("N")}),
    Function("adds_up", setup=["Scale() -> layer", "layer.forward(x)"],
             call="backward_twice(layer, dout) -> dw",
             inputs={"x": array("N"), "layer.w": array("N"), "dout": array("N")}),
    Function("predict", call="predict(x) -> y", inputs={"x": array("N")}),
"""
TWICE = """import student
def backward_twice(layer, dout):
    layer.backward(dout)
    layer.backward(dout)
    return layer.dw
"""
SCALE = """
class Scale:
    def __init__(self):
        self.w, self.dw = 3.0, 0.0
    def forward(self, x):
        self.x = x
        return x * self.w
    def backward(self, dout):
        self.dw += dout * self.x
        return dout * self.w
def predict(x):
    return np.tanh(Scale().forward(x))
"""


@pytest.fixture(scope="module")
def scale_key(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scale")
    return built(declare(folder, SHARED_METHOD, SCALE, "glue='glue.py'", glue=TWICE))


def scale_graded(key, *edits):
    source = SCALE
    for old, new in edits:
        source = planted(source, old, new)
    return grade(key, f"import numpy as np\n{source}")


def test_a_method_that_two_problems_test_costs_the_one_that_declares_it(scale_key):
    assert faults(scale_graded(scale_key, ("dout * self.x", "dout + self.x"))) == {"scale": "wrong"}


def test_nothing_stands_in_for_the_method_behind_a_problems_glue(scale_key):
    result = scale_graded(scale_key, ("self.dw += dout * self.x", "raise NotImplementedError"))
    assert faults(result) == {"scale": "unfinished", "adds_up": "unfinished"}


def test_a_bug_in_a_method_that_never_ran_hides_no_other_bug(scale_key):
    result = scale_graded(scale_key, ("self.dw +=", "self.dw ="), ("np.tanh", "np.sin"))
    assert (faults(result), result.review) == ({"adds_up": "wrong", "predict": "wrong"}, ())


CARRIED = """
    TensorEngine(points={"add": 1, "mul": 1, "graphs": 1},
                 spellings={"backward": "x.backward(upstream)"}),
    Function("total", call="total_value(x) -> out", inputs={"x": array("N")}),
"""
UNWRAPS = """import student
def total_value(x):
    return student.total(student.Tensor(x)).numpy()
"""
WITH_TOTAL = f"""{OP_CLASSES}
def total(x):
    return Tensor(x.data.sum())
"""
STUB = "raise NotImplementedError"


@pytest.fixture(scope="module")
def carried_key(tmp_path_factory):
    folder = tmp_path_factory.mktemp("carried")
    return built(declare(folder, CARRIED, WITH_TOTAL, "glue='glue.py'", glue=UNWRAPS))


@pytest.mark.parametrize(
    ("total", "mul", "status"),
    [(STUB, STUB, "unfinished"), ("return Tensor(x.data.max())", "return a - b", "wrong")],
)
def test_a_class_that_only_carries_the_numbers_blocks_nothing(carried_key, total, mul, status):
    source = planted(WITH_TOTAL, "return Tensor(x.data.sum())", total)
    result = marked(carried_key, planted(source, "return a * b", mul))
    assert (faults(result), result.review) == ({"mul": status, "total": status}, ())
    assert problem(result, "total").failure.function == "total"


@pytest.mark.parametrize(
    ("line", "name", "said"),
    [
        ("return a * b", "mul", "`Mul.compute` is not written yet ({})"),
        ("grads = {out: upstream}", "graphs", "`backprop` is not written yet ({})"),
        ("return Mul()(self, other)", "mul", "`Tensor.__mul__` is not written yet"),
    ],
)
def test_the_stub_is_named_and_not_the_code_that_calls_it(carried_key, line, name, said):
    found = problem(marked(carried_key, planted(WITH_TOTAL, line, STUB)), name)
    assert (headline(found), found.failure.location.text) == (
        said.format(found.failure.location),
        STUB,
    )


@pytest.mark.parametrize(
    ("body", "last"),
    [
        ("t = student.Tensor(x); out = student.total(t); return out.numpy()", ("total", "numpy")),
        ("return student.Tensor(x).exp().numpy()", ("Tensor", "exp")),
        ("op = student.Mul(); return op(student.Tensor(x)).numpy()", ("Mul", None)),
        ("x.backward(); return x.grad.numpy()", (None, "backward")),
    ],
)
def test_a_method_belongs_to_what_made_its_object(body, last):
    assert Glue(f"import student\ndef run(x):\n    {body}").calls("run")[0] == last
