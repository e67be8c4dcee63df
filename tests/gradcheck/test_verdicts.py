import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from gradcheck import Pattern, Reason, Verdict, check, numerical_gradient

points = arrays(np.float64, array_shapes(min_dims=0, max_side=3), elements=st.floats(-3, 3))


@settings(derandomize=True, deadline=None, max_examples=20)
@given(x=points, scale=st.floats(1.001, 10))
def test_a_gradient_passes_only_at_its_true_scale(x, scale):
    def f(x):
        return np.exp(x).sum()

    assert check(f, np.exp, x).verdict is Verdict.PASS
    assert check(f, lambda x: scale * np.exp(x), x).verdict is Verdict.FAIL


@pytest.mark.parametrize(
    ("f", "claim", "x", "reason"),
    [
        (abs, 0, 0, Reason.KINK),
        (lambda x: 5 + max(x, 2) ** 2, 4, 2, Reason.KINK),
        (np.sign, 0, 0, Reason.JUMP),
        (math.floor, 0, 100, Reason.JUMP),
        (np.cbrt, math.inf, 0, Reason.NOISE),
        (lambda x: round(x, 3), 0, 0.5123, Reason.JUMP),
        (lambda x: 1e18 + math.sin(x), 0, 1, Reason.NOISE),
        (lambda x: float(1 / (1 + np.exp(np.float32(-x)))), math.exp(-33), 33, Reason.NOISE),
        (lambda x: x + np.random.rand(), 1, 1, Reason.RANDOMNESS),
        (math.sqrt, math.inf, 0, Reason.EDGE),
        (lambda x: x**1.5, 0, 0, Reason.EDGE),
        (np.log, -1, -1, Reason.EDGE),
    ],
)
def test_an_undecidable_point_is_inconclusive_with_its_reason(f, claim, x, reason):
    report = check(f, claim, x)
    assert report.verdict is Verdict.INCONCLUSIVE
    assert not report
    assert {doubt.reason for doubt in report.doubts} == {reason}
    assert reason in " ".join(str(report).split())


def test_no_way_of_breaking_a_three_way_tie_is_failed():
    reports = [check(np.median, np.eye(5)[i], np.array([1, 2, 2, 2, 3])) for i in (1, 2, 3)]
    assert not any(report.mismatches for report in reports)
    assert {doubt.reason for report in reports for doubt in report.doubts} == {Reason.KINK}


def test_a_random_function_whose_first_calls_agree_is_not_failed():
    for seed in range(20):
        np.random.seed(seed)
        report = check(lambda x: x * (np.random.rand() < 0.7), 0.5, 1.0)
        assert [doubt.reason for doubt in report.doubts] == [Reason.RANDOMNESS]


@pytest.mark.parametrize(
    ("f", "right", "wrong", "x"),
    [
        (lambda x: 0.0, 0, 1e-6, 1.0),
        (lambda x: max(x, 0), 0, 1, -1e-9),
        (lambda x: max(x, 0) ** 2, 0, 1e-3, 0.0),
        (round, 0, 1, 0.3),
        (math.sin, 1, math.inf, 0.0),
        (math.exp, 1, 1.00001, 5e-324),
        (math.log, 1e-300, 2e-300, 1e300),
    ],
)
def test_awkward_points_that_can_be_decided_are(f, right, wrong, x):
    assert check(f, right, x).verdict is Verdict.PASS
    assert check(f, wrong, x).verdict is Verdict.FAIL


def test_a_term_computed_in_float32_cannot_be_left_out():
    report = check(lambda x: x * x + float(np.sin(np.float32(x))), 1.4, 0.7)
    assert report.mismatches[0].estimate == pytest.approx(1.4 + math.cos(0.7), rel=1e-4)


@pytest.mark.parametrize("shape", [(3, 3), (2, 4, 4), (40, 40)])
@pytest.mark.parametrize(
    ("spoil", "patterns"),
    [
        (np.negative, [Pattern.SIGN_FLIPPED]),
        (lambda g: g / 7.3, [Pattern.CONSTANT_FACTOR]),
        (lambda g: g.swapaxes(-1, -2), [Pattern.TRANSPOSED]),
        (np.zeros_like, [Pattern.ZERO]),
        (np.abs, []),
        (lambda g: g + 1, []),
    ],
)
def test_a_pattern_is_named_only_when_it_explains_the_whole_array(spoil, patterns, shape):
    x = np.random.RandomState(0).standard_normal(shape)
    report = check(lambda x: np.sum(x * x), spoil(2 * x), x)
    assert report.verdict is Verdict.FAIL
    assert [finding.pattern for finding in report.findings] == patterns


def log_det_of_lower_triangle(a):
    return 2 * np.log(np.linalg.cholesky(a).diagonal(0, -1, -2)).sum()


