"""What the README and the manual show is what the product does."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from judging import key_of, problem, sandbox

from autograder.cli import _parser
from autograder.judge import judge
from autograder.lms import read_submission
from autograder.report.terminal import problem_text

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    fenced = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)
    return [text for kind, text in fenced if kind == language]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading).replace(" ", "-").lower() for heading in headings}


@pytest.mark.parametrize(
    "name", ["README.md", "docs/checker.md", "docs/reference.md", "docs/engines.md"]
)
def test_the_python_examples_run(name, tmp_path):
    code = "\n".join(blocks(ROOT / name, "python"))
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True
    )
    assert code and done.returncode == 0, done.stderr
    if name == "docs/checker.md":
        assert done.stdout == blocks(ROOT / name, "text")[0]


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
