import subprocess
import sys

import pytest
from engines import PATHS
from student_repos import (
    IMPORTS,
    MSE,
    SQUARE,
    assignment_called,
    cloned,
    fill_in,
    notebook,
    quick_pytest,
    run_pytest,
    write,
)

BUG = ("2 * x * dout", "print('my note') or 2 * x")
ALL_RIGHT = {"square": "correct", "mse": "correct"}


@pytest.fixture
def repo(tmp_path):
    """`square` is wrong and `mse` is right."""
    folder = cloned("hw3", tmp_path)
    fill_in(folder, "hw3", *BUG)
    return folder


def with_counter(repo):
    """Makes the submission write a letter each time that it is loaded."""
    marks = repo.parent / "marks"
    marks.write_text("")
    counted = f"TWO = open({str(marks)!r}, 'a').write('x') + 1\n" + SQUARE.replace("2 *", "TWO *")
    write(repo, {"hw3.ipynb": notebook(IMPORTS, counted, MSE)})
    return lambda: len(marks.read_text())


def test_a_failure_shows_the_case_and_the_students_prints_but_no_traceback(repo):
    run = run_pytest(repo, "--explore")
    assert (run.code, run.faults, run.last_line) == (1, {"square": "wrong"}, "Score: 5 / 7")
    assert "square_backward(" in run.output and "my note" in run.output
    assert "hw3 has no engine" in run.output
    assert not {"Traceback", "practice.py", "NotCorrect"} & set(
        run.output.replace("/", " ").split()
    )


def test_x_stops_at_the_first_failure_and_lf_returns_to_it(repo):
    assert run_pytest(repo, "-x").statuses == {"square": "wrong"}
    fill_in_again = notebook(IMPORTS, SQUARE, MSE)
    run = run_pytest(write(repo, {"hw3.ipynb": fill_in_again}), "--lf")
    assert (run.code, run.statuses) == (0, {"square": "correct"})


def test_k_matches_a_problems_name_and_not_the_files(repo):
    (repo / "hw3.ipynb").rename(repo / "mse_homework.ipynb")
    run = quick_pytest(
        repo, "-k", "mse", "--assignment", "hw3", "--submission", "mse_homework.ipynb"
    )
    assert (run.code, run.statuses) == (0, {"mse": "correct"})


def test_collecting_runs_no_student_code_and_a_listed_id_selects_its_test(repo):
    loads = with_counter(repo)
    listed = quick_pytest(repo, "--collect-only", "-q").output.split("\n")
    assert (listed[:2], loads()) == (["hw3.ipynb::square", "hw3.ipynb::mse"], 0)
    assert (quick_pytest(repo, listed[1]).statuses, loads()) == ({"mse": "correct"}, 1)


def test_xdist_judges_at_most_once_in_each_worker_and_still_ends_with_the_score(repo):
    pytest.importorskip("xdist")
    loads = with_counter(repo)
    run = run_pytest(repo, "-n", "2")
    assert (run.statuses, run.last_line) == (ALL_RIGHT, "Score: 7 / 7")
    assert loads() <= 2


def test_problems_run_once_from_a_sub_folder_beside_the_students_own_tests(repo):
    loads = with_counter(repo)
    tests = {"test_mine.py": "def test_mine(): pass", "test_broken.py": "import absent"}
    folder = write(repo / "tests", tests)
    run = run_pytest(folder)
    assert run.statuses == ALL_RIGHT | {"test_mine": "passed", "tests.test_broken": "failed"}
    assert loads() == 1
    assert run_pytest(folder, "test_mine.py").statuses == {"test_mine": "passed"}


@pytest.mark.parametrize(
    "how",
    [{}, {"command": (sys.executable, "-m", "pytest"), "PYTHONPATH": "."}],
    ids=["pytest", "-m"],
)
def test_a_students_modules_may_have_our_names(repo, how):
    own_test = (
        "import assignments, autograder, gradcheck, reference\n"
        "def test_mine():\n"
        "    assert reference.TWO and gradcheck.ONE and autograder.MINE and assignments.MINE"
    )
    spread = "from reference import TWO\nimport gradcheck\n" + SQUARE.replace("2 *", "TWO *")
    files = {
        "reference.py": "TWO = 2",
        "gradcheck.py": "ONE = 1",
        "autograder.py": "MINE = 1",
        "msgspec.py": "raise SystemExit('not the library')",
        "assignments/__init__.py": "MINE = 1",
        "square.py": spread.replace("x * x", "x * x * gradcheck.ONE"),
        "hw3.ipynb": notebook(IMPORTS, MSE),
        "test_mine.py": own_test,
    }
    run = run_pytest(write(repo, files), **how)
    assert (run.code, run.statuses) == (0, ALL_RIGHT | {"test_mine": "passed"})


