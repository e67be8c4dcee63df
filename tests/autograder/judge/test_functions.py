"""Layers and losses: halves, shapes, conventions, and who is to blame."""

import pytest
from judging import faults, grade, key_of, marked, master_source, planted, problem


def graded(assignment, changes=""):
    """The master's solution, with some functions redefined below it."""
    return marked(key_of(assignment), f"{master_source(assignment)}\n\n{changes}")


@pytest.mark.parametrize("assignment", ["gates", "network", "layers"])
def test_a_master_earns_full_marks(assignment):
    result = graded(assignment)
    assert (faults(result), result.review) == ({}, ())
    assert not any(p.remarks for p in result.problems)


AFFINE = """
def affine_forward(x, w, b):
    return {out}, (x, w, b)

def affine_backward(dout, cache):
    x, w, b = cache
    rows = x.reshape(len(x), -1)
    return {back}
"""
OUT = "x.reshape(len(x), -1) @ w + b"
BACK = "(dout @ w.T).reshape(x.shape), rows.T @ dout, {db}"


def affine(out=OUT, db="dout.sum(0)", back=BACK):
    return AFFINE.format(out=out, back=back.format(db=db))


@pytest.mark.parametrize(
    ("changes", "status", "symptom", "score"),
    [
        (affine(db="dout.mean(0)"), "wrong", "gradient", 2),
        (affine(db="dout.sum(0) * 1.001"), "wrong", "gradient", 2),
        (affine(db="dout.sum(0, keepdims=True)"), "wrong", "shape", 3.6),
        (affine(db="dout.mean(0, keepdims=True)"), "wrong", "shape", 2),
        (affine(db="dout.sum(0) * np.nan"), "wrong", "gradient", 2),
        (affine(db="'db'"), "wrong", "form", 2),
        (affine(db="[[1], [2, 3]]"), "wrong", "form", 2),
        (affine(back="rows.T @ dout, dout.sum(0)"), "wrong", "form", 2),
        (affine(back="None, None, None"), "unfinished", "unwritten", 2),
        (affine(db="dout.sum(7)"), "error", "raised", 2),
        (affine(db="[0 for _ in iter(int, 1) if False]"), "timeout", "timeout", 2),
        (affine(out="x.reshape(len(x), -1) @ w"), "wrong", "value", 2),
        (affine(out="x @ w + b"), "error", "raised", 2),
        (affine(out="x + None"), "error", "raised", 0),
        (affine(out="None", back="None, None, None"), "unfinished", "unwritten", 0),
        ("def affine_backward(dout, cache:\n    return 1", "error", "unparsable", 2),
    ],
)
def test_forward_and_backward_each_carry_half(changes, status, symptom, score):
    result = graded("layers", changes)
    found = problem(result, "affine")
    assert faults(result) == {"affine": status}
    assert (found.failure.symptom, found.score) == (symptom, score)
    assert (result.status == "needs-review") == (symptom == "unparsable")


@pytest.mark.parametrize(
    "db", ["list(dout.sum(0))", "dout.sum(0).astype('float32')", "np.ones(len(dout)) @ dout"]
)
def test_right_numbers_count_in_any_plain_form(db):
    result = graded("layers", affine(db=db))
    assert (faults(result), result.review) == ({}, ())


def test_an_absent_backward_function_leaves_the_forward_half():
    source = master_source("layers").replace("def conv_backward_naive", "def conv_back")
    found = problem(grade(key_of("layers"), source), "conv")
    assert (found.status, found.score) == ("missing", 3)


def test_a_gate_whose_forward_pass_raises_keeps_its_backward_half():
    result = graded("gates", "def max_forward(x, y): raise NotImplementedError")
    assert faults(result) == {"max": "unfinished"}
    assert problem(result, "max").score == 1


def test_changing_an_argument_costs_a_little():
    result = graded(
        "layers",
        "def relu_forward(x): return np.maximum(x, 0), x\n"
        "def relu_backward(dout, x):\n    dout[x <= 0] = 0\n    return dout",
    )
    failure = problem(result, "relu").failure
    assert faults(result) == {"relu": "wrong"}
    assert (failure.function, failure.detail, result.score) == ("relu_backward", "dout", 39.8)


