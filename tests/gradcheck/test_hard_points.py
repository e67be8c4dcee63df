"""Points that mislead finite differences: singularities, optima, masks, the edge of a solver."""

import math

import numpy as np
import pytest
from gradient_families import softmax

from gradcheck import Reason, check, check_vjp, numerical_gradient

X = np.array([0.3, -0.8, 1.1])

REMOVABLE = [
    (lambda x: math.cos(x) / x - math.sin(x) / x**2 if x else 0.0, 0.0, -1 / 3),
    (lambda x: (1 - math.cos(x)) / x if x else 0.0, 0.0, 1 / 2),
    (lambda x: (math.exp(x) - 1) / x if x else 1.0, 0.0, 1 / 2),
    (lambda x: (x - math.sin(x)) / x**2 if x else 0.0, 0.0, 1 / 6),
    (lambda x: 1 / math.tanh(x) - 1 / x if x else 0.0, 0.0, 1 / 3),
    (lambda x: math.log(1 + x) / x if x else 1.0, 0.0, -1 / 2),
    (lambda x: (math.exp(x) - 1 - x) / x**2 if x else 0.5, 0.0, 1 / 6),
    (lambda x: (x**3 - 1) / (x - 1) if x != 1 else 3.0, 1.0, 3),
    (lambda x: x + (1 - math.cos(x)) / x if x else 0.0, 0.0, 3 / 2),
]


@pytest.mark.parametrize(("f", "x", "slope"), REMOVABLE)
def test_a_removable_singularity_has_its_true_slope_and_no_other(f, x, slope):
    assert check(f, slope, x)
    for wrong in (0, 1, 1.05 * slope):
        assert check(f, wrong, x).verdict == "fail"
    result = numerical_gradient(f, x)
    assert abs(result.estimate - slope) <= result.uncertainty < 1e-3


def test_beside_a_removable_singularity_f_only_looks_flat():
    assert check(lambda x: (1 - math.cos(x)) / x, 0.5, 1e-9)
    assert not check(lambda x: (1 - math.cos(x)) / x, 0, 1e-9)


def test_a_narrow_dead_zone_is_not_taken_for_cancellation():
    assert check(lambda x: math.copysign(max(abs(x) - 1e-9, 0), x), 0, 0.0)


@pytest.mark.parametrize(
    ("f", "x"),
    [
        (lambda x: 1e6 + 1e-7 * math.sin(x), 0.5),
        (lambda x: 1e-9 * abs(x), 0.0),
        (lambda x: 1e-9 * max(x, 0), 0.0),
        (lambda x: np.float32(1) + np.float32(3e-5) * np.sin(x), np.float32(0.5)),
        (lambda x: np.float32(100) + np.float32(1e-3) * x, np.float32(0.5)),
    ],
)
def test_a_claim_of_zero_does_not_pass_where_f_can_be_seen_to_move(f, x):
    assert not check(f, 0, x)


def regression(kind):
    rng = np.random.default_rng(0)
    design = np.c_[np.ones(200), rng.normal(size=(200, 2))]
    counts = rng.poisson(np.exp(design @ [0.5, 0.4, -0.3]))
    total, mean, y = {
        "poisson": (np.exp, np.exp, counts),
        "logistic": (lambda z: np.logaddexp(0, z), lambda z: 1 / (1 + np.exp(-z)), counts > 1),
        "linear": (lambda z: z * z / 2, lambda z: z, counts),
    }[kind]
    return (
        lambda w: np.sum(total(design @ w) - y * (design @ w)),
        lambda w: design.T @ (mean(design @ w) - y),
    )


@pytest.mark.parametrize("kind", ["poisson", "logistic", "linear"])
def test_wherever_an_optimiser_stops_right_passes_and_wrong_fails(kind):
    f, grad = regression(kind)
    w = np.zeros(3)
    for tolerance in 10.0 ** -np.arange(2, 13):
        while np.abs(grad(w)).max() > tolerance:
            w -= grad(w) / 800
        assert check(f, grad, w), tolerance
        assert check(f, grad(w) + 1e-6, w).verdict == "fail"
        assert tolerance < 1e-7 or check(f, 2 * grad(w), w).verdict == "fail"


