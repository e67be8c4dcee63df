"""An instructor's own homework. Its names say nothing of what each problem is."""

import numpy as np

from autograder.assignment import (
    Assignment,
    Layer,
    Loss,
    Optimizer,
    Training,
    array,
    labels,
    number,
    one_hot,
)


def layer(name, inputs, gradients="da", **fields):
    forward = f"{name}_f({', '.join(inputs)}) -> out, memo"
    backward = f"{name}_b(g, memo) -> {gradients}"
    return Layer(name, forward=forward, backward=backward, inputs=inputs, cases=4, **fields)


def stack(draw):
    depth = draw.choice(2, 1, 3)
    return {
        "Ws": [array(f"U{n} U{n + 1}", -1, 1) for n in range(depth)],
        "bs": [array(f"U{n + 1}", -1, 1) for n in range(depth)],
        "X": array("S U0"),
        "y": labels("S", classes=f"U{depth}"),
    }


def two_layers(draw):
    shapes = {"W1": "H D", "b1": "H 1", "W2": "K H", "b2": "K 1"}
    params = {name: array(shape, -1, 1) for name, shape in shapes.items()}
    return {"params": params, "X": array("D S"), "Y": one_hot("K S", axis=0)}


table = {"a": array("S U", -3, 3)}
huge = {"a": np.array([[1000.0, -1000.0, 0.5]])}
dense = {"a": array("S D"), "W": array("D U"), "c": array("U")}

assignment = Assignment(
    "homework",
    [
        layer("leaky", table | {"leak": number(0.1, 0.4)}),
        layer("elu", table),
        layer("softplus", table, extreme=huge),
        layer("normalise", table, extreme=huge),
        layer("shift", {"a": array("S U"), "c": array("U")}, "da, dc"),
        layer("column", {"a": array("D 1"), "W": array("U D"), "c": array("U")}, "da, dW, dc"),
        layer("learner", dense | {"lr": number(0.3, 0.9)}, "da, dW, dc"),
        Loss(
            "fit",
            call="fit(guess, truth) -> cost, dguess",
            inputs={"guess": array("S 1"), "truth": array("S")},
            scales=(1, 0.5),
            cases=4,
        ),
        Loss(
            "classify",
            call="classify(W, X, y, strength) -> cost, dW",
            inputs={
                "W": array("D K"),
                "X": array("S D"),
                "y": labels("S", classes="K"),
                "strength": number(0.1, 0.9),
            },
            penalty="strength",
            penalty_scales=(1, 0.5),
            cases=4,
        ),
        Loss("stack", call="stack(Ws, bs, X, y) -> cost, dWs, dbs", inputs=stack, cases=6),
        Loss("shallow", call="shallow(params, X, Y) -> cost, dparams", inputs=two_layers, cases=4),
        Optimizer(
            "shrink",
            call="shrink(w, g, lr, strength) -> w",
            inputs={"w": array("D"), "lr": number(0.1, 0.4), "strength": number(0.1, 0.5)},
        ),
        Training(
            "loop",
            call="loop(params, X, Y, gradient, rate, epochs, batch_size) -> params",
            samples="rows",
            gradient="mean",
        ),
    ],
    solution="solution.py",
    glue="glue.py",
    overflow_cost=0.25,
)
