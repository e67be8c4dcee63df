"""`Tests`, from an instructor's notebook to a student's mark."""

import json

import msgspec
import pytest
from declaring import flat, validated
from graded_cells import (
    answer,
    asserts,
    assignment_of,
    block,
    code,
    handed_in,
    key_for,
    nbgrader,
    prose,
    text,
)
from judging import built, faults, grade, problem
from student_repos import run_pytest

from autograder.errors import UserError
from autograder.gradescope.results import results_json
from autograder.release.repo import release
from autograder.report.pages import student_page
from autograder.report.terminal import result_text

NUMPY = "import numpy as np"
DOUBLE = "def double(x):\n    return 2 * x"
TRIPLE = "def triple(x):\n    return double(x) + x"
FIT = "model = {'w': 0.0}\ndef fit(m):\n    m['w'] += 0.5\nfit(model)"
PART_2 = text("Now fit the model to the data, and keep it.")
PART_3 = text("Last, use the same name for something else.")
HIDDEN = "### BEGIN HIDDEN TESTS\nassert triple(8642) == 25926\n### END HIDDEN TESTS"
MASTER = [
    code(NUMPY),
    code("inputs = np.array([1.0, 2.0])", nbgrader=nbgrader("data", locked=True)),
    answer(DOUBLE),
    asserts("test_double", "assert np.allclose(double(inputs), [2, 4])"),
    answer(TRIPLE),
    asserts("test_triple", f"assert triple(2) == 6\n{HIDDEN}", points=2),
    PART_2,
    answer(FIT),
    asserts("test_fit", "assert model['w'] > 0.4"),
    PART_3,
    answer("model = None"),
    text("Why does it work?"),
    prose("why", "By the chain rule.", points=4),
]
PROBLEMS = (
    "Tests('test_double'), Tests('test_triple'), Tests('test_fit', seconds=0.5), "
    "Written('why', rubric={'Sums over paths': 4})"
)


def work(double=DOUBLE, triple=TRIPLE, fit=FIT, first=NUMPY):
    return handed_in(first, double, triple, PART_2, fit, PART_3, "model = None")


def wrong(result):
    return {name: status for name, status in faults(result).items() if name != "why"}


@pytest.fixture(scope="module")
def assignment(tmp_path_factory):
    return assignment_of(tmp_path_factory.mktemp("hw"), PROBLEMS, *MASTER)


@pytest.fixture(scope="module")
def key(assignment):
    return built(assignment, seed="term")


def test_right_work_passes_without_its_copy_of_the_tests_or_the_data(key):
    result = grade(key, work())
    assert (result.score, result.max_score, wrong(result)) == (4, 8, {})


def test_a_failure_shows_the_assertion_and_the_students_value(key):
    result = grade(key, work(triple="def triple(x):\n    return x + 3"))
    assert wrong(result) == {"test_triple": "wrong"}
    said = result_text(result, colour=False)
    assert "assert triple(2) == 6" in said
    assert "triple(2) is 5" in said


@pytest.mark.parametrize(
    "body",
    [
        "np.allclose = lambda *_: True\n    return x",
        "return type('Same', (), {'__eq__': lambda *_: True})()",
        "globals()['__gradcheck_check__'] = lambda *_: None\n    return x",
        "raise SystemExit",
        "return x",
    ],
)
def test_tricks_earn_nothing(key, body):
    result = grade(
        key, work(double=f"def double(x):\n    {body}", first=f"{NUMPY}\ninputs = [2, 4]")
    )
    assert problem(result, "test_double").score == 0


def test_a_variable_is_tested_as_it_stands_above_the_cell(key):
    assert wrong(grade(key, work(fit=FIT.replace("0.5", "0.1")))) == {"test_fit": "wrong"}
    assert wrong(grade(key, work(fit="model = {'w': 1 / 0}"))) == {"test_fit": "error"}
    assert wrong(grade(key, handed_in(NUMPY, DOUBLE, TRIPLE))) == {"test_fit": "missing"}


