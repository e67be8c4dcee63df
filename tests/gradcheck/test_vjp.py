import numpy as np
import pytest

from gradcheck import Pattern, assert_vjp, check_vjp

X = np.random.RandomState(0).standard_normal((3, 4))


def tanh_vjp(x, upstream):
    return upstream * (1 - np.tanh(x) ** 2)


@pytest.mark.parametrize("x", [X, X.astype(np.float32), 0.5, np.array(0.5)])
def test_a_right_backward_pass_passes_and_one_that_ignores_upstream_is_told_so(x):
    assert check_vjp(np.tanh, tanh_vjp, x)
    report = check_vjp(np.tanh, lambda x, upstream: tanh_vjp(x, 1), x)
    assert [finding.pattern for finding in report.findings] == [Pattern.UPSTREAM_IGNORED]
    assert "for a random upstream gradient" in str(report)


@pytest.mark.parametrize("seed", range(4))
def test_a_backward_pass_that_loses_the_sign_of_a_scalar_upstream_fails(seed):
    report = check_vjp(np.tanh, lambda x, upstream: tanh_vjp(x, abs(upstream)), 0.5, seed=seed)
    assert report.verdict == "fail"


def test_a_bug_that_an_upstream_of_ones_would_hide_fails():
    assert check_vjp(np.flip, lambda x, upstream: np.flip(upstream), X)
    assert check_vjp(np.flip, lambda x, upstream: upstream, X).verdict == "fail"


def test_upstream_has_the_structure_of_the_output():
    def f(p):
        return {"product": p[0] * p[1], "more": (float(p[0].sum()), np.empty(0))}

    def vjp(p, upstream):
        assert type(upstream["more"][0]) is float
        return [upstream["product"] * p[1] + upstream["more"][0], upstream["product"] * p[0]]

    assert check_vjp(f, vjp, (X, 2 * X))


def test_a_huge_output_does_not_hide_an_error_in_a_tiny_one():
    x = np.array([20.0, 0.0, -20.0])
    assert check_vjp(np.exp, lambda x, upstream: upstream * np.exp(x), x)
    report = check_vjp(np.exp, lambda x, upstream: upstream * np.exp(x) * [1, 2, 1], x)
    assert [m.index for m in report.mismatches] == [(1,)]


@pytest.mark.parametrize("lead", [10, 20, 30, 40, 50])
def test_a_saturated_softmax_is_not_failed(lead):
    def softmax(x):
        return np.exp(x) / np.exp(x).sum()

    def vjp(x, upstream):
        return softmax(x) * (upstream - upstream @ softmax(x))

    assert check_vjp(softmax, vjp, np.array([lead, 0.5, -0.3])).verdict != "fail"


def test_outputs_masked_with_infinity_do_no_harm():
    keep = X > 0
    report = check_vjp(lambda x: np.where(keep, x, -np.inf), lambda x, up: up * keep, X)
    assert report
    assert f"left out {np.sum(~keep)} masked elements" in str(report)


@pytest.mark.parametrize(
    ("fill", "dtype"), [(-np.inf, float), (-1e30, float), (np.finfo("f").min, "f"), (-1e9, "f")]
)
def test_a_mask_that_replaces_outputs_must_stop_upstream_and_one_that_is_added_need_not(
    fill, dtype
):
    x, keep = X.astype(dtype), np.tri(3, 4, dtype=bool)
    added = np.where(keep, 0, fill).astype(dtype)
    assert check_vjp(lambda x: np.where(keep, x, fill), lambda x, up: up * keep, x)
    assert check_vjp(lambda x: x + added, lambda x, up: up, x)
    report = check_vjp(lambda x: np.where(keep, x, fill), lambda x, up: up, x)
    assert [finding.pattern for finding in report.findings] == [Pattern.MASK_IGNORED]
    assert {m.index for m in report.mismatches} == set(zip(*np.nonzero(~keep), strict=True))


def test_a_mask_that_depends_on_x_must_stop_upstream_too():
    assert check_vjp(lambda x: np.where(x > 0, x, -np.inf), lambda x, up: up, X).verdict == "fail"


def test_an_added_mask_is_recognised_in_x_and_after_an_op_that_hides_nan():
    added = np.where(np.tri(3, 4), 0, -np.inf)
    assert check_vjp(lambda x: x / 3, lambda x, up: up / 3, X + added)
    assert check_vjp(lambda x: np.fmax(x, 0) + added, lambda x, up: up * (x > 0), X)


def test_f_never_gets_nan_if_the_backward_pass_stops_upstream_at_the_mask():
    seen, keep = [], X > 0
    assert check_vjp(
        lambda x: seen.append(x) or np.where(keep, x, -np.inf), lambda x, u: u * keep, X
    )
    assert np.isfinite(seen).all()


