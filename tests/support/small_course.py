"""An assignment whose key takes no time to build, answers to it, and ways to run `grade`."""

import atexit
import csv
import io
import json
import subprocess
import sys
import time
from concurrent.futures import Future
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from functools import cache
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import pytest

from autograder.batch.cores import on_this_core
from autograder.batch.pool import Pool
from autograder.batch.tasks import carry_out
from autograder.cli import main
from autograder.key.key import Key
from autograder.sandbox import Sandbox

DECLARATION = """
def gate(name, points, reference):
    return Layer(
        name,
        points=points,
        forward=f"{name}_forward(x) -> out",
        backward=f"{name}_backward(upstream, x) -> dx",
        inputs={"x": number()},
        reference=reference,
    )

problems = [gate("square", 4, lambda x: x * x), gate("triple", 6, lambda x: 3 * x)]
assignment = Assignment("small", problems)
"""

RIGHT = """
SLOPE = 3

def square_forward(x):
    return x * x

def square_backward(upstream, x):
    return upstream * 2 * x

def triple_forward(x):
    return 3 * x

def triple_backward(upstream, x):
    return upstream * SLOPE
"""
WRONG = RIGHT.replace("upstream * 2 * x", "2 * x")  # scores 8 of 10
IN_REVIEW = RIGHT.replace("* x", "* __import__('absent_library')", 2)  # scores 6

# Only Linux can confine a submission.
ISOLATION = () if sys.platform == "linux" else ("--unconfined",)
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")


def slow(seconds):
    """Right work that takes a while to load."""
    return "import time\n" + RIGHT.replace("SLOPE = 3", f"SLOPE = time.sleep({seconds}) or 3")


def notebook(source):
    cell = {"cell_type": "code", "metadata": {}, "execution_count": None, "outputs": []}
    content = {"nbformat": 4, "nbformat_minor": 4, "metadata": {}}
    return json.dumps(content | {"cells": [cell | {"source": source}]})


class Ran(NamedTuple):
    status: int
    out: str
    err: str

    def refusal(self):
        """The message of a run that was refused in one line."""
        assert self.status == 2, self
        assert self.err.startswith("autograder: ") and self.err.count("\n") == 1, self.err
        return self.err


def run(*arguments):
    """The command, in this process. Its judges and their sandboxes are real processes."""
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
        status = main(list(map(str, arguments)))
    return Ran(status, out.getvalue(), err.getvalue())


@cache
def _shared_sandbox(isolation):
    sandbox = Sandbox(isolation)
    atexit.register(sandbox.close)
    return sandbox


@contextmanager
def _pool_in_this_process(settings, jobs):
    """Starting a judge and proving its sandbox take far longer than grading a small class."""
    key = Key.from_bytes(settings.key)

    def submit(task):
        done, sandbox = Future(), _shared_sandbox(settings.isolation)
        with on_this_core():
            done.set_result(carry_out(task, key, sandbox, settings.problems))
        return done

    yield Pool(submit, lambda: 1)


def start(*arguments, **options):
    command = [sys.executable, "-m", "autograder", *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(command, start_new_session=True, **pipes, **options)


def finish(process):
    out, err = process.communicate(timeout=120)
    return Ran(process.returncode, out, err)


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def published(folder):
    return {name: data for name, data in contents(folder).items() if not name.startswith(".")}


class Course:
    def __init__(self, root: Path, **work):
        self.assignment, self.submissions, self.out = root / "small", root / "class", root / "out"
        self.assignment.mkdir(exist_ok=True)
        self.submissions.mkdir(exist_ok=True)
        self.declare(DECLARATION)
        for student, source in work.items():
            self.hand_in(f"{student}.py", source)

    def declare(self, declaration):
        (self.assignment / "assignment.py").write_text(declaration)

    def hand_in(self, name, text):
        (self.submissions / name).write_text(text, encoding="utf-8")

    def adjust(self, *rows):
        lines = ["student,problem,score,reason", *rows]
        (self.out / "adjustments.csv").write_text("\n".join(lines), encoding="utf-8")

    def arguments(self, *options):
        paths = (self.assignment, self.submissions, "--out", self.out)
        return ("grade", *paths, "--jobs", 1, *ISOLATION, *options)

    def attempt(self, *options, own_judges=False):
        """Student code runs in a real sandbox. With `own_judges`, the run starts its own."""
        if own_judges:
            return run(*self.arguments(*options))
        with patch("autograder.batch.run.local_pool", _pool_in_this_process):
            return run(*self.arguments(*options))

    def grade(self, *options, own_judges=False):
        """What the run printed."""
        ran = self.attempt(*options, own_judges=own_judges)
        assert (ran.status, ran.err) == (0, ""), ran
        return ran.out

    def result(self, student):
        return json.loads(self.read(f"results/{student}.json"))

    def scores(self):
        rows = csv.DictReader(io.StringIO(self.read("grades.csv")))
        return {row["student"]: row["score"] for row in rows}

    def seed(self):
        return json.loads(self.read(".private-grading/settings.json"))["seed"]

    def read(self, name):
        return (self.out / name).read_text(encoding="utf-8-sig")
