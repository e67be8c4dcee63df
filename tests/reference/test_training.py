import numpy as np
import pytest

from reference import (
    SGD,
    Adam,
    Momentum,
    dense,
    evaluate,
    mini_batches,
    softmax_loss,
    train,
    variable,
)

w = variable("w")


def test_each_epoch_uses_every_sample_once_in_a_new_order():
    rng = np.random.default_rng(0)
    first, second = (mini_batches(11, 4, rng) for _ in range(2))
    assert [len(batch) for batch in first] == [4, 4, 3]
    assert sorted(np.concatenate(first)) == sorted(np.concatenate(second)) == list(range(11))
    assert np.concatenate(first).tolist() != np.concatenate(second).tolist()


def slope_one(rows):
    return (w * rows).mean()


def test_the_rate_decays_by_epoch_and_a_short_batch_takes_a_full_step():
    training = train(
        slope_one, {"w": 0}, [[1] * 3], optimiser=SGD(6), batch_size=2, epochs=3, decay=1
    )
    assert training.curve == [-2 * 6, -2 * (6 + 3), -2 * (6 + 3 + 2)]
    assert training.updates == 6


def test_each_parameter_keeps_its_own_velocity_across_epochs():
    def loss(rows):
        return slope_one(rows) - variable("b")

    optimiser, params = Momentum(1, 0.5), {"w": 0, "b": 0}
    training = train(loss, params, [[1]], optimiser=optimiser, batch_size=1, epochs=2)
    assert training.params == {"w": -2.5, "b": 2.5}
    assert (optimiser, params) == (Momentum(1, 0.5), {"w": 0, "b": 0})


def test_a_small_network_learns_exclusive_or():
    def scores(points):
        hidden = dense(points, variable("w1"), variable("b1")).tanh()
        return dense(hidden, variable("w2"), variable("b2"))

    def loss(points, labels):
        return softmax_loss(scores(points), labels)

    rng = np.random.default_rng(0)
    points = rng.normal(size=(100, 2))
    labels = (points.prod(axis=1) > 0).astype(int)
    shapes = {"w1": (2, 8), "b1": 8, "w2": (8, 2), "b2": 2}
    params = {name: rng.normal(0, 0.5, shape) for name, shape in shapes.items()}

    training = train(loss, params, [points, labels], optimiser=Adam(0.03), batch_size=16, epochs=60)
    assert (np.diff(training.curve[::10]) < 0).all()
    assert training.curve[-1] < training.curve[0] / 5
    assert np.mean(evaluate(scores(points), training.params).argmax(axis=1) == labels) > 0.95


@pytest.mark.parametrize(
    ("data", "batch_size", "message"),
    [([[1, 2], [1]], 1, r"\[2, 1\]"), ([[]], 1, r"\[0\]"), ([[1]], 0, "batch_size")],
)
def test_data_that_cannot_be_batched_is_refused(data, batch_size, message):
    with pytest.raises(ValueError, match=message):
        train(slope_one, {"w": 0}, data, optimiser=SGD(1), batch_size=batch_size, epochs=1)