def test_overflow_on_extreme_inputs_earns_a_remark_and_costs_nothing():
    result = graded(
        "layers",
        "def tanh_forward(x):\n    y = (np.exp(2 * x) - 1) / (np.exp(2 * x) + 1)\n    return y, y\n"
        "def tanh_backward(dout, y): return dout * (1 - y * y)",
    )
    assert faults(result) == {}
    assert [remark.kind for remark in problem(result, "tanh").remarks] == ["overflow"]


def test_giving_every_tied_entry_the_whole_gradient_earns_a_remark():
    result = graded("gates", "def max_backward(up, x, y): return up * (x >= y), up * (y >= x)")
    assert faults(result) == {}
    assert [remark.kind for remark in problem(result, "max").remarks] == ["tie"]


def test_running_statistics_count_towards_the_forward_half():
    result = graded(
        "layers",
        "right = batchnorm_forward\n"
        "def batchnorm_forward(x, gamma, beta, bn_param):\n"
        "    return right(x, gamma, beta, {**bn_param})",
    )
    assert faults(result) == {"batchnorm": "wrong"}
    assert problem(result, "batchnorm").score == 2


@pytest.mark.parametrize(
    ("loss", "gradient", "score"),
    [
        ("(e**2).sum()", "2 * e", 2),
        ("(e**2).mean() / 2", "e / e.size", 2),
        ("(e**2).mean()", "2 * e / e.shape[1]", 1),
        ("(e**2).sum() / 2", "2 * e", 1),
        ("3 * (e**2).sum()", "6 * e", 1),
        ("3 * (e**2).sum()", "5 * e", 0),
    ],
)
def test_a_free_convention_must_be_shared_by_loss_and_gradient(loss, gradient, score):
    changes = f"def squared_error(y_hat, y):\n    e = y_hat - y\n    return {loss}, {gradient}"
    assert problem(graded("network", changes), "squared_error").score == score


@pytest.mark.parametrize(
    ("assignment", "changes", "culprit", "caller"),
    [
        ("gates", "def multiply_backward(up, x, y): return up * x, up * y", "multiply", "circuit"),
        ("gates", "def add_forward(x, y): return x - y", "add", "two_pixel"),
        ("gates", "def add_backward(up, x, y): raise NotImplementedError", "add", "circuit"),
        ("network", "def linear_backward(dout, cache): return 1 / 0", "linear", "network"),
        ("network", "def decayed_rate(rate, k, t): return rate / (1 + k)", "decay", "train"),
    ],
)
def test_a_bug_does_not_cost_the_functions_that_call_it(assignment, changes, culprit, caller):
    result = graded(assignment, changes)
    assert list(faults(result)) == [culprit]
    assert [(r.kind, r.subject) for r in problem(result, caller).remarks] == [("excused", culprit)]


def test_a_caller_with_a_bug_of_its_own_is_not_excused():
    result = graded(
        "gates",
        "def multiply_backward(up, x, y): return up * x, up * y\n"
        "def circuit(x, y, z):\n"
        "    dq, dz = multiply_backward(1, x + y, z)\n"
        "    return (x + y) * z, dq, -dq, dz",
    )
    assert faults(result) == {"multiply": "wrong", "circuit": "wrong"}


ON_SGD = """
def sgd_momentum(w, dw, config):
    config['velocity'], _ = sgd(config['momentum'] * config['velocity'], dw, config)
    return w + config['velocity'], config"""


def test_a_caller_keeps_its_marks_if_one_edit_puts_the_function_right():
    sgd = "def sgd(w, dw, config): return w + config['learning_rate'] * dw, config"
    result = graded("layers", sgd + ON_SGD)
    assert (faults(result), result.review) == ({"sgd": "wrong"}, ())


def test_a_caller_of_a_function_that_cannot_be_put_right_is_blocked_and_reviewed():
    result = graded("layers", "def sgd(w, dw, config): return w + dw, config" + ON_SGD)
    assert faults(result) == {"sgd": "wrong", "sgd_momentum": "blocked"}
    assert [concern.problem for concern in result.review] == ["sgd_momentum"]


