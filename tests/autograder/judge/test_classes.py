"""Layer classes, several outputs and random layers, declared with no glue."""

import json
import subprocess
import sys

import pytest
from declaring import declare
from judging import built, faults, grade, key_of, marked, planted, problem
from layer_classes import CLOSING, INHERITING, MASTER
from student_repos import write

from autograder.errors import UserError


def graded(source):
    return marked(key_of("modules"), source)


def master_with(file, *edits):
    text = MASTER[f"nn/{file}.py"]
    for old, new in zip(edits[::2], edits[1::2], strict=True):
        text = planted(text, old, new)
    return MASTER | {f"nn/{file}.py": text}


@pytest.mark.parametrize("source", [MASTER, INHERITING, CLOSING], ids=["master", "base", "closure"])
def test_right_work_earns_full_marks(source):
    result = graded(source)
    assert (faults(result), result.review) == ({}, ())


REVERSED_IN_PLACE = "self.layers.reverse() or self.layers"
STALE_MASK = ["self.p = p", "self.p, self.mask = p, 1", " if self.training else dout", ""]


@pytest.mark.parametrize(
    ("name", "edits", "status", "share", "method"),
    [
        ("linear", ["sum(axis=0)", "mean(axis=0)"], "wrong", 0.5, "backward"),
        ("linear", [" + self.b\n", "\n"], "wrong", 0.5, "forward"),
        ("linear", ["self.db = dout", "db = dout"], "wrong", 0.5, "backward"),
        ("linear", ["self.x = x", "Linear.x = x"], "wrong", 0.5, "backward"),
        ("linear", ["self.x = x", "raise NotImplementedError"], "unfinished", 0, "forward"),
        ("linear", ["def backward", "def backwards"], "missing", 0.5, "backward"),
        ("tanh", ["out**2", "out"], "wrong", 0.5, "backward"),
        ("layernorm", [" + self.eps)", ") + self.eps"], "wrong", 0, "forward"),
        ("lstm", ["dcell = dnext_c + ", "dcell = "], "wrong", 0.5, "backward"),
        ("lstm", ["squashed, next_c", "squashed, squashed"], "wrong", 0.5, "forward"),
        ("sequential", ["reversed(self.layers)", "self.layers"], "error", 0.5, "backward"),
        ("linear", ["self.x = x", "self.x = getattr(self, 'x', x)"], "wrong", 0.5, "backward"),
        ("linear", ["sum(axis=0)", "sum(axis=0); self.b -= self.db"], "wrong", 0.5, "forward"),
        ("sequential", ["reversed(self.layers)", REVERSED_IN_PLACE], "error", 0.5, "forward"),
        ("dropout", STALE_MASK, "wrong", 0.5, "backward"),
        ("dropout", [">= self.p", "< self.p"], "wrong", 0.5, "forward"),
        ("dropout", [">= self.p", ">= self.p * 0.9"], "wrong", 0.5, "forward"),
        ("dropout", [">= self.p", ">= self.p - self.p"], "wrong", 0.5, "forward"),
        ("dropout", [" / (1 - self.p)", ""], "wrong", 0.5, "forward"),
        ("dropout", ["random(x.shape)", "random(x.shape[1])"], "wrong", 0.5, "forward"),
        ("dropout", ["np.random.", "np.random.RandomState(0)."], "wrong", 0.5, "forward"),
        ("dropout", ["x * self.mask", "np.maximum(x, 0) * self.mask"], "wrong", 0.5, "forward"),
        ("dropout", ["if not self.training", "if False"], "wrong", 0.5, "forward"),
        ("dropout", ["dout * self.mask", "self.forward(dout)"], "wrong", 0.5, "backward"),
        ("dropout", ["dout * self.mask", "dout * (self.mask > 0)"], "wrong", 0.5, "backward"),
        ("dropout", ["if not self.training", "if True", " * self.mask if", " if"], "wrong", 0, ""),
    ],
)
def test_a_bug_costs_its_own_problem_alone(name, edits, status, share, method):
    result = graded(master_with(name, *edits))
    found = problem(result, name)
    assert faults(result) == {name: status}
    assert found.score == share * found.max_score
    assert found.failure.function.endswith(method)


