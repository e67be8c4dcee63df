"""The worked examples of the two lectures, number by number."""

import numpy as np
import pytest

from reference import (
    SGD,
    activate,
    backprop,
    decayed_rate,
    evaluate,
    hinge_loss,
    l2_penalty,
    maximum,
    network,
    sgd_step,
    squared_error,
    train,
    variable,
)

x, y, z, w, b, W = map(variable, "xyzwbW")


def test_a_sum_then_a_product():
    q = x + y
    trace = backprop(q * z, {"x": -2.0, "y": 5.0, "z": -4.0})
    assert (trace.values[q], trace.value) == (3, -12)
    assert trace.gradients[q] == -4
    assert trace.grads == {"x": -4, "y": -4, "z": 3}


@pytest.mark.parametrize(
    ("gate", "dx", "dy"),
    [(x + y, 7, 7), (x - y, 7, -7), (x * y, 21, 14), (maximum(x, y), 0, 7), (maximum(y, x), 0, 7)],
)
def test_add_passes_on_subtract_negates_multiply_scales_and_max_routes(gate, dx, dy):
    assert backprop(gate, {"x": 2, "y": 3}, upstream=7).grads == {"x": dx, "y": dy}


WEIGHTS = {"bird1": -2, "bird2": -1, "car1": 1, "car2": -5}
PRODUCTS = [variable(name) * pixel for name, pixel in zip(WEIGHTS, (3, 2, 3, 2), strict=True)]
BIRD, CAR = PRODUCTS[0] + PRODUCTS[1], PRODUCTS[2] + PRODUCTS[3]
GAP = CAR - BIRD
LOSS = maximum(0, GAP + 1)


def test_the_two_pixel_example_has_loss_two():
    trace = backprop(LOSS, WEIGHTS)
    assert [trace.values[product] for product in PRODUCTS] == [-6, -2, 3, -10]
    assert [trace.values[node] for node in (BIRD, CAR, GAP, LOSS)] == [-8, -7, 1, 2]
    assert trace.grads == {"bird1": -3, "bird2": -2, "car1": 3, "car2": 2}


def test_one_step_solves_the_two_pixel_example():
    weights = sgd_step(WEIGHTS, backprop(LOSS, WEIGHTS).grads, rate=1)
    assert weights == {"bird1": 1, "bird2": 1, "car1": -2, "car2": -7}
    trace = backprop(LOSS, weights)
    assert (trace.values[BIRD], trace.values[CAR], trace.value) == (5, -20, 0)
    assert set(trace.grads.values()) == {0}


def test_the_gradient_mispredicts_a_step_across_the_kink():
    trace = backprop(LOSS, WEIGHTS)
    assert trace.value + trace.grads["bird1"] == -1
    assert evaluate(LOSS, WEIGHTS | {"bird1": WEIGHTS["bird1"] + 1}) == 0


def test_the_gradients_of_the_hinge_and_the_penalty_add():
    hinge = hinge_loss(np.array([[3, 2]]) @ W.T, [0])
    inputs = {"W": [[-2, -1], [1, -5]]}
    alone = backprop(hinge, inputs)
    assert (alone.value, alone.grads["W"].tolist()) == (2, [[-3, -2], [3, 2]])
    both = backprop(hinge + 0.5 * l2_penalty(W), inputs)
    assert (both.value, both.grads["W"].tolist()) == (17.5, [[-5, -3], [4, -3]])


@pytest.mark.parametrize("rate", [0.1, 0.5])
def test_one_step_takes_the_single_neuron_to_the_rate(rate):
    trace = backprop(squared_error(w * x + b, y), {"x": 1, "y": 1, "w": 0, "b": 0})
    assert (trace.value, trace.grads["w"], trace.grads["b"]) == (0.5, -1, -1)
    assert sgd_step({"w": 0, "b": 0}, trace.grads, rate) == {"w": rate, "b": rate}


def test_a_neuron_follows_the_chain_rule():
    y_hat = activate(w * x, b, ["sigmoid"])
    trace = backprop(squared_error(y_hat, [1]), {"x": [3], "w": 0.5, "b": [-1]})
    output = 1 / (1 + np.exp(-0.5))
    dz = (output - 1) * output * (1 - output)
    assert trace.gradients[y_hat] == pytest.approx([output - 1])
    assert trace.grads["w"] == pytest.approx(dz * 3)
    assert trace.grads["b"] == pytest.approx([dz])


def test_each_neuron_has_its_own_activation_and_the_last_map_has_none():
    output = network([[[1], [1]], [[10, 1]]], [[1, 1]], [["relu", "identity"]], x)
    assert evaluate(output, {"x": [-4]}).tolist() == [-3]


def test_the_rate_decays_with_the_epoch():
    assert [decayed_rate(0.6, 0.5, epoch) for epoch in (0, 1, 2, 4)] == pytest.approx(
        [0.6, 0.4, 0.3, 0.2]
    )


def test_200_samples_in_batches_of_5_for_50_epochs_make_2000_updates():
    def loss(inputs, targets):
        return squared_error(w * inputs, targets) / len(inputs)

    inputs = np.linspace(-1, 1, 200)
    training = train(
        loss, {"w": 0.0}, [inputs, 3 * inputs], optimiser=SGD(0.1), batch_size=5, epochs=50
    )
    assert (training.updates, len(training.curve)) == (2000, 50)
    assert training.params["w"] == pytest.approx(3)
