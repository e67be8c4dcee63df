import pytest

from autograder.loading import load


def lookalikes(wanted, written):
    return load({"work.py": f"def {written}(x):\n    return x".encode()}, [wanted]).lookalikes


@pytest.mark.parametrize(
    ("wanted", "written"),
    [
        ("relu_forward", "relu_foward"),
        ("relu_forward", "ReLUForward"),
        ("relu_forward", "rleu_forward"),
        ("relu_backward", "relu_backwards"),
        ("sigmoid", "sigmod"),
        ("tanh", "tahn"),
        ("batchnorm_forward", "batch_norm_forward"),
        ("sgd_step", "sgd_stepp"),
        ("Value", "Valeu"),
        ("__add__", "_add_"),
    ],
)
def test_a_slip_of_the_fingers_is_a_lookalike(wanted, written):
    assert lookalikes(wanted, written) == {wanted: written}


@pytest.mark.parametrize(
    ("wanted", "written"),
    [
        *(("relu_forward", f"{other}_forward") for other in ("gelu", "elu", "prelu", "relu6")),
        ("relu_forward", "relu_backward"),
        ("rnn_forward", "cnn_forward"),
        ("softmax_loss", "softmin_loss"),
        ("max_pool_forward", "min_pool_forward"),
        ("tanh", "tan"),
        ("tanh", "atanh"),
        ("log", "log2"),
    ],
)
def test_another_function_is_not(wanted, written):
    assert lookalikes(wanted, written) == {}
