"""Files written in format 1 must go on opening. Never write tests/data/format-1.zip again."""

import json
import zipfile
from pathlib import Path

import msgspec
import pytest
from judging import faults, grade, master_source
from small_course import ISOLATION, RIGHT, WRONG, Course, run

from autograder.key.key import Key
from autograder.report.pages import student_page
from autograder.result import Result


@pytest.fixture
def stored(tmp_path):
    with zipfile.ZipFile(Path(__file__).with_name("data") / "format-1.zip") as archive:
        archive.extractall(tmp_path)
    return tmp_path


def is_within(old, new):
    """Later formats may add fields, at any depth."""
    if isinstance(old, dict):
        return all(name in new and is_within(old[name], new[name]) for name in old)
    if isinstance(old, list):
        return len(old) == len(new) and all(map(is_within, old, new))
    return old == new


@pytest.mark.parametrize("student", ["right", "wrong", "doubtful", "broken"])
def test_a_result_opens_whole_and_its_grading_replays(stored, student):
    data = (stored / f"out/results/{student}.json").read_bytes()
    result = msgspec.json.decode(data, type=Result)
    assert is_within(json.loads(data), json.loads(msgspec.json.encode(result)))
    assert student in student_page(result)
    assert run("replay", stored / "out", student, *ISOLATION).status == 0


def test_an_output_folder_keeps_its_seed_and_adjustments_when_graded_again(stored):
    course = Course(stored)
    course.grade()
    assert course.seed() == "kept"
    assert course.scores() == {"right": "10", "wrong": "9", "doubtful": "6", "broken": ""}


@pytest.mark.parametrize("name", ["engine", "layers", "network"])
def test_every_kind_of_problem_still_grades(stored, name):
    key = Key.from_bytes((stored / f"keys/{name}.key").read_bytes())
    assert faults(grade(key, master_source(name))) == {}


def test_a_release_still_grades_and_can_be_updated(stored):
    key = Key.from_bytes((stored / "starter/practice.key").read_bytes())
    assert faults(grade(key, RIGHT)) == {}
    assert faults(grade(key, WRONG)) == {"square": "wrong"}
    assert run("release", stored / "small", "--out", stored / "starter").status == 0


def test_a_gradescope_zip_keeps_its_seed_when_exported_again(stored):
    assert run("gradescope", stored / "small", "--out", stored / "gradescope.zip").status == 0
    with zipfile.ZipFile(stored / "gradescope.zip") as archive:
        assert json.loads(archive.read("gradcheck.json"))["seed"] == "kept"
