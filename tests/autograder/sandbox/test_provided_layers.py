"""A homework on PyTorch whose network has a `dtype`, and is built on a layer that uses autograd."""

import pytest
from declaring import declare
from judging import faults, planted, problem
from sandbox_helpers import call, installed, program, result

from autograder.errors import UserError
from autograder.judge import judge_program
from autograder.key.build import build_key
from autograder.loading import load
from autograder.report.terminal import problem_text
from autograder.submission import Submission

PROBLEMS = """
    Layer("tanh", forward="forward(x) -> out, cache", backward="backward(dout, cache) -> dx",
          inputs={"x": array("2")}, cases=1),
    Loss("net", setup="Net(dtype=torch.float64) -> net", call="net.loss(x) -> loss",
         backward="net.back() -> dx", inputs={"x": array("2")}, cases=1),
"""
FAST = """import torch
def tanh_backward(dout, x):
    return torch.autograd.grad(x.requires_grad_().tanh(), x, dout)[0]
def gradient(f, x):
    return torch.autograd.grad(f(x.requires_grad_()), x)[0]
"""
BY_HAND, GIVEN = "dout * (1 - x.tanh() ** 2)", "fast.tanh_backward(2 * self.x.tanh(), self.x)"
SOLUTION = f"""import torch, fast
def forward(x):
    return x.tanh(), x
def backward(dout, x):
    return {BY_HAND}
class Net:
    def __init__(self, dtype=torch.float32):
        self.scale = torch.eye(2, dtype=dtype)
    def loss(self, x):
        self.x = x @ self.scale
        return (self.x.tanh() ** 2).sum()
    def back(self):
        return {GIVEN}
"""


@pytest.fixture(scope="module")
def graded(tmp_path_factory, roomy):
    settings = f"provided=['fast.py'], framework={installed('torch')!r}"
    declared = declare(tmp_path_factory.mktemp("hw"), PROBLEMS, SOLUTION, settings, fast=FAST)
    key = build_key(declared, sandbox=roomy)

    def grade(source):
        work = Submission(student="s", files={"hw.py": source.encode()})
        loaded = load(work.files, key.needs, key.provided, key.course)
        return judge_program(key, work, loaded, roomy, diagnosed=False)

    return grade


def test_the_provided_layer_may_be_used_where_the_solution_uses_it(graded):
    assert faults(graded(SOLUTION)) == {}


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("tanh", BY_HAND, "fast.tanh_backward(dout, x)"),
        ("net", GIVEN, "fast.gradient(self.loss, self.x)"),
        ("net", GIVEN, f"({GIVEN}, torch.autograd.grad(self.x.sum(), self.x))[0]"),
    ],
)
def test_any_other_use_of_autograd_loses_the_backward_half(graded, name, old, new):
    outcome = graded(planted(SOLUTION, old, new))
    found = problem(outcome, name)
    assert (faults(outcome), found.score) == ({name: "wrong"}, 0.5)
    assert (found.failure.symptom, found.failure.location.text) == ("autodiff", f"return {new}")
    assert ("autograd in" in problem_text(found)) == new.startswith("fast")


def test_the_pasted_case_gives_the_dtype_too(graded, roomy):
    wrong = planted(SOLUTION, GIVEN, "self.x").replace(", fast", "")
    failure = problem(graded(wrong), "net").failure
    pasted = program(f"{wrong}\n{failure.code}\ndef f(x): return dx")
    with roomy.open(pasted, framework="torch") as session:
        assert result(call(session)).tolist() == pytest.approx(failure.comparisons[0].yours.values)


def test_a_dtype_needs_its_framework(tmp_path):
    with pytest.raises(UserError, match=r"'setup': torch\.float64 needs .*framework=\"torch\""):
        declare(tmp_path, PROBLEMS, SOLUTION)
