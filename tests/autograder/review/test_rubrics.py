"""What a marked answer comes to, as the rubric changes on the page and in the assignment."""

from types import SimpleNamespace

import pytest

from autograder.batch.folder import PRIVATE, OutputFolder
from autograder.batch.written import MarkedAnswer, MarkingFile


@pytest.fixture
def sheet_with(tmp_path):
    (tmp_path / PRIVATE).mkdir()
    return lambda rubric: MarkingFile(
        OutputFolder(tmp_path), {"why": SimpleNamespace(rubric=rubric, points=4)}
    )


@pytest.mark.parametrize(
    ("rubric", "items", "score"),
    [
        ({"a": 3, "b": -1}, "ab", 2),
        ({"a": 3, "b": -1}, "b", 0),
        ({"a": 3, "b": 3}, "ab", 4),
        ({"a": -1, "b": -2}, "a", 3),
        ({}, ["Full points"], 4),
    ],
)
def test_a_score_is_the_sum_of_its_items_within_the_points(sheet_with, rubric, items, score):
    sheet_with(rubric).save_answer("why", "s", MarkedAnswer(fingerprint="", items=tuple(items)))
    assert sheet_with(rubric).written_scores("s")["why"].score == score


def test_the_last_change_to_an_item_holds(sheet_with):
    sheet_with({"a": 3}).save_rubric("why", {"a": 2, "added": -0.5})
    sheet_with({"a": 3}).save_answer("why", "s", MarkedAnswer(fingerprint="", items=("a", "added")))
    assert sheet_with({"a": 3}).written_scores("s")["why"].score == 1.5
    assert sheet_with({"a": 4}).written_scores("s")["why"].score == 3.5
    assert sheet_with({"reworded": 3}).written_scores("s") == {}
