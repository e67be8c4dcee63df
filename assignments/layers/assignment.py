"""Layers, losses and optimisers, with the signatures that CS231n made common."""

from typing import Any

import numpy as np

import reference
from autograder.assignment import (
    Assignment,
    Draw,
    Function,
    Layer,
    Loss,
    Networks,
    Optimizer,
    array,
    choice,
    labels,
    number,
)

affine = Layer(
    "affine",
    points=4,
    forward="affine_forward(x, w, b) -> out, cache",
    backward="affine_backward(dout, cache) -> dx, dw, db",
    inputs={"x": array("N D"), "w": array("D M"), "b": array("M")},
    examples=[
        {"x": array("1 9"), "w": array("9 M")},
        {"x": array("N D K"), "w": array("D*K M")},
        {"x": array("N 1 D 2"), "w": array("2*D M")},
    ],
    reference=reference.dense,
)


def activation(op: reference.Op) -> Layer:
    return Layer(
        op.name,
        points=2,
        forward=f"{op.name}_forward(x) -> out, cache",
        backward=f"{op.name}_backward(dout, cache) -> dx",
        inputs={"x": array("N D", -3, 3)},
        examples=[{"x": array("N C H", -9, 9)}],
        extreme={"x": np.array([[-1000.0, 1000.0, 0.5]])},
        reference=op,
    )


def batchnorm_inputs(mode: str) -> dict[str, Any]:
    bn_param = {
        "mode": mode,
        "eps": choice(1e-5, 0.1),  # a large one shows whether it is inside the root
        "momentum": number(0.6, 0.9),
        "running_mean": array("D"),
        "running_var": array("D", 0.5, 2),
    }
    return {"x": array("N D"), "gamma": array("D"), "beta": array("D"), "bn_param": bn_param}


def running_statistics(x: Any, gamma: Any, beta: Any, bn_param: dict[str, Any]) -> dict[str, Any]:
    kept = bn_param["momentum"]
    return {
        "running_mean": kept * bn_param["running_mean"] + (1 - kept) * x.mean(axis=0),
        "running_var": kept * bn_param["running_var"] + (1 - kept) * x.var(axis=0),
    }


def inference(x: Any, gamma: Any, beta: Any, bn_param: dict[str, Any]) -> Any:
    spread = np.sqrt(bn_param["running_var"] + bn_param["eps"])
    unchanged = {name: bn_param[name] for name in ("running_mean", "running_var")}
    return gamma * (x - bn_param["running_mean"]) / spread + beta, unchanged


BATCHES = {"N": (3, 6)}  # one sample has no variance, and two always standardise to 1 and -1

batchnorm = Layer(
    "batchnorm",
    points=4,
    forward="batchnorm_forward(x, gamma, beta, bn_param) -> out, cache",
    backward="batchnorm_backward(dout, cache) -> dx, dgamma, dbeta",
    inputs=batchnorm_inputs("train"),
    sizes=BATCHES,
    reference=lambda x, gamma, beta, bn_param: reference.batch_norm(
        x, gamma, beta, bn_param["eps"]
    ),
    also=[
        Function(
            "batchnorm",
            call="batchnorm_forward(x, gamma, beta, bn_param) -> _, _",
            updates=["bn_param"],
            inputs=batchnorm_inputs("train"),
            sizes=BATCHES,
            cases=2,
            reference=running_statistics,
        ),
        Function(
            "batchnorm",
            call="batchnorm_forward(x, gamma, beta, bn_param) -> out, _",
            updates=["bn_param"],
            inputs=batchnorm_inputs("test"),
            sizes=BATCHES,
            cases=2,
            reference=inference,
        ),
    ],
)


def conv_inputs(draw: Draw) -> dict[str, Any]:
    """The filters always fit the padded image exactly. Most outputs are wide or tall."""
    image, filters, stride, pad = draw.choice(
        ("1 1 3 4", "1 1 2 3", 1, 0),
        ("2 1 2 5", "3 1 2 3", 1, 1),
        ("1 2 7 4", "3 2 3 2", 2, 0),
        ("2 3 2 5", "4 3 2 3", 2, 1),
        ("3 2 2 4", "1 2 3 2", 3, 2),
        ("2 2 3 3", "2 2 3 3", 1, 1),
        ("1 1 4 2", "2 1 3 3", 1, 2),
        ("1 1 3 8", "1 1 3 4", 2, 3),
    )
    return {
        "x": array(image),
        "w": array(filters),
        "b": array(filters.split()[0]),
        "conv_param": {"stride": stride, "pad": pad},
    }


