from random import Random

import pytest
from hypothesis import find, given, settings

import gradcheck
from reference import backprop, evaluate, flatten
from reference.strategies import array_graphs, scalar_graphs

quick = settings(max_examples=30, derandomize=True, deadline=None)
patient = settings(max_examples=2000, database=None)


@quick
@given(scalar_graphs() | array_graphs())
def test_drawn_graphs_match_finite_differences(example):
    root, inputs = example
    gradcheck.assert_gradient(lambda x: evaluate(root, x), backprop(root, inputs).grads, inputs)


@quick
@given(scalar_graphs(ops=["mul", "tanh"], max_size=6, constants=False))
def test_a_drawn_graph_keeps_to_its_options(example):
    steps = flatten(example.root)
    assert len(steps) <= 6
    assert {step[0] for step in steps} <= {"variable", "mul", "tanh"}


def has_log(example):
    return any(step[0] == "log" for step in flatten(example.root))


def shares_a_gate(example):
    used = [source for node in example.root.order for source in node.inputs if source.inputs]
    return len(set(used)) < len(used)


@pytest.mark.parametrize(
    ("fails", "smallest"),
    [(has_log, [("log", 0)]), (shares_a_gate, [("add", 0, 0), ("add", 1, 1)])],
)
def test_a_failure_shrinks_to_the_smallest_graph_and_a_round_number(fails, smallest):
    graphs = scalar_graphs(max_size=6)
    root, inputs = find(graphs, fails, settings=patient, random=Random(0))
    assert (flatten(root), inputs) == ([("variable", "x"), *smallest], {"x": 2})
