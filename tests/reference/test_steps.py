import json

import numpy as np
import pytest

from reference import evaluate, flatten, maximum, unflatten, variable
from reference.generate import scalar_graphs
from reference.scalar_ops import OPS

x = variable("x")


def test_a_gate_names_its_inputs_by_their_places():
    assert flatten(maximum(2 - x, x) ** 3) == [
        ("constant", 2.0),
        ("variable", "x"),
        ("sub", 0, 1),
        ("max", 2, 1),
        ("pow", 3, 3),
    ]


@pytest.mark.parametrize(("exponent", "kind"), [(2, int), (2.0, float), (np.int64(2), int)])
def test_an_exponent_keeps_its_type(exponent, kind):
    _, (_, _, kept) = flatten(unflatten(flatten(x**exponent)))
    assert type(kept) is kind


def test_graphs_survive_json():
    for root, inputs in scalar_graphs(0, 40, ops=OPS):
        copy = unflatten(json.loads(json.dumps(flatten(root))))
        assert flatten(copy) == flatten(root)
        assert evaluate(copy, inputs) == evaluate(root, inputs)


def test_the_settings_of_array_ops_survive_json():
    root, inputs = x[::-1, [1, 1]].transpose((1, 0)).sum((0,), True), {"x": np.eye(2)}
    copy = unflatten(json.loads(json.dumps(flatten(root))))
    assert evaluate(copy, inputs).tolist() == [[2, 0]]


def test_a_constant_array_is_refused():
    with pytest.raises(ValueError, match="only numbers"):
        flatten(x + np.ones(2))


@pytest.mark.parametrize(
    "step", [("add", 0), ("add", 0, 1), ("neg", -1), ("sinc", 0), ("pow", 0, "2"), ()]
)
def test_a_malformed_step_is_named(step):
    with pytest.raises(ValueError, match="step 1 is not"):
        unflatten([("variable", "x"), step])


def test_no_steps_make_no_graph():
    with pytest.raises(ValueError, match="at least one step"):
        unflatten([])
