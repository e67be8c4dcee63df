"""One small assignment, with every kind of problem that takes arrays, in PyTorch and in JAX."""

import sys
from functools import cache

import pytest
from judging import faults, planted, problem
from sandbox_helpers import call, installed, program, result, run

import reference
from autograder.assignment import (
    Assignment,
    Layer,
    Loss,
    Networks,
    Optimizer,
    Training,
    array,
    labels,
)
from autograder.errors import UserError
from autograder.judge import judge
from autograder.key.build import build_key
from autograder.report.terminal import problem_text
from autograder.submission import Submission

FEW = {"cases": 1, "sizes": {"N": 2, "D": 3, "M": 4}}  # JAX compiles anew for every shape
PROBLEMS = [
    Layer(
        "tanh",
        forward="tanh_forward(x) -> out, cache",
        backward="tanh_backward(dout, cache) -> dx",
        inputs={"x": array("N D")},
        reference=reference.tanh,
        cases=1,
        sizes={"N": 2, "D": 3},
    ),
    Layer(
        "affine",
        forward="affine_forward(x, w, b) -> out, cache",
        backward="affine_backward(dout, cache) -> dx, dw, db",
        inputs={"x": array("N D"), "w": array("D M"), "b": array("M")},
        reference=reference.dense,
        **FEW,
    ),
    Loss(
        "softmax",
        call="softmax(x, y) -> loss, dx",
        inputs={"x": array("2 3"), "y": labels("2", classes=3)},
        reference=reference.softmax_loss,
        cases=1,
    ),
    Optimizer(
        "sgd",
        call="sgd(w, dw, rate) -> w",
        inputs={"w": array("2 3"), "rate": 0.1},
        reference=reference.SGD,
    ),
    Networks("graphs", layers=["affine", "tanh"]),
    Training("train", call="train(params, X, Y, gradient, rate, epochs, batch_size) -> params"),
]

IMPORTS = {"torch": "import torch, torch as xp", "jax": "import jax, jax.numpy as xp"}
WORK = """
def tanh_forward(x):
    assert not isinstance(x, __import__("numpy").ndarray) and x.dtype == xp.float64
    return xp.tanh(x), x

def tanh_backward(dout, x):
    return dout * (1 - xp.tanh(x) ** 2)

def affine_forward(x, w, b):
    return x @ w + b, (x, w)

def affine_backward(dout, cache):
    x, w = cache
    return dout @ w.T, x.T @ dout, dout.sum(0)

def softmax(x, y):
    assert y.dtype == xp.int64
    p, right = xp.exp(x) / xp.exp(x).sum(1)[:, None], xp.eye(x.shape[1])[y]
    return -(right * xp.log(p)).sum() / len(y), (p - right) / len(y)

def sgd(w, dw, rate):
    return w - rate * dw

def train(params, X, Y, gradient, rate, epochs, batch_size):
    for _ in range(epochs):
        for n in range(0, X.shape[1], batch_size):
            _, grads = gradient(params, X[:, n : n + batch_size], Y[:, n : n + batch_size])
            assert type(grads[0]) is type(X)
            size = X[:, n : n + batch_size].shape[1]
            params = [p - rate * g / size for p, g in zip(params, grads)]
    return params
"""
TANH_BACKWARD = "return dout * (1 - xp.tanh(x) ** 2)"


@pytest.fixture(params=["torch", "jax"])
def framework(request):
    return installed(request.param)


@cache
def key_for(framework, count):
    return build_key(Assignment("hw", PROBLEMS[:count], framework=installed(framework)))


def graded(roomy, framework, source, count=1):
    files = {"hw.py": f"{IMPORTS[framework]}\n{source}".encode()}
    return judge(key_for(framework, count), Submission(student="s", files=files), roomy)


@pytest.mark.parametrize(("framework", "count"), [("torch", 6), ("jax", 4)])
def test_right_work_earns_everything(roomy, framework, count):
    outcome = graded(roomy, framework, WORK, count)
    assert [problem_text(p) for p in outcome.problems if p.status != "correct"] == []
    assert not outcome.review


