"""What the loader skips or passes over costs no marks, and asks for a person only if it could."""

import pytest
from declaring import declare
from judging import built, faults, grade, key_of, master_source, sandbox
from loaded_programs import as_files

from autograder import limits
from autograder.judge import judge
from autograder.judge.versions import judge_work
from autograder.loading import load_history, load_work
from autograder.submission import Submission

MASTER = master_source("gates")
STEP = "def sgd_step(W, dW, rate): return W - {} * rate * dW"
ADD = "def add_backward(upstream, x, y): return upstream, {} * upstream"
TABLE = "T = np.zeros((2, 2))"


def graded(files, only=()):
    files = {"hw.ipynb": [MASTER, *files]} if isinstance(files, list) else files
    return judge(key_of("gates"), Submission(student="s", files=as_files(files)), sandbox(), only)


def cases(**notebooks):
    return pytest.mark.parametrize("cells", notebooks.values(), ids=notebooks.keys())


def with_table(*cells):
    return [TABLE, STEP.format("T[0, 0]"), *cells]


@cases(
    display=["def sgd_step(W, dW, rate):\n    display(W, raw=True)\n    return W - rate * dW"],
    magics=["def sgd_step(W, d, rate):\n    %precision 3\n    a = !ls\n    return W - rate * d"],
    colab_test=["K = 1 + ('google.colab' in str(get_ipython()))", STEP.format("K")],
    own_display=["def display(): return 1", STEP.format("display()")],
)
def test_a_notebooks_built_ins_are_there(cells):
    result = graded(cells)
    assert (faults(result), result.review) == ({}, ())


@cases(
    view=with_table("flat = T.reshape(-1)", "flat[::3] = 1"),
    rows=with_table("for row in T:\n    row += 1"),
    alias=with_table("U = T\nU += 1"),
    positional_out=with_table("np.add(T, 1, T)"),
    result_kept=with_table("_ = np.fill_diagonal(T, 1)"),
    helper=with_table("def fill():\n    t = T\n    t += 1", "fill()"),
    in_a_container=with_table("both = [T]", "both[0][0, 0] = 1"),
    popped=["L = [1, 2]", STEP.format("L[-1]"), "two = L.pop()"],
    library=["np.one = 1", STEP.format("np.one")],
    under_main=["K = 2", STEP.format("K"), "if __name__ == '__main__':\n    K = 1"],
    demos_result=["K = 0", STEP.format("K"), "K = add_forward(0.5, 0.5)"],
    demo_fills_it=with_table("for i in range(2):\n    T[i, i] = add_forward(0.5, 0.5)"),
    executed=["exec('K = 1')", STEP.format("K")],
    through_globals=["globals()['K'] = 1", STEP.format("K")],
    helper_clobbered_too=[
        "def f(): return T[0, 0]",
        *[TABLE, STEP.format("f()"), "T.ravel()[0] = 1", "f = add_forward(1, 2)"],
    ],
)
def test_right_work_earns_its_marks_with_what_was_skipped(cells):
    result = graded(cells)
    assert (faults(result), result.review) == ({}, ())


@pytest.mark.parametrize(
    "maker",
    [
        "globals()['sgd_' + 'step'] = descend",
        "exec('sgd_step = descend')",
        "def make():\n    global sgd_step\n    sgd_step = descend\nmake()",
    ],
)
def test_a_graded_name_may_be_made_at_run_time(maker):
    result = graded({"hw.ipynb": [MASTER.replace("sgd_step", "descend"), maker]})
    assert (faults(result), result.review) == ({}, ())


def test_one_problem_alone_gets_the_same_mark():
    result = graded(with_table("T.ravel()[0] = 1"), only=["sgd"])
    assert [(each.name, each.status) for each in result.problems] == [("sgd", "correct")]


def test_so_does_a_kernels_history():
    key = key_of("gates")
    work = load_history([MASTER, *with_table("T.ravel()[0] = 1")], key.needs)
    assert faults(judge_work(key, Submission(student="s", files={}), work, sandbox())) == {}


@cases(
    absent_library=with_table("import absent", "absent.make_identity(T)"),
    absent_file=["%run constants.py", STEP.format("K")],
    stored=["%store -r K", STEP.format("K")],
    shell=["K = !echo 1", STEP.format("len(K)")],
    helps_one_and_harms_another=with_table(ADD.format("(1 - T[0, 0])"), "T.ravel()[0] = 1"),
)
def test_a_change_that_cannot_be_settled_goes_to_review(cells):
    result = graded(cells)
    assert list(faults(result)) == ["sgd"]
    assert [concern.problem for concern in result.review] == ["sgd"]


