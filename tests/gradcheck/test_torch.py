from dataclasses import make_dataclass

import numpy as np
import pytest

from gradcheck import Pattern, assert_torch, check_torch

torch = pytest.importorskip("torch")

BOTH = ("reverse", "forward")


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    """On tensors this small, further threads only wait for each other."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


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


def function(forward, backward, jvp=None):
    """An autograd.Function whose rules get the inputs, then the upstream gradients or tangents."""

    class Function(torch.autograd.Function):
        @staticmethod
        def forward(ctx, *inputs):
            ctx.save_for_backward(*inputs)
            ctx.save_for_forward(*inputs)
            return forward(*inputs)

        @staticmethod
        def backward(ctx, *upstream):
            return backward(*ctx.saved_tensors, *upstream)

        @staticmethod
        def jvp(ctx, *tangents):
            return jvp(*ctx.saved_tensors, *tangents)

    return Function.apply


def patterns(report):
    return [finding.pattern for finding in report.findings]


def scale_with(sign):
    return function(lambda x, w: x * w, lambda x, w, g: (g * w, sign * g * x))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_a_parameter_that_f_reads_from_its_module_is_checked(dtype):
    x, w = randn(3, dtype=dtype), torch.nn.Parameter(torch.tensor([1.0, 2.0, 3.0], dtype=dtype))
    assert check_torch(lambda x, *_: scale_with(1)(x, w), (x, w))
    report = check_torch(lambda x, *_: scale_with(-1)(x, w), (x, w))
    assert [(f.path, f.pattern) for f in report.findings] == [((1,), Pattern.SIGN_FLIPPED)]
    assert (w.tolist(), w.dtype, w.grad) == ([1, 2, 3], dtype, None)


@pytest.mark.parametrize(
    "x",
    [
        randn(3, 2).T,
        randn(1, 2, 2, 2).to(memory_format=torch.channels_last),
        randn(4, 6)[1:3, ::2],
        randn(3).expand(2, 3),
    ],
)
def test_f_sees_the_layout_of_its_input(x):
    contiguous_only = function(torch.exp, lambda x, g: g * x.exp() * (1.5 - x.is_contiguous() / 2))
    assert check_torch(contiguous_only, x.contiguous())
    assert check_torch(contiguous_only, x).verdict == "fail"
    assert check_torch(torch.exp, x, modes=("reverse", "forward"))


def test_a_view_keeps_the_storage_around_it():
    assert check_torch(lambda x: x * x.as_strided((3,), (1,), 0).detach(), randn(9)[5:8])


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.float32])
def test_a_branch_for_one_float_type_is_run(dtype):
    double = function(lambda x: 2 * x, lambda x, g: g * (-2 if x.dtype == dtype else 2))
    assert patterns(check_torch(double, randn(3, dtype=dtype))) == [Pattern.LOW_PRECISION]
    assert "float64 copy" in str(check_torch(torch.tanh, randn(30, dtype=dtype)))


def test_a_half_precision_overflow_does_not_pass():
    assert not check_torch(lambda x: (x * x).sum().sqrt(), torch.full((9,), 100.0).half())


def test_a_function_that_refuses_float64_is_checked_as_it_is():
    def single(x):
        assert x.dtype == torch.float32
        return x.sin()

    report = check_torch(single, randn(3, dtype=torch.float32))
    assert report
    assert report.copy is None


def test_float32_tensors_that_f_keeps_to_itself_are_widened_too():
    layer = torch.nn.Linear(3, 2)
    report = check_torch(lambda x: layer(x).relu(), randn(4, 3, dtype=torch.float32))
    assert report
    assert report.copy.wide == "float64"
    report = check_torch(lambda x: x.float().norm().to(x.dtype), randn(24, dtype=torch.bfloat16))
    assert (report.verdict, report.evaluations < 100) == ("pass", True)


def test_a_buffer_that_one_backward_pass_leaves_for_the_next_is_found():
    class Square(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            ctx.x, ctx.total = x.detach(), torch.zeros_like(x)
            return x * x

        @staticmethod
        def backward(ctx, g):
            return ctx.total.add_(2 * ctx.x * g).clone()

    assert patterns(check_torch(Square, randn(3))) == [Pattern.SECOND_BACKWARD]


@pytest.mark.parametrize(
    ("backward", "pattern"),
    [
        (lambda x, g: g.mul_(2), Pattern.UPSTREAM_OVERWRITTEN),
        (lambda x, g: 2 * g.view(-1).view_as(x), Pattern.STRIDED_UPSTREAM),
        (lambda x, g: 2 * g * g / g, Pattern.ZERO_UPSTREAM),
    ],
)
def test_a_backward_pass_must_take_any_upstream_and_leave_it_alone(backward, pattern):
    assert pattern in patterns(check_torch(function(lambda x: 2 * x, backward), randn(2, 3)))


def test_an_unused_output_must_not_break_the_backward_pass():
    class Both(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            ctx.set_materialize_grads(False)
            return 2 * x, 3 * x

        @staticmethod
        def backward(ctx, a, b):
            return None if a is None else 2 * a + (0 if b is None else 3 * b)

    assert patterns(check_torch(Both, randn(3))) == [Pattern.ABSENT_UPSTREAM]


def test_outputs_without_a_derivative_are_left_out():
    report = check_torch(lambda x: torch.native_layer_norm(x, (3,), None, None, 1e-5), randn(3))
    assert report
    assert "2 outputs" in str(report)
    assert check_torch(torch.sort, torch.tensor(np.random.default_rng(0).uniform(-9, 9, 8000)))


def test_masks_and_missing_values_are_held_still():
    assert check_torch(torch.nansum, torch.tensor([1.0, torch.nan, 2.0]))
    for mask in (-torch.inf, torch.finfo(torch.float32).min):
        assert check_torch(torch.softmax, torch.tensor([1.0, mask, 2.0]), 0, modes=BOTH)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32, torch.float64])
def test_a_masked_fill_must_stop_the_upstream_gradient(dtype):
    def fill(x):
        return x.masked_fill(masked, torch.finfo(x.dtype).min)

    masked, x = torch.ones(3, 3).triu(1).bool(), randn(3, 3, dtype=dtype)
    assert check_torch(fill, x)
    assert check_torch(lambda x: x + fill(torch.zeros_like(x)), x)
    assert patterns(check_torch(function(fill, lambda x, g: g), x)) == [Pattern.MASK_IGNORED]


def test_outputs_may_come_in_a_dataclass():
    outputs = make_dataclass("Outputs", ["loss", "name"])
    assert check_torch(lambda x: outputs(x.sin(), "sine"), randn(3))
    assert check_torch(lambda x: outputs(x * x.detach(), "square"), randn(3)).verdict == "fail"


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.complex128])
def test_each_order_and_mode_is_checked_on_request(dtype):
    def sine(backward=lambda x, g: g * x.cos().conj(), jvp=lambda x, t: t * x.cos()):
        return function(torch.sin, backward, jvp)

    x = randn(3, dtype=dtype)
    assert len(check_torch(sine(), x, order=2, modes=BOTH).passed) == 4
    once = sine(backward=lambda x, g: g * x.detach().cos().conj())
    assert check_torch(once, x)
    report = check_torch(once, x, order=2)
    assert (report.verdict, report.derivative) == ("fail", ("reverse", "reverse"))
    report = check_torch(sine(jvp=lambda x, t: 1.01 * t * x.cos()), x, modes=BOTH)
    assert (report.verdict, report.derivative) == ("fail", ("forward",))


def test_complex_gradients_follow_pytorchs_convention():
    z = randn(3, dtype=torch.complex64)
    assert check_torch(torch.abs, z.conj())
    assert check_torch(torch.fft.rfft, randn(4))
    assert check_torch(function(torch.exp, lambda z, g: g * z.exp()), z).verdict == "fail"


@pytest.mark.parametrize("layout", [torch.sparse_coo, torch.sparse_csr])
@pytest.mark.filterwarnings("ignore:Sparse")
def test_the_stored_values_of_a_sparse_input_are_checked(layout):
    a = randn(3, 3).tril().to_sparse(layout=layout).requires_grad_()
    report = check_torch(torch.sparse.mm, a, randn(3, 2))
    assert (report.verdict, report.elements) == ("pass", 6)
    assert check_torch(lambda a: scale_with(-1)(randn(3, 3), a.to_dense()), a).verdict == "fail"


def test_what_cannot_be_checked_is_refused_by_name():
    with pytest.raises(TypeError, match=r"x\[0\] is a meta tensor"):
        check_torch(torch.sin, torch.empty(3, device="meta"))
    with pytest.raises(ValueError, match="Call the lazy module once"):
        check_torch(torch.nn.LazyLinear(2), randn(3))
    with pytest.raises(TypeError, match="f returns None"):
        check_torch(lambda x: None, randn(3))
    with pytest.raises(ValueError, match="modes must"):
        check_torch(torch.sin, randn(3), modes=("backward",))
    with pytest.raises(ValueError, match="order must"):
        check_torch(torch.sin, randn(3), order=0)


def test_the_twin_raises_and_takes_the_same_options():
    rough = function(torch.sin, lambda x, g: 1.0005 * g * x.cos())
    assert_torch(rough, randn(3), rtol=1e-3, seed=1)
    assert_torch(torch.softmax, randn(2, 3), kwargs={"dim": 1})
    with pytest.raises(AssertionError, match="FAIL"):
        assert_torch(rough, randn(3))
    for limit in (1, 12, 18, 25, 60):
        for x in (randn(300), randn(300).float()):
            assert check_torch(rough, x, max_evaluations=limit).evaluations <= limit


class Counting(torch.nn.Module):
    def __init__(self, sign):
        super().__init__()
        self.w, self.calls, self.scale = torch.nn.Parameter(torch.ones(3)), 0, scale_with(sign)
        self.rest = torch.nn.Sequential(torch.nn.BatchNorm1d(3), torch.nn.Dropout())

    def forward(self, x):
        self.calls += 1
        return self.rest(self.scale(x, self.w.expand_as(x)).tanh()) * self.calls


def test_a_module_is_checked_with_its_parameters_and_left_as_it_was():
    module, x = Counting(1), randn(5, 3, dtype=torch.float32)
    before = {name: tensor.clone() for name, tensor in module.state_dict().items()}
    report = check_torch(module, x)
    assert (report.verdict, report.elements) == ("pass", 15 + 3 + 6)
    torch.testing.assert_close(dict(module.state_dict()), before, rtol=0, atol=0)
    assert (module.calls, module.training, module.w.grad) == (0, True, None)
    assert [finding.path for finding in check_torch(Counting(-1), x).findings] == [("w",)]


def test_forward_mode_reaches_a_modules_parameters():
    assert check_torch(torch.nn.Linear(3, 2).double(), randn(4, 3), order=2, modes=BOTH)


@pytest.mark.parametrize("name", ["cnn", "lstm", "transformer"])
def test_a_small_float32_model_gets_a_verdict_within_500_evaluations(name):
    nn = torch.nn
    with torch.random.fork_rng():
        torch.manual_seed(0)
        layers = [nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten()]
        model, shape = {
            "cnn": (nn.Sequential(*layers, nn.Dropout(), nn.Linear(128, 10)), (4, 3, 10, 10)),
            "lstm": (nn.LSTM(8, 16, num_layers=2, dropout=0.2), (10, 4, 8)),
            "transformer": (nn.TransformerEncoderLayer(16, 2, 32), (6, 2, 16)),
        }[name]
    report = check_torch(model, randn(*shape, dtype=torch.float32))
    assert report
    assert report.evaluations <= 500
    list(model.parameters())[-2].register_hook(lambda gradient: 1.01 * gradient)
    report = check_torch(model, randn(*shape, dtype=torch.float32))
    assert patterns(report) == [Pattern.CONSTANT_FACTOR]
    assert report.evaluations <= 500


def test_float32_rounding_in_a_gradient_that_is_truly_zero_is_no_bug():
    rough = function(
        lambda x, w: x + 0 * w, lambda x, w, g: (g, g * (1e-4 if w.dtype == torch.float32 else 0))
    )
    assert check_torch(rough, randn(3).float(), randn(3).float())
