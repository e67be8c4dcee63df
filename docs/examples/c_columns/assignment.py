from autograder.assignment import Assignment, Function, Layer, Loss, array, labels, number


def parameters(draw, prefix=""):
    """W1, b1, W2, ... for a network of one, two or three layers and a single output."""
    widths = [*["D", "H", "K"][: 1 + draw.case % 3], "1"]
    described = {}
    for n in range(1, len(widths)):
        described[f"{prefix}W{n}"] = array(f"{widths[n]} {widths[n - 1]}", -1, 1)
        described[f"{prefix}b{n}"] = array(f"{widths[n]} 1", -1, 1)
    return described


linear = Layer(
    "linear",
    forward="linear_forward(A_prev, W, b) -> Z, cache",
    backward="linear_backward(dZ, cache) -> dA_prev, dW, db",
    inputs={"A_prev": array("D N"), "W": array("M D"), "b": array("M 1")},
    gradient_scales={"dW": "1/N", "db": "1/N"},  # this course averages in the layer
)

model = Loss(
    "model",
    points=3,
    call="model_cost(X, Y, parameters) -> cost, AL, caches",
    backward="model_gradients(AL, Y, caches) -> dparameters",
    inputs={"X": array("D N"), "Y": labels("1 N", 2), "parameters": parameters},
)

update = Function(
    "update",
    call="update_parameters(parameters, grads, learning_rate) -> parameters",
    inputs={
        "parameters": parameters,
        "grads": lambda draw: parameters(draw, prefix="d"),
        "learning_rate": number(0.1, 0.9),
    },
)

assignment = Assignment("columns", [linear, model, update], solution="solution.py", glue="glue.py")