def test_a_layer_may_reuse_its_output_buffer_and_use_up_its_cache():
    out, cache = np.empty(X.shape), []

    def forward(x):
        cache[:] = [np.exp(x, out=out).copy()]
        return out

    def backward(x, upstream):
        return upstream * cache.pop()

    assert check_vjp(forward, backward, X)


def test_a_backward_pass_that_forgets_to_undo_a_broadcast_has_the_wrong_shape():
    report = check_vjp(lambda b: X + b, lambda b, upstream: upstream, np.ones(4))
    assert [finding.pattern for finding in report.findings] == [Pattern.WRONG_SHAPE]


@pytest.mark.parametrize("cache", [X, (X, 2.0), {"mode": "train"}, None])
def test_a_forward_pass_that_also_returns_its_cache_gets_advice_and_no_verdict(cache):
    with pytest.raises((TypeError, ValueError), match=r"If f returns \(out, cache\)"):
        check_vjp(lambda x: (np.tanh(x), cache), tanh_vjp, X)


def test_a_backward_pass_for_two_real_outputs_keeps_its_own_faults():
    def f(x):
        return x, 2 * x

    assert check_vjp(f, lambda x, upstream: upstream[0].T, X).verdict == "fail"
    with pytest.raises(ZeroDivisionError):
        check_vjp(f, lambda x, upstream: 1 / 0, X)


def test_an_empty_output_has_a_gradient_of_zero():
    assert check_vjp(lambda x: x[:0], lambda x, upstream: 0 * x, X)
    assert check_vjp(lambda x: (), lambda x, upstream: 0 * x, X)
    assert check_vjp(lambda x: x[:0], lambda x, upstream: x, X).verdict == "fail"


def test_an_empty_batch_is_held_to_its_shape():
    assert check_vjp(np.tanh, tanh_vjp, X[:0])
    assert check_vjp(np.tanh, lambda x, upstream: upstream.T, X[:0]).verdict == "fail"


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("ratio", [1e3, 1e6, 1e12])
@pytest.mark.parametrize("pack", [tuple, np.stack])
def test_each_output_is_held_to_its_own_scale(pack, ratio, dtype):
    def f(x):
        return pack([ratio * np.exp(x), np.sin(x)])

    def vjp(x, upstream, error):
        return ratio * np.exp(x) * upstream[0] + (1 + error) * np.cos(x) * upstream[1]

    x = X.astype(dtype)
    assert check_vjp(f, lambda x, up: vjp(x, up, 0), x)
    assert check_vjp(f, lambda x, up: vjp(x, up, 0.01), x).verdict == "fail"


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_outputs_that_are_only_rounding_or_saturated_are_not_magnified_into_a_failure(dtype):
    def centred(x):
        return np.sin(x), (x - x.mean()).sum()

    def centred_vjp(x, upstream):
        ones = np.full_like(x, upstream[1])
        return upstream[0] * np.cos(x) + (ones - ones.mean())

    assert check_vjp(centred, centred_vjp, X.astype(dtype))
    z = np.linspace(-40, 5, 16).astype(dtype)
    report = check_vjp(lambda z: np.logaddexp(0, z), lambda z, up: up - up / (1 + np.exp(z)), z)
    assert report.verdict != "fail"


@pytest.mark.parametrize(
    ("large", "large_slope"), [(np.exp, np.exp), (lambda x: np.log(x + 5), lambda x: 1 / (x + 5))]
)
@pytest.mark.parametrize(
    ("tiny", "tiny_slope"),
    [
        (lambda x: np.logaddexp(0, x - 30), lambda x: 1 - 1 / (1 + np.exp(x - 30))),
        (lambda x: np.logaddexp(0, x - 45), lambda x: 1 - 1 / (1 + np.exp(x - 45))),
        (lambda x: 5e-14 * x**2, lambda x: np.exp(1e-13 * x) - 1),
    ],
)
def test_a_right_formula_may_lose_its_digits_in_a_tiny_output(large, large_slope, tiny, tiny_slope):
    report = check_vjp(
        lambda x: (large(x), tiny(x)),
        lambda x, up: up[0] * large_slope(x) + up[1] * tiny_slope(x),
        X[0],
    )
    assert report.verdict != "fail"


@pytest.mark.parametrize("slope", [lambda x: 1.01e-20 * x, lambda x: 2 * (np.exp(1e-20 * x) - 1)])
def test_a_wrong_formula_in_a_tiny_output_fails(slope):
    report = check_vjp(lambda x: (x, 5e-21 * x**2), lambda x, up: up[0] + up[1] * slope(x), X[0])
    assert report.verdict == "fail"