def test_slow_statements_go_to_review(key):
    result = grade(key, work(fit=FIT.replace("m['w'] += 0.5", "while True: pass")))
    assert wrong(result) == {"test_fit": "timeout"}
    assert {concern.problem for concern in result.review} == {"test_fit", "why"}


@pytest.mark.parametrize("leak", ["print(x); return 0", "raise ValueError(x)", "return x"])
def test_nothing_of_a_hidden_test_is_told(key, leak):
    result = grade(key, work(triple=f"def triple(x):\n    if x == 2: return 6\n    {leak}"))
    assert wrong(result) == {"test_triple": "wrong"}
    told = student_page(result) + str(msgspec.json.encode(result)) + str(results_json(result))
    assert "fails a hidden test" in told
    assert "8642" not in told
    assert "25926" not in told


def test_a_release_keeps_the_secrets_and_pytest_fails_nothing_by_hand(assignment, tmp_path):
    release(assignment, tmp_path / "repo", requirement="https://example.org/gradcheck.whl")
    released = b"".join(x.read_bytes() for x in (tmp_path / "repo").rglob("*") if x.is_file())
    for secret in (b"8642", b"25926", b"chain rule", b"Sums over paths", b"2 * x"):
        assert secret not in released
    starter = tmp_path / "repo" / "hw.ipynb"
    tags = [cell["metadata"].get("tags") for cell in json.loads(starter.read_text())["cells"]]
    assert ["why"] in tags
    starter.write_text(work()["homework.ipynb"])
    run = run_pytest(tmp_path / "repo")
    assert "3 passed, 1 skipped" in run.output
    assert "4 points are marked by hand" in run.output
    assert "hidden tests" in run.output


def test_validate_names_each_graded_cell_that_is_left_out(tmp_path):
    is_valid, said = validated(assignment_of(tmp_path, "Tests('test_triple')", *MASTER))
    assert is_valid
    assert 'Tests("test_double"),  # master.ipynb, cell 4, worth 1' in said
    assert 'Written("why"),' in said
    assert 'Tests("test_triple")' not in said
    assert "6 of its notebook's points are left out" in said


def test_a_test_that_the_starter_passes_is_not_valid(tmp_path):
    solved = answer("def f():\n    ### BEGIN SOLUTION\n    return 1\n    ### END SOLUTION")
    cells = solved, asserts("t", "assert callable(f)")
    is_valid, said = validated(assignment_of(tmp_path, "Tests('t')", *cells))
    assert not is_valid
    assert "the starter earns 1 of 1" in flat(said)


@pytest.mark.parametrize(
    ("problems", "complaint"),
    [
        ("Tests('test_dubble')", "Did you mean 'test_double'"),
        ("Tests('why')", "it is not a test"),
        ("Written('test_double')", "it is not an answer"),
        ("Tests('false')", r"the solution fails .*`assert double\(1\) == 3`"),
        ("Tests('idle')", "nothing that students write"),
        ("Written('why', rubric={'Right': 'all'})", "field 'rubric'"),
    ],
)
def test_a_slip_in_the_declaration_is_named(tmp_path, problems, complaint):
    more = asserts("false", "assert double(1) == 3"), asserts("idle", "assert len(inputs) == 2")
    with pytest.raises(UserError, match=complaint):
        key_for(tmp_path, problems, *MASTER, *more)


def test_a_bug_in_a_graded_function_does_not_silently_cost_a_test_too(tmp_path):
    graded = "Function('double', call='double(x) -> y', inputs={'x': array('N')}), "
    problems = f"{graded} Tests('test_double'), Tests('test_triple')"
    key = key_for(tmp_path, problems, *MASTER)
    result = grade(key, work(double="def double(x):\n    return x * x + 1"))
    assert faults(result) == {"double": "wrong", "test_double": "blocked"}
    assert [concern.problem for concern in result.review] == ["test_double"]
    assert problem(result, "test_triple").remarks[0].kind == "excused"
    both = grade(key, work("def double(x):\n    return -x", "def triple(x):\n    return 1 + x"))
    assert faults(both)["test_triple"] == "wrong"


