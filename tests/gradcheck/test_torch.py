import numpy as np
import pytest

from gradcheck import Pattern, check_torch

torch = pytest.importorskip("torch")


def randn(*shape, dtype=torch.float64):
    return torch.randn(shape, dtype=dtype, generator=torch.Generator().manual_seed(0))


def product_with(backward_rule):
    class Product(torch.autograd.Function):
        @staticmethod
        def forward(ctx, a, b):
            ctx.save_for_backward(a, b)
            return a @ b

        @staticmethod
        def backward(ctx, upstream):
            return backward_rule(*ctx.saved_tensors, upstream)

    return Product


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_a_custom_function_passes_only_with_the_right_backward(dtype):
    a, b = randn(2, 3, dtype=dtype), randn(3, 3, dtype=dtype)
    assert check_torch(product_with(lambda a, b, up: (up @ b.T, a.T @ up)), a, b)
    report = check_torch(product_with(lambda a, b, up: (up @ b.T, up.T @ a)), a, b)
    assert [(f.path, f.pattern) for f in report.findings] == [((1,), Pattern.TRANSPOSED)]


@pytest.mark.parametrize("rule", [lambda a, b, up: (up.T, b), lambda a, b, up: up @ b.T])
def test_a_backward_that_torch_refuses_is_a_wrong_shape(rule):
    report = check_torch(product_with(rule), randn(2, 3), randn(3, 3))
    assert [finding.pattern for finding in report.findings] == [Pattern.WRONG_SHAPE]


def test_only_tensors_that_require_grad_are_checked_if_there_are_any():
    first_only = product_with(lambda a, b, up: (up @ b.T, None))
    assert check_torch(first_only, randn(2, 3).requires_grad_(), randn(3, 3))
    assert check_torch(first_only, randn(2, 3), randn(3, 3)).verdict == "fail"


def test_labels_and_settings_are_passed_along():
    def loss(scores, labels, reduction):
        return torch.nn.functional.cross_entropy(scores, labels, reduction=reduction)

    assert check_torch(loss, randn(3, 4), torch.tensor([0, 3, 1]), "sum")


def test_the_parameters_of_a_module_can_be_checked_and_are_left_alone():
    model = torch.nn.Sequential(torch.nn.Linear(3, 5), torch.nn.Tanh()).double()
    parameters = dict(model.named_parameters())
    report = check_torch(lambda p: torch.func.functional_call(model, p, randn(4, 3)), parameters)
    assert report
    assert report.elements == 20
    assert all(parameter.grad is None for parameter in model.parameters())


def test_a_detached_result_has_a_zero_gradient():
    report = check_torch(lambda x: x.detach().exp(), randn(3))
    assert [(f.path, f.pattern) for f in report.findings] == [((), Pattern.ZERO)]


def test_in_place_work_and_integer_outputs_are_fine_even_under_no_grad():
    x = randn(2, 3)
    with torch.no_grad():
        assert check_torch(lambda x: x.mul_(2).max(dim=1), x)
    assert torch.equal(x, randn(2, 3))


def test_dropout_is_inconclusive_and_torchs_random_state_is_put_back():
    state = torch.get_rng_state()
    assert check_torch(torch.nn.functional.dropout, randn(20)).verdict == "inconclusive"
    assert torch.equal(state, torch.get_rng_state())


def test_inputs_may_come_in_one_tuple_unless_f_takes_that_tuple_itself():
    a, b = randn(2, 3), randn(3, 3)
    assert check_torch(torch.matmul, (a, b)).elements == 15
    assert check_torch(torch.sin, (a,))
    assert check_torch(product_with(lambda a, b, up: (up @ b.T, a.T @ up)).apply, (a, b))
    assert check_torch(lambda pair: pair[0] @ pair[1], (a, b))


def test_numpy_arrays_are_checked_as_tensors():
    scores = np.random.RandomState(0).standard_normal((3, 4))[::-1]
    assert check_torch(torch.nn.functional.cross_entropy, scores, np.array([0, 3, 1]))


def test_bfloat16_inputs_are_checked_through_a_wider_copy():
    a, b = randn(2, 3, dtype=torch.bfloat16).requires_grad_(), randn(3, 3, dtype=torch.bfloat16)
    with torch.no_grad():
        assert check_torch(product_with(lambda a, b, up: (up @ b.T, None)), a, b)
    assert check_torch(product_with(lambda a, b, up: (up @ b, None)), a, b).verdict == "fail"
    assert check_torch(lambda a: a.bfloat16(), a).verdict == "inconclusive"


def test_torchs_own_losses_and_cholesky_are_understood():
    logits = 12 + randn(5, dtype=torch.float32)
    assert check_torch(
        torch.nn.functional.binary_cross_entropy_with_logits, logits.requires_grad_(), torch.ones(5)
    )
    report = check_torch(torch.linalg.cholesky, randn(2, 2) @ randn(2, 2).T + torch.eye(2))
    assert [finding.pattern for finding in report.findings] == [Pattern.SYMMETRIC_ONLY]


def test_inputs_without_floats_are_an_error():
    with pytest.raises(ValueError, match="nothing to check"):
        check_torch(torch.abs, torch.arange(3))
