"""Three ops for PyTorch, each with a hand-written backward pass."""

from typing import Any

import numpy as np

import reference
from autograder.assignment import Assignment, CustomOp, array

swish = CustomOp(
    "swish",
    points=2,
    call="Swish(x) -> out",
    inputs={"x": array("N D", -3, 3)},
    examples=[{"x": array("D", -9, 9)}, {"x": array("N C H", -9, 9)}],
    extreme={"x": np.array([[-1000.0, 1000.0, 0.5]])},
    reference=lambda x: reference.mul(x, reference.sigmoid(x)),
)

affine = CustomOp(
    "affine",
    points=3,
    call="Affine(x, w, b) -> out",
    inputs={"x": array("N D"), "w": array("D M"), "b": array("M")},
    reference=reference.dense,
)


@reference.op
def scores(q: Any, k: Any) -> tuple[Any, reference.Backward]:
    root = np.sqrt(q.shape[1])
    return q @ k.T / root, lambda upstream: (upstream @ k / root, upstream.T @ q / root)


attention = CustomOp(
    "attention",
    points=5,
    call="Attention(q, k, v) -> out",
    inputs={"q": array("N D"), "k": array("M D"), "v": array("M E")},
    extreme={"q": array("N D", -100, 100), "k": array("M D", -100, 100)},
    reference=lambda q, k, v: reference.matmul(reference.softmax(scores(q, k)), v),
)

assignment = Assignment("custom_ops", [swish, affine, attention], framework="torch")
