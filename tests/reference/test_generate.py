import hashlib
from collections import Counter

import numpy as np
import pytest

import gradcheck
from reference import Constant, Variable, backprop, evaluate, flatten
from reference.generate import ENGINE_OPS, array_graphs, scalar_graphs


@pytest.fixture(scope="module")
def bank():
    return scalar_graphs(0, 200)


@pytest.fixture(scope="module")
def traces(bank):
    return [backprop(*example) for example in bank]


def gates(traces, name=None):
    """Each gate, or each of one op, with the values of its inputs."""
    return [
        (node, [trace.values[source] for source in node.inputs])
        for trace in traces
        for node in trace.nodes
        if node.inputs and name in (None, node.op.name)
    ]


def op_names(example):
    return {step[0] for step in flatten(example.root)} - {"variable", "constant"}


def path_lengths(root):
    """For each node, the length of every path to it from the root."""
    lengths = {node: [] for node in root.order} | {root: [0]}
    for node in reversed(root.order):
        for source in node.inputs:
            lengths[source] += [length + 1 for length in lengths[node]]
    return lengths


def assert_gradient(root, inputs):
    gradcheck.assert_gradient(lambda x: evaluate(root, x), backprop(root, inputs).grads, inputs)


def test_every_scalar_graph_matches_finite_differences(bank):
    for example in bank + scalar_graphs(1, 20, ops=["max", "sigmoid", "mul"]):
        assert_gradient(*example)


def test_array_graphs_broadcast_and_match_finite_differences():
    examples = array_graphs(0, 30)
    for example in examples:
        assert_gradient(*example)
    shapes = [set(map(np.shape, values)) for _, values in gates(backprop(*e) for e in examples)]
    assert sum(len(distinct) == 2 for distinct in shapes) >= 20


def test_the_stream_is_frozen(bank):
    # If this changes, a seed no longer gives the cases on which a class was graded.
    text = repr([(flatten(root), inputs) for root, inputs in bank])
    assert hashlib.sha256(text.encode()).hexdigest()[:16] == "1f165d4452a7dffd"


def test_each_seed_has_its_own_bank():
    seeds = [0, 1, 2**200, "autumn", "été"]
    banks = {repr([flatten(root) for root, _ in scalar_graphs(seed, 3)]) for seed in seeds}
    assert len(banks) == len(seeds)


def test_the_order_of_the_ops_does_not_matter():
    one, other = (scalar_graphs(0, 1, ops=ops)[0] for ops in (ENGINE_OPS, ENGINE_OPS[::-1]))
    assert flatten(one.root) == flatten(other.root)


def test_graphs_run_from_small_to_large(traces):
    sizes = [len(trace.nodes) for trace in traces]
    assert sizes == sorted(sizes)
    assert (len(sizes), sizes[-1]) == (200, 24)
    assert sizes[20] <= 5


def test_each_graph_has_a_few_ops_and_the_bank_has_all(bank):
    assert max(len(op_names(example)) for example in bank) == 4
    uses = Counter(name for example in bank for name in op_names(example))
    assert set(uses) == set(ENGINE_OPS)
    assert min(uses.values()) >= 20


@pytest.mark.parametrize("name", ENGINE_OPS)
def test_one_op_is_enough(name):
    assert [op_names(e) for e in scalar_graphs(0, 4, ops=[name], max_size=6)] == [{name}] * 4


def test_the_inputs_are_the_variables_of_the_graph(bank):
    for root, inputs in bank:
        assert sorted(inputs) == sorted(n.name for n in root.order if isinstance(n, Variable))


def test_numbers_are_well_scaled_and_gradients_alive(traces):
    assert max(abs(value) for trace in traces for value in trace.values.values()) <= 200
    slopes = [np.abs(list(trace.grads.values())) for trace in traces]
    assert all(0.049 < each.max() <= 200 for each in slopes)
    assert np.mean(np.concatenate(slopes) > 0.049) > 0.9


@pytest.mark.parametrize("name", ["relu", "div", "power"])
def test_both_sides_of_a_kink_or_pole_are_met_but_never_closely(traces, name):
    arguments = np.array([values[-1] for _, values in gates(traces, name)])
    assert arguments.min() < 0 < arguments.max()
    assert np.abs(arguments).min() > 0.099


def test_exponents_are_negative_fractional_and_large(traces):
    assert {-2, 0.5, 10} <= {gate.settings["exponent"] for gate, _ in gates(traces, "power")}


def test_a_quarter_of_graphs_have_constants_on_one_side_or_the_other(traces):
    assert 30 <= sum(any(isinstance(n, Constant) for n in t.nodes) for t in traces) <= 70
    sides = {tuple(isinstance(x, Constant) for x in gate.inputs) for gate, _ in gates(traces)}
    assert sides == {(False,), (False, False), (True, False), (False, True)}


def test_graphs_have_uneven_diamonds_and_nodes_fed_twice(bank, traces):
    def has_uneven_diamond(root):
        return any(node.inputs and len(set(ls)) > 1 for node, ls in path_lengths(root).items())

    assert sum(has_uneven_diamond(root) for root, _ in bank) >= 100
    assert sum(len(set(gate.inputs)) < len(gate.inputs) for gate, _ in gates(traces)) >= 50


def test_no_graph_has_more_than_200_paths():
    paths = [
        sum(len(lengths) for node, lengths in path_lengths(root).items() if not node.inputs)
        for root, _ in scalar_graphs(0, 10, ops=["add", "sub"], max_size=40)
    ]
    assert 100 < max(paths) <= 200


@pytest.mark.parametrize(
    "options", [{"ops": []}, {"ops": ["sinc"]}, {"ops": "add"}, {"max_size": 2}]
)
def test_an_impossible_request_is_refused(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        scalar_graphs(0, 1, **options)
