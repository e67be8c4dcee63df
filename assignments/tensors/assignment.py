"""An automatic-differentiation engine on arrays."""

from autograder.assignment import Assignment, TensorEngine

operators = dict.fromkeys(["add", "sub", "mul", "div"], 2) | {"matmul": 3}
curves = dict.fromkeys(["pow", "exp", "log", "relu"], 1)
shapes = {"sum": 3, "reshape": 2, "transpose": 2, "index": 3}
points = operators | curves | shapes | {"broadcasting": 7, "graphs": 8}

assignment = Assignment("tensors", [TensorEngine(points=points)])
