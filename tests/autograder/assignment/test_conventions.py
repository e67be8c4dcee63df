"""Each legitimate convention can be left free or pinned, in the way that the guide gives."""

import pytest
from declaring import declare
from judging import built, faults, marked
from msgspec.structs import replace

SOLUTION = """
import numpy as np
def mse(p, y): return ((p - y) ** 2).sum() / len(p), 2 * (p - y) / len(p)
def ridge(w, reg): return np.sin(w).sum() + reg * (w**2).sum(), np.cos(w) + 2 * reg * w
def linear(x, w): return x @ w, (x, w)
def linear_back(d, cache): return d @ cache[1].T, cache[0].T @ d
def mean_loss(out): return (out**2).sum() / len(out), 2 * out / len(out)
def relu(x): return np.maximum(x, 0), x
def relu_back(d, x): return d * (x > 0)
def largest(x, y): return (x, 1.0, 0.0) if x >= y else (y, 0.0, 1.0)
def product(x, y): return x * y, y, x
def sgd(w, dw, lr): return w - lr * dw
def sgd_in_place(w, dw, lr): w -= lr * dw
def momentum(w, dw, v, lr):
    v = 0.9 * v - lr * dw
    return w + v, v
def softmax(s): return np.exp(s) / np.exp(s).sum()
def softmax_back(d, p): return p * (d - d @ p)
def entropy(p, y): return -np.log(p[y]), -np.eye(len(p))[y] / p

class Dense:
    def __init__(self, D, M): self.w, self.b = np.ones((D, M)), np.ones(M)
    def forward(self, x):
        self.x = x
        return x @ self.w + self.b
    def backward(self, d): self.dw, self.db = self.x.T @ d, d.sum(0)

class Scale:
    grad = 0.0
    def forward(self, x, k):
        self.x = x
        return k * x
    def backward(self, d): self.grad += d * self.x
"""

GLUE = """
import student

def whole(x, w):
    out, cache = student.linear(x, w)
    loss, dout = student.mean_loss(out)
    return loss, student.linear_back(dout, cache)[1]

def fused(s, y):
    p = student.softmax(s)
    loss, dp = student.entropy(p, y)
    return loss, student.softmax_back(dp, p)

def dense(x, w, b):
    layer = student.Dense(*w.shape)
    layer.w, layer.b = w, b
    return layer.forward(x), layer

def dense_back(d, layer):
    layer.backward(d)
    return layer.dw, layer.db

def any_dense(x, w, b):
    layer = student.Dense(*w.shape)
    layer.is_flipped = layer.w.shape != w.shape
    layer.w, layer.b = w.T if layer.is_flipped else w, b.reshape(layer.b.shape)
    return layer.forward(x), layer

def any_dense_back(d, layer):
    layer.backward(d)
    return layer.dw.T if layer.is_flipped else layer.dw, layer.db.ravel()

def any_product(x, y):
    found = student.product(x, y)
    return [found[name] for name in ("out", "dx", "dy")] if isinstance(found, dict) else found

def scale(x, k):
    layer = student.Scale()
    return layer.forward(x, k), layer

def once(d, layer):
    layer.backward(d)
    return layer.grad

def twice(d, layer):
    layer.backward(d)
    return once(d, layer)
"""

