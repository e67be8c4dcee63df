"""`locate` passes right networks, names the line in wrong ones, and leaves no trace."""

import random
import re
import runpy
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from gradcheck import locate
from gradcheck.locating.suspects import EditSearch

FUNCTIONS = """\
import numpy as np

rng = np.random.default_rng(0)
X, Y = rng.normal(size=(5, 3)), rng.normal(size=(5, 2))
shapes = {"W1": (3, 4), "b1": (4,), "W2": (4, 2)}
parameters = {name: rng.normal(size=shape) for name, shape in shapes.items()}

def forward():
    z1 = X @ parameters["W1"] + parameters["b1"]
    a1 = np.tanh(z1)
    z2 = a1 @ parameters["W2"]
    return a1, z2

def loss():
    return np.sum((forward()[1] - Y) ** 2) / 10

def gradients():
    a1, z2 = forward()
    dz2 = (z2 - Y) / 5
    dW2 = a1.T @ dz2
    da1 = dz2 @ parameters["W2"].T
    dz1 = da1 * (1 - a1**2)
    dW1 = X.T @ dz1
    db1 = dz1.sum(axis=0)
    return {"dW2": dW2, "grad_b1": db1, "dW1": dW1}
"""

LAYERS = """\
import numpy as np

rng = np.random.default_rng(0)

class Dense:
    def __init__(self):
        self.weights, self.bias = rng.normal(size=(3, 3)), 0

    def forward(self, x):
        self.x = x
        return x @ self.weights + self.bias

    def backward(self, upstream, rate):
        dx = upstream @ self.weights.T
        self.weights = self.weights - rate * self.x.T @ upstream
        self.bias -= rate * upstream.sum()
        return dx

class Dropout:
    def forward(self, x):
        self.mask = (rng.random(x.shape) < 0.8) * (np.random.rand(*x.shape) < 0.9)
        return x * self.mask

    def backward(self, upstream, rate):
        return upstream * self.mask

class Net:
    def __init__(self):
        self.X, self.rate = rng.normal(size=(6, 3)), 0.03
        self.layers = [Dense(), Dropout(), Dense()]

    def predict(self):
        out = self.X
        for layer in self.layers:
            out = layer.forward(out)
        return out

    def step(self):
        upstream = 2 * self.predict()
        for layer in reversed(self.layers):
            upstream = layer.backward(upstream, self.rate)

parameters = Net()
loss, gradients = lambda: np.sum(parameters.predict() ** 2), parameters.step
"""


@pytest.fixture
def load(tmp_path):
    def load(source, right="", wrong=""):
        assert right in source
        path = tmp_path / "net.py"
        path.write_text(source.replace(right, wrong))
        names = runpy.run_path(str(path))
        return names["loss"], names["gradients"], names["parameters"]

    return load


@pytest.fixture
def few_tries(monkeypatch):
    """For tests that need only the first edits, or none."""
    monkeypatch.setattr("gradcheck.locating.suspects.MOST_TRIES", 100)


def test_gradients_are_matched_by_name(load):
    report = locate(*load(FUNCTIONS))
    assert str(report) == "PASS: the gradient is right for W1, b1 and W2."
    assert report and report.suspects == ()


@pytest.mark.parametrize("rate", ["0.03", "1e-7", "40.0"])
def test_a_step_with_dropout_passes_at_any_rate(load, rate):
    report = locate(*load(LAYERS, "0.03", rate))
    assert report and report.is_random
    assert report.rate == pytest.approx(float(rate), rel=1e-4)
    assert report.unchecked == ("X",)


@pytest.mark.parametrize(
    ("source", "right", "wrong", "names"),
    [
        (FUNCTIONS, "(1 - a1**2)", "(1 - a1)", ("W1", "b1")),
        (FUNCTIONS, "da1 * (1 - a1**2)", "da1", ("W1", "b1")),
        (FUNCTIONS, "dz1.sum(axis=0)", "dz1.sum(axis=1)", ("b1",)),
        (LAYERS, "@ self.weights.T", "@ self.weights", ("layers[0].weights", "layers[0].bias")),
        (LAYERS, "self.bias -=", "self.bias +=", ("layers[0].bias", "layers[2].bias")),
    ],
    ids=["power", "factor", "axis", "transpose", "uphill"],
)
def test_the_faulty_line_comes_first(load, source, right, wrong, names):
    report = locate(*load(source, right, wrong))
    line = source[: source.index(right)].count("\n") + 1
    assert report.wrong == names
    assert report.suspects[0].line == line
    assert report.suspects[0].file.endswith("net.py")
    assert wrong in report.suspects[0].text
    assert f"> {line:4}" in str(report)


def test_a_line_that_no_edit_repairs_is_found_from_the_forward_pass(load, few_tries):
    report = locate(*load(FUNCTIONS, "(1 - a1**2)", "np.cos(a1 / 3)"))
    assert [each.line for each in report.suspects] == [22]
    assert not report.is_repaired
    assert "`da1` (line 21) is the true gradient of `a1`" in str(report)


def test_a_network_with_larger_arrays_gets_fewer_tries(load, monkeypatch):
    tries, real = [], EditSearch._try
    monkeypatch.setattr("gradcheck.locating.suspects.MOST_COST", 1_000)
    monkeypatch.setattr(EditSearch, "_try", lambda *x: tries.append(x) or real(*x))

    def count(samples):
        tries.clear()
        locate(*load(FUNCTIONS.replace("size=(5,", f"size=({samples},"), "a1**2", "a1**5"))
        return len(tries)

    assert count(5) > 2 * count(1_000) > 0


