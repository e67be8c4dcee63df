import numpy as np
import pytest

from gradcheck import Pattern, assert_jax, check_jax

jax = pytest.importorskip("jax")
jnp = jax.numpy

X = np.random.RandomState(0).standard_normal(4)


def sine_with(backward_rule):
    sine = jax.custom_vjp(lambda x: jnp.sin(x))
    sine.defvjp(lambda x: (jnp.sin(x), x), lambda x, upstream: (backward_rule(x, upstream),))
    return sine


@pytest.mark.parametrize("x64", [False, True])
def test_a_custom_vjp_passes_only_with_the_right_rule(x64):
    with jax.enable_x64(x64):
        assert check_jax(sine_with(lambda x, up: up * jnp.cos(x)), X)
        report = check_jax(sine_with(lambda x, up: 1.02 * up * jnp.cos(x)), X)
    assert report.findings[0].factor == pytest.approx(1.02, rel=1e-3)


def test_a_rule_that_jax_refuses_is_a_wrong_shape():
    report = check_jax(sine_with(lambda x, up: up[:2]), X)
    assert [finding.pattern for finding in report.findings] == [Pattern.WRONG_SHAPE]


def test_inputs_may_come_in_one_tuple_and_in_bfloat16():
    assert check_jax(sine_with(lambda x, up: up * jnp.cos(x)), (jnp.asarray(X, jnp.bfloat16),))


def test_floats_in_a_pytree_are_checked_and_the_rest_is_passed_along():
    def f(p, index, name):
        return {name: jax.lax.stop_gradient(p["scale"]) * p["w"][0] * index, "index": index}

    report = check_jax(f, {"w": [jnp.asarray(X)], "scale": 2.0}, np.arange(4), "out")
    assert [mismatch.path for mismatch in report.mismatches] == [(0, "scale")]
    assert report.elements == 5


def test_float32_is_checked_through_a_float64_copy_and_its_own_branch_is_run():
    assert "float64 copy" in str(check_jax(jnp.sin, X))
    assert not jax.config.jax_enable_x64
    for dtype in (jnp.float32, jnp.bfloat16):
        sine = sine_with(lambda x, up: up * jnp.cos(x) * (1 if x.dtype == jnp.float64 else -1))
        report = check_jax(sine, jnp.asarray(X, dtype))
        assert [finding.pattern for finding in report.findings] == [Pattern.LOW_PRECISION]


def test_each_order_and_mode_is_checked_on_request():
    def sine(cosine):
        f = jax.custom_jvp(lambda x: jnp.sin(x))
        f.defjvp(lambda x, t: (f(*x), cosine(*x) * t[0]))
        return f

    both = ("reverse", "forward")
    assert len(check_jax(sine(jnp.cos), X, order=2, modes=both).passed) == 6
    once = sine(lambda x: jax.lax.stop_gradient(jnp.cos(x)))
    assert check_jax(once, X, modes=both)
    for mode in both:
        report = check_jax(once, X, order=2, modes=(mode,))
        assert (report.verdict, report.derivative) == ("fail", (mode, mode))


def test_complex_gradients_follow_jaxs_convention():
    z = X + 1j * X[::-1]
    assert check_jax(sine_with(lambda z, up: up * jnp.cos(z)), z)
    assert check_jax(sine_with(lambda z, up: up * jnp.cos(z).conj()), z).verdict == "fail"


def test_the_twin_raises_and_passes_keywords_on():
    assert_jax(lambda x, *, times: times * x, X, kwargs={"times": 2.0})
    with pytest.raises(AssertionError, match="FAIL"):
        assert_jax(sine_with(lambda x, up: up), X)