PAIR = '{"x": number(), "y": number()}'
STEP = '{"w": array("N"), "lr": number(0.1, 0.5)}'
SCALE = 'forward="scale(x, k) -> out, layer", inputs={"x": number(), "k": number()}'
DENSE = 'inputs={"x": array("N D"), "w": array("D M"), "b": array("M")}'
MSE = 'call="mse(p, y) -> loss, dp", inputs={"p": array("N C"), "y": array("N C")}'
RIDGE = 'call="ridge(w, reg) -> loss, dw", inputs={"w": array("D"), "reg": number(0.1, 1)}'
RELU = 'forward="relu(x) -> out, c", backward="relu_back(d, c) -> dx", inputs={"x": array("N")}'
LARGEST = f'call="largest(x, y) -> out, dx, dy", inputs={PAIR}'
MOMENTUM = f'call="momentum(w, dw, v, lr) -> w, v", inputs={STEP} | {{"v": 0.0}}'
LINEAR = 'inputs={"x": array("N D"), "w": array("D M")}'
PROBLEMS = f"""
Loss("reduction.free", {MSE}, scales=(1, 0.5, "N", "N/2", "1/C", "0.5/C")),
Loss("reduction.pinned", {MSE}),
Loss("mean.free", call="whole(x, w) -> loss, dw", {LINEAR}),
Layer("mean.pinned", forward="linear(x, w) -> o, c",
      backward="linear_back(d, c) -> dx, dw", {LINEAR}),
Loss("l2.free", {RIDGE}, penalty="reg", penalty_scales=(1, 0.5)),
Loss("l2.pinned", {RIDGE}),
Layer("kink.free", {RELU}),
Layer("kink.pinned", {RELU}, examples=[{{"x": np.array([0.0, 1.5])}}]),
Loss("ties.free", {LARGEST}),
Loss("ties.pinned", {LARGEST}, examples=[{{"x": 1.5, "y": 1.5}}]),
Layer("layout.free", forward="any_dense(x, w, b) -> o, c",
      backward="any_dense_back(d, c) -> dw, db", {DENSE}),
Layer("layout.pinned", forward="dense(x, w, b) -> o, c",
      backward="dense_back(d, c) -> dw, db", {DENSE}),
Loss("form.free", call="any_product(x, y) -> out, dx, dy", inputs={PAIR}),
Loss("form.pinned", call="product(x, y) -> out, dx, dy", inputs={PAIR}),
Layer("repeat.free", {SCALE}, backward="once(d, layer) -> dk"),
Layer("repeat.pinned", {SCALE}, backward="twice(d, layer) -> dk", gradient_scales={{"dk": 2}}),
Optimizer("copy.free", call="sgd(w, dw, lr) -> w", inputs={STEP}),
Function("copy.pinned", call="sgd(w, dw, lr) -> new_w", inputs={STEP} | {{"dw": array("N")}}),
Optimizer("in_place.free", call="sgd_in_place(w, dw, lr)", inputs={STEP}),
Function("in_place.pinned", call="sgd_in_place(w, dw, lr)", updates=["w"],
         inputs={STEP} | {{"dw": array("N")}}),
Optimizer("momentum.free", {MOMENTUM}, alternatives=[
    lambda v, lr: reference.Nesterov(lr, 0.9), lambda v, lr: reference.Momentum(0.1 * lr, 0.9)]),
Optimizer("momentum.pinned", {MOMENTUM}),
Loss("softmax.free", call="fused(s, y) -> loss, ds",
     inputs={{"s": array("C"), "y": labels("", "C")}}),
Loss("softmax.pinned", call="entropy(p, y) -> loss, dp",
     inputs={{"p": probabilities("C"), "y": labels("", "C")}}),
"""

MEAN_IN_LAYER = "def linear_back(d, cache): return d @ cache[1].T, cache[0].T @ d / len(d)\n"
NO_MEAN_IN_LOSS = "def mean_loss(out): return (out**2).sum() / len(out), 2 * out\n"
FUSED_LOSS = "def entropy(p, y): return -np.log(p[y]), p - np.eye(len(p))[y]\n"
PASS_THROUGH = "def softmax_back(d, p): return d\n"
OUT_BY_IN = """
class Dense:
    def __init__(self, D, M): self.w, self.b = np.ones((M, D)), np.ones((M, 1))
    def forward(self, x):
        self.x = x
        return (self.w @ x.T + self.b).T
    def backward(self, d): self.dw, self.db = d.T @ self.x, d.T.sum(1, keepdims=True)
"""
MOMENTUM_WITH = "def momentum(w, dw, v, lr):\n    v = {}\n    return {}, v"

