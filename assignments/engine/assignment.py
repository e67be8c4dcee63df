"""A scalar automatic-differentiation engine."""

from autograder.assignment import Assignment, Engine

ops = dict.fromkeys(["add", "mul", "sub", "div", "pow", "exp", "log", "tanh", "relu"], 2)

assignment = Assignment("engine", [Engine(points=ops | {"constants": 2, "graphs": 8, "sgd": 2})])
