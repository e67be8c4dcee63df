"""Hard families of functions for the checker, each drawn afresh from a seed.

A family gives f, its true gradient and a point. `cases` pairs that gradient with three wrong
ones. True gradients come from a formula or from complex steps, never from real differences.
The families are synthetic and model-labelled; the labels are those of `gradient_cases`.
"""

import math
import random

import numpy as np
from gradient_cases import Case

FAMILIES = {}


def family(right="pass", wrong="fail", error=1e-3):
    """Register `build(rng) -> f, gradient, x`. `error` is the relative size of the planted bug."""

    def register(build):
        FAMILIES[build.__name__] = (build, right, wrong, error)
        return build

    return register


def cases(seed=0, names=FAMILIES):
    for name in names:
        build, right, wrong, error = FAMILIES[name]
        f, gradient, x = build(np.random.RandomState(seed))
        yield Case(f"{name}/right", name, f, gradient, x, right)
        worst = np.unravel_index(np.abs(gradient).argmax(), gradient.shape)
        nudged = gradient.copy()
        nudged[worst] += error * (gradient[worst] or 1)
        wrong_at = (None, tuple(map(int, worst))) if wrong == "fail" else None
        yield Case(f"{name}/one-element", name, f, nudged, x, wrong, wrong_at)
        if gradient.any():
            yield Case(f"{name}/flipped", name, f, -gradient, x, wrong)
            yield Case(f"{name}/zero", name, f, 0 * gradient, x, wrong)


def analytic(f, x):
    """f with its gradient by complex steps, which subtract nothing and so lose no digits."""
    gradient = np.empty(x.shape)
    for index in np.ndindex(x.shape):
        z = x.astype(complex)
        z[index] += 1e-100j
        gradient[index] = f(z).imag * 1e100
    return f, gradient, x


def softmax(z):
    e = np.exp(z - z.real.max(-1, keepdims=True))
    return e / e.sum(-1, keepdims=True)


def relu(z):
    return z * (z.real > 0)


def network(rng, sizes, batch, dtype=float):
    """A ReLU classifier's loss as a function of its first layer, with hand-written backprop."""
    shapes = zip(sizes, sizes[1:], strict=False)  # noqa: RUF007
    first, *rest = [(rng.randn(a, b) * math.sqrt(2 / a)).astype(dtype) for a, b in shapes]
    data = rng.randn(batch, sizes[0]).astype(dtype)
    targets = np.eye(sizes[-1], dtype=dtype)[rng.randint(sizes[-1], size=batch)]

    def forward(w):
        layers = [data @ w]
        for weights in rest:
            layers.append(relu(layers[-1]) @ weights)
        return layers

    *hidden, scores = forward(first)
    upstream = (softmax(scores) - targets) / batch
    for weights, z in zip(reversed(rest), reversed(hidden), strict=True):
        upstream = upstream @ weights.T * (z > 0)

    def f(w):
        return -np.sum(targets * np.log(softmax(forward(w)[-1]))) / batch

    return f, data.T @ upstream, first


# Networks


@family()
def deep_tanh_network(rng):
    weights = rng.randn(30, 5, 5) / 2

    def f(x):
        for w in weights:
            x = np.tanh(w @ x)
        return x.sum()

    return analytic(f, rng.randn(5))


@family()
def deep_relu_network(rng):
    return network(rng, [4, *[10] * 8, 3], batch=6)


@family(error=0.05)
def wide_relu_network(rng):
    return network(rng, [40, 100, 50, 10], batch=64)


@family(error=0.05)
def float32_relu_network(rng):
    return network(rng, [4, 6, 3], batch=5, dtype=np.float32)


@family(right="not-fail", wrong="not-pass", error=1)
def wide_float32_relu_network(rng):
    return network(rng, [30, 40, 10], batch=16, dtype=np.float32)


@family()
def sharp_logsumexp(rng):
    def f(x):
        top = x.real.max()
        return top + np.log(np.exp(30 * (x - top)).sum()) / 30

    return analytic(f, 500 + rng.randn(8))


@family()
def attention(rng):
    query, key, value = rng.randn(3, 4, 4)
    mask = np.triu(np.full((3, 3), -1e9), 1)
    return analytic(
        lambda x: np.sin(softmax(x @ query @ (x @ key).T / 2 + mask) @ x @ value).sum(),
        rng.randn(3, 4),
    )


@family()
def layer_norm_of_nearly_equal_values(rng):
    up = rng.randn(6)

    def f(x):
        centred = x - x.mean()
        return up @ (centred / np.sqrt((centred**2).mean() + 1e-12))

    return analytic(f, 100 + 1e-3 * rng.randn(6))


# Linear algebra and iteration


@family()
def cholesky_near_singular(rng):
    basis = np.linalg.qr(rng.randn(4, 4))[0]
    x = basis * [1, 0.3, 0.01, 1e-6] @ basis.T

    def f(a):
        return 2 * np.log(np.diag(np.linalg.cholesky((a + a.T) / 2))).sum()

    return f, np.linalg.inv(x), x


