"""Who is grouped, and when the key is doubted."""

import pytest
from small_course import DECLARATION, RIGHT, Course

from autograder.report.alike import doubts_about_the_key, way_of_failing
from autograder.result import Comparison, Failure, Numbers, ProblemResult, Result, Status, Symptom


def problem(answer, mistake=None, score=0, symptom=Symptom.VALUE):
    if answer == 1:
        return ProblemResult(name="p", status=Status.CORRECT, score=1, max_score=1)
    yours = Numbers((0,), ()) if answer is None else Numbers((), (answer,))
    numbers = Comparison(label="out", yours=yours, expected=Numbers((), (1.0,)))
    failure = Failure(symptom=symptom, function="f", comparisons=(numbers,))
    return ProblemResult(
        name="p", status=Status.WRONG, score=score, max_score=1, failure=failure, mistake=mistake
    )


def doubters(problems):
    common = {"assignment": "a", "status": "graded", "score": 0, "max_score": 1}
    results = [Result(student="s", problems=(each,), **common) for each in problems]
    return sum(len(doubt.students) for doubt in doubts_about_the_key(results))


@pytest.mark.parametrize(
    ("answers", "mistake", "doubted"),
    [
        ([2, 2.0000001], None, 2),
        ([2, 2, 2, 1, 1, 1, 1, 1], None, 3),
        ([2, 2, 2, 1], "known", 3),
        ([2, 2, 2, 1, 1, 1], "known", 0),
        ([2, 2, *[1] * 20], None, 0),
        ([2, 3, "nan"], None, 0),
    ],
)
def test_the_key_is_doubted_when_many_agree_against_it(answers, mistake, doubted):
    assert doubters(problem(x, mistake) for x in answers) == doubted


@pytest.mark.parametrize(
    ("answer", "symptom"),
    [(0, Symptom.GRADIENT), (-1, Symptom.GRADIENT), ("inf", Symptom.VALUE), (None, Symptom.SHAPE)],
)
def test_an_answer_that_cannot_be_right_casts_no_doubt(answer, symptom):
    assert doubters([problem(answer, symptom=symptom)] * 5) == 0


def test_a_multiple_of_the_keys_gradient_may_be_what_the_handout_asks_for():
    assert doubters([problem(2, symptom=Symptom.GRADIENT)] * 5) == 5


def test_a_group_shares_its_failure_and_its_score():
    assert way_of_failing(problem(2)) == way_of_failing(problem(2.0000001))
    assert way_of_failing(problem(2, "known")) == way_of_failing(problem(3, "known"))
    assert way_of_failing(problem(2)) != way_of_failing(problem(3))
    assert way_of_failing(problem(2)) != way_of_failing(problem(2, score=0.5))


def test_two_right_students_expose_a_wrong_key(tmp_path):
    course = Course(tmp_path, one=RIGHT, two=RIGHT.replace("3 * x", "x + x + x"))
    course.declare(DECLARATION.replace("3 * x", "3 * x + x * x"))
    doubt = "triple (2 students give the same other answer, and none gives the key"
    assert f"The key may be wrong: {doubt}" in course.grade()
    assert doubt in course.read("index.html")
