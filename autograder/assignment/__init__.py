"""What an instructor writes: an assignment, its problems, and their inputs."""

from autograder.assignment.cells import Tests, Written
from autograder.assignment.custom_op import CustomOp
from autograder.assignment.declaration import Assignment
from autograder.assignment.engines import Engine, TensorEngine
from autograder.assignment.inputs import (
    Draw,
    array,
    choice,
    labels,
    number,
    one_hot,
    probabilities,
)
from autograder.assignment.problems import (
    Function,
    Layer,
    Loss,
    Networks,
    Optimizer,
    RandomLayer,
    Training,
)

__all__ = [
    "Assignment",
    "CustomOp",
    "Draw",
    "Engine",
    "Function",
    "Layer",
    "Loss",
    "Networks",
    "Optimizer",
    "RandomLayer",
    "TensorEngine",
    "Tests",
    "Training",
    "Written",
    "array",
    "choice",
    "labels",
    "number",
    "one_hot",
    "probabilities",
]
