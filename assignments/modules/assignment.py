"""Layers as classes, in a package of the student's own."""

from autograder.assignment import Assignment, Layer, RandomLayer, array, choice

linear = Layer(
    "linear",
    points=3,
    setup="Linear(D, M) -> layer",
    forward="layer.forward(x) -> out",
    backward="layer.backward(dout) -> dx, layer.dW, layer.db",
    inputs={"x": array("N D"), "layer.W": array("D M"), "layer.b": array("M")},
)

tanh = Layer(
    "tanh",
    points=2,
    setup="Tanh() -> layer",
    forward="layer.forward(x) -> out",
    backward="layer.backward(dout) -> dx",
    inputs={"x": array("N D", -3, 3)},
    extreme={"x": array("N D", -1000, 1000)},
)

layernorm = Layer(
    "layernorm",
    points=4,
    setup="LayerNorm(D, eps) -> layer",
    forward="layer.forward(x) -> out",
    backward="layer.backward(dout) -> dx, layer.dgamma, layer.dbeta",
    inputs={
        "x": array("N D"),
        "eps": choice(1e-5, 0.1),  # a large one shows whether it is inside the root
        "layer.gamma": array("D"),
        "layer.beta": array("D"),
    },
    sizes={"D": (3, 6)},  # two features always standardise to 1 and -1
)

dropout = RandomLayer(
    "dropout",
    points=3,
    setup="Dropout(p) -> layer",
    forward="layer.forward(x) -> out",
    backward="layer.backward(dout) -> dx",
    inputs={"x": array("N D"), "p": choice(0.25, 0.6, 0.1), "layer.training": choice(True, False)},
)

lstm = Layer(
    "lstm",
    points=6,
    setup="LSTMCell(D, H) -> cell",
    forward="cell.forward(x, h, c) -> next_h, next_c",
    backward="cell.backward(dnext_h, dnext_c) -> dx, dh, dc, cell.dWx, cell.dWh, cell.db",
    inputs={
        "x": array("N D"),
        "h": array("N H", -1, 1),
        "c": array("N H"),
        "cell.Wx": array("D 4*H", -1, 1),
        "cell.Wh": array("H 4*H", -1, 1),
        "cell.b": array("4*H", -1, 1),
    },
    cases=6,
)

sequential = Layer(
    "sequential",
    points=2,
    setup=[
        "Linear(D, H) -> first",
        "Tanh() -> squash",
        "Linear(H, M) -> last",
        "Sequential(first, squash, last) -> net",
    ],
    forward="net.forward(x) -> out",
    backward="net.backward(dout) -> dx, first.dW, last.dW",
    inputs={
        "x": array("N D"),
        "first.W": array("D H", -1, 1),
        "first.b": array("H", -1, 1),
        "last.W": array("H M"),
        "last.b": array("M"),
    },
    cases=4,
)

assignment = Assignment(
    "modules", [linear, tanh, layernorm, dropout, lstm, sequential], solution="master"
)
