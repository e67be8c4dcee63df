import random
import subprocess
import sys
from collections import OrderedDict, namedtuple

import numpy as np
import pytest

from gradcheck import Pattern, check, check_jacobian, check_vjp, numerical_gradient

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
        (
            np.sin,
            np.ones(3),
            ValueError,
            r"one number, not an array of shape \(3,\). For arrays, use check_vjp",
        ),
        (lambda x: (x, "cache"), 1.0, ValueError, r"not a tuple. If f returns \(loss, grad\)"),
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
        ({"w": np.ones((3, 2))}, "It may be transposed"),
        ({"w": None}, "it is None, but should hold real numbers"),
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
    # sysconfig's data is part of the standard library, under a name that depends on the platform.
    others = {name for name in loaded if not name.startswith("_sysconfigdata")}
    assert others - {"numpy"} == {"gradcheck"}


GRID = np.arange(1.0, 25).reshape(4, 6)


@pytest.mark.parametrize(
    "x", [np.asfortranarray(GRID), GRID.T, GRID.T[::2], GRID.reshape(2, 3, 4).transpose(1, 2, 0)]
)
def test_a_gradient_that_reads_raw_memory_fails_in_another_layout(x):
    def by_memory(a):
        return (3 * a.ravel(order="K") ** 2).reshape(a.shape)

    assert check(lambda a: np.sum(a**3), lambda a: 3 * a**2, x)
    assert check(lambda a: np.sum(a**3), by_memory, x).verdict == "fail"


@pytest.mark.parametrize("x", [GRID[::-1, ::2], GRID[:, 1], GRID[1:3, 2:5], (1j * GRID).T])
def test_f_gets_the_strides_of_a_view(x):
    seen = set()
    assert check(lambda a: seen.add(a.strides) or np.sum(abs(a) ** 2), 2 * x, x)
    assert seen == {x.strides}


def test_the_elements_of_a_broadcast_array_move_alone():
    x = np.broadcast_to([1.0, 2.0], (3, 2))
    assert check(lambda a: np.sum(a**2), 2 * x, x)


def test_the_other_convention_for_a_complex_gradient_is_named():
    z = np.array([1 + 2j, -0.5 + 1j])
    assert check(lambda z: abs(z) ** 2, lambda z: 2 * z, 1 + 2j)
    report = check(lambda z: np.sum(abs(z) ** 2), 2 * z.conj(), z)
    assert [finding.pattern for finding in report.findings] == [Pattern.CONJUGATED]
    assert numerical_gradient(lambda z: np.sum(abs(z) ** 2), z).estimate == pytest.approx(2 * z)


def test_keyword_arguments_reach_f_and_its_gradient():
    assert check(lambda x, *, n: x**n, lambda x, *, n: n * x ** (n - 1), 2.0, kwargs={"n": 3})


@pytest.mark.parametrize("size", [1, 30, 1000])
def test_rtol_allows_that_much_error_and_no_more(size):
    x = np.random.default_rng(0).normal(size=size)
    errors = np.random.default_rng(1).choice([-1, 1], size)

    def run(error, **options):
        return check(lambda x: np.sin(x).sum(), np.cos(x) * (1 + error * errors), x, **options)

    assert "rtol=0.001" in str(run(5e-4)) or size == 1
    assert run(5e-4, rtol=1e-3)
    assert run(3e-3, rtol=1e-3).verdict == "fail"


def test_the_implicit_gradient_of_a_loose_solver_passes_with_rtol():
    def solve(p):
        y, last = 0.0, 1.0
        while abs(y - last) >= 1e-4:
            y, last = 0.5 * np.cos(y) + p, y
        return y

    assert check(solve, lambda p: 1 / (1 + 0.5 * np.sin(solve(p))), 0.8, rtol=1e-3)


@pytest.mark.parametrize("limit", [1, 2, 7, 30, 100])
@pytest.mark.parametrize(
    ("run", "f", "claim"),
    [
        (check, np.sum, 2 * np.ones(24)),
        (check_vjp, np.array, lambda x, upstream: 2 * upstream),
        (check_jacobian, np.array, 2 * np.eye(24)),
    ],
)
def test_the_limit_on_evaluations_is_kept_and_never_makes_a_pass(run, f, claim, limit):
    calls = []
    report = run(lambda x: calls.append(x) or f(x), claim, GRID.ravel(), max_evaluations=limit)
    assert not report
    assert report.evaluations == len(calls) <= limit
    assert "max_evaluations" in str(report)


@pytest.mark.parametrize("option", [{"rtol": -1}, {"rtol": np.nan}, {"max_evaluations": 0}])
def test_a_senseless_option_is_refused_by_name(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        check(abs, 1, 1.0, **option)
