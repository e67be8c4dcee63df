from autograder.assignment import Assignment, Layer, Loss, Optimizer, array, labels, number

leaky = Layer(
    "leaky_relu",
    forward="forwardLeakyRelu(x) -> out, cache",
    backward="backwardLeakyRelu(upstreamGradient, cache) -> dx",
    inputs={"x": array("N D")},
)

svm = Loss(
    "svm",
    points=3,
    call="svmLoss(W, X, y, reg) -> loss, dW",
    inputs={"W": array("D C"), "X": array("N D"), "y": labels("N", "C"), "reg": number(0.1, 1)},
    scales=(1, "N"),  # the mean over the batch, or the sum
    penalty="reg",
    penalty_scales=(1, 0.5),
)

momentum = Optimizer(
    "momentum",
    call="momentumStep(w, dw, velocity, rate) -> w, velocity",
    inputs={"w": array("D C"), "velocity": 0.0, "rate": number(0.1, 0.5)},
)

assignment = Assignment("caches", [leaky, svm, momentum], solution="solution.py")