conv = Layer(
    "conv",
    points=6,
    forward="conv_forward_naive(x, w, b, conv_param) -> out, cache",
    backward="conv_backward_naive(dout, cache) -> dx, dw, db",
    inputs=conv_inputs,
    cases=8,
    reference=lambda x, w, b, conv_param: reference.convolve(x, w, b, **conv_param),
)


def pool_inputs(draw: Draw) -> dict[str, Any]:
    """Square, overlapping, wide and tall windows, on images that they fit exactly."""
    image, height, width, stride = draw.choice(
        ("1 1 2 4", 2, 2, 2),
        ("1 1 3 4", 2, 2, 1),
        ("1 2 4 5", 2, 3, 2),
        ("2 1 5 4", 3, 2, 1),
        ("2 3 4 4", 2, 2, 2),
        ("1 2 5 8", 2, 2, 3),
        ("1 1 6 4", 2, 2, 2),
    )
    pool_param = {"pool_height": height, "pool_width": width, "stride": stride}
    return {"x": choice(array(image), array(image), array(image, -4, 0)), "pool_param": pool_param}


max_pool = Layer(
    "max_pool",
    points=4,
    forward="max_pool_forward_naive(x, pool_param) -> out, cache",
    backward="max_pool_backward_naive(dout, cache) -> dx",
    inputs=pool_inputs,
    cases=7,
    tied={"x": np.ones((1, 1, 2, 4))},
    reference=lambda x, pool: reference.max_pool(
        x, pool["pool_height"], pool["pool_width"], pool["stride"]
    ),
)


def loss(name: str, op: reference.Op) -> Loss:
    return Loss(
        name,
        points=4,
        call=f"{name}(x, y) -> loss, dx",
        inputs={"x": array("N C"), "y": labels("N", classes="C")},
        # Rows of very different size: shifting all of them by one maximum is not enough.
        extreme={
            "x": np.array([[1000.0, 998.5, 0.0], [-1000.0, -1002.5, -997.0]]),
            "y": np.array([2, 0]),
        },
        reference=op,
    )


def optimiser(name: str, config: dict[str, Any], make: Any, *alternatives: Any) -> Optimizer:
    return Optimizer(
        name,
        points=2,
        call=f"{name}(w, dw, config) -> w, config",
        inputs={"w": array("D M"), "config": {"learning_rate": number(0.1, 0.4)} | config},
        reference=make,
        alternatives=alternatives,
    )


def zeros(draw: Draw) -> Any:
    return np.zeros(draw.shape("D M"))


class FoldedAdam(reference.Adam):
    """The form that folds both corrections into the rate, and so scales epsilon by one of them."""

    def __init__(self, config: dict[str, Any]) -> None:
        super().__init__(config["learning_rate"], config["beta1"], config["beta2"])
        self.given_epsilon = config["epsilon"]

    def step(self, w: Any, gradient: Any) -> Any:
        self.epsilon = self.given_epsilon / np.sqrt(1 - self.beta2 ** (self.steps + 1))
        return super().step(w, gradient)


sgd = optimiser("sgd", {}, lambda c: reference.SGD(c["learning_rate"]))
sgd_momentum = optimiser(
    "sgd_momentum",
    {"momentum": number(0.55, 0.85), "velocity": zeros},
    lambda c: reference.Momentum(c["learning_rate"], c["momentum"]),
)
adam = optimiser(
    "adam",
    {
        "beta1": number(0.6, 0.85),
        "beta2": number(0.9, 0.99),
        "epsilon": choice(1e-8, 1e-8, 0.1),  # a large one shows whether it is outside the root
        "m": zeros,
        "v": zeros,
        "t": 0,
    },
    lambda c: reference.Adam(c["learning_rate"], c["beta1"], c["beta2"], c["epsilon"]),
    FoldedAdam,
)

assignment = Assignment(
    "layers",
    [
        affine,
        *map(activation, [reference.relu, reference.sigmoid, reference.tanh]),
        batchnorm,
        conv,
        max_pool,
        loss("svm_loss", reference.hinge_loss),
        loss("softmax_loss", reference.softmax_loss),
        Networks("graphs", points=2, layers=["affine", "relu", "sigmoid", "tanh", "batchnorm"]),
        sgd,
        sgd_momentum,
        adam,
    ],
)