DEMOS = [
    "import seaborn as sns, absent\nfrom course_tests import run_tests",
    "np.random.seed(0)\nprint(T, T.shape)\nsns.heatmap(T)\nT",
    "np.save('/content/drive/t', T)\nrun_tests(sgd_step, T)",
    "W = absent.load('w') @ T\nW = sgd_step(W, T, 0.1)",
    "assert sgd_step(T, T + 1, 1)[0, 0] == 0",
    "def look(t): absent.show(t)\nlook(T)",
    "for rate in (1, 2):\n    W = sgd_step(T, T, rate)",
    "%run plots.py\n!ls",
]


@cases(
    wrong_table=["T = 2 * np.eye(2)", STEP.format("T[0, 0]"), *DEMOS],
    global_for_an_argument=[TABLE, "def sgd_step(W, dW, lr): return W - rate * dW", *DEMOS],
    draft_was_right=[TABLE, "sgd_step(T, T, 1)", STEP.format("T[0, 0]")],
)
def test_wrong_work_with_ordinary_demos_is_simply_graded(cells):
    result = graded(cells)
    assert (list(faults(result)), result.review) == (["sgd"], ())


def test_a_retry_never_grades_a_librarys_function():
    cells = [MASTER, "def add_forward(x, y): return x", "exec('')"]
    result = graded({"hw.ipynb": [*cells, "from operator import add as add_forward"]})
    assert "add" in faults(result)


def test_plain_work_with_demos_is_judged_once():
    cells = [MASTER, "EPS = 1e-9", STEP.format("(2 + EPS)"), TABLE, *DEMOS, "print(EPS + 1)"]
    cells += ["import matplotlib.pyplot as plt\nplt.rcParams['a'] = 1", ADD.format("plt")]
    assert load_work(as_files({"hw.ipynb": cells}), key_of("gates").needs).retries() == []


def beside(work, *rivals):
    return {"hw.ipynb": [MASTER, *work]} | {f"old/{n}.py": text for n, text in enumerate(rivals)}


@pytest.mark.parametrize(
    ("work", "rival"),
    [
        ([], STEP.format(1)),
        ([], STEP.format(2)),
        ([STEP.format(2)], STEP.format(3)),
        ([STEP.format(2)], ADD.format(1)),
        ([STEP.format(2)], f"import absent\n{ADD.format('absent.one')}"),
    ],
)
def test_a_rival_that_cannot_raise_the_mark_needs_no_person(work, rival):
    result = graded(beside(work, rival))
    assert (result.score, result.review) == (graded(work).score, ())


@pytest.mark.parametrize(
    ("rival", "outcome"),
    [
        (STEP.format(1), "would earn"),
        (
            f"{STEP.format(1)}\n{ADD.format(2)}\ndef hinge_loss(*a): return 0",
            "would earn",
        ),
        (f"import absent\n{STEP.format('absent.one')}", "may earn more"),
    ],
)
def test_a_rival_that_could_is_named_and_the_mark_waits(rival, outcome):
    result = graded(beside([STEP.format(2)], rival))
    (concern,) = result.review
    assert (result.status, list(faults(result))) == ("needs-review", ["sgd"])
    assert all(part in concern.reason for part in ("sgd_step", "hw.ipynb", "old/0.py", outcome))


def test_rivals_past_the_limit_are_not_tried_and_matter_only_if_marks_were_lost():
    rivals = [STEP.format(3 + n) for n in range(200)]
    assert graded(beside([], *rivals)).review == ()
    (concern,) = graded(beside([STEP.format(2)], *rivals)).review
    assert f"only {limits.RIVALS} were tried" in concern.reason


@pytest.mark.parametrize(
    ("path", "score", "status"),
    [
        ("course/hw3/layers.py", 0, "needs-review"),
        ("course/hw1/other.py", 0, "needs-review"),
        ("course/hw2/mine.py", 1, "graded"),
    ],
)
def test_another_homeworks_folder_never_earns_points_silently(tmp_path, path, score, status):
    work = "def double(x):\n    return 2 * x\n"
    problem = "Function('double', points=1, call='double(x) -> y', inputs={'x': array('N')})"
    key = built(declare(tmp_path, problem, "", "solution='hw2'", **{"hw2/layers": work}))
    starter = "def double(x):\n    raise NotImplementedError\n"
    result = grade(key, {"course/hw2/layers.py": starter, path: work})
    assert (result.score, result.status) == (score, status)
