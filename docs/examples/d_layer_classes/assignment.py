from autograder.assignment import Assignment, Layer, Loss, array

dense = Layer(
    "dense",
    points=3,
    forward="dense_forward(x, w, b) -> out, layer",
    backward="dense_backward(dout, layer) -> dx, dw, db",
    inputs={"x": array("N D"), "w": array("D M"), "b": array("M")},
)

tanh = Layer(
    "tanh",
    forward="tanh_forward(x) -> out, layer",
    backward="tanh_backward(dout, layer) -> dx",
    inputs={"x": array("N D")},
)

mse = Loss(
    "mse",
    call="mse(y, pred) -> loss",
    backward="mse_prime(y, pred) -> dpred",
    inputs={"y": array("N C"), "pred": array("N C")},
)

assignment = Assignment("classes", [dense, tanh, mse], solution="solution.py", glue="glue.py")
