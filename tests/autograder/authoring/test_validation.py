"""Validation passes a sound assignment, and says what is wrong with an unsound one."""

import pytest
from declaring import declare, flat, row, validated
from judging import key_of

from autograder.assignment.lookup import find_assignment
from autograder.authoring import validation
from autograder.errors import UserError
from autograder.kinds.functions import FunctionCases

LEAKY = """
def leaky_forward(x):
    ### BEGIN SOLUTION
    return np.where(x > 0, x, 0.01 * x), x
    ### END SOLUTION

def leaky_backward(dout, x):
    ### BEGIN SOLUTION
    return np.where(x > 0, dout, 0.01 * dout)
    ### END SOLUTION
"""
BARE_SLOPE = LEAKY.replace("0.01 * dout", "0.01")
POOL = """
def pool(x, stride):
    return np.array([x[n : n + 2].max() for n in range(0, len(x) - 1, stride)])

def unpool(dout, x, stride):
    dx = np.zeros_like(x)
    for n, d in zip(range(0, len(x) - 1, stride), dout):
        dx[n + x[n : n + 2].argmax()] += d
    return dx
"""


def leaky(x='array("N D")', more=""):
    return f"""Layer("leaky", forward="leaky_forward(x) -> out, cache",
                     backward="leaky_backward(dout, cache) -> dx", inputs={{"x": {x}}}, {more})"""


@pytest.mark.usefixtures("without_sweep")  # which tests/benchmarks/slips.py runs
@pytest.mark.parametrize("name", ["engine", "gates", "network", "layers", "tensors"])
def test_every_bundled_assignment_is_valid(name, monkeypatch):
    monkeypatch.setattr(validation, "build_key", lambda *_, **__: key_of(name))
    assignment = find_assignment(name)
    is_valid, said = validated(assignment)
    assert is_valid, said
    assert "note:" not in said
    for problem in assignment.problem_names:
        assert row(said, problem)["sign"] == row(said, problem)["scale"] == "caught"


@pytest.mark.parametrize("x", ['array("N D")', 'array("N D", -0.001, 9)', "number(-0.05, 20)"])
def test_a_wrong_leaky_gradient_is_refused_however_rare_its_side(tmp_path, x):
    with pytest.raises(UserError) as caught:
        validated(declare(tmp_path, leaky(x), BARE_SLOPE))
    assert "problem 'leaky': the solution's leaky_backward is wrong" in str(caught.value)
    assert "-" in str(caught.value).partition("\n    x = ")[2].partition("dout")[0]


def test_a_solution_that_disagrees_with_the_reference_is_refused(tmp_path):
    problem = leaky(more="reference=reference.leaky_relu")
    is_valid, said = validated(declare(tmp_path, problem, BARE_SLOPE))
    assert not is_valid
    assert "leaky_backward" in said
    assert "x = np.array(" in said
    assert "Planted" not in said


@pytest.mark.usefixtures("without_sweep")
def test_a_solution_that_changes_its_argument_lets_students_do_so_too(tmp_path):
    in_place = LEAKY + "def leaky_backward(dout, x):\n    dout[x < 0] *= 0.01\n    return dout"
    is_valid, said = validated(declare(tmp_path, leaky(), in_place))
    assert is_valid, said


def test_a_solution_that_would_go_to_review_is_refused(tmp_path):
    noisy = LEAKY.replace("0.01 * dout)", "0.01 * dout) * (1 + 1e-8 * np.random.rand())")
    is_valid, said = validated(declare(tmp_path, leaky(), noisy))
    assert not is_valid
    assert "Solution:  1 of 1" in said
    assert "review" in said


@pytest.mark.parametrize(("more", "expected"), [("", False), ("forward_is_given=True", True)])
@pytest.mark.usefixtures("without_sweep")
def test_the_starter_must_earn_nothing(tmp_path, more, expected):
    forward_is_left_in = LEAKY.replace("### BEGIN SOLUTION", "", 1).replace("### END SOL", "#", 1)
    is_valid, said = validated(declare(tmp_path, leaky(more=more), forward_is_left_in))
    assert is_valid is expected
    assert ("problem 'leaky': the starter earns 0.5" in said) is not expected