ON_TANH = (
    *("import numpy as np", "import numpy as np\nfrom .tanh import Tanh"),
    *("squashed = np.tanh(next_c)", "self.last = Tanh(); squashed = self.last.forward(next_c)"),
    *("dnext_h * o * (1 - squashed**2)", "self.last.backward(dnext_h * o)"),
)


@pytest.mark.parametrize(
    ("in_tanh", "in_lstm", "status"),
    [
        (("dout * (1 - self.out**2)", "dout"), (), None),  # the slopes of its forward pass stand in
        (("np.tanh(x)", "np.tanh(-x)"), (), None),  # one edit puts it right
        (("dout * (1 - self.out**2)", "dout"), ("dcell * f\n", "dcell\n"), "blocked"),
    ],
)
def test_a_layer_that_the_solution_does_not_call_costs_once_too(in_tanh, in_lstm, status):
    tanh = {"nn/tanh.py": master_with("tanh", *in_tanh)["nn/tanh.py"]}
    result = graded(master_with("lstm", *ON_TANH, *in_lstm) | tanh)
    assert faults(result).keys() - {"lstm"} == {"tanh"}
    assert (faults(result).get("lstm"), bool(result.review)) == (status, bool(status))


def test_a_caller_with_a_bug_of_its_own_is_not_excused():
    source = planted(INHERITING, "dout, self.W)", "dout, -self.W)")
    result = graded(planted(source, "x = layer(x)", "x = layer(x) * 2"))
    assert set(faults(result)) == {"linear", "sequential"}


@pytest.mark.parametrize(
    ("old", "new", "charged", "helper"),
    [
        ("dout * self.slope", "dout / self.slope", "tanh", "Elementwise.backward"),
        ("np.sum(upstream", "np.mean(upstream", "linear", "Module.add_bias_gradient"),
    ],
)
def test_a_bug_in_a_base_class_costs_once(old, new, charged, helper):
    result = graded(planted(INHERITING, old, new))
    assert list(faults(result)) == [charged]
    assert [remark.subject for remark in problem(result, charged).remarks] == [helper]


def test_a_base_class_that_no_edit_repairs_goes_to_review():
    result = graded(planted(INHERITING, "dout * self.slope", "dout"))
    assert {"tanh", "dropout"} <= set(faults(result))
    assert any("Elementwise.backward" in concern.reason for concern in result.review)


def test_a_pasted_dropout_draws_the_mask_of_the_table(tmp_path):
    wrong = planted(MASTER["nn/dropout.py"], " / (1 - self.p)", "")
    files = MASTER | {"nn/dropout.py": wrong}
    failure = problem(graded(files), "dropout").failure
    script = failure.code.replace("print(out)", "print(out.ravel().tolist())")
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=write(tmp_path, files))
    assert json.loads(printed) == pytest.approx(failure.comparisons[0].yours.values)


def test_the_pasted_case_makes_the_object_and_gives_the_numbers_shown(capsys):
    source = planted(INHERITING, '"nd,nm->dm", self.input', '"nd,nm->dm", 2 * self.input')
    failure = problem(graded(source), "linear").failure
    names = {"print": lambda *shown: names.update(shown=shown)}
    exec(f"{source}\n{failure.code}", names)
    assert names["shown"][0].ravel().tolist() == pytest.approx(failure.comparisons[0].yours.values)


STATIC = """
class Drop:
    @staticmethod
    def forward(x, settings):
        if "seed" in settings:
            np.random.seed(settings["seed"])
        mask = (np.random.rand(*x.shape) < settings["keep"]) / settings["keep"]
        return x * mask, mask

    @staticmethod
    def backward(dout, mask):
        return dout * mask
"""
DROP = """%s("drop", forward="Drop.forward(x, settings) -> out, cache",
    backward="Drop.backward(dout, cache) -> dx",
    inputs={"x": array("N D"), "settings": {"keep": 0.7, %s}})"""


