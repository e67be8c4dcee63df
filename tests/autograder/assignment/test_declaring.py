"""Homework as instructors really have it can be declared, and is graded fairly."""

import subprocess
import sys
from itertools import combinations

import numpy as np
import pytest
from declaring import declare
from judging import built, faults, grade

from autograder.assignment import Draw
from autograder.assignment.lookup import find_assignment
from autograder.errors import UserError

SQUARE = 'Loss("square", call="square(x) -> y, dx", inputs={"x": number()})'
SIGMOID = """
def sigmoid(z): return 1 / (1 + np.exp(-z))
def sigmoid_prime(z): return sigmoid(z) * (1 - sigmoid(z))
"""


def sigmoid_key(folder, more=""):
    layer = f"""Layer("sigmoid", forward="sigmoid(z) -> a", backward="sigmoid_prime(z) -> dz",
                      inputs={{"z": array("N, D")}}, {more})"""
    return built(declare(folder, layer, SIGMOID))


def score(key, source):
    return grade(key, f"import numpy as np\n{source}").score


@pytest.mark.parametrize("more", ["", "reference=reference.sigmoid"])
def test_a_derivative_needs_no_upstream_gradient(tmp_path, more):
    key = sigmoid_key(tmp_path, more)
    assert score(key, SIGMOID) == 1
    assert score(key, SIGMOID + "def sigmoid_prime(z): return z * (1 - z)") == 0.5
    assert score(key, SIGMOID + "def sigmoid(z): return 1 / (1 + 2 * np.exp(-z))") == 0.5


def test_a_forward_pass_that_is_given_earns_nothing(tmp_path):
    key = sigmoid_key(tmp_path, "forward_is_given=True")
    assert score(key, SIGMOID) == 1
    assert score(key, SIGMOID + "def sigmoid_prime(z): raise NotImplementedError") == 0


def test_a_solution_may_be_a_folder_of_modules(tmp_path):
    modules = {
        "answers/base": "def double(x): return 2 * x",
        "answers/losses": "from base import double\ndef square(x): return x * x, double(x)",
    }
    assignment = declare(tmp_path, SQUARE, "", "solution='answers'", **modules)
    assert score(built(assignment), "def square(x): return x**2, x + x") == 1
    assert list(assignment.solution_files()) == ["base.py", "losses.py"]


def test_no_file_in_the_solutions_folder_can_be_provided(tmp_path):
    settings = "solution='answers', provided=['answers/base.py']"
    with pytest.raises(UserError, match="hand the solution"):
        declare(tmp_path, SQUARE, "", settings, **{"answers/base": ""}).provided_files()


def test_glue_can_use_a_provided_module(tmp_path):
    scripts = {
        "utils": "def double(x): return 2 * x\ndef triple(x): return 3 * x",
        "glue": "import student, utils\ndef square(x): return student.power(utils.triple(x) / 3)",
    }
    solution = "from utils import double\ndef power(x): return x * x, double(x)"
    settings = "glue='glue.py', provided=['utils.py']"
    key = built(declare(tmp_path, SQUARE, solution, settings, **scripts))
    assert faults(grade(key, solution)) == {}
    assert faults(grade(key, "def power(x): return x * x, x + x")) == {}


def test_the_code_in_feedback_runs_with_its_glue(tmp_path):
    glue = "import math, student  # noqa\ndef square(x): return student.power(math.fabs(x))"
    solution, wrong = (f"def power(x): return x * x, {k} * x\n" for k in (2, 3))
    declared = SQUARE.replace("number()", "number(2, 3)")
    key = built(declare(tmp_path, declared, solution, "glue='glue.py'", glue=glue))
    code = grade(key, wrong).problems[0].failure.code
    printed = subprocess.check_output([sys.executable, "-c", f"{wrong}{code}\nprint(x)"])
    dx, x = map(float, printed.split())
    assert dx == 3 * x


def test_files_saved_with_a_bom_and_crlf_give_the_same_key(tmp_path):
    glue = "import student\n\ndef square(x):\n    return student.power(x)\n"
    solution = "def power(x):\n    return x * x, 2 * x\n"
    clean = built(declare(tmp_path, SQUARE, solution, "glue='glue.py'", glue=glue))
    for path in tmp_path.glob("*.py"):
        path.write_text(path.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert built(find_assignment(tmp_path)).to_bytes() == clean.to_bytes()


@pytest.mark.parametrize(
    ("low", "high", "least", "most"), [(-0.001, 6.001, -0.001, 6.001), (0, 1, 0.01, 0.99)]
)
def test_cases_reach_each_end_of_a_range_unless_a_logarithm_would_fail_there(
    tmp_path, low, high, least, most
):
    problem = f'Function("f", call="f(x) -> y", inputs={{"x": array("N D", {low}, {high})}})'
    (made,) = built(declare(tmp_path, problem, "def f(x): return 2 * x")).problems
    drawn = np.concatenate([case.inputs["x"].ravel() for case in made.cases])
    assert (drawn.min(), drawn.max()) == pytest.approx((least, most), abs=0.05 * (low == 0))
    assert (low in drawn) == (low != 0)


@pytest.mark.parametrize("counts", [(2, 2, 2), (2, 2, 2, 2, 2), (4, 2), (2, 4), (3, 2, 2)])
def test_every_two_options_of_different_choices_meet_within_eight_cases(counts):
    draws = (Draw(np.random.RandomState(0), case, {}) for case in range(8))
    rows = [[draw.choice(*range(count)) for count in counts] for draw in draws]
    assert rows[0] == [0] * len(counts)
    for a, b in combinations(range(len(counts)), 2):
        assert len({(row[a], row[b]) for row in rows}) == counts[a] * counts[b]
