import numpy as np
import pytest

from gradcheck import Pattern, check_vjp

X = np.random.RandomState(0).standard_normal((3, 4))


def tanh_vjp(x, upstream):
    return upstream * (1 - np.tanh(x) ** 2)


@pytest.mark.parametrize("x", [X, X.astype(np.float32), 0.5, np.array(0.5)])
def test_a_right_backward_pass_passes_and_one_that_ignores_upstream_is_told_so(x):
    assert check_vjp(np.tanh, tanh_vjp, x)
    report = check_vjp(np.tanh, lambda x, upstream: tanh_vjp(x, 1), x)
    assert [finding.pattern for finding in report.findings] == [Pattern.UPSTREAM_IGNORED]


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
    assert check_vjp(lambda x: np.where(keep, x, -np.inf), lambda x, upstream: upstream * keep, X)


def test_a_layer_may_reuse_its_output_buffer_and_use_up_its_cache_and_upstream():
    out, cache = np.empty(X.shape), []

    def forward(x):
        cache[:] = [np.exp(x, out=out).copy()]
        return out

    def backward(x, upstream):
        upstream *= cache.pop()
        return upstream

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
    assert check_vjp(lambda x: x[:0], lambda x, upstream: x, X).verdict == "fail"


def test_an_empty_batch_is_held_to_its_shape():
    assert check_vjp(np.tanh, tanh_vjp, X[:0])
    assert check_vjp(np.tanh, lambda x, upstream: upstream.T, X[:0]).verdict == "fail"
