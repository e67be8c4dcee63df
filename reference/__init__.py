"""Backpropagation, written to be read. Start with `ops`, then `engine`."""

from reference.arrays import Array, unbroadcast
from reference.engine import Trace, backprop, evaluate
from reference.graph import Backward, Constant, Gate, Node, Op, Variable, constant, op, variable
from reference.ops import (
    add,
    div,
    exp,
    leaky_relu,
    log,
    matmul,
    maximum,
    mul,
    neg,
    power,
    relu,
    sigmoid,
    sub,
    tanh,
)
from reference.steps import Step, flatten, unflatten

__all__ = [
    "Array",
    "Backward",
    "Constant",
    "Gate",
    "Node",
    "Op",
    "Step",
    "Trace",
    "Variable",
    "add",
    "backprop",
    "constant",
    "div",
    "evaluate",
    "exp",
    "flatten",
    "leaky_relu",
    "log",
    "matmul",
    "maximum",
    "mul",
    "neg",
    "op",
    "power",
    "relu",
    "sigmoid",
    "sub",
    "tanh",
    "unbroadcast",
    "unflatten",
    "variable",
]