def test_a_cache_kept_in_a_global_costs_its_own_layer():
    result = graded(
        "layers",
        "def tanh_forward(x):\n    global y\n    y = np.tanh(x)\n    return y, None\n"
        "def tanh_backward(dout, cache): return dout * (1 - y * y)",
    )
    assert (list(faults(result)), result.score) == (["tanh"], 39)


@pytest.mark.parametrize(
    ("db", "remark"),
    [
        ("dout.sum(0).astype(np.float)", "older-version"),
        ("dout.sum(0) + np.zeros(dout.size / len(dout))", "older-version"),
        ("dout.sum(0) + 0 * dout[0 / 1]", "older-version"),
        ("dout.sum(0) + np.unravel_index(0, dims=(1,))", "older-version"),
        ("reduce(np.add, dout)", "older-version"),
        ("dout.sum(0) + 0 * dout.ptp()", "older-version"),
        ("np.array([float(dout[:, j : j + 1].sum(0)) for j in range(len(dout.T))])", "one-entry"),
    ],
)
def test_an_error_that_older_versions_would_not_raise_goes_to_review_with_a_hint(db, remark):
    result = graded("layers", affine(db=db))
    assert "older Python or NumPy" in result.review[0].reason
    assert [x.kind for x in problem(result, "affine").remarks] == [remark]


def test_a_batch_of_one_sample_keeps_its_shape():
    assert faults(graded("layers", affine(out=f"np.squeeze({OUT})"))) == {"affine": "wrong"}


def test_batch_norm_must_leave_its_statistics_alone_in_test_mode():
    result = graded(
        "layers",
        "right = batchnorm_forward\n"
        "def batchnorm_forward(x, gamma, beta, bn_param):\n"
        "    returned = right(x, gamma, beta, bn_param)\n"
        "    bn_param['running_mean'] += bn_param['mode'] == 'test'\n"
        "    return returned",
    )
    assert faults(result) == {"batchnorm": "wrong"}


SWAPPED = "def multiply_backward(upstream, x, y): return upstream * x, upstream * y\n"
CIRCUIT = """
def circuit(x, y, z):
    dq, dz = {}
    return (x + y) * z, dq, dq, dz
"""


@pytest.mark.parametrize(
    "call",
    [
        "TABLE['*'](1, x + y, z)",
        "[part[0] for part in multiply_backward(1, np.full(2, x + y), z)]",
    ],
    ids=["through a table", "on arrays"],
)
def test_a_faulty_gate_is_put_right_however_it_is_called(call):
    changes = f"{SWAPPED}TABLE = {{'*': multiply_backward}}{CIRCUIT.format(call)}"
    assert faults(graded("gates", changes)) == {"multiply": "wrong"}


HELPED = """
def slope(y): return {}
def sigmoid_backward(dout, y): return dout * slope(y)
def sigmoid_forward(x): return (1 / (1 + np.exp(-x)),) * 2
def tanh_forward(x): return (np.tanh(x),) * 2
def tanh_backward(dout, y): return dout * {} * slope((y + 1) / 2)
"""


@pytest.mark.parametrize(
    ("slope", "factor", "charged", "reviewed"),
    [
        ("y", 4, ["sigmoid", "tanh"], ["sigmoid", "tanh"]),
        ("y * (1 + y)", 4, ["sigmoid"], ["sigmoid"]),  # one edit repairs it
        ("y - y * y", 2, ["tanh"], []),
    ],
)
def test_problems_that_all_fail_with_one_helper_go_to_review(slope, factor, charged, reviewed):
    result = graded("layers", HELPED.format(slope, factor))
    assert list(faults(result)) == charged
    assert [concern.problem for concern in result.review] == reviewed


def test_taking_a_setting_out_of_its_dict_is_changing_an_argument():
    source = planted(master_source("layers"), 'conv_param["pad"]', 'conv_param.pop("pad")')
    conv = problem(marked(key_of("layers"), source), "conv")
    assert (conv.score, conv.failure.symptom, conv.failure.detail) == (
        5.4,
        "mutation",
        "conv_param",
    )
