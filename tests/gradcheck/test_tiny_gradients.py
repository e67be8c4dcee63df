"""Gradients that are tiny through saturation, through scale, or because they are zero."""

import numpy as np
import pytest
from gradient_families import softmax

from gradcheck import Reason, check, check_vjp

NORMAL = np.random.default_rng(3).normal(size=(4, 5))
LABELS = np.eye(4, 5)


def cross_entropy(lead, dtype):
    def f(z):
        return -np.log(np.diag(softmax(z))).mean()

    return f, lambda z: (softmax(z) - LABELS) / 4, (NORMAL + lead * LABELS).astype(dtype)


def cross_entropy_by_its_bias(lead, dtype):
    f, grad, z = cross_entropy(lead, dtype)
    return lambda b: f(z + b), lambda b: grad(z + b).sum(0), np.zeros(5, dtype)


def logistic_loss(lead, dtype):
    z = (lead + np.arange(3)).astype(dtype)
    return lambda z: np.logaddexp(0, -z).sum(), lambda z: 1 / (1 + np.exp(-z)) - 1, z


@pytest.mark.parametrize("loss", [cross_entropy, cross_entropy_by_its_bias, logistic_loss])
@pytest.mark.parametrize(
    ("lead", "dtype"), [(10, np.float32), (14, np.float32), (25, np.float32), (33, np.float64)]
)
def test_a_confident_loss_is_neither_failed_nor_said_to_be_rough(loss, lead, dtype):
    report = check(*loss(lead, dtype))
    assert report.verdict != "fail"
    assert {doubt.reason for doubt in report.doubts} <= {Reason.NOISE, Reason.SATURATION}


def test_saturation_excuses_rounding_and_no_more():
    f, grad, z = logistic_loss(10, np.float32)
    assert check(f, grad, z)
    assert check(f, 1.1 * grad(z), z).verdict == "fail"


def test_a_gradient_rounded_to_zero_does_not_pass():
    report = check(*logistic_loss(25, np.float32))
    assert {doubt.reason for doubt in report.doubts} == {Reason.SATURATION}


@pytest.mark.parametrize(("scale", "dtype"), [(1e-9, np.float32), (1e-20, np.float64)])
@pytest.mark.parametrize(("f", "grad"), [(np.sin, np.cos), (np.exp, np.exp)])
def test_a_function_that_is_merely_small_gets_no_excuse(f, grad, scale, dtype):
    x = NORMAL[0].astype(dtype)
    assert check(lambda x: scale * f(x).sum(), scale * grad(x), x)
    assert check(lambda x: scale * f(x).sum(), 1.02 * scale * grad(x), x).verdict == "fail"


def test_a_formula_that_loses_digits_is_in_doubt_and_a_larger_error_in_it_fails():
    def f(x):
        return np.sum(x**2) / 2

    x = 1e-13 * NORMAL[0]
    report = check(f, lambda x: np.exp(x) - 1, x)
    assert {doubt.reason for doubt in report.doubts} == {Reason.LOST_DIGITS}
    assert report.verdict == "inconclusive"
    assert check(f, lambda x: 1.1 * (np.exp(x) - 1), x).verdict == "fail"


def least_squares_at_its_optimum():
    rng = np.random.default_rng(0)
    a, y = rng.normal(size=(30, 5)), rng.normal(size=30)
    best = np.linalg.lstsq(a, y, rcond=None)[0]
    return lambda w: np.sum((a @ w - y) ** 2), 2 * a.T @ (a @ best - y), best


@pytest.mark.parametrize(
    ("f", "claim", "x"),
    [
        least_squares_at_its_optimum(),
        (lambda x: softmax(x).sum(), np.full(5, 3e-17), NORMAL[0]),
        (lambda x: x @ x, np.zeros(3), np.zeros(3)),
    ],
)
def test_a_gradient_of_zero_passes_with_a_warning(f, claim, x):
    report = check(f, claim, x)
    assert report
    assert "proves little" in str(report)
    assert check(f, claim + 1e-7, x).verdict == "fail"


