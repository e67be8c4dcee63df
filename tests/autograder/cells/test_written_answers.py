"""`Written`: finding the answer in a student's copy, and never calling it a zero."""

import json

import pytest
from graded_cells import assignment_of, block, code, handed_in, key_for, nbgrader, prose, text
from judging import built, grade, problem
from msgspec.structs import replace

from autograder.gradescope.results import results_json
from autograder.lms import grades_csv
from autograder.report.terminal import result_text
from autograder.result import Status

FIRST = text("## Part 1\nWhy are gradients added at a node that is used twice?")
AGAIN = text("Explain your result.")
SECOND = text("## Part 2\nWhat happens to the loss when the rate is too large?")
PLOT = text("Plot the loss against the epoch, on a log scale.")
END = text("That is all. Hand in this notebook.")
MASTER = [
    *(FIRST, prose("why", "The chain rule.", 3), AGAIN, prose("one", "So.")),
    *(SECOND, AGAIN, text("It diverges.", tags=["two"])),
    *block("QUESTION", PLOT, *block("SOLUTION", code("plot()")), settings="name: q\nmanual: true"),
    END,
]
PROBLEMS = "Written('why'), Written('one'), Written('two', rubric={'Says so': 2}), Written('q')"
PICTURE = {"output_type": "display_data", "data": {"image/png": "aGk=\n", "text/html": "<script>"}}


@pytest.fixture(scope="module")
def key(tmp_path_factory):
    return key_for(tmp_path_factory.mktemp("hw"), PROBLEMS, *MASTER)


def answers(key, *cells):
    found = {x.name: x.answer for x in grade(key, handed_in(*cells)).problems}
    return {name: [cell.text for cell in x.cells] for name, x in found.items() if x.is_found}


def test_the_key_has_the_points_the_question_and_the_rubric(key):
    assert [each.points for each in key.problems] == [3, 1, 2, 1]
    assert key.problems[0].question == FIRST["source"]
    assert key.problems[2].rubric == {"Says so": 2}


def test_a_practice_key_holds_no_answer_even_if_only_a_tag_marks_it(tmp_path):
    cells = FIRST, text("Secret one.", tags=["a"]), text("Secret two.", tags=["b"])
    problems = "Written('a', rubric={'Secret three': 1}), Written('b')"
    assert b"Secret" not in built(assignment_of(tmp_path, problems, *cells)).to_bytes()


def test_without_metadata_answers_are_found_by_their_questions(key):
    cells = [
        text("My name"),
        FIRST,
        text("A"),
        code("B"),
        AGAIN,
        text("C"),
        SECOND,
        AGAIN,
        text("D"),
    ]
    otters = text(f"<!-- BEGIN QUESTION -->\n\n{PLOT['source']}")
    found = answers(key, *cells, otters, code("E"), END, text("Thanks"))
    assert found == {"why": ["A", "B"], "one": ["C"], "two": ["D"], "q": ["E"]}


def test_a_named_cell_is_found_wherever_it_is_with_the_cells_added_after_it(key):
    moved = text("A", nbgrader=nbgrader("why", grade=True, solution=True))
    found = answers(key, SECOND, AGAIN, text("D"), PLOT, code("E"), END, moved, text("B"))
    assert (found["why"], found["two"]) == (["A", "B"], ["D"])


def test_an_answer_typed_into_the_question_is_shown(key):
    typed = FIRST["source"] + "\n\nBecause of the chain rule."
    assert answers(key, text(typed), AGAIN, text("C"), SECOND)["why"] == [typed]


def test_if_it_cannot_be_found_the_marker_gets_the_notebook(key):
    answer = problem(grade(key, handed_in(text("Because."), "x = 1")), "why").answer
    assert not answer.is_found
    assert [cell.text for cell in answer.cells] == ["Because.", "x = 1"]


def test_the_filled_notebook_is_preferred_to_a_starter_beside_it(key):
    (starter,) = handed_in(FIRST, text("YOUR ANSWER HERE"), AGAIN).values()
    assert problem(grade(key, {"a.ipynb": starter}), "why").answer.is_blank
    files = {"a.ipynb": starter} | handed_in(FIRST, text("Paths."), AGAIN)
    assert problem(grade(key, files), "why").answer.cells[0].text == "Paths."


def test_plots_are_kept_and_anything_that_could_run_is_not(key):
    forged = {"output_type": "display_data", "data": {"image/png": '"><script>'}}
    cell = code("plot()", [PICTURE, forged, {"output_type": "stream", "text": ["a"]}])
    (saved,) = problem(grade(key, handed_in(PLOT, cell, END)), "q").answer.cells
    shown = [output.image or output.text for output in saved.outputs]
    assert shown == ["data:image/png;base64,aGk=", "a"]


def test_an_unmarked_answer_waits_in_review_and_is_no_zero(key):
    result = grade(key, handed_in(FIRST, text("Paths.")))
    assert result.status == "needs-review"
    assert [concern.problem for concern in result.review] == ["why", "one", "two", "q"]
    assert grades_csv([result], ["why"]).decode().split()[1] == "student,needs-review,,7,"
    assert "? / 3  unmarked" in result_text(result, colour=False)
    assert result_text(result, colour=False).endswith("Score: not graded")
    tests = json.loads(results_json(result))["tests"]
    assert all("score" not in x and x["status"] == "passed" for x in tests)
    assert "marked by hand" in tests[0]["output"]


def test_a_question_with_no_answer_is_not_sought_in_another_homework(key):
    (other,) = handed_in(
        AGAIN, *(text(f"Words on part {n} of homework 4") for n in range(9))
    ).values()
    files = {
        "hw4.ipynb": other,
        "hw2.ipynb": handed_in(FIRST, AGAIN, SECOND, AGAIN, END).popitem()[1],
    }
    answers = [problem(grade(key, files), name).answer for name in ("why", "one")]
    assert [(x.file, x.is_blank) for x in answers] == [("hw2.ipynb", True)] * 2


def test_a_notebook_of_answers_alone_is_preferred_to_the_starter(key):
    (starter,) = handed_in(FIRST, AGAIN, SECOND, AGAIN, PLOT, END).values()
    files = {"a.ipynb": starter} | handed_in(FIRST, text("Paths."))
    assert problem(grade(key, files), "why").answer.cells[0].text == "Paths."


def test_the_model_answer_has_no_markers(tmp_path):
    cell = text("### BEGIN SOLUTION\nA tenth.\n### END SOLUTION", tags=["a"])
    assert key_for(tmp_path, "Written('a')", FIRST, cell).problems[0].model_answer == "A tenth."


def test_a_total_so_far_of_zero_is_written_like_any_other(key):
    result = grade(key, handed_in(FIRST))
    first, *rest = result.problems
    result = replace(result, problems=(replace(first, status=Status.MARKED), *rest))
    assert grades_csv([result], []).decode().split()[1] == "student,needs-review,0,7"
