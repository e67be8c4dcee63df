"""Released repos, and real pytest runs and Jupyter kernels inside them."""

import atexit
import io
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import chdir, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch
from xml.etree import ElementTree

import nbformat
import pytest
from judging import key_of
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from autograder.assignment.lookup import find_assignment
from autograder.release.repo import release
from gradcheck_student.child import Child

DECLARATION = """
print("an instructor's stray print")
assignment = Assignment("hw3", [
    Layer("square", points=4, forward="square_forward(x) -> out",
          backward="square_backward(dout, x) -> dx", inputs={"x": array("N D")}),
    Loss("mse", points=3, call="mse(pred, y) -> loss, dpred",
         inputs={"pred": array("N C"), "y": array("N C")}),
], provided=["course/utils.py"])
"""
IMPORTS = "import numpy as np\nfrom course.utils import average"
SQUARE = """def square_forward(x):
    ### BEGIN SOLUTION
    return x * x
    ### END SOLUTION

def square_backward(dout, x):
    ### BEGIN SOLUTION
    return 2 * x * dout
    ### END SOLUTION"""
MSE = """def mse(pred, y):
    ### BEGIN SOLUTION
    difference_from_target = pred - y
    return average(difference_from_target**2), 2 * difference_from_target / pred.size
    ### END SOLUTION"""


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    return folder


def notebook(*cells):
    made = [new_code_cell(cell) if isinstance(cell, str) else cell for cell in cells]
    return nbformat.writes(new_notebook(cells=made))


def custom_assignment(folder, files=()):
    """An instructor's own small assignment, whose master has no check cells."""
    defaults = {
        "assignment.py": DECLARATION,
        "course/utils.py": "def average(x):\n    return x.mean()\n",
        "master.ipynb": notebook(new_markdown_cell("# Homework"), IMPORTS, SQUARE, MSE),
    }
    return find_assignment(write(folder, defaults | dict(files)))


@cache
def _scratch():
    folder = tempfile.mkdtemp()
    atexit.register(shutil.rmtree, folder)
    return Path(folder)


@cache
def assignment_called(name):
    return custom_assignment(_scratch() / "custom") if name == "hw3" else find_assignment(name)


@cache
def _released(name):
    assignment = assignment_called(name)
    key = key_of(assignment.folder if name == "hw3" else name)
    with patch("autograder.release.repo.build_key", return_value=key):  # built once for the run
        release(assignment, _scratch() / name)
    return _scratch() / name


def cloned(name, folder):
    """A student's copy of a bundled assignment, or of "hw3"."""
    return shutil.copytree(_released(name), folder / "repo")


def fill_in(repo, name, old="", new=""):
    """Put the master's code in place of each stub, perhaps with one passage changed."""
    master = nbformat.read(assignment_called(name).folder / "master.ipynb", 4)
    code = [cell.source for cell in master.cells if cell.cell_type == "code"]
    solved = [source for source in code if "BEGIN SOLUTION" in source]
    assert not old or "".join(solved).count(old) == 1
    starter = nbformat.read(repo / f"{name}.ipynb", 4)
    stubs = [cell for cell in starter.cells if "# YOUR CODE HERE" in cell.source]
    for cell, source in zip(stubs, solved, strict=True):
        cell.source = source.replace(old, new)
    nbformat.write(starter, repo / f"{name}.ipynb")
    return starter


@dataclass
class PytestRun:
    code: int
    output: str
    statuses: dict  # of each problem that ran; for other tests, "passed" or "failed"

    @property
    def faults(self):
        return {name: s for name, s in self.statuses.items() if s not in ("correct", "passed")}

    @property
    def last_line(self):
        return self.output.strip().split("\n")[-1]


def run_pytest(folder, *arguments, command=(sys.executable, "-P", "-m", "pytest"), **variables):
    """With -P, this is the `pytest` command: the current folder is not on the path."""
    environment = {name: value for name, value in os.environ.items() if "PYTEST" not in name}
    with tempfile.TemporaryDirectory() as scratch:
        report = Path(scratch, "junit.xml")
        done = subprocess.run(
            [*command, f"--junitxml={report}", *map(str, arguments)],
            cwd=folder,
            env=environment | {"COLUMNS": "100", "NO_COLOR": "1"} | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=300,
        )
        cases = ElementTree.parse(report).iter("testcase") if report.exists() else []
    return PytestRun(done.returncode, done.stdout, {c.get("name"): _status(c) for c in cases})


@cache
def _shared_child():
    child = Child()
    atexit.register(child.close)
    return SimpleNamespace(ask=child.ask, close=lambda: None)


def quick_pytest(folder, *arguments, **variables):
    """A real session in this process, with one judge for all of them: start-ups add up.

    That judge remembers each submission by its path, and the folder's own modules are not loaded.
    """
    reports, output = [], io.StringIO()
    only_ours = ["-pgradcheck", "-pno:cacheprovider", "-pno:unraisableexception", "--assert=plain"]

    class Listener:
        def pytest_runtest_logreport(self, report):
            reports.append(report)

    with (
        chdir(folder),
        patch.dict(os.environ, PYTEST_DISABLE_PLUGIN_AUTOLOAD="1", NO_COLOR="1", **variables),
        patch("gradcheck_student.practice.Child", _shared_child),
        redirect_stdout(output),
        redirect_stderr(output),
    ):
        code = pytest.main([*only_ours, "-s", *map(str, arguments)], plugins=[Listener()])
    calls = [report for report in reports if report.when == "call"]
    statuses = {r.nodeid.partition("::")[2]: dict(r.user_properties)["status"] for r in calls}
    assert [r.passed for r in calls] == [status == "correct" for status in statuses.values()]
    return PytestRun(code, output.getvalue(), statuses)


def _status(case):
    status, failed = case.find(".//property[@name='status']"), case.find("failure") is not None
    if status is None:
        return "failed" if failed or case.find("error") is not None else "passed"
    assert failed == (status.get("value") not in ("correct", "unmarked"))
    return status.get("value")


def run_in_kernel(book, folder, allow_errors=False):
    from nbclient import NotebookClient

    resources = {"metadata": {"path": str(folder)}}
    return NotebookClient(book, resources=resources, allow_errors=allow_errors).execute()


def shown(book, kind="text/plain"):
    """What each check displayed."""
    outputs = (output for cell in book.cells for output in cell.get("outputs", ()))
    return [output.data.get(kind) for output in outputs if output.output_type == "display_data"]
