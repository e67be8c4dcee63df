import random
import subprocess
import sys
from collections import OrderedDict, namedtuple

import numpy as np
import pytest

from gradcheck import Pattern, check, check_vjp, numerical_gradient

Point = namedtuple("Point", "u v")


def test_f_gets_the_containers_and_number_types_it_was_given():
    x = OrderedDict(
        point=Point(1.5, 2), row=[np.float32(0.5), np.array(3.0)], pair=(np.arange(2), np.empty(0))
    )
    seen = set()

    def f(p):
        leaves = [*p["point"], *p["row"], *p["pair"]]
        seen.add(tuple(map(type, [p, *p.values(), *leaves])))
        return sum(float(np.sum(leaf)) for leaf in leaves)

    assert check(f, {"pair": [[1, 1], []], "row": (1, 1), "point": np.ones(2)}, x)
    containers, numbers = (OrderedDict, Point, list, tuple), (float, float, np.float32)
    assert seen == {(*containers, *numbers, np.ndarray, np.ndarray, np.ndarray)}


def test_a_mismatch_gives_the_path_and_index_of_its_element():
    x = {"layers": [np.ones(2), np.ones((2, 3))]}
    claim = {"layers": [np.ones(2), np.array([[1, 1, 1], [1, 1, 7]])]}
    (mismatch,) = check(lambda p: sum(w.sum() for w in p["layers"]), claim, x).mismatches
    assert (mismatch.path, mismatch.index, mismatch.claimed) == (("layers", 1), (1, 2), 7)
    assert abs(mismatch.estimate - 1) <= mismatch.uncertainty < 1e-9


def test_a_boolean_mask_counts_as_a_gradient():
    assert check(lambda x: np.maximum(x, 0).sum(), lambda x: x > 0, np.array([-1.0, 2.0]))


def test_functions_that_wreck_their_argument_leave_the_callers_data_alone():
    def f(p):
        w = p.pop("w")
        w *= w
        return w.sum()

    def grad(p):
        p["w"] *= 2
        return p

    x = {"w": np.array([1.0, 2.0])}
    assert check(f, grad, x)
    assert x["w"].tolist() == [1, 2]


@pytest.mark.parametrize(
    "run",
    [
        lambda f: check(f, 1.0, 2.0),
        lambda f: check_vjp(f, lambda x, upstream: upstream, 2.0),
        lambda f: numerical_gradient(f, 2.0),
    ],
)
def test_global_random_state_is_put_back_so_results_repeat(run):
    def f(x):
        return x + 1e-9 * (np.random.randn() + random.random())

    np.random.seed(1)
    random.seed(1)
    assert run(f) == run(f)
    assert np.random.rand() == np.random.RandomState(1).rand()
    assert random.random() == random.Random(1).random()


def test_evaluations_counts_every_call_of_f():
    calls = []
    report = check(lambda x: calls.append(x) or x * x, 5.0, 2.0)
    assert report.evaluations == len(calls)


@pytest.mark.parametrize(
    ("f", "x", "error", "message"),
    [
        (np.sin, np.ones(3), ValueError, r"one number, not shape \(3,\); for arrays use check_vjp"),
        (lambda x: (x, "cache"), 1.0, ValueError, r"not a tuple. If it returns \(loss, grad\)"),
        (lambda x: None, 1.0, TypeError, r"f\(x\) must be a real number.*NoneType"),
        (lambda x: 1j * x, 1.0, TypeError, r"f\(x\) is complex"),
        (np.sum, {"name": "relu"}, TypeError, r"x\['name'\] must be a real number.*str"),
        (np.sum, [1.0, None], TypeError, r"x\[1\] must be a real number"),
        (np.sum, {"w": np.array([[1, np.nan]])}, ValueError, r"x\['w'\]\[0, 1\] is NaN"),
        (np.sum, np.inf, ValueError, "x is infinite"),
        (np.sum, np.empty((0, 3)), ValueError, "x is empty"),
        (np.sum, {}, ValueError, "x is empty"),
    ],
)
def test_bad_input_gets_a_precise_error(f, x, error, message):
    with pytest.raises(error, match=message):
        check(f, x, x)


def test_an_error_at_x_itself_is_the_callers_to_see():
    with pytest.raises(ZeroDivisionError):
        check(lambda x: 1 / x, 0.0, 0.0)


@pytest.mark.parametrize(
    ("claim", "words"),
    [
        ({"w": np.ones(3)}, "x['w'] has the wrong shape: it is (3,), but should be (2, 3)"),
        ({"w": np.ones((3, 2))}, "is it transposed?"),
        ({"w": None}, "it is None, not real numbers"),
        ({"w": 1j * np.ones((2, 3))}, "complex128"),
        ({"W": np.ones((2, 3))}, "keys ['W'], but should be a dict with keys ['w']"),
        ([np.ones((2, 3))], "a sequence of 1, but should be a dict"),
        (None, "it is None"),
    ],
)
def test_a_claim_of_the_wrong_shape_fails_and_says_so(claim, words):
    report = check(lambda p: p["w"].sum(), claim, {"w": np.ones((2, 3))})
    assert report.verdict == "fail"
    assert report.findings[0].pattern is Pattern.WRONG_SHAPE
    assert words in " ".join(str(report).split())


@pytest.mark.parametrize("f", [np.sum, lambda x: np.abs(x).sum(), lambda x: np.random.rand()])
def test_a_claim_holding_nan_fails_and_says_so_whatever_f_is_like(f):
    report = check(f, np.full(30, np.nan), np.zeros(30))
    assert report.verdict == "fail"
    assert "NaN" in str(report)


def test_importing_gradcheck_loads_only_numpy_and_the_standard_library():
    script = (
        "import sys, numpy.random; before = set(sys.modules); import gradcheck;"
        "print(*{m.split('.')[0] for m in set(sys.modules) - before} - sys.stdlib_module_names)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert set(loaded) - {"numpy"} == {"gradcheck"}