def test_a_named_assignment_is_not_disturbed_by_the_tests_that_lie_around(tmp_path):
    files = {
        "conftest.py": "import absent",
        "test_other.py": "def test_other(): assert False",
        "work.py": "\n".join([IMPORTS, SQUARE, MSE, "raise SystemExit"]),
    }
    folder = assignment_called("hw3").folder
    run = run_pytest(write(tmp_path, files), "--assignment", folder, "--submission", "work.py")
    assert (run.code, run.statuses, run.last_line) == (0, ALL_RIGHT, "Score: 7 / 7")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--assignment", "nonesuch"], "there is no assignment 'nonesuch'"),
        (["--submission", "lost.ipynb"], "Cannot find"),
        (["hw3.ipynb::cube"], "No problem 'cube' among: square, mse"),
    ],
)
def test_a_slip_on_the_command_line_gets_one_line(repo, arguments, message):
    run = quick_pytest(repo, *arguments)
    assert run.code == pytest.ExitCode.USAGE_ERROR
    assert message in run.last_line and "Traceback" not in run.output


def test_without_configuration_the_plugin_does_nothing(tmp_path):
    test = (
        "import sys\n"
        "def test_alone(pytestconfig):\n"
        "    assert pytestconfig.pluginmanager.has_plugin('gradcheck')\n"
        "    assert not {'autograder', 'gradcheck', 'reference', 'numpy'} & set(sys.modules)"
    )
    run = run_pytest(write(tmp_path, {"test_alone.py": test}))
    assert run.statuses == {"test_alone": "passed"} and "Score" not in run.output


OTHER_CONFTEST = """
import pytest

def pytest_addoption(parser):
    parser.addoption("--submission", type=int, default=None)
    parser.addoption("--assignment", action="append", default=None)
    parser.addoption("--explore", choices=["far"], default=None)
    parser.addini("gradcheck_starter", "theirs", type="args")

@pytest.fixture
def theirs(pytestconfig):
    options = map(pytestconfig.getoption, ["submission", "assignment", "explore"])
    return [*options, pytestconfig.getini("gradcheck_starter")]
"""


@pytest.mark.parametrize(
    ("folder", "typed", "values"),
    [
        ("tests", "--submission 3 --assignment engine --explore far", [3, ["engine"], "far"]),
        ("found/late", "", [None, None, None]),
    ],
)
def test_another_project_may_use_all_our_names(tmp_path, folder, typed, values):
    files = {
        "pytest.ini": "[pytest]\ngradcheck_starter = a b",
        f"{folder}/conftest.py": OTHER_CONFTEST,
        f"{folder}/test_it.py": f"def test_it(theirs): assert theirs == {[*values, ['a', 'b']]}",
    }
    run = run_pytest(write(tmp_path, files), *typed.split())
    assert (run.code, run.statuses) == (0, {"test_it": "passed"}), run.output


def test_in_a_repo_an_option_works_even_if_a_conftest_defines_it_too(repo):
    files = {
        "conftest.py": "def pytest_addoption(parser): parser.addoption('--submission')",
        "other/work.py": "\n".join([IMPORTS, SQUARE, MSE]),
        "other/conftest.py": "import absent",
    }
    run = run_pytest(write(repo, files), "--submission", "other/work.py")
    assert (run.code, run.statuses) == (0, ALL_RIGHT), run.output


def test_check_outside_a_notebook_points_to_pytest():
    code = "from gradcheck_student import check; check('add')"
    assert "run pytest" in subprocess.check_output([sys.executable, "-P", "-c", code], text=True)


def test_a_blockers_error_is_shown_once_when_its_own_test_does_not_run(tmp_path):
    source = PATHS.replace("self.grad += up", "accumulate(up)")
    repo = write(cloned("engine", tmp_path), {"engine.ipynb": notebook(source)})
    run = quick_pytest(repo, "-k", "tanh or mul", CI="true")
    assert run.faults == {"mul": "blocked", "tanh": "blocked"}
    assert run.output.count("name 'accumulate' is not defined") == 1
