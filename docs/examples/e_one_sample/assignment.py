from autograder.assignment import Assignment, Function, Loss, array, number, one_hot

network = {
    "weights": [array("H D"), array("K H"), array("C K")],
    "biases": [array("H 1"), array("K 1"), array("C 1")],
}

backprop = Loss(
    "backprop",
    points=4,
    call="cost(weights, biases, x, y) -> cost, net",
    backward="backprop(net, x, y) -> dbiases, dweights",
    inputs=network | {"x": array("D 1"), "y": one_hot("C 1", axis=0)},
    forward_is_given=True,
)


def batch(draw):
    return [(array("D 1"), array("C 1"))] * draw.size("N")


update = Function(
    "update",
    points=2,
    call="update(weights, biases, batch, eta) -> weights, biases",
    inputs=network | {"batch": batch, "eta": number(0.1, 3)},
)

assignment = Assignment("one_sample", [backprop, update], solution="solution.py", glue="glue.py")
