"""An optimiser that is a class needs no glue, and `validate` plants its bugs in it."""

import pytest
from declaring import declare, row, validated
from judging import built, grade, planted, problem

from autograder.errors import UserError

SOLUTION = """
class Heavy:
    def __init__(self, beta):
        self.beta, self.velocity = beta, 0

    def update(self, w, dw, rate):
        self.velocity = self.beta * self.velocity - rate * dw
        return w + self.velocity
"""
SETTINGS = '"w": array("D M"), "rate": number(0.1, 0.5), "beta": number(0.5, 0.9)'
OPTIMIZER = f"""Optimizer("heavy", setup="Heavy(beta) -> opt", call="opt.update(w, dw, rate) -> w",
    inputs={{{SETTINGS}}})"""
SECOND_STEP = f"""Function("second", setup=["Heavy(beta) -> opt", "opt.update(w, dw, rate)"],
    call="opt.update(w, dw, rate) -> new", inputs={{{SETTINGS}, "dw": array("D M")}}, cases=2)"""


@pytest.fixture(scope="module")
def key(tmp_path_factory):
    return built(declare(tmp_path_factory.mktemp("hw"), OPTIMIZER, SOLUTION))


def test_another_right_form_passes(key):
    other = planted(planted(SOLUTION, "- rate * dw", "+ dw"), "w + self", "w - rate * self")
    assert grade(key, other).score == 1


@pytest.mark.parametrize(
    ("old", "new", "mistake"),
    [
        ("self.beta * self.velocity ", "", "velocity-lost"),
        ("self.velocity", "Heavy.velocity", "state-in-global"),
    ],
)
def test_a_mistake_is_named_in_its_method(key, old, new, mistake):
    found = problem(grade(key, SOLUTION.replace(old, new)), "heavy")
    assert (found.score, found.mistake, found.failure.function) == (0, mistake, "Heavy.update")


def test_bugs_are_planted_even_in_a_method_that_the_setup_calls_too(tmp_path):
    is_valid, said = validated(declare(tmp_path, f"{OPTIMIZER}, {SECOND_STEP}", SOLUTION))
    assert is_valid
    assert row(said, "heavy")["sign"] == row(said, "second")["sign"] == "caught"


def test_one_that_holds_the_weights_is_told_what_to_declare(tmp_path):
    held = 'Optimizer("sgd", setup="SGD(w) -> opt", call="opt.step()", inputs={"w": array("D")})'
    with pytest.raises(UserError, match="declare a Function with `setup`"):
        declare(tmp_path, held, SOLUTION)
