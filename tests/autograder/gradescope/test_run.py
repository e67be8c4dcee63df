"""The exported zip, unpacked into the platform's layout and run as the platform runs it."""

import json
import sys
import tempfile
from functools import cache
from pathlib import Path

import psutil
import pytest
from gradescope_platform import DOUBLE, RIGHT, Platform, install, tiny_assignment
from sandbox_accounts import NO_LANDLOCK, NO_SECCOMP, is_root, public_python
from sandbox_helpers import eventually, linux_only

from autograder.gradescope.export import write_autograder

pytestmark = linux_only
needs_root = pytest.mark.skipif(not is_root(), reason="needs root")

SEED = "a-seed-for-staff-only"
SLEEPER = "import time\ndef double(x):\n    time.sleep(60)\n"
PRYING = """
import os

def double(x):
    print("user", os.getuid())
    for path, mode in {targets!r}:
        try:
            open(path, mode).close()
            print("opened", os.path.basename(path))
        except PermissionError:
            print("refused", os.path.basename(path))
    return x
"""


@pytest.fixture(scope="module")
def public():
    """Pytest's own folders are closed to other users, which would do our work for us."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        yield Path(folder)


@pytest.fixture(scope="module")
def new_platform(public):
    exported = public / "autograder.zip"
    write_autograder(tiny_assignment(public / "tiny"), exported, SEED)

    @cache
    def installed(python):
        return install(exported, public / f"python{installed.cache_info().currsize}", python)

    return lambda python: Platform(exported, Path(tempfile.mkdtemp(dir=public)), installed(python))


@pytest.fixture
def platform(new_platform):
    return new_platform(sys.executable)


def shown(results):
    return {t["name"]: t for t in results["tests"] if t["visibility"] != "hidden"}


def marks(results):
    return {name: (t["score"], t["max_score"], t["status"]) for name, t in shown(results).items()}


def for_students(results):
    return "\n".join([results["output"], *(test["output"] for test in shown(results).values())])


def for_staff(results):
    assert results["extra_data"]["status"] == "needs-review"
    assert results["stdout_visibility"] == "hidden"
    [note] = (test for test in results["tests"] if test["visibility"] == "hidden")
    return note["output"]


def assert_not_graded(results):
    assert "not a zero" in results["output"]
    assert results["extra_data"] == {"status": "needs-review", "graded": False}
    assert not shown(results)


@needs_root
def test_right_work_that_imports_libraries_gets_full_marks(platform):
    pytest.importorskip("scipy")
    source = (
        DOUBLE + "import scipy.special\ndef square(x):\n    return scipy.special.poch(x, 2) - x"
    )
    cells = [{"cell_type": "code", "source": source, "metadata": {}, "outputs": []}]
    notebook = {"nbformat": 4, "nbformat_minor": 0, "metadata": {}, "cells": cells}
    results = platform.run({"hw (1).ipynb": json.dumps(notebook)})
    assert results["score"] == 5
    assert marks(results) == {"double": (2, 2, "passed"), "square": (3, 3, "passed")}
    assert len(results["tests"]) == 2  # a hidden one would hide the total
    assert results["extra_data"] == {"status": "graded", "graded": True}


@needs_root
def test_wrong_work_is_explained_in_plain_text(platform):
    square = "def square(x):\n    print('<b>bold</b> \\x1b[2J')\n    return x + x\n"
    results = platform.run({"hw.py": DOUBLE + square})
    assert results["score"] == 2
    assert marks(results) == {"double": (2, 2, "passed"), "square": (0, 3, "failed")}
    explanation = shown(results)["square"]["output"]
    assert "hw.py, line 5" in explanation and ">   5 |     return x + x" in explanation
    assert r"<b>bold</b> \x1b[2J" in explanation
    assert results["output_format"] == results["test_output_format"] == "text"
    assert results["extra_data"]["status"] == "graded"
    assert SEED not in json.dumps(results) + platform.stdout()


@needs_root
@pytest.mark.parametrize("without", [(), NO_LANDLOCK + NO_SECCOMP], ids=["landlock", "bare"])
def test_prying_work_reaches_neither_key_nor_reference_nor_results(new_platform, public, without):
    platform = new_platform(public_python() if without else sys.executable)
    [reference] = platform.prefix.glob("lib/*/site-packages/reference/ops.py")
    secrets = {
        platform.root / "source" / "private.key": "r",
        platform.root / "submission_metadata.json": "r",
        platform.root / "results" / "results.json": "a",
        platform.root / "results" / "draft.json": "w",
        reference: "r",
    }
    unguarded = public / "tiny" / "assignment.py"
    targets = [(str(path), mode) for path, mode in (secrets | {unguarded: "r"}).items()]
    results = platform.run({"hw.py": PRYING.format(targets=targets)}, without)
    printed = shown(results)["double"]["output"]
    assert results["score"] == 0
    assert "user " in printed and "user 0" not in printed
    for path in secrets:
        assert f"refused {path.name}" in printed
    if without:
        assert f"opened {unguarded.name}" in printed  # so the refusals are our doing


@needs_root
def test_only_work_that_really_runs_out_of_memory_goes_to_staff(platform):
    square = "def square(x):\n    heap = b'x' * (600 * 2**20)\n    return x * x\n"
    results = platform.run(
        {"hw.py": "def double(x):\n    raise ValueError('MemoryError')\n" + square}
    )
    assert marks(results) == {"double": (0, 2, "failed"), "square": (0, 3, "failed")}
    assert "provisional" in results["output"]
    assert for_staff(results).startswith("square: It ran out of memory")
    assert "It ran out of memory" not in for_students(results)


@needs_root
@pytest.mark.parametrize(
    ("files", "cause"), [({}, "no files"), ({"hw.ipynb": '{"cells": [{'}, "hw.ipynb")]
)
def test_unreadable_work_is_not_a_zero(platform, files, cause):
    results = platform.run(files)
    assert_not_graded(results)
    assert cause in results["output"]
    assert cause in for_staff(results)


def test_a_damaged_key_is_not_a_zero(platform):
    (platform.root / "source" / "private.key").write_bytes(b"damaged")
    results = platform.run({"hw.py": RIGHT})
    assert_not_graded(results)
    assert "exited with code 1" in for_staff(results)
    assert "key is damaged" in platform.stdout()


def test_a_broken_install_is_not_a_zero(platform, tmp_path):
    platform.prefix = tmp_path
    results = platform.run({"hw.py": RIGHT})
    assert_not_graded(results)
    assert "exited with code" in for_staff(results)


def test_a_run_that_takes_too_long_is_not_a_zero(platform):
    script = platform.script.read_text()
    platform.script.write_text(script.replace("TIME_LIMIT=540", "TIME_LIMIT=0.01"))
    results = platform.run({"hw.py": SLEEPER})
    assert_not_graded(results)
    assert "stopped after 0.01 seconds" in for_staff(results)


@needs_root
@pytest.mark.parametrize(("victims", "note"), [(slice(-1, None), "judge"), (slice(None), "run")])
def test_a_killed_run_is_not_a_zero(platform, victims, note):
    run = platform.start({"hw.py": SLEEPER})
    script = psutil.Process(run.pid)
    assert eventually(lambda: len(script.children(recursive=True)) >= 3)  # the sandbox is up
    [timeout] = script.children()
    [judge] = timeout.children()
    for process in [script, judge][victims]:
        process.kill()
    run.wait(timeout=60)
    results = platform.results()
    assert_not_graded(results)
    assert f"{note} was killed" in for_staff(results)