@family()
def largest_eigenvalue_with_a_close_rival(rng):
    basis = np.linalg.qr(rng.randn(4, 4))[0]
    x = basis * [2, 2 - 1e-4, 1, -1] @ basis.T
    return lambda a: np.linalg.eigvalsh((a + a.T) / 2)[-1], np.outer(basis[:, 0], basis[:, 0]), x


@family()
def ill_conditioned_solve(rng):
    hilbert = 1 / (1 + np.add.outer(np.arange(5), np.arange(5)))
    b, up = rng.randn(2, 5)
    return analytic(lambda a: up @ np.linalg.solve(a, b), hilbert)


@family()
def newton_with_a_stopping_tolerance(rng):
    def root(a):
        y = 1.0
        while abs(y**3 + y - a) > 1e-9:
            y -= (y**3 + y - a) / (3 * y * y + 1)
        return y

    x = rng.uniform(1, 20, 4)
    return lambda x: sum(map(root, x)), np.array([1 / (3 * root(a) ** 2 + 1) for a in x]), x


@family()
def bisection_with_a_stopping_tolerance(rng):
    def root(a):
        low, high = 0.0, 10.0
        while high - low > 1e-8:
            middle = (low + high) / 2
            low, high = (middle, high) if middle * middle < a else (low, middle)
        return low

    x = rng.uniform(1, 20, 3)
    return lambda x: sum(map(root, x)), 0.5 / np.sqrt(x), x


@family()
def pendulum_by_runge_kutta(rng):
    def f(p):
        def rate(s):
            return np.array([s[1], -p[2] * np.sin(s[0])])

        s = p[:2]
        for _ in range(12):
            a = rate(s)
            b = rate(s + 0.1 * a)
            c = rate(s + 0.1 * b)
            s = s + 0.2 / 6 * (a + 2 * b + 2 * c + rate(s + 0.2 * c))
        return s[0]

    return analytic(f, rng.uniform(0.5, 2, 3))


@family()
def chaotic_map(rng):
    def f(x):
        for _ in range(25):
            x = 3.9 * x * (1 - x)
        return x.sum()

    return analytic(f, rng.uniform(0.1, 0.9, 3))


# Piecewise functions


@family()
def sorted_weights(rng):
    up = rng.randn(20)
    return analytic(lambda x: up @ np.sort(x), rng.randn(20))


@family()
def median(rng):
    return analytic(lambda x: np.sort(x)[5], rng.randn(11))


@family()
def clip_just_inside_and_outside(rng):
    x = np.array([1 - 1e-6, 1 + 1e-6, -1 + 3e-5, *rng.randn(4)])
    return lambda x: np.sum(np.clip(x, -1, 1) ** 2), 2 * x * (np.abs(x) < 1), x


@family(error=1)
def rounding_has_no_slope(rng):
    return lambda x: np.round(x).sum(), np.zeros(5), 2 * rng.randn(5)


@family()
def floor_times_x(rng):
    x = 3 * rng.randn(6)
    return lambda x: np.sum(np.floor(x) * x), np.floor(x), x


@family()
def just_beside_a_jump(rng):
    x = 1e-7 * rng.choice([-1, 1], 4) + 1
    return lambda x: np.sum((x > 1) + np.sin(x)), np.cos(x), x


@family()
def table_interpolation(rng):
    knots, x = np.linspace(0, 1, 2001), rng.uniform(0.1, 0.9, 5)
    table = np.sin(5 * knots) + 0.01 * rng.randn(2001)
    slopes = np.diff(table) / np.diff(knots)
    return lambda x: np.interp(x, knots, table).sum(), slopes[np.searchsorted(knots, x) - 1], x


@family()
def huber_at_its_joint(rng):
    x = np.array([1.0, -1.0, *rng.randn(3)])
    return lambda x: np.where(abs(x) < 1, x * x / 2, abs(x) - 0.5).sum(), np.clip(x, -1, 1), x


@family(right="not-fail", wrong="not-pass", error=1)
def many_units_on_their_kinks(rng):
    inputs, up = rng.randn(8, 5), rng.randn(8)
    return lambda w: up @ relu(inputs @ w), inputs.T @ (up * (rng.rand(8) < 0.5)), np.zeros(5)


# Rounding


@family(right="not-fail", wrong="not-pass", error=1)
def float16_inside(rng):
    x = rng.randn(5)
    return lambda x: float(np.tanh(x.astype(np.float16)).sum()), 1 - np.tanh(x) ** 2, x


@family(right="not-fail", wrong="not-pass", error=1)
def float16_input(rng):
    x = rng.randn(5).astype(np.float16)
    return lambda x: np.sum(x * x), 2 * x, x


@family(error=0.02)
def float32_inside(rng):
    w = rng.randn(6, 4).astype(np.float32)
    x = rng.randn(6) / 2
    return lambda x: float(np.sin(x.astype(np.float32) @ w).sum()), w @ np.cos(x @ w), x


