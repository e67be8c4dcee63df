"""Gates, circuits, and a linear classifier."""

import numpy as np

import reference
from autograder.assignment import Assignment, Layer, Loss, Optimizer, array, choice, labels, number


def gate(name: str, op: reference.Op) -> Layer:
    return Layer(
        name,
        points=2,
        forward=f"{name}_forward(x, y) -> out",
        backward=f"{name}_backward(upstream, x, y) -> dx, dy",
        inputs={"x": number(), "y": number()},
        examples=[{"x": 1.5, "y": -2.5}, {"x": -3.5, "y": -0.5}],  # each side wins once
        tied={"x": 1.5, "y": 1.5} if op is reference.maximum else None,
        reference=op,
    )


circuit = Loss(
    "circuit",
    points=2,
    call="circuit(x, y, z) -> f, dx, dy, dz",
    inputs={"x": number(), "y": number(), "z": number()},
    examples=[{"x": -2.0, "y": 5.0, "z": -4.0}],
    reference=lambda x, y, z: (x + y) * z,
)

two_pixel = Loss(
    "two_pixel",
    points=4,
    call="two_pixel_svm(weights, pixels, label) -> loss, dweights",
    inputs={"weights": array("2 2"), "pixels": array("2"), "label": choice(0, 1)},
    examples=[
        {"weights": np.array(weights), "pixels": np.array([3.0, 2.0]), "label": 0}
        for weights in ([[-2.0, -1.0], [1.0, -5.0]], [[1.0, 1.0], [-2.0, -7.0]])
    ],
    cases=12,
    reference=lambda weights, pixels, label: reference.hinge_loss(
        pixels[None] @ weights.T, [label]
    ),
)

hinge = Loss(
    "hinge",
    points=4,
    call="hinge_loss(W, X, y, reg) -> loss, dW",
    inputs={
        "W": array("C D"),
        "X": array("N D"),
        "y": labels("N", classes="C"),
        "reg": choice(0.0, number(0.1, 0.9), number(0.1, 0.9)),
    },
    scales=(1, "N"),
    penalty="reg",
    penalty_scales=(1, 0.5),
    reference=lambda W, X, y, reg: reference.hinge_loss(X @ W.T, y) + reg * reference.l2_penalty(W),
)

sgd = Optimizer(
    "sgd",
    points=2,
    call="sgd_step(W, dW, rate) -> W",
    inputs={"W": array("C D"), "rate": number(0.1, 0.6)},
    reference=reference.SGD,
)

assignment = Assignment(
    "gates",
    [
        gate("add", reference.add),
        gate("subtract", reference.sub),
        gate("multiply", reference.mul),
        gate("max", reference.maximum),
        circuit,
        two_pixel,
        hinge,
        sgd,
    ],
)