@pytest.mark.usefixtures("without_sweep")
def test_bugs_survive_where_the_gradient_is_always_zero(tmp_path):
    relu = LEAKY.replace("0.01", "0")
    is_valid, said = validated(declare(tmp_path, leaky('array("N", -3, -1)'), relu))
    assert not is_valid
    assert list(row(said, "leaky").values()) == ["SURVIVED"] * 3 + ["-"] * 2
    assert "0 caught, 3 survived" in said
    assert "dx is zero in every case. Change the ranges in the field 'inputs'" in flat(said)


@pytest.mark.usefixtures("without_sweep")
def test_a_live_gradient_does_not_cover_for_a_dead_one(tmp_path):
    problem = """Loss("max", call="largest(x, y) -> out, dx, dy",
                      inputs={"x": number(2, 3), "y": number(-3, -2)})"""
    solution = "def largest(x, y): return max(x, y), float(x > y), float(y > x)"
    is_valid, said = validated(declare(tmp_path, problem, solution))
    assert not is_valid
    assert "dy is zero in every case" in said
    assert "dx is zero" not in said


@pytest.mark.parametrize(("stride", "outcome"), [("choice(2, 1)", "caught"), ("2", "no-effect")])
def test_an_overwrite_shows_only_where_windows_overlap(tmp_path, stride, outcome):
    problem = f"""Layer("pool", forward="pool(x, stride) -> out",
                        backward="unpool(dout, x, stride) -> dx",
                        inputs={{"x": array("8"), "stride": {stride}}})"""
    is_valid, said = validated(declare(tmp_path, problem, POOL))
    assert is_valid
    assert row(said, "pool")["overwrite"] == outcome
    assert ("argmax()] += d` gives the same numbers" in flat(said)) is (outcome == "no-effect")
    assert f"{3 + (outcome == 'caught')} caught" in said
    assert "empty functions were used as the starter" in said


@pytest.mark.usefixtures("without_sweep")
def test_transposing_a_symmetric_gradient_is_not_counted(tmp_path):
    problem = 'Loss("trace", call="trace(x) -> out, dx", inputs={"x": array("N N")})'
    solution = "def trace(x): return np.trace(x), np.eye(len(x))"
    is_valid, said = validated(declare(tmp_path, problem, solution))
    assert is_valid
    assert row(said, "trace")["transpose"] == "no-effect"
    assert "2 caught" in said


@pytest.mark.usefixtures("without_sweep")
def test_bugs_are_planted_in_updates_that_work_in_place(tmp_path):
    problems = """
        Optimizer("walk", call="step(w, dw)", inputs={"w": array("N")}),
        Function("once", call="step(w, dw)", updates=["w"], inputs={"w": array("N"), "dw": 2.0})"""
    is_valid, said = validated(declare(tmp_path, problems, "def step(w, dw): w -= 0.3 * dw"))
    assert is_valid
    assert "4 caught" in said


@pytest.mark.parametrize(
    ("solution", "expected"), [("def f(x): return 2 * x", True), ("f = np.sin", False)]
)
def test_a_kind_with_no_bugs_of_its_own_must_catch_a_slip(
    tmp_path, monkeypatch, solution, expected
):
    monkeypatch.delattr(FunctionCases, "mutants")
    problem = 'Function("f", call="f(x) -> y", inputs={"x": array("N")})'
    is_valid, said = validated(declare(tmp_path, problem, solution))
    assert is_valid is expected
    assert ("problem 'f': its cases caught no bug" in said) is not expected


def test_the_sizes_that_the_solution_cannot_take_at_one_are_named(tmp_path):
    problem = 'Function("spread", call="spread(x) -> y", inputs={"x": array("N D")})'
    is_valid, said = validated(declare(tmp_path, problem, "def spread(x): return x.var(0, ddof=1)"))
    assert is_valid
    assert "problem 'spread': the solution cannot take a size of 1 for N, so" in flat(said)
