import numpy as np
import pytest

from gradcheck import Pattern, check_jax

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
        return {name: jax.lax.stop_gradient(p["scale"]) * p["w"][0][index], "index": index}

    report = check_jax(f, {"w": [jnp.asarray(X)], "scale": 2.0}, jnp.array([1, 3]), "out")
    assert [mismatch.path for mismatch in report.mismatches] == [(0, "scale")]
    assert report.elements == 5
