import gc
import subprocess
import sys
import weakref

import numpy as np
import pytest

from reference import backprop, constant, evaluate, flatten, max_pool, op, unflatten, variable

x, y = variable("x"), variable("y")


def test_a_shared_node_hears_from_branches_of_unequal_length():
    shared = x * y
    trace = backprop(shared + (-shared * 2 + 1) * shared, {"x": 2, "y": 3})
    assert trace.gradients[shared] == -22
    assert trace.grads == {"x": -66, "y": -44}


def test_a_trace_lists_each_node_once_and_after_its_inputs():
    square = x * x
    longer = square + y
    root = square - longer
    assert backprop(root, {"x": 1, "y": 2}).nodes == (x, square, y, longer, root)


def test_variables_of_one_name_are_one_input():
    assert backprop(variable("x") * variable("x"), {"x": 3}).grads == {"x": 6}


def test_an_unused_input_has_a_zero_gradient():
    grads = backprop(x, {"x": 1, "y": [[1, 2]]}).grads
    assert (grads["x"], grads["y"].tolist()) == (1, [[0, 0]])


def test_scalars_come_back_as_floats():
    inputs = {"x": 2, "y": np.array(3, dtype=np.float32)}
    trace = backprop(x**-1 + y.relu() * 2, inputs)
    numbers = [trace.value, evaluate(x, inputs)]
    for table in (trace.grads, trace.values, trace.gradients):
        numbers.extend(table.values())
    assert {type(number) for number in numbers} == {float}


def test_plain_values_work_on_the_left_of_an_operator():
    row = np.array([6, 8])
    roots = [row + x, row - x, row * x, row / x, row @ x, np.float64(5) - x, 4 / x, [6, 8] - x]
    values = [np.asarray(evaluate(root, {"x": [1, 2]})).tolist() for root in roots]
    assert values == [[7, 10], [5, 6], [6, 16], [6, 4], 22, [4, 3], [4, 2], [5, 6]]


def test_a_trace_shares_no_array_with_its_caller_or_its_graph():
    given, upstream = np.ones(2), np.ones(2)
    root = x + constant(given)
    trace = backprop(root, {"x": given}, upstream)
    for table in (trace.grads, trace.values, trace.gradients):
        for array in table.values():
            array[:] = 99
    assert given.tolist() == upstream.tolist() == [1, 1]
    given[:] = 99
    assert evaluate(root, {"x": 0}).tolist() == [1, 1]


def test_depth_has_no_limit():
    leaf = root = variable("x")
    for _ in range(3 * sys.getrecursionlimit()):
        root = -root
    trace = backprop(unflatten(flatten(root)), {"x": 3})
    assert (trace.value, trace.grads) == (3, {"x": 1})
    assert (repr(root), repr(trace)) == ("Gate(neg)", "Trace(value=3.0, grads={'x': 1.0})")

    survivor = weakref.ref(leaf)
    del leaf, root, trace
    gc.collect()
    assert survivor() is None


def test_work_grows_with_the_nodes_and_not_with_the_paths():
    root = x
    for _ in range(100):
        root = root + root
    assert backprop(root, {"x": 1}).grads == {"x": 2.0**100}


def test_settings_may_be_given_by_place_or_by_name():
    named = max_pool(x, 2, stride=1, width=3)
    assert named.settings == max_pool(x, 2, 3, 1).settings == {"height": 2, "width": 3, "stride": 1}
    assert named.inputs == (x,)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: x**y, "exponent gets no gradient"),
        (lambda: x + "1", "must be a real number"),
        (lambda: variable(2.0), "use constant"),
        (lambda: max_pool(x, 2, 2), r"max_pool\(x, height, width, stride\): missing"),
        (lambda: max_pool(x, 2, 2, 2, 2), "too many arguments"),
        (lambda: evaluate(x, {"x": None}), "the input 'x' must be a real number"),
        (lambda: evaluate(x, {"x": 1j}), "the input 'x' must be a real number"),
        (lambda: backprop(3.0, {}), "must be a node"),
    ],
)
def test_the_wrong_kind_of_thing_is_refused(mistake, message):
    with pytest.raises(TypeError, match=message):
        mistake()


@pytest.mark.parametrize(
    ("inputs", "upstream", "message"),
    [
        ({"y": 1}, None, r"no value for the variable 'x'; the inputs are \['y'\]"),
        ({"x": [1, 2]}, None, "pass an upstream gradient"),
        ({"x": [1, 2]}, 1, r"upstream must have shape \(2,\), not \(\)"),
        ({"x": 1}, [1], r"upstream must have shape \(\), not \(1,\)"),
    ],
)
def test_a_missing_input_or_misshapen_upstream_is_refused(inputs, upstream, message):
    with pytest.raises(ValueError, match=message):
        backprop(-x, inputs, upstream)


@pytest.mark.parametrize(
    ("backward", "message"),
    [
        (lambda upstream: upstream, "double's backward must return a tuple"),
        (lambda upstream: (2.0,), r"a gradient from double must have shape \(2,\)"),
    ],
)
def test_a_new_op_with_a_malformed_backward_is_named(backward, message):
    @op
    def double(x):
        return 2 * x, backward

    with pytest.raises(ValueError, match=message):
        backprop(double(x).sum(), {"x": [1, 2]})


def test_importing_the_reference_loads_nothing_heavy_and_nothing_else_of_ours():
    code = "import sys, reference, reference.generate; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-P", "-c", code], text=True).split()
    assert not {"hypothesis", "gradcheck", "autograder"} & set(loaded)