@family(error=0.02)
def one_term_in_float32(rng):
    x = rng.randn(4)
    return lambda x: x @ x + float(np.sin(x.astype(np.float32)).sum()), 2 * x + np.cos(x), x


@family()
def float32_gradient_of_a_float64_function(rng):
    f, gradient, x = attention(rng)
    return f, gradient.astype(np.float32), x


@family()
def offset_added_and_removed(rng):
    x = rng.randn(4)
    return lambda x: (1e8 + np.sin(x).sum()) - 1e8, np.cos(x), x


@family(error=0.02)
def variance_by_the_textbook_formula(rng):
    x = 1e4 + rng.randn(6)
    return lambda x: np.mean(x * x) - np.mean(x) ** 2, (x - x.mean()) / 3, x


@family(right="not-fail", wrong="not-pass", error=1)
def one_minus_a_saturated_tanh(rng):
    x = rng.uniform(13, 17, 3)
    return lambda x: np.sum(1 - np.tanh(x)), -1 / np.cosh(x) ** 2, x


@family(right="not-fail", wrong="not-pass", error=1)
def one_minus_cos_of_a_small_angle(rng):
    x = 1e-7 * rng.uniform(1, 9, 3)
    return lambda x: np.sum(1 - np.cos(x)), np.sin(x), x


@family(error=0.02)
def faint_random_noise(rng):
    x = rng.randn(4)
    return lambda x: np.sin(x).sum() + 1e-10 * rng.randn(), np.cos(x), x


# Scale


@family()
def periods_that_divide_round_steps(rng):
    rates = 2 * np.pi * np.array([1e3, 1e4, 1e5, 1e6, 2**10, 2**20])
    return analytic(lambda x: np.sum(np.sin(rates * x) / rates), rng.rand(6))


@family()
def ripple_on_a_slope(rng):
    return analytic(lambda x: np.sum(x + 1e-6 * np.sin(1e6 * x)), rng.randn(3))


@family()
def sine_of_a_timestamp(rng):
    return analytic(lambda x: np.sin(x).sum(), 1.7e9 + 100 * rng.rand(3))


@family()
def high_powers(rng):
    return analytic(lambda x: np.sum(x**80), rng.uniform(0.9, 1.1, 5))


@family()
def near_overflow(rng):
    return analytic(lambda x: np.exp(x).sum(), rng.uniform(690, 700, 3))


@family()
def near_underflow(rng):
    x = 1e-200 * rng.uniform(1, 9, 3)
    return lambda x: np.log(x).sum(), 1 / x, x


@family()
def near_a_pole(rng):
    return analytic(lambda x: np.tan(x).sum(), np.pi / 2 - 1e-6 * rng.uniform(1, 9, 3))


@family(error=1)
def stationary_inflection(rng):
    x = rng.randn(3)
    return lambda y: np.sum((y - x) ** 3), np.zeros(3), x


@family(wrong="not-pass", error=1)
def constant_but_for_rounding(rng):
    return lambda x: softmax(x).sum(), np.zeros(5), rng.randn(5)


@family(error=0.05)
def large_with_mixed_scales(rng):
    x = 10 ** rng.uniform(-8, 8, 5000)
    return lambda x: np.sum(np.log(x) ** 2), 2 * np.log(x) / x, x


@family(error=0.05)
def large_near_both_domain_edges(rng):
    x = rng.beta(0.5, 0.5, 5000).clip(1e-8, 1 - 1e-8)
    return lambda p: np.sum(np.log(p) + np.log(1 - p)), 1 / x - 1 / (1 - x), x


@family(right="not-fail", error=0.05)
def large_with_half_on_kinks(rng):
    x = rng.randn(5000) * (rng.rand(5000) < 0.5)
    return lambda x: np.sum(np.abs(x) + x * x), np.sign(x) + 2 * x, x


@family(error=0.05)
def large_and_sparse(rng):
    rows, x = rng.randint(1000, size=12), rng.randn(1000, 8)
    gradient = np.zeros(x.shape)
    np.add.at(gradient, rows, np.cos(x[rows]))
    return lambda x: np.sin(x[rows]).sum(), gradient, x


@family(error=0.2)
def large_in_float32(rng):
    x = rng.randn(5000).astype(np.float32)
    return lambda x: np.tanh(x).sum(), 1 - np.tanh(x) ** 2, x


# Global randomness


@family(right="not-fail", wrong="not-pass")
def dropout_from_numpy_random(rng):
    x = rng.randn(3)
    return lambda x: np.sum((np.random.rand(3) < 0.5) * x * x), 2 * x * [1, 0, 1], x


@family(right="not-fail", wrong="not-pass")
def noise_from_python_random(rng):
    x = rng.randn(3)
    return lambda x: x @ x + random.gauss(0, 0.1), 2 * x, x


@family()
def reseeds_numpy_random(rng):
    def mask():
        np.random.seed(3)
        return np.random.rand(8) < 0.7

    x = rng.randn(8)
    return lambda x: np.sum(mask() * x * x), 2 * x * (np.random.RandomState(3).rand(8) < 0.7), x
