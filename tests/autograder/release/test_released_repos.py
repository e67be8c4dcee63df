"""From a release to a mark, by the routes that a student takes."""

import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import nbformat
import pytest
import yaml
from judging import grade, key_of, sandbox
from student_repos import (
    assignment_called,
    cloned,
    fill_in,
    quick_pytest,
    run_in_kernel,
    run_pytest,
    shown,
)

from autograder.judge import judge
from autograder.key.key import Key
from autograder.lms import read_submission
from autograder.release.wheel import build_wheel

SAMPLE_CLASS = Path(__file__).parents[2] / "data" / "sample-class" / "engine"
SAMPLES = (
    "backward_without_ordering.ipynb",
    "right_demo_raises_and_syntax_error.ipynb",
    "right_module_beside_notebook",
    "truncated_upload.ipynb",
    "unfinished_log_relu_sgd.ipynb",
)
RELEASED = ("engine", "gates", "layers", "network", "hw3")
BUGS = {
    "engine": ("exp", "(upstream * result,)", "(result,)"),
    "hw3": ("square", "2 * x * dout", "x * dout"),
}
# Run at the start of every interpreter in an environment, it leaves what Windows has.
NOT_LINUX = """
import os, signal, socket, sys
for module, names in [
    (os, "fork forkpty setsid killpg setuid pidfd_open wait4"),
    (signal, "alarm setitimer SIGALRM SIGVTALRM SIGPROF"),
    (socket, "send_fds recv_fds"),
]:
    for name in names.split():
        vars(module).pop(name, None)
sys.modules.update(dict.fromkeys(["landlockpy", "seccompy"]))
import resource
del resource.setrlimit, resource.prlimit
open(os.path.join(sys.prefix, "starts"), "a").write(sys.orig_argv[-1] + "\\n")
"""


@pytest.mark.parametrize("name", BUGS)
def test_the_starter_fails_every_problem_in_two_lines(name, tmp_path):
    starter = quick_pytest(cloned(name, tmp_path))
    problems = assignment_called(name).problem_names
    assert list(starter.faults) == problems
    assert starter.last_line.startswith("Score: 0 /")
    failures = starter.output.partition(" FAILURES ")[2].partition("\n=")[0]
    assert len(failures.split("\n")[1:]) == 2 * len(problems)  # a heading and a line for each


@pytest.mark.parametrize("name", BUGS)
def test_a_bug_fails_its_own_problem_and_the_rest_pass(name, tmp_path):
    problem, *bug = BUGS[name]
    fill_in(repo := cloned(name, tmp_path), name, *bug)
    all_right = dict.fromkeys(assignment_called(name).problem_names, "correct")
    assert quick_pytest(repo).statuses == all_right | {problem: "wrong"}


@pytest.mark.parametrize("name", RELEASED)
def test_a_filled_in_starter_runs_in_a_kernel_and_earns_full_marks(name, tmp_path):
    pytest.importorskip("ipykernel")
    repo, assignment = cloned(name, tmp_path), assignment_called(name)
    book = run_in_kernel(fill_in(repo, name), repo)
    assert sorted(shown(book)) == sorted(f"{p} is correct" for p in assignment.problem_names)
    key = key_of(assignment.folder if name == "hw3" else name, "1")
    result = grade(key, {f"{name}.ipynb": nbformat.writes(book)})
    assert (result.status, result.score) == ("graded", result.max_score)


def test_pytest_and_grade_agree_on_samples_of_each_kind(tmp_path):
    repo, key = cloned("engine", tmp_path), key_of("engine", "1")
    (repo / "practice.key").write_bytes(key.to_bytes())
    for path in (SAMPLE_CLASS / name for name in SAMPLES):
        result = judge(key, read_submission(path), sandbox())
        statuses = {problem.name: problem.status for problem in result.problems}
        assert quick_pytest(repo, "--submission", path).statuses == statuses, path.name


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere, every test takes this path")
def test_the_requirements_install_and_work_without_anything_that_only_linux_has(tmp_path):
    pytest.importorskip("ipykernel")
    repo, home = cloned("engine", tmp_path), tmp_path / "environment"
    venv.create(home, symlinks=True)
    python = home / "bin" / "python"
    kernel, wheel = (repo / "requirements.txt").read_text().split()
    assert kernel == "ipykernel"
    # The libraries are borrowed, since a test cannot count on a network.
    (packages,) = home.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    install = ["-m", "pip", "install", "--no-index", "--no-deps", "--no-compile"]
    subprocess.run([python, *install, "--ignore-installed", wheel], cwd=repo, check=True)
    assert (packages / "gradcheck_student").is_dir()
    (packages / "not_linux.py").write_text(NOT_LINUX)
    (packages / "not_linux.pth").write_text("import not_linux")
    fill_in(repo, "engine", "param.data -= lr * param.grad", "while True: pass")
    run = run_pytest(repo, command=(python, "-m", "pytest"))
    assert (run.faults, run.last_line) == ({"sgd": "timeout"}, "Score: 28 / 30")
    assert len((home / "starts").read_text().splitlines()) >= 3  # pytest, its child and a worker


@pytest.mark.parametrize("name", RELEASED)
def test_a_release_holds_no_solution_and_no_seed(name, tmp_path):
    repo = cloned(name, tmp_path)
    assert Key.from_bytes((repo / "practice.key").read_bytes()).seed is None
    starter = nbformat.read(repo / f"{name}.ipynb", 4)
    nbformat.validate(starter)
    assert not any("SOLUTION" in cell.source or cell.get("outputs") for cell in starter.cells)
    (wheel,) = repo.glob("*.whl")
    held = zipfile.ZipFile(wheel).namelist()
    assert "gradcheck_student/plugin.py" in held
    with_solutions = ("assignments/", "autograder/demo", "autograder/authoring")
    assert not [each for each in held if each.startswith(with_solutions)]


def test_the_wheel_does_not_depend_on_when_it_is_built(monkeypatch):
    first = build_wheel()
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1000000000")  # the clock of most build tools
    assert build_wheel() == first


def test_the_workflow_installs_the_requirements_and_runs_pytest(tmp_path):
    path = cloned("hw3", tmp_path) / ".github" / "workflows" / "tests.yml"
    steps = yaml.safe_load(path.read_text())["jobs"]["pytest"]["steps"]
    commands = [step["run"] for step in steps if "run" in step]
    assert commands == ["pip install -r requirements.txt", "pytest"]
    if actionlint := shutil.which("actionlint"):
        subprocess.run([actionlint, path], check=True)
