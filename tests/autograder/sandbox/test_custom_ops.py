"""The bundled custom ops, and one in JAX. They share the sandbox of the other framework tests."""

from functools import cache

import pytest
from judging import faults, key_of, master_source, planted, problem
from sandbox_helpers import call, installed, program, result

import reference
from autograder.assignment import Assignment, CustomOp, array, number
from autograder.errors import UserError
from autograder.judge import judge
from autograder.key.build import build_key
from autograder.submission import Submission

MASTER = master_source("custom_ops")

# The newer style of Function, with einsum, and with everything worked out again in backward.
RECOMPUTING = """
import math
import torch
from torch.autograd import Function
from torch.autograd.function import once_differentiable

class Saving(Function):
    @staticmethod
    def setup_context(ctx, inputs, output):
        ctx.save_for_backward(*inputs, output)

class Swish(Saving):
    @staticmethod
    def forward(x):
        return torch.nn.functional.silu(x)
    @staticmethod
    @once_differentiable
    def backward(ctx, g):
        x, y = ctx.saved_tensors
        return g * (y + x.sigmoid() * (1 - y))

class Affine(Saving):
    @staticmethod
    def forward(x, w, b):
        return torch.addmm(b, x, w)
    @staticmethod
    def backward(ctx, g):
        x, w, _, _ = ctx.saved_tensors
        needs = ctx.needs_input_grad
        return (torch.einsum("nm,dm->nd", g, w) if needs[0] else None,
                torch.einsum("nd,nm->dm", x, g) if needs[1] else None,
                g)  # PyTorch sums a gradient over the axes that were broadcast

class Attention(Saving):
    @staticmethod
    def forward(q, k, v):
        return torch.nn.functional.scaled_dot_product_attention(q, k, v)
    @staticmethod
    def backward(ctx, g):
        q, k, v, out = ctx.saved_tensors
        scale = 1 / math.sqrt(k.size(-1))
        p = (scale * q.mm(k.t())).softmax(-1)
        ds = scale * p * (g.mm(v.t()) - (g * out).sum(-1, True))
        return ds.mm(k), ds.t().mm(q), p.t().mm(g)
"""

# In NumPy and in loops, with attributes of ctx, and with one op built on another.
IN_NUMPY = """
import numpy as np
import torch as T

class Swish(T.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.x = x.detach().numpy()
        ctx.s = (1 + np.tanh(ctx.x / 2)) / 2
        return T.from_numpy(ctx.x * ctx.s)
    @staticmethod
    def backward(ctx, g):
        return T.from_numpy(g.numpy() * ctx.s * (1 + ctx.x * (1 - ctx.s)))

class Affine(T.autograd.Function):
    @staticmethod
    def forward(ctx, x, w, b):
        ctx.x, ctx.w = x, w
        return T.stack([row @ w + b for row in x])
    @staticmethod
    def backward(ctx, g):
        return g @ ctx.w.T, sum(map(T.outer, ctx.x, g)), sum(g)

class Attention(T.autograd.Function):
    @staticmethod
    def forward(ctx, q, k, v):
        s = Affine.apply(q, k.T, T.zeros(len(k))) / np.sqrt(q.shape[1])
        ctx.kept = q, k, v, (s - s.logsumexp(1, keepdim=True)).exp()
        return ctx.kept[3] @ v
    @staticmethod
    def backward(ctx, g):
        q, k, v, p = ctx.kept
        ds = T.stack([(T.diag(r) - T.outer(r, r)) @ d for r, d in zip(p, g @ v.T)])
        return ds @ k / np.sqrt(q.shape[1]), ds.T @ q / np.sqrt(q.shape[1]), p.T @ g
"""
SWISH_BACKWARD = "return dout * (gate + x * gate * (1 - gate))"


def graded(sandbox, key, source):
    return judge(key, Submission(student="s", files={"hw.py": source.encode()}), sandbox)


@pytest.fixture
def in_torch(roomy):
    installed("torch")
    return lambda source: graded(roomy, key_of("custom_ops"), source)


@pytest.mark.parametrize("source", [MASTER, RECOMPUTING, IN_NUMPY], ids=range(3))
def test_right_work_of_any_construction_earns_everything(in_torch, source):
    outcome = in_torch(source)
    assert (faults(outcome), outcome.score, outcome.review) == ({}, 10, ())


