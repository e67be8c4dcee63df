import numpy as np
import pytest

from reference import SGD, Adam, Momentum, Nesterov, RMSProp, sgd_step

OPTIMISERS = [SGD, Momentum, Nesterov, RMSProp, Adam]


@pytest.mark.parametrize(
    ("ours", "name", "options"),
    [
        (SGD(0.1), "SGD", {}),
        (Momentum(0.1, 0.8), "SGD", {"momentum": 0.8}),
        (Nesterov(0.1, 0.8), "SGD", {"momentum": 0.8, "nesterov": True}),
        (RMSProp(0.1, 0.9, 0.01), "RMSprop", {"alpha": 0.9, "eps": 0.01}),
        (Adam(0.1, 0.8, 0.95, 0.01), "Adam", {"betas": (0.8, 0.95), "eps": 0.01}),
    ],
)
def test_thirty_steps_match_pytorch(ours, name, options):
    torch = pytest.importorskip("torch")
    w, *gradients = np.random.default_rng(0).normal(size=(31, 2, 3))
    tensor = torch.tensor(w)
    theirs = getattr(torch.optim, name)([tensor], lr=0.1, **options)
    for gradient in gradients:
        tensor.grad = torch.tensor(gradient)
        theirs.step()
        w = ours.step(w, gradient)
        np.testing.assert_allclose(w, tensor.numpy(), rtol=1e-10)


def test_a_new_rate_leaves_the_old_velocity_alone():
    optimiser = Momentum(1.0, 0.5)
    w = optimiser.step(0.0, 4.0)
    optimiser.rate = 0.25
    assert optimiser.step(w, 4.0) == -4 + (0.5 * -4 - 0.25 * 4)


@pytest.mark.parametrize("kind", OPTIMISERS)
def test_a_step_goes_downhill_and_leaves_its_arguments_alone(kind):
    optimiser, w, gradient = kind(0.1), np.zeros(2), np.array([1.0, -1.0])
    for _ in range(2):
        assert np.sign(optimiser.step(w, gradient)).tolist() == [-1, 1]
    assert (w.tolist(), gradient.tolist()) == ([0, 0], [1, -1])


@pytest.mark.parametrize("kind", OPTIMISERS)
def test_a_misshapen_gradient_is_refused(kind):
    with pytest.raises(ValueError, match=r"must have shape \(3, 1\), not \(3,\)"):
        kind(0.1).step(np.ones((3, 1)), np.ones(3))


def test_a_missing_gradient_is_named():
    with pytest.raises(ValueError, match="'b'"):
        sgd_step({"w": 1, "b": 1}, {"w": 1}, 0.1)
