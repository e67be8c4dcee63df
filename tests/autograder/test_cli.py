import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from judging import key_of
from small_course import ISOLATION, RIGHT, WRONG, Course, notebook, run

from autograder.batch import keys

SAMPLES = Path(__file__).parents[1] / "data" / "sample-class"


def test_the_sample_class_gets_its_expected_results(tmp_path, monkeypatch):
    monkeypatch.setattr(keys, "build_key", lambda assignment, seed: key_of(assignment.name, seed))
    ran = run("grade", "engine", SAMPLES / "engine", "--out", tmp_path, "--seed", 1, *ISOLATION)
    assert ran.status == 0 and "Graded 16 submissions" in ran.out
    assert str(tmp_path / "index.html") in ran.out
    for student, expected in json.loads((SAMPLES / "engine-expected.json").read_text()).items():
        result = json.loads((tmp_path / "results" / f"{student}.json").read_bytes())
        failed = {each["name"] for each in result["problems"] if each["status"] != "correct"}
        named = {each["mistake"] for each in result["problems"]} - {None}
        assert failed - set(expected["may_fail"]) == set(expected["not_correct"]), student
        assert named == set(expected["mistakes"]), student
        assert (result["score"] is None) == (expected["kind"] == "unreadable"), student


def check(course, name, *options):
    return run("check", course.assignment, course.submissions / name, *ISOLATION, *options)


def test_check_exits_0_only_if_every_problem_asked_for_is_correct(tmp_path):
    course = Course(tmp_path, wrong=WRONG)
    course.hand_in("broken.ipynb", "{")
    assert check(course, "wrong.py", "--only", "triple").status == 0
    assert check(course, "broken.ipynb").status == 1
    ran = check(course, "wrong.py")
    assert ran.status == 1 and "square_backward" in ran.out and "Score: 8 / 10" in ran.out


def test_modules_beside_a_checked_file_are_helpers_and_nothing_more(tmp_path):
    course = Course(tmp_path, rival=WRONG, helper="SLOPE = 3", empty="x = 1")
    course.hand_in("work.ipynb", notebook(RIGHT.replace("SLOPE = 3", "from helper import SLOPE")))
    (course.submissions / "binary.py").write_bytes(b"\xff\xfe\x00")
    ran = check(course, "work.ipynb")
    assert ran.status == 0 and "provisional" not in ran.out
    assert "Score: 0 / 10" in check(course, "empty.py").out


@pytest.mark.parametrize("line", ["from mine import *", "from mine import square_forward"])
def test_a_checked_file_may_import_its_answers_from_a_module_beside_it(tmp_path, line):
    backward_on = RIGHT[RIGHT.index("def square_backward") :].replace("SLOPE", "3")
    mine = "def square_forward(x):\n    return x * x"
    course = Course(tmp_path, mine=mine, rival=WRONG, work=f"{line}\n{backward_on}")
    ran = check(course, "work.py")
    assert ran.status == 0 and "provisional" not in ran.out


@pytest.mark.skipif(sys.platform == "win32", reason="such a name cannot exist")
def test_a_students_text_cannot_command_the_terminal(tmp_path):
    course = Course(tmp_path, loud=RIGHT.replace("return x * x", r"raise OSError('\x1b[2J\x9b')"))
    course.hand_in("\x1b[2J\x9b.pdf", "")
    for said in (course.grade(), check(course, "loud.py").out):
        assert "[2J" in said and "\x1b" not in said and "\x9b" not in said


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("grade nonesuch class --out out", "there is no assignment 'nonesuch'"),
        ("grade small nowhere --out out", "Cannot open nowhere"),
        ("grade small empty --out out", "holds no submissions"),
        ("grade small class --out class", "among the students' files"),
        ("grade small class --out small/assignment.py", "is a file"),
        ("grade small class --out out --only cube", "no problem 'cube'"),
        ("grade small class --out out --column Quiz", "Give --gradebook too"),
        ("grade small class --out out --gradebook none.csv", "cannot find the gradebook"),
        ("grade small class --out out --gradebook out/upload.csv", "would be overwritten"),
        ("grade small class --out out --gradebook book.csv --only square", "Leave out --only"),
        ("check small nothing.py --unconfined", "Cannot find nothing.py"),
        ("check class class/right.py --unconfined", "a key can run code"),
        ("replay empty right", "holds no grades"),
    ],
)
def test_bad_input_gets_one_line(tmp_path, monkeypatch, command, cause):
    Course(tmp_path, right=RIGHT)
    (tmp_path / "empty").mkdir()
    (tmp_path / "class" / "practice.key").touch()
    monkeypatch.chdir(tmp_path)
    assert cause in run(*command.split()).refusal()


@pytest.mark.skipif(sys.platform == "win32", reason="a closed pipe gives another error there")
def test_a_reader_that_stops_early_gets_no_complaint(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "autograder", "new", tmp_path / "hw"]
    buffered = os.environ | {"PYTHONUNBUFFERED": ""}
    with os.fdopen(writer) as pipe:
        ran = subprocess.run(
            command, stdout=pipe, stderr=subprocess.PIPE, env=buffered, check=False
        )
    assert (ran.returncode, ran.stderr) == (141, b"")


def test_help_lists_every_command_without_importing_numpy():
    command = [sys.executable, "-X", "importtime", "-m", "autograder", "--help"]
    ran = subprocess.run(command, capture_output=True, text=True, check=True)
    names = {
        "demo",
        "grade",
        "check",
        "replay",
        "review",
        "new",
        "validate",
        "release",
        "gradescope",
    }
    assert names <= set(ran.stdout.split())
    assert "argparse" in ran.stderr and "numpy" not in ran.stderr