def test_what_is_pasted_gives_the_numbers_that_are_shown(roomy, framework):
    wrong = planted(WORK, "** 2)", "** 3)")
    tanh = problem(graded(roomy, framework, wrong), "tanh")
    assert (tanh.score, "np.array" in tanh.failure.code.replace("jnp", "")) == (0.5, False)
    pasted = f"{IMPORTS[framework]}\n{wrong}\n{tanh.failure.code}\ndef f(x): return dx"
    with roomy.open(program(pasted), framework=framework) as session:
        dx = result(call(session))
    assert dx.ravel().tolist() == pytest.approx(tanh.failure.comparisons[0].yours.values)


def test_a_changed_tensor_is_noticed(roomy):
    changing = planted(WORK, TANH_BACKWARD, "return dout.mul_(1 - xp.tanh(x) ** 2)")
    tanh = problem(graded(roomy, "torch", changing), "tanh")
    assert (tanh.score, tanh.failure.symptom, tanh.failure.detail) == (0.9, "mutation", "dout")


def test_a_stand_in_takes_and_gives_tensors(roomy):
    source = planted(
        WORK, "return x @ w + b,", "return x @ w + b + tanh_forward(x)[0].sub(x.tanh()).sum(),"
    )
    source = planted(source, "return xp.tanh(x), x", "return 2 * xp.tanh(x), x")
    assert faults(graded(roomy, "torch", source, 2)) == {"tanh": "wrong"}


@pytest.mark.parametrize(
    ("framework", "line"),
    [
        ("torch", "return torch.autograd.grad(x.requires_grad_().tanh(), x, dout)[0]"),
        ("torch", "getattr(x.requires_grad_().tanh(), 'back' + 'ward')(dout); return x.grad"),
        ("torch", "return x.requires_grad_().tanh().grad_fn(dout)"),
        ("torch", "from torch.func import vjp as g; return g(xp.tanh, x)[1](dout)[0]"),
        ("torch", "return torch.func.jvp(xp.tanh, (x,), (dout,))[1]"),
        ("jax", "from jax import vjp as g; return g(xp.tanh, x)[1](dout)[0]"),
        ("jax", "return jax.jit(jax.grad(lambda x: (xp.tanh(x) * dout).sum()))(x)"),
        ("jax", "return jax.jvp(xp.tanh, (x,), (dout,))[1]"),
    ],
)
def test_a_backward_pass_that_calls_autograd_loses_its_half(roomy, framework, line):
    tanh = problem(graded(roomy, framework, planted(WORK, TANH_BACKWARD, line)), "tanh")
    assert (tanh.status, tanh.score, tanh.failure.location.text) == ("wrong", 0.5, line)
    assert "tanh_backward leaves the gradient to autograd" in problem_text(tanh).replace("`", "")


def test_a_framework_is_confined_and_limited(roomy, framework):
    def fault(body):
        warm = f"{IMPORTS[framework]}\nxp.ones(2) * 2\n"
        return run(roomy, warm + body, framework=framework).fault

    assert fault("") is None
    assert fault(f"open({__file__!r})").type == "PermissionError"
    assert fault("import socket; socket.socket()").type == "PermissionError"
    assert "memory" in str(fault("float(xp.ones(10**8).sum())")).lower()


def test_only_work_with_the_setting_finds_the_framework_imported(roomy, framework):
    body = f"import sys; return {framework!r} in sys.modules"
    assert result(run(roomy, body, framework=framework))
    assert not result(run(roomy, body))


def test_random_tensors_are_the_same_on_every_run(roomy):
    body, torch = "import torch; return torch.rand(3)", installed("torch")
    first, second = (result(run(roomy, body, framework=torch)).tolist() for _ in range(2))
    assert first == second


def test_an_absent_framework_is_one_line_before_grading(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(UserError, match=r"^this assignment needs torch.*pip install torch`\.$"):
        build_key(Assignment("hw", PROBLEMS, framework="torch"))


def test_code_written_for_a_gpu_runs_on_the_cpu(roomy):
    one = "xp.ones(1, device='cuda:0').to(x.get_device())"
    line = f"return dout.cuda() * ({one} - xp.tanh(x.to('cuda')) ** 2)"
    assert faults(graded(roomy, "torch", planted(WORK, TANH_BACKWARD, line))) == {}