def test_a_gradient_that_is_only_partly_zero_passes_with_no_warning():
    assert "proves little" not in str(check(lambda x: x @ x, [0, 2], np.array([0.0, 1.0])))


def test_a_tiny_claim_is_not_confirmed_by_an_f_that_is_rounded_flat():
    assert check(lambda x: 1 + 1e-20 * np.sin(x), -1e-20, 0.0).verdict == "inconclusive"


@pytest.mark.parametrize(
    ("f", "claim", "x", "advised"),
    [
        (abs, 0, 0.0, False),
        (abs, 0, np.float32(0), True),
        (lambda x: 1e18 + x, 1, 1.0, False),
        (lambda x: float(np.float32(1234.567) + np.float32(1e-6 * x)), 1e-6, 1.0, True),
    ],
)
def test_float64_is_advised_only_to_those_not_using_it(f, claim, x, advised):
    report = check(f, claim, x)
    assert report.verdict == "inconclusive"
    assert ("float64" in str(report)) == advised


@pytest.mark.parametrize(("lead", "dtype"), [(13, np.float32), (30, np.float64)])
def test_a_confident_loss_with_a_large_weight_is_not_failed(lead, dtype):
    f, grad, z = logistic_loss(lead, dtype)
    assert check(lambda z: 1000 * f(z), 1000 * grad(z), z).verdict != "fail"


def test_a_steep_slope_far_away_does_not_excuse_an_ordinary_bug():
    x = NORMAL[0].astype(np.float32)
    assert check(lambda x: np.exp(np.minimum(x, 20)).sum(), 1.1 * np.exp(x), x).verdict == "fail"


def test_the_rounding_of_a_fast_growing_f_far_away_is_not_noise_at_x():
    x = (1e-5 * NORMAL[0]).astype(np.float32)
    assert check(lambda x: np.sum(x**4), 4 * x**3, x)
    assert len(check(lambda x: np.sum(x**4), -4 * x**3, x).mismatches) == x.size


def test_saturation_is_not_taken_for_an_optimum():
    def backward(z, upstream):
        return softmax(z) * (upstream - np.sum(softmax(z) * upstream, axis=1, keepdims=True))

    assert not check_vjp(softmax, lambda z, up: -backward(z, up), NORMAL + 50 * LABELS)


def test_a_saturated_f_that_is_rounded_into_stairs_confirms_nothing():
    z = np.array([13.1, 13.5, 14.3], np.float32)
    p = 1 / (1 + np.exp(-z))
    assert not check(lambda z: np.sum((1 / (1 + np.exp(-z)) - 1) ** 2), 2 * p * (1 - p) ** 2, z)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_at_an_exact_fit_the_rounding_of_the_claim_is_no_bug(dtype):
    rng = np.random.default_rng(0)
    for _ in range(5):
        a, w = rng.normal(size=(20, 3)).astype(dtype), np.array([0.01, 1.3, -0.7], dtype)
        y, claim = a @ w, 2 * (a.T @ a @ w - a.T @ (a @ w))
        assert check(lambda w, a=a, y=y: np.sum((a @ w - y) ** 2), claim, w)


def test_kinks_that_barely_rise_above_the_noise_do_not_fail_a_right_gradient():
    z, weights = np.array([-1e-6, 1e-6], np.float32), np.array([-8e-5, 1e-4], np.float32)
    report = check(lambda b: 1.1 + weights @ np.maximum(z + b, 0), 1e-4, np.float32(0))
    assert report.verdict == "inconclusive"


def test_a_gradient_left_at_zero_fails_at_a_tiny_x():
    weights = np.array([1, -1, 1, -1.01])  # so that f is much smaller than its terms
    report = check(lambda x: weights @ np.exp(x + 0.3), np.zeros(4), 1e-12 * NORMAL[0, :4])
    assert len(report.mismatches) == 4
