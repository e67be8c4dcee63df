import shutil

import pytest
from small_course import IN_REVIEW, RIGHT, WRONG, Course


@pytest.fixture(scope="session")
def graded_once(tmp_path_factory):
    root = tmp_path_factory.mktemp("graded")
    course = Course(root, right=RIGHT, wrong=WRONG, doubtful=IN_REVIEW)
    course.hand_in("broken.ipynb", '{"cells": [')
    course.grade(own_judges=True)
    return root


@pytest.fixture
def graded(graded_once, tmp_path):
    """A course of its own for each test, graded already."""
    shutil.copytree(graded_once, tmp_path, dirs_exist_ok=True)
    return Course(tmp_path)