OTHER_CONVENTIONS = [
    ("reduction", "def mse(p, y): return ((p - y) ** 2).sum() / 2, p - y"),
    ("reduction", "def mse(p, y): return ((p - y) ** 2).mean(), 2 * (p - y) / p.size"),
    ("mean", MEAN_IN_LAYER + NO_MEAN_IN_LOSS),
    ("l2", "def ridge(w, reg): return np.sin(w).sum() + reg * w @ w / 2, np.cos(w) + reg * w"),
    ("kink", "def relu_back(d, x): return d * (x >= 0)"),
    ("ties", "def largest(x, y): return max(x, y), float(x > y), float(y >= x)"),
    ("layout", OUT_BY_IN),
    ("form", "def product(x, y): return dict(out=x * y, dx=y, dy=x)"),
    ("repeat", "def backward(self, d): self.grad = d * self.x\nScale.backward = backward"),
    ("copy", "def sgd(w, dw, lr):\n    w -= lr * dw\n    return w"),
    ("in_place", "def sgd_in_place(w, dw, lr): return w - lr * dw"),
    ("momentum", MOMENTUM_WITH.format("0.9 * v + 0.1 * dw", "w - lr * v")),
    ("momentum", MOMENTUM_WITH.format("0.9 * v - lr * dw", "w + 0.9 * v - lr * dw")),
    ("softmax", FUSED_LOSS + PASS_THROUGH),
]
MIXES = [
    ("reduction", "def mse(p, y): return ((p - y) ** 2).sum() / 2, 2 * (p - y)"),
    ("reduction", "def mse(p, y): return ((p - y) ** 2).mean(), 2 * (p - y) / len(p)"),
    ("mean", MEAN_IN_LAYER),
    ("mean", NO_MEAN_IN_LOSS),
    ("l2", "def ridge(w, reg): return np.sin(w).sum() + reg * w @ w, np.cos(w) + reg * w"),
    ("layout", OUT_BY_IN.replace("d.T @ self.x", "self.x.T @ d")),
    ("form", "def product(x, y): return dict(out=x * y, dx=x, dy=y)"),
    ("momentum", MOMENTUM_WITH.format("0.9 * v - lr * dw", "w + lr * v")),
    ("softmax", FUSED_LOSS),
    ("softmax", PASS_THROUGH),
]


@pytest.fixture(scope="module")
def key(tmp_path_factory):
    folder = tmp_path_factory.mktemp("conventions")
    return built(declare(folder, PROBLEMS, SOLUTION, "glue='glue.py'", glue=GLUE))


def test_the_solutions_own_conventions_earn_full_marks(key):
    assert faults(marked(key, SOLUTION)) == {}


@pytest.mark.parametrize(("convention", "other"), OTHER_CONVENTIONS)
def test_another_convention_loses_marks_only_where_it_is_pinned(key, convention, other):
    assert list(faults(marked(key, SOLUTION + other))) == [f"{convention}.pinned"]


@pytest.mark.parametrize(("convention", "mix"), MIXES)
def test_a_mix_of_conventions_fails_even_where_they_are_free(key, convention, mix):
    alone = replace(key, problems=key.select([f"{convention}.free"]))
    assert faults(marked(alone, SOLUTION + mix)) == {f"{convention}.free": "wrong"}


@pytest.mark.parametrize(
    "same",
    [
        MOMENTUM_WITH.format("0.9 * v + dw", "w - lr * v"),  # the rate outside the velocity
        "def product(x, y): return iter([x * y, y, x])",
    ],
)
def test_a_convention_that_changes_no_number_is_always_free(key, same):
    assert faults(marked(key, SOLUTION + same)) == {}


def test_a_dict_may_hold_text_and_list_its_gradients_in_any_order(tmp_path):
    solution = """
def f(params, config):
    config["calls"] += 1
    a, b = params["a"], params["b"]
    return (a**2).sum() + (b**2).sum(), {"b": 2 * b, "a": 2 * a}
"""
    inputs = '{"params": {"a": array("2"), "b": array("3")}, "config": {"mode": "on", "calls": 0}}'
    problems = f"""
        Loss("loss", call="f(params, config) -> loss, dparams", inputs={inputs}, cases=1),
        Function("count", call="f(params, config) -> _, _", updates=["config"], inputs={inputs}),
    """
    key = built(declare(tmp_path, problems, solution))
    cubed = solution.replace("**2", "**3").replace("2 * b", "3 * b**2").replace("2 * a", "3 * a**2")
    outcome = marked(key, cubed)
    assert [each.score for each in outcome.problems] == [0.5, 1]