@pytest.mark.parametrize("seed", ["", '"seed": 1'])
def test_a_solution_that_draws_must_be_declared_random(tmp_path, seed):
    with pytest.raises(UserError, match="declare it as a RandomLayer"):
        built(declare(tmp_path, DROP % ("Layer", seed), STATIC))
    key = built(declare(tmp_path, DROP % ("RandomLayer", seed), STATIC))
    source = "import numpy as np\n" + STATIC
    assert faults(grade(key, planted(source, '< settings["keep"]', '> 1 - settings["keep"]'))) == {}
    assert marked(key, planted(source, "< settings", "> settings")).score == 0.5


def test_a_random_solution_with_a_wrong_backward_pass_is_refused(tmp_path):
    wrong = planted(STATIC, "dout * mask", "dout * (mask > 0)")
    with pytest.raises(UserError, match="must use its forward pass's mask and scale"):
        built(declare(tmp_path, DROP % ("RandomLayer", ""), wrong))


MODEL = """
def scale_forward(x, w):
    return x * w, [w, x]

def scale_backward(dout, cache):
    return dout * cache[0], (dout * cache[1]).sum(axis=0)

class Model:
    def __init__(self, width, unused=None, *, power=1):
        self.params, self.power = {"w": np.ones(width)}, power

    def loss(self, x):
        out, cache = scale_forward(x, self.params["w"])
        _, dw = scale_backward(self.power * out ** (self.power - 1), cache)
        return (out**self.power).sum(), {"w": dw}
"""
MODEL_PROBLEMS = """
    Layer("scale", forward="scale_forward(x, w) -> out, cache",
          backward="scale_backward(dout, cache) -> dx, dw",
          inputs={"x": array("N D"), "w": array("D")}),
    Loss("model", setup="Model(D, power=power) -> net", call="net.loss(x) -> loss, grads",
         gradients={"grads": "net.params"},
         inputs={"x": array("N D"), "power": 2, "net.params": {"w": array("D")}})"""


@pytest.fixture(scope="module")
def model_key(tmp_path_factory):
    return built(declare(tmp_path_factory.mktemp("model"), MODEL_PROBLEMS, MODEL))


@pytest.mark.parametrize(
    ("old", "new", "charged"),
    [
        ("x * w,", "x + w,", ["scale"]),
        (".sum(axis=0)", ".mean(axis=0)", ["scale"]),
        ('{"w": dw}', '{"w": dw / 2}', ["model"]),
    ],
)
def test_a_function_with_no_reference_is_replaced_by_recorded_answers(model_key, old, new, charged):
    result = marked(model_key, "import numpy as np\n" + planted(MODEL, old, new))
    assert (list(faults(result)), result.review) == (charged, ())


def test_a_wrong_backward_pass_costs_once_where_the_caller_asks_other_questions(model_key):
    source = planted(MODEL, "scale_forward(x, self", "scale_forward(x[::-1], self")
    source = planted(source, "(dout * cache[1]).sum(axis=0)", "np.cumsum(dout[0])")
    result = marked(model_key, "import numpy as np\n" + source)
    assert (list(faults(result)), result.review) == (["scale"], ())


CENTRE = """
def centre_forward(x, state):
    state["mean"] = 0.9 * state["mean"] + 0.1 * x.mean(axis=0)
    return x - x.mean(axis=0), None

def centre_backward(dout, cache):
    return dout - dout.mean(axis=0)

def twice(x, state):
    return 2 * centre_forward(x, state)[0]

def twice_backward(dout):
    return 2 * (dout - dout.mean(axis=0))
"""
CENTRE_PROBLEMS = """
    Layer("centre", forward="centre_forward(x, state) -> out, cache, state['mean']",
          backward="centre_backward(dout, cache) -> dx",
          inputs=(given := {"x": array("N D"), "state": {"mode": "train", "mean": array("D")}})),
    Layer("twice", forward="twice(x, state) -> out", backward="twice_backward(dout) -> dx",
          inputs=given, also=[Function("mean", call="twice(x, state) -> state['mean']",
                                       inputs=given)])"""


