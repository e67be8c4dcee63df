"""Every op against two independent witnesses: finite differences and PyTorch."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pytest

import gradcheck
import reference as ref
from reference import backprop, evaluate, images, layers, losses, ops, variable

try:
    import torch
    from torch.nn import functional as F
except ImportError:
    torch = None


class Case(NamedTuple):
    shapes: list[tuple[int, ...]]
    ours: Callable
    theirs: Callable | None = None  # if PyTorch spells it differently
    positive: bool = False


LABELS = [2, 0, 2, 1]
KINDS = ["relu", "identity", "tanh", "sigmoid"]


def torch_activate(z):
    return torch.stack([z[0].relu(), z[1], z[2].tanh(), z[3].sigmoid()])


CASES = {
    "add": Case([(2, 1), (3,)], lambda x, y: x + y),
    "sub": Case([(), (2, 3)], lambda x, y: x - y),
    "mul": Case([(2, 1, 3), (4, 1)], lambda x, y: x * y),
    "div": Case([(3,), (2, 1)], lambda x, y: x / y),
    "maximum": Case([(2, 1), (3,)], ref.maximum, lambda x, y: x.maximum(y)),
    "neg": Case([(3,)], lambda x: -x),
    "whole powers": Case([(3,)], lambda x: x**3 + x**-2 + x**0 + x**1),
    "fractional powers": Case([(3,)], lambda x: x**1.5 + x**-0.5, positive=True),
    "exp": Case([(3,)], lambda x: x.exp()),
    "log": Case([(3,)], lambda x: x.log(), positive=True),
    "sin": Case([(3,)], ops.sin, lambda x: x.sin()),
    "tanh": Case([(3,)], lambda x: x.tanh()),
    "sigmoid": Case([(3,)], lambda x: x.sigmoid()),
    "relu": Case([(5,)], lambda x: x.relu()),
    "leaky_relu": Case([(5,)], lambda x: ref.leaky_relu(x, 0.2), lambda x: F.leaky_relu(x, 0.2)),
    "identity": Case([(3,)], layers.identity, lambda x: x * 1),
    "matrix @ matrix": Case([(2, 3), (3, 4)], lambda x, y: x @ y),
    "matrix @ vector": Case([(2, 3), (3,)], lambda x, y: x @ y),
    "vector @ matrix": Case([(3,), (3, 4)], lambda x, y: x @ y),
    "vector @ vector": Case([(3,), (3,)], lambda x, y: x @ y),
    "vector @ stack": Case([(3,), (2, 3, 4)], lambda x, y: x @ y),
    "stack @ matrix": Case([(2, 1, 3), (3, 4)], lambda x, y: x @ y),
    "sum": Case([(2, 3)], lambda x: x.sum()),
    "sum of rows": Case([(2, 3)], lambda x: x.sum(-1)),
    "mean": Case([(2, 3)], lambda x: x.mean()),
    "mean of columns": Case([(2, 3)], lambda x: x.mean(0)),
    "reshape": Case([(2, 3)], lambda x: x.reshape(3, -1) + x.reshape((3, 2))),
    "transpose": Case([(2, 3)], lambda x: x.T),
    "sum that keeps axes": Case([(2, 3, 2)], lambda x: x.sum((0, -1), True)),
    "mean that keeps axes": Case([(2, 3, 2)], lambda x: x.mean((0, -1), True)),
    "a cycle of axes": Case(
        [(2, 3, 4)], lambda x: x.transpose((-1, 0, 1)), lambda x: x.permute(-1, 0, 1)
    ),
    "swapaxes": Case([(2, 3, 4)], ops.swapaxes, lambda x: x.swapaxes(-1, -2)),
    "broadcast_to": Case(
        [(2, 1)], lambda x: ops.broadcast_to(x, (3, 2, 2)), lambda x: x.expand(3, 2, 2)
    ),
    "repeated indices": Case([(3, 3)], lambda x: x[1:, [2, 0, 2]]),
    "activate a batch": Case(
        [(4, 2), (4, 1)], lambda x, b: ref.activate(x, b, KINDS), lambda x, b: torch_activate(x + b)
    ),
    "activate a sample": Case(
        [(4,), (4, 1)],
        lambda x, b: ref.activate(x, b, KINDS),
        lambda x, b: torch_activate(x + b[:, 0]),
    ),
    "network": Case(
        [(4, 3), (2, 4), (4, 1), (3, 2)],
        lambda w1, w2, b, x: ref.network([w1, w2], [b], [KINDS], x),
        lambda w1, w2, b, x: w2 @ torch_activate(w1 @ x + b),
    ),
    "dense": Case(
        [(3, 2, 2), (4, 2), (2,)], ref.dense, lambda x, w, b: F.linear(x.flatten(1), w.T, b)
    ),
    "batch_norm": Case(
        [(4, 2), (2,), (2,)],
        lambda x, gamma, beta: ref.batch_norm(x, gamma, beta, 0.01),
        lambda x, gamma, beta: F.batch_norm(x, None, None, gamma, beta, training=True, eps=0.01),
    ),
    "convolve": Case(
        [(1, 2, 3, 4), (3, 2, 1, 2), (3,)],
        ref.convolve,
        lambda x, w, b: F.conv2d(x, w, b),
    ),
    "convolve with stride and padding": Case(
        [(2, 1, 4, 3), (2, 1, 3, 2), (2,)],
        lambda x, w, b: ref.convolve(x, w, b, 2, 1),
        lambda x, w, b: F.conv2d(x, w, b, stride=2, padding=1),
    ),
    "max_pool with overlap": Case(
        [(2, 1, 3, 4)], lambda x: ref.max_pool(x, 2, 3, 1), lambda x: F.max_pool2d(x, (2, 3), 1)
    ),
    "max_pool with a remainder": Case(
        [(1, 2, 3, 5)], lambda x: ref.max_pool(x, 2, 2, 2), lambda x: F.max_pool2d(x, 2)
    ),
    "softmax": Case([(2, 3)], ref.softmax, lambda x: x.softmax(1)),
    "softmax_loss": Case(
        [(4, 3)],
        lambda x: ref.softmax_loss(x, LABELS),
        lambda x: F.cross_entropy(x, torch.tensor(LABELS)),
    ),
    "hinge_loss": Case(
        [(4, 3)],
        lambda x: ref.hinge_loss(x, LABELS, 0.7),
        # PyTorch also divides by the number of classes.
        lambda x: 3 * F.multi_margin_loss(x, torch.tensor(LABELS), margin=0.7),
    ),
    "squared_error": Case(
        [(2, 3), (2, 3)], ref.squared_error, lambda x, y: F.mse_loss(x, y, reduction="sum") / 2
    ),
    "l2_penalty": Case([(2, 3)], ref.l2_penalty, lambda w: w.square().sum()),
}

every_case = pytest.mark.parametrize("case", CASES.values(), ids=CASES)


def build(case, rng):
    inputs = {}
    for name, shape in zip("abcd", case.shapes, strict=False):
        signs = 1 if case.positive else rng.choice([-1, 1], shape)
        inputs[name] = signs * rng.uniform(0.2, 2, shape)
    return case.ours(*map(variable, inputs)), inputs


def check(root, inputs):
    return gradcheck.check_vjp(
        lambda x: evaluate(root, x), lambda x, upstream: backprop(root, x, upstream).grads, inputs
    )


def test_every_op_has_a_case():
    members = [x for module in (ops, layers, images, losses) for x in vars(module).values()]
    roots = [build(case, np.random.default_rng(0))[0] for case in CASES.values()]
    tested = {node.op for root in roots for node in root.order if node.inputs}
    assert tested == {member for member in members if isinstance(member, ref.Op)}


@every_case
def test_gradients_match_finite_differences(case):
    for rng in map(np.random.default_rng, range(4)):
        report = check(*build(case, rng))
        assert report, report


def test_an_op_that_drops_its_upstream_gradient_fails_that_check():
    @ref.op
    def square(x):
        return x**2, lambda upstream: (2 * x,)

    assert check(square(variable("x")), {"x": np.array([1.5, -0.5])}).verdict == "fail"


@pytest.mark.skipif(torch is None, reason="needs PyTorch")
@every_case
def test_values_and_gradients_match_pytorch(case):
    for seed in range(4):
        assert_matches_pytorch(case, np.random.default_rng(seed))


def assert_matches_pytorch(case, rng):
    root, inputs = build(case, rng)
    tensors = [torch.tensor(value, requires_grad=True) for value in inputs.values()]
    expected = (case.theirs or case.ours)(*tensors)
    upstream = rng.normal(size=expected.shape)
    expected.backward(torch.tensor(upstream))

    trace = backprop(root, inputs, upstream)
    theirs = [expected.detach(), *(tensor.grad for tensor in tensors)]
    for our, their in zip([trace.value, *trace.grads.values()], theirs, strict=True):
        assert np.shape(our) == their.shape
        np.testing.assert_allclose(our, their.numpy(), rtol=1e-10, atol=1e-12)


x = variable("x")


@pytest.mark.parametrize(
    ("root", "value", "gradient"),
    [
        (x.sigmoid().sum(), 2, [0, 0, 0]),
        (x.tanh().sum(), 1, [0, 0, 0]),
        (ref.softmax(x) @ [1, 0, 3], 2, [-0.5, 0, 0.5]),
        (ref.softmax_loss(x.reshape(1, 3), [1]), 2000 + np.log(2), [0.5, -1, 0.5]),
    ],
)
def test_scores_near_1000_do_not_overflow(root, value, gradient):
    with np.errstate(over="raise", invalid="raise", divide="raise"):
        trace = backprop(root, {"x": [1000, -1000, 1000]})
    assert trace.value == pytest.approx(value)
    assert trace.grads["x"] == pytest.approx(gradient)


@pytest.mark.parametrize(("exponent", "slope"), [(0, 0), (1, 1), (2, 0)])
def test_a_whole_power_has_a_slope_at_zero(exponent, slope):
    assert backprop(x**exponent, {"x": 0}).grads == {"x": slope}


def test_the_first_of_a_tie_gets_the_gradient():
    assert backprop(ref.maximum(x, variable("y")), {"x": 1, "y": 1}).grads == {"x": 1, "y": 0}
    pooled = ref.max_pool(x.reshape(1, 1, 2, 2), 2, 2, 2).sum()
    assert backprop(pooled, {"x": [0, 5, 5, 5]}).grads["x"].tolist() == [0, 1, 0, 0]


ones = np.ones


@pytest.mark.parametrize(
    ("root", "message"),
    [
        (ref.add(ones(2), ones(3)), r"add of shapes \(2,\) and \(3,\)"),
        (ref.matmul(ones((2, 3)), ones((2, 3))), r"matmul of shapes \(2, 3\) and \(2, 3\)"),
        (ref.matmul(2, 3), r"matmul of shapes \(\) and \(\)"),
        (ref.squared_error(ones((3, 1)), ones(3)), r"target must have shape \(3, 1\)"),
        (ref.dense(ones((2, 3)), ones((3, 2)), ones((2, 1))), r"b must have shape \(2,\)"),
        (ref.dense(ones(3), ones((1, 2)), ones(2)), "a sample in each row"),
        (ref.activate(ones((2, 2)), ones(2), ["relu"] * 2), r"b must have shape \(2, 1\)"),
        (ref.activate(ones(2), ones(2), ["relu"]), "per row of x"),
        (ref.activate(ones(1), ones(1), ["swish"]), "swish"),
        (ref.batch_norm(ones((3, 2)), ones(1), ones(2)), r"gamma must have shape \(2,\)"),
        (ref.convolve(ones((1, 2, 3, 3)), ones((1, 1, 2, 2)), ones(1)), r"\(1, 2, 2, 2\)"),
        (ref.max_pool(ones((1, 1, 2, 2)), 3, 1, 1), "window of 3 does not fit"),
        (ref.max_pool(ones((1, 1, 2, 2)), 1, 1, 0), "stride must be at least 1"),
        (ref.hinge_loss(ones((2, 3)), [0, -1]), "from 0 to 2"),
        (ref.softmax_loss(ones((2, 3)), [0]), r"labels must have shape \(2,\)"),
        (ref.softmax_loss(ones(3), [0]), r"\(samples, classes\)"),
    ],
)
def test_inputs_that_do_not_fit_are_refused(root, message):
    with pytest.raises(ValueError, match=message):
        evaluate(root, {})


def test_a_network_has_no_bias_after_its_last_map():
    with pytest.raises(ValueError, match="not 1, 1 and 1"):
        ref.network([ones((1, 1))], [ones(1)], [["relu"]], x)
