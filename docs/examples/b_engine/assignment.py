from autograder.assignment import Assignment, Engine

engine = Engine(
    points={"add": 1, "mul": 1, "log": 1, "graphs": 3},
    names={"Value": "Scalar", "data": "value", "backward": "backprop", "log": "ln"},
)

assignment = Assignment("scalars", [engine], solution="solution.py")