def test_a_sum_for_a_mean_is_explained(load):
    report = locate(*load(FUNCTIONS, "(z2 - Y) / 5", "(z2 - Y)"))
    assert "Every gradient is 5 times the true one" in str(report)
    assert report.suspects[0].text == "dz2 = (z2 - Y)"


def test_without_source_there_is_still_a_verdict():
    names = {}
    exec(FUNCTIONS.replace("a1**2", "a1"), names)
    report = locate(names["loss"], names["gradients"], names["parameters"])
    assert (report.wrong, report.suspects) == (("W1", "b1"), ())
    assert "source" in str(report)


def test_a_notebook_cell_has_source(few_tries):
    from IPython.core.interactiveshell import InteractiveShell

    module = sys.modules["__main__"]
    shell = InteractiveShell()
    try:
        shell.run_cell("%pwd\n" + FUNCTIONS.replace("(1 - a1**2)", "(1 + a1**2)"))
        report = locate(*(shell.user_ns[name] for name in ("loss", "gradients", "parameters")))
    finally:
        sys.modules["__main__"] = module
    assert report.is_repaired and report.suspects[0].text == "dz1 = da1 * (1 + a1**2)"
    assert "&gt;   23" in report._repr_html_()


def test_another_tracer_is_handed_back(load, few_tries):
    def tracer(frame, event, argument):
        return None

    previous = sys.gettrace()
    sys.settrace(tracer)
    try:
        report = locate(*load(FUNCTIONS, "(1 - a1**2)", "(1 + a1**2)"))
        assert sys.gettrace() is tracer
    finally:
        sys.settrace(previous)
    assert report.is_repaired and report.suspects[0].line == 22


@pytest.mark.parametrize("calls", [2, 20, 300, 700])
def test_ctrl_c_puts_everything_back(load, calls):
    loss, step, net = load(LAYERS, "self.bias -=", "self.bias +=")
    layer, countdown = net.layers[0], iter(range(calls, -10_000, -1))
    weights, values, code = layer.weights, layer.weights.copy(), type(layer).backward.__code__
    states = np.random.get_state()[1].tobytes(), np.random.get_state()[2], random.getstate()

    def interrupted():
        value = loss() + 0 * random.random()
        if next(countdown) == 0:
            raise KeyboardInterrupt
        return value

    with pytest.raises(KeyboardInterrupt):
        locate(interrupted, step, net)
    assert layer.weights is weights and np.array_equal(weights, values)
    assert layer.bias == 0 and not hasattr(layer, "x")
    assert type(layer).backward.__code__ is code
    assert states == (
        np.random.get_state()[1].tobytes(),
        np.random.get_state()[2],
        random.getstate(),
    )


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_an_object_may_return_its_gradients_in_any_order_or_store_them(dtype):
    net = SimpleNamespace(U=np.array([1, 2], dtype), V=np.array([3, -1], dtype))

    def loss():
        return np.sum(net.U**2 * net.V)

    def store():
        net.dU, net.V_grad = 2 * net.U * net.V, net.U**2

    assert locate(loss, lambda: (loss(), net.U**2, 2 * net.U * net.V), net)
    assert locate(loss, store, net)
    assert locate(loss, lambda: [2 * net.U * net.V, net.U**2], [net.U, net.V])


def test_a_float32_step_is_not_blamed_for_rounding():
    rng = np.random.default_rng(0)
    x, w, b = (rng.normal(size=shape).astype("f") for shape in [(16, 9), (9, 4), (4,)])
    net = SimpleNamespace(w=w, b=b, num_filters=4)

    def step():
        upstream = np.cos(x @ w + b) / 64
        net.w, net.b = w - 0.01 * x.T @ upstream, b - 0.01 * upstream.sum(axis=0)

    assert locate(lambda: np.sin(x @ net.w + net.b)[:, : net.num_filters].mean(), step, net)


def test_a_forgotten_gradient_fails():
    net = SimpleNamespace(W=np.ones(2), b=np.ones(2))
    assert locate(lambda: net.W @ net.b, lambda: {"dW": net.b}, net).wrong == ("b",)


def test_randomness_that_cannot_be_repeated_is_inconclusive():
    w = np.ones(3)
    report = locate(lambda: w @ np.random.default_rng().random(3), lambda: w, w)
    assert report.verdict == "inconclusive"
    assert "same seed" in str(report)


def test_bad_input_is_explained():
    w = np.ones(3)
    with pytest.raises(TypeError, match="lambda"):
        locate(1.0, lambda: w, w)
    with pytest.raises(TypeError, match="one number"):
        locate(lambda: w, lambda: w, w)
    with pytest.raises(TypeError, match="dtype=float"):
        locate(w.sum, lambda: w, {"w": np.arange(3)})
    with pytest.raises(ValueError, match="no gradient"):
        locate(w.sum, lambda: None, w)
    with pytest.raises(ValueError, match="not copies"):
        locate(w.sum, lambda: w, {"w": w.copy()})


def test_the_manual_shows_a_real_report(tmp_path, monkeypatch, capsys):
    page = (Path(__file__).parents[2] / "docs/locate.md").read_text("utf-8")
    code, shown = re.findall(r"```\w+\n(.*?)```", page, re.DOTALL)[:2]
    monkeypatch.chdir(tmp_path)
    Path("net.py").write_text(code)
    runpy.run_path("net.py")
    assert capsys.readouterr().out == shown