@pytest.mark.parametrize(("shape", "dtype"), [((3, 3), np.float32), ((2, 2, 2), np.float64)])
def test_reading_one_triangle_is_named_only_if_the_claim_is_otherwise_right(shape, dtype):
    root = np.random.RandomState(0).standard_normal(shape)
    x = (root @ root.swapaxes(-1, -2) + np.eye(shape[-1])).astype(dtype)
    report = check(log_det_of_lower_triangle, np.linalg.inv, x)
    assert [finding.pattern for finding in report.findings] == [Pattern.SYMMETRIC_ONLY]
    assert "one triangle" in " ".join(str(report).split())
    assert check(
        lambda a: log_det_of_lower_triangle((a + a.swapaxes(-1, -2)) / 2), np.linalg.inv, x
    )
    wrong = check(log_det_of_lower_triangle, 1.05 * np.linalg.inv(x), x)
    assert wrong.mismatches
    assert not wrong.findings


def test_an_f_that_ignores_its_argument_is_told_so_but_a_locally_flat_one_is_not():
    x = np.array([0.3, -1.2, 2.1])
    assert "f does not depend on x" in str(check(lambda _: x @ x, 2 * x, x))
    flat = check(lambda x: np.round(x).sum(), np.ones(3), x)
    assert flat.mismatches
    assert not flat.findings


def test_a_plain_failure_costs_a_few_evaluations_per_element():
    x = np.random.RandomState(0).standard_normal((8, 8))
    report = check(lambda x: np.sin(x).sum(), 2 * np.cos(x), x)
    assert len(report.mismatches) == 64
    assert report.evaluations < 1000


def test_a_right_element_with_a_fine_ripple_is_not_blamed_along_with_wrong_ones():
    x = np.linspace(1, 2, 25)
    claim = np.full(25, 2.0)
    claim[0] = 1 + np.cos(1e9)
    report = check(lambda x: x.sum() + 1e-9 * np.sin(1e9 * x[0]), claim, x)
    assert {m.index for m in report.mismatches} == {(i,) for i in range(1, 25)}


def test_a_probe_that_runs_off_a_table_is_a_domain_edge():
    report = check(lambda x: [1.0, 2.0][int(x)] * x, 2, math.nextafter(2, 0))
    assert [doubt.reason for doubt in report.doubts] == [Reason.EDGE]


def test_a_lone_number_is_called_a_multiple_only_if_the_factor_is_round():
    assert check(math.exp, 0.5, 0.0).findings[0].factor == pytest.approx(0.5)
    assert not check(math.exp, 0.77, 0.0).findings


def test_a_numerical_gradient_lies_within_its_own_small_error_bars():
    x = {"w": np.array([[1e-8, 0.5], [3.0, 1e8]]), "b": 2}
    result = numerical_gradient(lambda p: np.log(p["w"]).sum() + p["b"] ** 3, x)
    assert np.all(abs(result.estimate["w"] - 1 / x["w"]) <= result.uncertainty["w"])
    assert np.all(result.uncertainty["w"] < 1e-8 / x["w"])
    assert abs(result.estimate["b"] - 12) <= result.uncertainty["b"] < 1e-9


def test_a_numerical_gradient_admits_a_kink_a_jump_and_an_edge():
    kink = numerical_gradient(lambda x: max(x, 0), 0.0)
    assert kink.estimate - kink.uncertainty <= 0 < 1 <= kink.estimate + kink.uncertainty
    assert numerical_gradient(np.sign, 0.0).uncertainty == math.inf
    assert numerical_gradient(math.sqrt, 0.0).uncertainty == math.inf


def test_a_constant_factor_cannot_cancel_along_a_random_direction():
    x = np.ones(2, np.float32)  # half of all directions move these two against each other
    for seed in range(40):
        assert not check(lambda x: np.sin(x).sum(), 1.005 * np.cos(x), x, seed=seed)


def test_a_wide_stair_is_flat_even_near_its_edge():
    x = np.array([4.999, 300.5, -7.001])
    assert check(lambda x: np.floor(x[::2]).sum() + x[1], np.array([0.0, 1, 0]), x)
    assert not check(lambda x: np.floor(x[::2]).sum() + x[1], np.ones(3), x)


def test_an_angle_that_wraps_keeps_its_slope_far_from_zero():
    def f(x):
        return x[0] + np.angle(np.exp(1j * x[1]))

    x = np.array([1.2e6, 1.3e6])
    assert check(f, np.ones(2), x)
    assert not check(f, np.array([1.0, 2.0]), x)


def test_a_whole_array_on_stairs_gets_a_quick_answer():
    x = np.random.default_rng(0).uniform(-9, 9, 400)
    assert check(lambda x: np.floor(x).sum(), 0 * x, x, max_evaluations=1500)
    report = check(lambda x: np.round(x, 3).sum(), 0 * x, x)
    assert (report.verdict, report.evaluations < 1500) == ("inconclusive", True)
    assert not check(lambda x: x.astype(np.float16).astype(float).sum(), 0 * x, x)