def test_a_result_may_be_left_in_a_dict_argument(tmp_path):
    key = built(declare(tmp_path, CENTRE_PROBLEMS, CENTRE))
    assert faults(grade(key, CENTRE)) == {}
    result = grade(key, planted(CENTRE, "0.9", "0.8"))
    assert (faults(result), result.score, result.review) == ({"centre": "wrong"}, 1.5, ())


DESCENT = """
class Descent:
    def __init__(self, model):
        self.layers = model.layers

    def step(self):
        for layer in self.layers:
            layer.W = layer.W - 0.1 * layer.dW
"""
DESCENT_PROBLEM = """
    Function("descent", call="opt.step() -> a.W, b.W",
             setup=["SimpleNamespace() -> a", "SimpleNamespace() -> b", "[a, b] -> layers",
                    "SimpleNamespace(layers=layers) -> model", "Descent(model) -> opt"],
             inputs={name: array("D") for name in ("a.W", "a.dW", "b.W", "b.dW")})"""


def test_a_setup_may_hold_objects_in_a_list_or_a_namespace(tmp_path, capsys):
    key = built(declare(tmp_path, DESCENT_PROBLEM, DESCENT))
    assert faults(grade(key, DESCENT)) == {}
    wrong = planted(DESCENT, "in self.layers", "in self.layers[:1]")
    exec(wrong + problem(grade(key, wrong), "descent").failure.code, {})
    assert capsys.readouterr().out.startswith("[")


SQUARES = "def squares(x):\n    return (x * x).sum().reshape(%s), 2 * x\n"


@pytest.mark.parametrize("shape", ["()", "1, 1"])
def test_a_loss_is_one_number_in_an_array_of_any_shape(tmp_path, shape):
    declared = 'Loss("squares", call="squares(x) -> loss, dx", inputs={"x": array("N D")})'
    key = built(declare(tmp_path, declared, SQUARES % shape))
    assert [grade(key, SQUARES % each).score for each in ("()", "1", "1, 1")] == [1, 1, 1]
    assert grade(key, planted(SQUARES % "1", "2 * x", "2 * x[None]")).score == 0.9


CELL = """
def cell_forward(x, w):
    out = np.tanh(x @ w)
    return out, (out, w)

def cell_backward(dout, cache):
    return (dout * (1 - cache[0] ** 2)) @ cache[1].T

def twice(x, w):
    return 2 * cell_forward(x, w)[0]
"""
CELL_PROBLEMS = """
    Layer("cell", forward="cell_forward(x, w) -> out, cache",
          backward="cell_backward(dout, cache) -> dx",
          inputs=(given := {"x": array("N 1"), "w": array("1 H")})),
    Function("twice", call="twice(x, w) -> out", inputs=given)"""


def test_large_entries_do_not_overflow_a_textbook_formula(tmp_path):
    key = built(declare(tmp_path, CELL_PROBLEMS, CELL))
    textbook = planted(CELL, "np.tanh(x @ w)", "np.sinh(x @ w) / np.cosh(x @ w)")
    assert faults(grade(key, "import numpy as np\n" + textbook)) == {}


def test_a_forgotten_square_is_traced_to_its_line_in_the_package():
    files = master_with("lstm", "(1 - squashed**2)", "(1 - squashed)")
    failure = problem(grade(key_of("modules"), files), "lstm").failure
    assert (failure.location.file, failure.line_evidence) == ("nn/lstm.py", "edit")
    assert failure.location.text.startswith("dcell =")


def test_a_callers_own_bug_is_shown_and_not_the_crash_of_what_it_calls(model_key):
    source = planted(planted(MODEL, "x * w,", "x * w.nothing,"), '{"w": dw}', '{"w": dw / 2}')
    model = problem(grade(model_key, "import numpy as np\n" + source), "model")
    assert (model.status, model.failure.symptom) == ("wrong", "gradient")
    assert [(x.kind, x.subject) for x in model.remarks] == [("shown-without", "scale")]