@pytest.mark.parametrize(
    ("old", "new", "function", "share"),
    [
        ("(gate + x * gate * (1 - gate))", "gate", "Swish.backward", 0.5),
        ("return x * gate\n", "return gate\n", "Swish.forward", 0.5),
        ("dout.sum(dim=0)", "dout.mean(dim=0)", "Affine.backward", 0.5),
        (", dout.sum(dim=0)", "", "Affine.backward", 0.5),
        ("dout.sum(dim=0)", "dout.sum(0) * ctx.needs_input_grad[0]", "Affine.backward", 0.5),
        ("dout.sum(dim=0)", "None", "Affine.backward", 0.5),
        ("x.T @ dout,", "dout.T @ x,", "Affine.backward", 0.5),
        ("dscores / q.shape[1] ** 0.5", "dscores", "Attention.backward", 0.5),
        ("sum(dim=1, keepdim=True)", "sum(dim=0, keepdim=True)", "Attention.backward", 0.5),
        ("dout * (gate", "dout.mul_(gate", "Swish.backward", 0.9),
    ],
)
def test_a_bug_costs_its_own_problem_and_names_its_method(in_torch, old, new, function, share):
    outcome, name = in_torch(planted(MASTER, old, new)), function.partition(".")[0].lower()
    found = problem(outcome, name)
    assert list(faults(outcome)) == [name]
    assert (found.failure.function, found.score) == (function, share * found.max_score)
    assert found.failure.location.file == "hw.py"


def test_a_cell_that_trains_with_the_ops_is_not_run():
    modules = program(MASTER, ["Swish", "Affine", "Attention"]).modules.values()
    statements = [each for module in modules for each in module]
    assert {name for each in statements for name in each.binds} == {
        *("torch", "Swish", "Affine", "Attention")
    }


def test_a_bug_in_an_op_that_another_uses_costs_once(in_torch):
    assert list(faults(in_torch(planted(IN_NUMPY, "row @ w + b", "2 * row @ w + b")))) == ["affine"]


def test_what_is_pasted_gives_the_gradient_that_is_shown(in_torch, roomy):
    wrong = planted(RECOMPUTING, "(1 - y)", "y")
    failure = problem(in_torch(wrong), "swish").failure
    pasted = program(f"{wrong}\n{failure.code}\ndef f(x): return dx")
    with roomy.open(pasted, framework="torch") as session:
        dx = result(call(session))
    assert dx.ravel().tolist() == pytest.approx(failure.comparisons[0].yours.values)


ASKS = """with torch.enable_grad():
            y = x.detach().requires_grad_()
            return torch.autograd.grad(y * y.sigmoid(), y, dout)"""
NOT_CUSTOM = "\nclass Swish:\n    apply = staticmethod(lambda x: x * x.sigmoid())"


@pytest.mark.parametrize(
    "source", [planted(MASTER, SWISH_BACKWARD, ASKS), MASTER + NOT_CUSTOM], ids=range(2)
)
def test_autograd_cannot_earn_the_backward_half(in_torch, source):
    swish = problem(in_torch(source), "swish")
    assert (swish.status, swish.score, swish.failure.symptom) == ("wrong", 1, "autodiff")


IN_JAX = """
import jax

@jax.custom_vjp
def scale(x, a):
    return a * x

def scale_fwd(x, a):
    return x * a, a

def scale_bwd(a, g):
    return a * g, None

scale.defvjp(scale_fwd, scale_bwd)
"""
SCALE = CustomOp(
    "scale",
    call="scale(x, a) -> out",
    inputs={"x": array("3"), "a": number()},
    constants=["a"],
    cases=2,
    reference=reference.mul,
)


@cache
def jax_key():
    return build_key(Assignment("hw", [SCALE], framework=installed("jax")))


@pytest.mark.parametrize(
    ("source", "score", "failure"),
    [
        (IN_JAX, 1, None),
        (IN_JAX + "scale = jax.jit(scale)", 1, None),
        (planted(IN_JAX, "a * g,", "g,"), 0.5, ("scale.bwd", "gradient", "return g, None")),
        (planted(IN_JAX, "x * a,", "x,"), 0.5, ("scale.fwd", "value", "return x, a")),
        (planted(IN_JAX, "a * x", "x"), 0.5, ("scale", "value", "return x")),
        (
            "def scale(x, a): return a * x",
            0.5,
            ("scale", "autodiff", "def scale(x, a): return a * x"),
        ),
        (
            planted(IN_JAX, "a * g,", "jax.vjp(lambda x: a * x, g)[1](g)[0],"),
            0.5,
            ("scale.bwd", "autodiff", "return jax.vjp(lambda x: a * x, g)[1](g)[0], None"),
        ),
    ],
    ids=range(7),
)
def test_a_custom_vjp_is_graded_by_its_parts(roomy, source, score, failure):
    found = problem(graded(roomy, jax_key(), source), "scale")
    shown = found.failure
    assert (shown and (shown.function, shown.symptom, shown.location.text)) == failure
    assert found.score == score


def test_a_custom_op_needs_a_framework():
    with pytest.raises(UserError, match=r"needs Assignment\(framework="):
        build_key(Assignment("hw", [SCALE]))
