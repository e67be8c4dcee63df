"""An error is put down to the code that raised it, and not to a method that never ran."""

import pytest
from declaring import declare
from judging import built, grade, planted, problem

from autograder.report.headlines import headline
from autograder.report.terminal import problem_text

PROBLEMS = """
    Function("glued", call="net_loss(x) -> loss", inputs={"x": array("N")}, cases=1),
    Function("plain", setup="Other() -> net", call="net.loss(x) -> loss", cases=1,
             inputs={"x": array("N")}),
"""
GLUE = """import student
def net_loss(x):
    net = student.Net()
    scale = net.params["W1"]
    return net.loss(x * scale)
"""
SOLUTION = """
class Net:
    def __init__(self):
        self.params = {"W1": 2.0}
    def loss(self, x):
        return (x ** 2).sum()
class Other:
    def __init__(self):
        self.scale = 3.0
    def loss(self, x):
        return self.scale * x.sum()
"""


@pytest.fixture(scope="module")
def key(tmp_path_factory):
    folder = tmp_path_factory.mktemp("glued")
    return built(declare(folder, PROBLEMS, SOLUTION, "glue='glue.py'", glue=GLUE))


def test_an_error_in_the_glue_quotes_the_glue_and_marks_no_line_of_the_student(key):
    found = problem(grade(key, planted(SOLUTION, "W1", "W0")), "glued")
    assert headline(found) == "The course's code that tests `Net.loss` raises KeyError"
    assert found.failure.location is None
    assert "scale = net.params['W1']" in problem_text(found)


def test_parameters_that_do_not_fit_the_glues_call_are_still_pointed_at(key):
    source = planted(SOLUTION, "(self):\n        self.params", "(self, n):\n        self.params")
    failure = problem(grade(key, source), "glued").failure
    assert (failure.line_evidence, failure.location.line) == ("parameters", 3)


@pytest.mark.parametrize(
    ("name", "old", "function"),
    [
        ("glued", "2.0", "Net.__init__"),
        ("glued", "(x ** 2)", "Net.loss"),
        ("plain", "3.0", "Other.__init__"),
    ],
)
def test_an_error_in_the_students_code_names_the_function_that_was_running(
    key, name, old, function
):
    found = problem(grade(key, planted(SOLUTION, old, "{}[0]")), name)
    assert headline(found) == f"`{function}` raises KeyError"