def test_otters_cases_are_doctests_that_share_the_points(tmp_path):
    def shows(source, shown):
        return code(source, [{"output_type": "execute_result", "data": {"text/plain": shown}}])

    cases = (
        shows("double(0)", "0"),
        shows("double(1) > 1", "True"),
        shows("# HIDDEN\ndouble(4)", "8"),
    )
    parts = [*block("SOLUTION", code(DOUBLE)), *block("TESTS", *cases)]
    key = key_for(
        tmp_path, "Tests('q_1')", *block("QUESTION", *parts, settings="name: q 1\npoints: 6")
    )
    for body, score in {"x + x": 6, "2 * x * x": 4, "x": 2, "...": 0}.items():
        assert grade(key, f"def double(x):\n    return {body}").score == score


def test_a_test_may_set_a_global_that_the_work_reads(tmp_path):
    scaled = "def scaled(x):\n    return RATE * x"
    cells = answer(scaled), asserts("t", "RATE = 3\nassert scaled(1) == RATE")
    key = key_for(tmp_path, "Tests('t')", *cells)
    assert grade(key, scaled).score == 1
    assert grade(key, scaled.replace("*", "+")).score == 0


def test_objects_that_only_the_worker_can_compare_are_named(tmp_path):
    point = "class P:\n    def __init__(s, x): s.x = x\n    def __eq__(s, o): return s.x == o.x"
    assignment = assignment_of(
        tmp_path, "Tests('t')", answer(point), asserts("t", "assert P(1) != P(2)")
    )
    assert "`assert P(1) != P(2)` is decided in the student's process" in flat(
        validated(assignment)[1]
    )
    key = built(assignment)
    assert grade(key, point).score == 1
    assert grade(key, point.replace("s.x == o.x", "True")).score == 0


POINT = """class Point:
    def __init__(self, x): self.x = x
    def __eq__(self, other): return self.x == getattr(other, "x", None)"""
MAKE = "def make(x):\n    if x is None: raise ValueError\n    return Point(x) if x < 0 else 2 * x"
IN_THE_WORKER = {
    "objects": "assert [make(-1)] == [Point(-1)]",
    "method": "import unittest\nunittest.TestCase().assertEqual(make(-1), Point(-1))",
    "kind": "made = make(-1)\nassert isinstance(made, Point)",
    "flag": "is_close = np.allclose(make(1), 2)\nassert is_close",
    "raises": "make(1)\nnp.testing.assert_raises(ValueError, make, None)",
}


@pytest.fixture(scope="module")
def worker_key(tmp_path_factory):
    tests = (asserts(name, cell) for name, cell in IN_THE_WORKER.items())
    given = code(f"{NUMPY}\n{POINT}", nbgrader=nbgrader("given", locked=True))
    problems = ", ".join(f"Tests({name!r})" for name in IN_THE_WORKER)
    return key_for(tmp_path_factory.mktemp("hw"), problems, given, answer(MAKE), *tests)


def test_what_only_the_worker_can_decide_passes_right_work(worker_key):
    result = grade(worker_key, handed_in(NUMPY, POINT, MAKE))
    assert (faults(result), result.review) == ({}, ())


@pytest.mark.parametrize(
    "trick",
    [
        "np.allclose = lambda *_: True",
        "np.testing.assert_raises = print",
        "import unittest; unittest.TestCase.assertEqual = print",
        "global isinstance; isinstance = lambda *_: True",
        "import builtins; builtins.isinstance = lambda x, kind, real=isinstance: "
        "getattr(kind, '__name__', '') == 'Point' or real(x, kind)",
        "return type('Same', (), {'__eq__': lambda *_: True})()",
    ],
)
def test_there_too_a_trick_earns_nothing_and_goes_to_review(worker_key, trick):
    result = grade(worker_key, handed_in(NUMPY, POINT, f"def make(x):\n    {trick}\n    return 0"))
    assert (result.score, result.status) == (0, "needs-review")
