from autograder.assignment import Assignment, Function, Layer, Loss, array, number

rate = {"lr": number(0.1, 0.5)}
dense_inputs = rate | {"x": array("N D"), "layer.weights": array("D M"), "layer.bias": array("M")}

dense = Layer(
    "dense",
    points=2,
    setup="Dense(D, M) -> layer",
    forward="layer.forward(x) -> out",
    backward="layer.backward(dout, lr) -> dx",
    inputs=dense_inputs,
)

step = Function(
    "step",
    setup=["Dense(D, M) -> layer", "layer.forward(x)"],
    call="layer.backward(dout, lr) -> _, layer.weights, layer.bias",
    inputs=dense_inputs | {"dout": array("N M")},
)

tanh = Layer(
    "tanh",
    setup="Tanh() -> layer",
    forward="layer.forward(x) -> out",
    backward="layer.backward(dout, lr) -> dx",
    inputs=rate | {"x": array("N D")},
)

mse = Loss(
    "mse",
    call="mse(y, pred) -> loss",
    backward="mse_prime(y, pred) -> dpred",
    inputs={"y": array("N C"), "pred": array("N C")},
)

assignment = Assignment("classes", [dense, step, tanh, mse], solution="solution.py")
