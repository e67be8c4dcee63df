"""From one neuron to a deep network trained by mini-batch SGD. Samples are in columns."""

from typing import Any

import reference
from autograder.assignment import (
    Assignment,
    Draw,
    Function,
    Layer,
    Loss,
    Training,
    array,
    choice,
    number,
)
from reference.layers import ACTIVATIONS

KINDS = ("sigmoid", "tanh", "relu", "identity")


def mixed_kinds(draw: Draw, width: str) -> list[str]:
    return [KINDS[n] for n in draw.random.randint(len(KINDS), size=draw.size(width))]


def same_or_mixed_kinds(draw: Draw) -> list[str]:
    kind = draw.choice(*KINDS, None, None)
    return [kind] * draw.size("M") if kind else mixed_kinds(draw, "M")


def any_network(draw: Draw) -> dict[str, Any]:
    depth = draw.choice(1, 2, 3, 4, 2, 3, 5)
    return {
        "weights": [array(f"N{n + 1} N{n}", -1, 1) for n in range(depth)],
        "biases": [array(f"N{n} 1", -1, 1) for n in range(1, depth)],
        "kinds": [mixed_kinds(draw, f"N{n}") for n in range(1, depth)],
        "x": array("N0 B"),
    }


neuron = Loss(
    "neuron",
    points=3,
    call="neuron(w, b, x, y, kind) -> loss, dw, db",
    inputs={name: number(-1.5, 1.5) for name in "wbxy"} | {"kind": choice(*KINDS)},
    examples=[
        {"w": 0.0, "b": 0.0, "x": 1.0, "y": 1.0, "kind": "identity"},
        *({"w": 0.5, "b": 0.3, "x": x, "y": 0.2, "kind": "relu"} for x in (2.5, 0.4, -0.9, -2.5)),
    ],
    cases=12,
    extreme={"w": 1.0, "x": -1000.0, "kind": "sigmoid"},
    reference=lambda w, b, x, y, kind: reference.squared_error(ACTIVATIONS[kind](w * x + b), y),
)

linear = Layer(
    "linear",
    points=2,
    forward="linear_forward(W, x) -> out, cache",
    backward="linear_backward(dout, cache) -> dW, dx",
    inputs={"W": array("M D"), "x": array("D B")},
    reference=reference.matmul,
)

activation = Layer(
    "activation",
    points=3,
    forward="activation_forward(x, b, kinds) -> out, cache",
    backward="activation_backward(dout, cache) -> dx, db",
    inputs={"x": array("M B"), "b": array("M 1", -1, 1), "kinds": same_or_mixed_kinds},
    cases=12,
    extreme={"x": array("2 B", -1000, 1000), "b": array("2 1"), "kinds": ["sigmoid", "tanh"]},
    reference=reference.activate,
)

squared_error = Loss(
    "squared_error",
    points=2,
    call="squared_error(y_hat, y) -> loss, dy_hat",
    inputs={"y_hat": array("M B"), "y": array("M B")},
    scales=(1, 2, "B", "2*B", "1/M", "2/M"),
    reference=lambda y_hat, y: reference.squared_error(y_hat, y) / y.shape[1],
)

network = Layer(
    "network",
    points=4,
    forward="network_forward(weights, biases, kinds, x) -> y_hat, cache",
    backward="network_backward(dy_hat, cache) -> dweights, dbiases",
    inputs=any_network,
    cases=7,
    reference=reference.network,
)

decay = Function(
    "decay",
    points=1,
    call="decayed_rate(rate, decay, epoch) -> new_rate",
    inputs={"rate": number(0.1, 0.9), "decay": number(0.1, 0.9), "epoch": choice(3, 0, 1, 40)},
    reference=reference.decayed_rate,
)

train = Training(
    "train",
    points=5,
    call="train(params, X, Y, gradient, rate, decay, epochs, batch_size) -> params, curve",
)

assignment = Assignment(
    "network", [neuron, linear, activation, squared_error, network, decay, train]
)
