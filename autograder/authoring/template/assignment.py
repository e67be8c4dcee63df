"""Edit this file and master.ipynb, then run `autograder validate` on their folder."""

from autograder.assignment import Assignment, Layer, Loss, array

swish = Layer(
    "swish",
    points=4,
    # Results are matched to inputs by name: dx is the gradient of x. Caches are not graded.
    forward="swish_forward(x) -> out, cache",
    backward="swish_backward(dout, cache) -> dx",
    # N and D are sizes, drawn afresh for each case.
    inputs={"x": array("N D", low=-4, high=4)},
)

mse = Loss(
    "mse",
    points=3,
    call="mse(pred, y) -> loss, dpred",
    inputs={"pred": array("N C"), "y": array("N C")},
    # Accept half the solution's loss too, if the gradient is halved with it.
    scales=(1, 0.5),
)

assignment = Assignment("homework", [swish, mse], solution="master.ipynb")