def fixed_point(p, tolerance):
    y, last = 0.0, 1.0
    while abs(y - last) > tolerance:
        y, last = p * math.cos(y), y
    return y


@pytest.mark.parametrize("tolerance", [1e-14, 1e-8])
@pytest.mark.parametrize("right", [True, False])
def test_a_solver_is_probed_only_near_x(tolerance, right):
    probes = []

    def f(p):
        probes.append(p)
        return fixed_point(min(p, 1.0), tolerance)

    y = fixed_point(0.9, 1e-14)
    claim = math.cos(y) / (1 + right * 0.9 * math.sin(y))
    assert check(f, claim, 0.9).verdict == ("pass" if right else "fail")
    assert max(probes) < 0.92


def test_any_exception_at_a_probe_marks_the_edge_of_the_domain():
    class SolverError(Exception):
        pass

    def f(p):
        if not 0 < p < 1:
            raise SolverError
        return math.log(p)

    assert check(f, 2 / 0.9, 0.9).verdict == "fail"
    assert check(f, 1 / 0.9999, 0.9999)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("mask", ["inf", "min", -1e9, -1e30])
def test_masked_logits_are_checked_around(mask, dtype):
    fill = {"inf": -np.inf, "min": np.finfo(dtype).min}.get(mask, mask)
    keep, x = np.array([True, False, True]), X.astype(dtype)
    masked = np.where(keep, x, fill).astype(dtype)

    def log_sum_exp(x):
        return np.log(np.exp(x).sum())

    def log_softmax_vjp(x, upstream):
        return upstream - softmax(x) * upstream.sum()

    cases = [
        (log_sum_exp, lambda x, up: up * softmax(x), masked),
        (lambda x: x - log_sum_exp(x), log_softmax_vjp, masked),
        (lambda x: np.where(keep, x, dtype(fill)), lambda x, up: up * keep, x),
        (lambda x: x + np.where(keep, 0, fill).astype(dtype), lambda x, up: up, x),
    ]
    for f, vjp, at in cases:
        assert check_vjp(f, vjp, at)
        assert check_vjp(f, lambda x, up, vjp=vjp: 1.05 * vjp(x, up), at).verdict == "fail"
    assert check(log_sum_exp, softmax, masked)


def test_a_gradient_at_a_masked_element_must_be_zero():
    x = np.array([0.3, -np.inf, 2.0])
    report = check(lambda x: np.log(np.exp(x).sum()), softmax(x) + np.array([0, 0.1, 0]), x)
    assert [mismatch.index for mismatch in report.mismatches] == [(1,)]


def norm(x):
    return np.sqrt(np.sum(x * x))


@pytest.mark.parametrize(
    ("f", "vjp", "x"),
    [
        (norm, lambda x, up: up * x / norm(x), np.full(9, 100, np.float16)),
        (np.exp, lambda x, up: up * np.exp(np.minimum(x, 5)), np.array([1.0, 800.0])),
        (np.exp, lambda x, up: up * np.exp(x), np.array([1, 100], np.float32)),
        (lambda x: -(x**2), lambda x, up: -2 * x * up, np.array([1.0, 1e200])),
        (np.log, lambda x, up: up / x, np.array([1.0, 0.0])),
    ],
)
def test_an_output_that_overflowed_is_not_taken_for_a_mask(f, vjp, x):
    report = check_vjp(f, vjp, x)
    assert report.verdict == "inconclusive"
    assert Reason.OVERFLOW in {doubt.reason for doubt in report.doubts}


def test_one_nan_output_leaves_the_others_to_be_checked():
    x = np.array([1.0, 2.0, -1.0])
    assert check_vjp(np.log, lambda x, up: 2 * up / x, x).verdict == "fail"
    report = check_vjp(np.sqrt, lambda x, up: up / (2 * np.sqrt(x)), x)
    assert report.verdict == "inconclusive"
    assert {doubt.reason for doubt in report.doubts} == {Reason.NAN_OUTPUT}
    assert "1 of 3 elements could not be checked" in str(report)
