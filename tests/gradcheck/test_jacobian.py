import numpy as np
import pytest

from gradcheck import Pattern, assert_jacobian, check_jacobian

X = np.array([0.3, -0.8, 1.1])
A = np.random.default_rng(0).normal(size=(40, 3))


def layer(x, a=A):
    return np.tanh(a @ x)


def layer_jacobian(x, a=A):
    return (1 - layer(x, a) ** 2)[:, None] * a


@pytest.mark.parametrize("rows", [1, 3, 40])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_one_wrong_entry_is_named(rows, dtype):
    a, x = A[:rows].astype(dtype), X.astype(dtype)
    assert_jacobian(layer, layer_jacobian, x, kwargs={"a": a})
    claim = layer_jacobian(x, a)
    claim[rows // 2, 1] += 0.05
    report = check_jacobian(layer, claim, x, kwargs={"a": a})
    assert [(m.output, m.index) for m in report.mismatches] == [((rows // 2,), (1,))]
    assert report.mismatches[0].claimed == claim[rows // 2, 1]
    assert f"df[{rows // 2}]/dx[1]" in str(report)


@pytest.mark.parametrize("x", [[-1.2, 1], [1, 1], [0, 0]])
def test_a_hessian_is_the_jacobian_of_a_gradient(x):
    def grad(x):
        return [-400 * x[0] * (x[1] - x[0] ** 2) - 2 * (1 - x[0]), 200 * (x[1] - x[0] ** 2)]

    def hessian(x, constant=2):
        return [[1200 * x[0] ** 2 - 400 * x[1] + constant, -400 * x[0]], [-400 * x[0], 200]]

    assert check_jacobian(grad, hessian, x)
    with pytest.raises(AssertionError, match="the Jacobian is wrong in 1 of 4"):
        assert_jacobian(grad, hessian(x, constant=1), x)


@pytest.mark.parametrize(
    ("rows", "spoil", "pattern"),
    [
        (3, np.transpose, Pattern.TRANSPOSED),
        (4, np.transpose, Pattern.WRONG_SHAPE),
        (40, np.negative, Pattern.SIGN_FLIPPED),
        (4, lambda j: j * np.nan, Pattern.NOT_FINITE),
    ],
)
def test_a_pattern_in_the_whole_matrix_is_named(rows, spoil, pattern):
    a = A[:rows]
    report = check_jacobian(layer, spoil(layer_jacobian(X, a)), X, kwargs={"a": a})
    assert [finding.pattern for finding in report.findings] == [pattern]


def test_a_tiny_row_is_held_to_its_own_size():
    a = A[:3] * [[1e9], [1], [1e-9]]
    assert check_jacobian(lambda x: a @ x, a, X)
    assert check_jacobian(lambda x: a @ x, a * [[1], [1], [1.01]], X).verdict == "fail"


def test_x_may_be_a_nest_a_number_or_complex():
    claim = {"w": 2 * np.eye(3), "k": X}
    assert check_jacobian(lambda p: p["w"] * p["k"], claim, {"w": X, "k": 2.0})
    assert check_jacobian(np.sin, np.cos, 0.5)
    z = X + 1j * X[::-1]
    assert check_jacobian(np.exp, np.diag(np.exp(z)), z)
    assert check_jacobian(np.exp, np.diag(np.exp(z)).conj(), z).verdict == "fail"


def test_the_row_of_a_masked_output_is_zero_unless_the_mask_is_added():
    keep, x = np.array([True, False, True]), np.array([0.3, -0.8, 1.1])
    assert check_jacobian(lambda x: np.where(keep, x, -np.inf), np.diag(keep), x)
    assert check_jacobian(lambda x: x + np.where(keep, 0, -np.inf), np.eye(3), x)
    report = check_jacobian(lambda x: np.where(keep, x, -np.inf), np.eye(3), x)
    assert [(m.output, m.index) for m in report.mismatches] == [((1,), (1,))]