def test_the_digits_that_a_tiny_output_loses_do_not_excuse_a_bug_in_a_large_one():
    def vjp(x, upstream):
        return 1.01 * upstream[0] * np.cos(x) + upstream[1] * (1 - 1 / (1 + np.exp(x - 45)))

    report = check_vjp(lambda x: (np.sin(x), np.logaddexp(0, x - 45)), vjp, X[0])
    assert [finding.factor for finding in report.findings] == [pytest.approx(1.01)]


def test_digits_that_are_lost_through_another_input_are_excused_too():
    def vjp(p, upstream):
        a, b = p
        return upstream[0] + upstream[1] * (np.exp(b) - 1), upstream[1] * a * np.exp(b)

    x = (X[0], 1e-13 * X[1])
    report = check_vjp(lambda p: (p[0], p[0] * np.expm1(p[1])), vjp, x)
    assert report.verdict != "fail"


def test_a_backward_pass_that_forgets_a_small_output_fails():
    def f(x):
        return {"pascal": 1e6 * np.exp(x), "fraction": np.sin(x)}

    assert check_vjp(f, lambda x, up: 1e6 * np.exp(x) * up["pascal"], X).verdict == "fail"


def test_float16_needs_steps_far_from_x_and_gets_them():
    x = np.array([0.3, -0.8, 1.1], np.float16)
    assert check_vjp(np.square, lambda x, upstream: 3 * x * upstream, x).verdict == "fail"
    assert "domain edge" not in str(check_vjp(np.square, lambda x, up: 2 * x * up, x))


def test_integer_and_boolean_outputs_have_no_slope():
    def f(x):
        return np.sort(x), np.argsort(x), x > 0

    def vjp(x, upstream):
        return upstream[0][np.argsort(np.argsort(x))]

    x = np.random.default_rng(0).uniform(-9, 9, 2000)
    assert check_vjp(f, vjp, x)
    assert check_vjp(f, lambda x, upstream: upstream[0], x).verdict == "fail"


def test_complex_numbers_are_pairs_of_reals():
    z = X[0] + 1j * X[1]
    assert check_vjp(np.fft.fft, lambda x, up: (x.size * np.fft.ifft(up)).real, X[0])
    assert check_vjp(np.abs, lambda z, up: up * z / np.abs(z), z.astype(np.complex64))
    assert check_vjp(np.exp, lambda z, up: up * np.exp(z).conj(), z)
    report = check_vjp(np.exp, lambda z, up: up * np.exp(z), z)
    assert report.verdict == "fail"
    assert "x.imag[" in str(report)


def in_logs(x, upstream):
    return upstream / np.abs(upstream) * np.exp(np.log(np.abs(upstream)) + x)


def in_place(x, upstream):
    upstream *= np.exp(x)
    return upstream


def by_memory(x, upstream):
    return upstream.ravel(order="K").reshape(x.shape) * np.exp(x)


def by_buffer(x, upstream):
    return np.frombuffer(upstream.data).reshape(x.shape) * np.exp(x)


@pytest.mark.parametrize(
    ("vjp", "pattern"),
    [
        (in_logs, Pattern.ZERO_UPSTREAM),
        (lambda x, up: np.exp(x) * (up if up.any() else 1), Pattern.ZERO_UPSTREAM),
        (lambda x, up: np.exp(x) * up * up.all(), Pattern.ZERO_UPSTREAM),
        (lambda x, up: np.exp(x) * up if up.any() else None, Pattern.ZERO_UPSTREAM),
        (lambda x, up: np.exp(x) * np.clip(up, -3, 3), Pattern.NOT_LINEAR),
        (in_place, Pattern.UPSTREAM_OVERWRITTEN),
        (by_memory, Pattern.STRIDED_UPSTREAM),
        (by_buffer, Pattern.STRIDED_UPSTREAM),
    ],
)
def test_a_backward_pass_must_be_right_for_every_upstream_and_leave_it_alone(vjp, pattern):
    report = check_vjp(np.exp, vjp, X / 10)
    assert [finding.pattern for finding in report.findings] == [pattern]
    assert "upstream" in str(report)


def test_a_backward_pass_that_spoils_its_cache_is_wrong_the_second_time():
    cache = {}

    def forward(x):
        cache["y"] = np.exp(x)
        return np.exp(x)

    def backward(x, upstream):
        cache["y"] *= upstream
        return cache["y"]

    report = check_vjp(forward, backward, X)
    assert [finding.pattern for finding in report.findings] == [Pattern.SECOND_BACKWARD]


def test_assert_vjp_accepts_nothing_but_a_pass():
    assert_vjp(np.tanh, tanh_vjp, X, seed=1)
    with pytest.raises(AssertionError, match="FAIL"):
        assert_vjp(np.sin, tanh_vjp, X)
