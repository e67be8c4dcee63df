"""On extreme inputs the numbers must be right, but a loss may guard its logarithm."""

import pytest
from declaring import declare
from judging import built, marked, planted, problem

PROBLEMS = """
Loss("loss", call="loss(x, y) -> value, dx", scales=(1, "N"), sizes={"N": (3, 5)}, cases=3,
     inputs={"x": array("N C"), "y": labels("N", classes="C")},
     examples=[{"x": np.array([[1.0, 0, 2], [0, 1, 3]]), "y": np.array([2, 1])}],
     extreme={"x": np.array([[900.0, 0, 2], [-800, -803, -801]]), "y": np.array([2, 2])}),
Function("squash", call="squash(x) -> y", inputs={"x": array("N")}, cases=3,
         extreme={"x": np.array([-900.0, 900.0])})
"""
EXACT = "-log_p[rows, y]"
SQUASH = "(1 + np.tanh(x / 2)) / 2"
SOLUTION = f"""
import numpy as np

def loss(x, y):
    z, rows, count = x - x.max(axis=1, keepdims=True), np.arange(len(x)), len(x)
    log_p = z - np.log(np.exp(z).sum(axis=1, keepdims=True))
    p = np.exp(log_p[rows, y])
    each = {EXACT}
    return each.sum() / count, (np.exp(log_p) - np.eye(x.shape[1])[y]) / count

def squash(x):
    return {SQUASH}
"""


def key_for(folder, solution):
    return built(declare(folder, PROBLEMS, solution, "overflow_cost=0.25"))


@pytest.fixture(scope="module")
def key(tmp_path_factory):
    return key_for(tmp_path_factory.mktemp("hw"), SOLUTION)


@pytest.mark.parametrize(
    ("old", "new", "score"),
    [
        (EXACT, "-np.log(p + 1e-12)", 2),
        (EXACT, "-np.log(np.clip(p, 1e-7, 1))", 2),
        (", len(x)\n", ", 1\n", 2),  # a sum, whose N is that of each fixed array
        (SQUASH, "1 / (1 + np.exp(-np.clip(x, -20, 20)))", 2),
        (EXACT, "-np.log(p)", 1.75),
        (EXACT, "-np.log(p) if p.all() else 0 * p", 1.75),
        (EXACT, "np.where(p > 0, -np.log(p), 0)", 1.75),
        (EXACT, "np.nan_to_num(-np.log(p))", 1.75),
        (SQUASH, "np.nan_to_num(np.exp(x) / (1 + np.exp(x)))", 1.75),
    ],
)
def test_a_guard_passes_and_a_hidden_overflow_does_not(key, old, new, score):
    assert marked(key, planted(SOLUTION, old, new)).score == score


def test_an_exact_loss_passes_where_the_solution_has_the_guard(tmp_path):
    key = key_for(tmp_path, planted(SOLUTION, EXACT, "-np.log(p + 1e-12)"))
    assert problem(marked(key, SOLUTION), "loss").status == "correct"
