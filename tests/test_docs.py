"""What the README and the manual show is what the product does."""

import re
import shlex
import subprocess
import sys
from pathlib import Path
from types import ModuleType

import nbformat
import pytest
from judging import faults, grade, key_of, planted, problem, sandbox
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from autograder.cli import _parser, main
from autograder.judge import judge
from autograder.lms import read_submission
from autograder.report.terminal import problem_text

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


WHOLE_PROGRAMS = ["README.md", "checker.md", "reference.md"]

# The other pages show parts of a program. This is what they take for granted.
GIVEN = {
    "authoring.md": "dense_inputs = {'x': array('N D'), 'layer.weights': array('D M'), "
    "'layer.bias': array('M'), 'lr': number()}",
    "frameworks.md": "torch = Namespace(autograd=Namespace(Function=object))",
    "locate.md": "net = Namespace(w=np.ones(2), loss=lambda *_: net.w.sum(), "
    "train_step=lambda *_: {'dw': np.ones(2)})",
    "mistakes.md": "from autograder.diagnosis.mistakes.chain_rule import *\n"
    "from autograder.diagnosis.mistakes.windows import *\n"
    "EMPTY_CROP = Mistake('a-copy', 'A title', 'A hint?')",
    "notebook-cells.md": "relu = lambda x: np.maximum(x, 0)",
}
IMPORTS = """
from types import SimpleNamespace as Namespace
import numpy as np
from autograder.assignment import *
"""


def blocks(page, language):
    fenced = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)
    return [text for kind, text in fenced if kind == language]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading).replace(" ", "-").lower() for heading in headings}


@pytest.mark.parametrize(
    "page", [page for page in PAGES if page.name in WHOLE_PROGRAMS], ids=lambda page: page.name
)
def test_the_whole_programs_run(page, tmp_path):
    code = "\n".join(blocks(page, "python"))
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True
    )
    assert code and done.returncode == 0, done.stderr
    if page.name == "checker.md":
        assert done.stdout == blocks(page, "text")[0]


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if page.name not in WHOLE_PROGRAMS and blocks(page, "python")],
    ids=lambda page: page.name,
)
def test_every_other_example_runs(page, tmp_path, monkeypatch):
    """A declaration checks its fields when it is made, so a wrong one raises."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "student", ModuleType("student"))
    # The plot on the loading page is for the grader to skip, and has a test of its own.
    examples = [code for code in blocks(page, "python") if "# not run" not in code]
    exec("\n".join([IMPORTS, GIVEN.get(page.name, ""), *examples]), {"__name__": "example"})


@pytest.fixture(scope="module")
def hw1(tmp_path_factory):
    """The homework that the instructor's page adopts."""
    solution, declaration = blocks(ROOT / "docs/instructor.md", "python")
    cells = [
        new_code_cell(solution),
        new_markdown_cell("Why does a dead ReLU stop learning?"),
        new_markdown_cell("Its slope is 0.", metadata={"tags": ["why"]}),
    ]
    folder = tmp_path_factory.mktemp("term") / "hw1"
    folder.mkdir()
    nbformat.write(new_notebook(cells=cells), folder / "master.ipynb")
    (folder / "assignment.py").write_text(declaration)
    return folder


def test_the_worked_homework_is_released_and_graded(hw1):
    assert main(["release", str(hw1), "--out", str(hw1.parent / "starter")]) == 0
    assert "np.maximum" not in (hw1.parent / "starter/hw1.ipynb").read_text()

    notebook = planted((hw1 / "master.ipynb").read_text(), "dout * (cache", "1.0 * (cache")
    result = grade(key_of(hw1), {"hw1.ipynb": notebook})
    assert faults(result) == {"relu": "wrong", "why": "unmarked"}
    assert (result.score, result.max_score) == (4, 10)


def test_the_plot_on_the_loading_page_needs_no_library(hw1):
    (shown,) = blocks(ROOT / "docs/loading.md", "python")
    source = planted(shown, "matplotlib.pyplot", "an_absent_library")
    assert problem(grade(key_of(hw1), source), "relu").score == 4  # it has no backward pass


def test_the_readme_and_the_students_page_show_a_real_failure():
    notebook = ROOT / "tests/data/sample-class/engine/tanh_overwrites_gradient.ipynb"
    result = judge(key_of("engine"), read_submission(notebook), sandbox())
    failure = problem_text(problem(result, "tanh")) + "\n"
    assert failure == blocks(ROOT / "docs/student.md", "text")[0]
    assert all(part in failure for part in blocks(PAGES[0], "text")[0].split("...\n"))


def test_every_command_shown_is_one_that_we_accept():
    shown = [text for page in PAGES for kind in ("sh", "") for text in blocks(page, kind)]
    commands = re.findall(r"^autograder (.*)", "".join(shown), re.MULTILINE)
    assert len(commands) > 10
    for command in commands:
        _parser().parse_args(shlex.split(re.sub(r"[][]", "", command), comments=True))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), anchor


def test_the_readme_lists_every_page():
    listed = re.findall(r"^\| \[.*\]\((docs/.*)\)", PAGES[0].read_text("utf-8"), re.MULTILINE)
    assert sorted(ROOT / name for name in listed) == PAGES[1:]
