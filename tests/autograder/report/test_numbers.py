import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes

from autograder.cases.compare import expect, pair_up
from autograder.report import differences, tables
from autograder.report.terminal import WIDTH, problem_text
from autograder.result import Curves, Failure, ProblemResult, Status, Symptom

RIGHT = np.array([[1.0, -2.0, 3.5], [0.25, 5.0, -6.0]])


def compared(yours, expected):
    (pair,) = pair_up({"dx": yours}, expect({"dx": expected}))
    return pair.to_comparison()


def text_of(yours, expected):
    return text_for(comparisons=(compared(yours, expected),))


def text_for(symptom=Symptom.GRADIENT, **facts):
    failure = Failure(symptom=symptom, function="f", **facts)
    return problem_text(
        ProblemResult(name="p", status=Status.WRONG, score=0, max_score=1, failure=failure)
    )


@pytest.mark.parametrize(
    ("yours", "expected", "fact"),
    [
        (-RIGHT, RIGHT, "Your `dx` has the right size but the opposite sign."),
        (RIGHT * 4, RIGHT, "Your `dx` is 4 times the right value."),
        (RIGHT / -3, RIGHT, "Your `dx` is -1/3 of the right value."),
        (RIGHT * 0.37, RIGHT, "Your `dx` is 0.37 times the right value."),
        (RIGHT - 1.5, RIGHT, "Your `dx` is too small by 1.5."),
        (RIGHT * 0, RIGHT, "Your `dx` is zero."),
        (RIGHT * np.inf, RIGHT, "Your `dx` is not finite."),
        (RIGHT[::-1], RIGHT, "Your `dx` holds the right numbers in the wrong places."),
        (RIGHT[:, :2].T, RIGHT[:, :2], "Your `dx` is the transpose of the right one."),
        (RIGHT, RIGHT * (RIGHT > 0), "Where it is wrong, your `dx` should be zero."),
        (np.float32(RIGHT / 3) * 1.00001, RIGHT, "Your `dx` is 1/3 of the right value."),
        (3.0, 1.5, "Your `dx` is 2 times the right value."),
    ],
)
def test_a_pattern_in_the_wrong_numbers_is_stated(yours, expected, fact):
    assert differences.pattern(compared(yours, expected)) == fact


@pytest.mark.parametrize(
    ("yours", "expected"),
    [
        (RIGHT**2, RIGHT),
        (RIGHT * [2, 2, 2.01], RIGHT),
        (RIGHT * [2, 2, np.nan], RIGHT),
        (1.234, 5.678),
        (np.full(3, 1.234), np.full(3, 5.678)),
        (RIGHT, RIGHT),
    ],
)
def test_no_pattern_is_claimed_where_there_is_none(yours, expected):
    assert differences.pattern(compared(yours, expected)) == ""


def text_of_several(yours, expected):
    comparisons = tuple(pair.to_comparison() for pair in pair_up(yours, expect(expected)))
    return " ".join(text_for(comparisons=comparisons).split())


@pytest.mark.parametrize("other", [RIGHT + 1, RIGHT[0]])
def test_results_in_the_wrong_order_are_named_whatever_their_shapes(other):
    text = text_of_several({"dx": other, "dw": RIGHT}, {"dx": RIGHT, "dw": other})
    assert "Your dx is the expected dw and your dw is the expected dx." in text


def test_a_reversed_list_of_gradients_is_named():
    right = [RIGHT, RIGHT[0], RIGHT.T]
    assert "Your dW[0] is the expected dW[2]" in text_of_several({"dW": right[::-1]}, {"dW": right})


@pytest.mark.parametrize(
    ("yours", "expected"),
    [((RIGHT, RIGHT), (-RIGHT, RIGHT)), ((0 * RIGHT, RIGHT), (-RIGHT, 0 * RIGHT))],
)
def test_no_swap_is_claimed_with_a_right_result_or_with_zeros(yours, expected):
    assert "is the expected" not in text_of_several({"d": list(yours)}, {"d": list(expected)})


def test_an_empty_array_is_called_empty():
    text = text_of(RIGHT[:, 0:-0], RIGHT)
    assert "dx is empty, with shape (2, 0)" in text and "[0:-0] selects nothing" in text
    assert "[0:-0]" not in text_of(RIGHT[0], RIGHT)


@pytest.mark.parametrize(("part", "is_empty"), [(RIGHT[:, 0:-0], True), (np.ones((2, 10)), False)])
def test_an_empty_array_in_an_error_is_pointed_out(part, is_empty):
    with pytest.raises(ValueError) as caught:
        RIGHT.copy()[:] = part
    text = text_for(Symptom.RAISED, detail=f"ValueError: {caught.value}")
    assert ("[0:-0]" in text) == is_empty


def test_wrong_entries_are_located():
    expected = np.ones((3, 4, 5))
    yours = expected.copy()
    yours[1, 2, 3] = 7
    assert "only `dx[1, 2, 3]` is wrong" in differences.wrong_entries(compared(yours, expected))
    yours[:, 1:3, 3] = 7
    assert differences.wrong_entries(compared(yours, expected)) == (
        "6 of the 60 entries of `dx` are wrong, all within `dx[:, 1:3, 3]`."
    )


@settings(derandomize=True, max_examples=60, deadline=None)
@given(shape=array_shapes(max_dims=5, max_side=9), data=st.data())
def test_the_window_shows_the_wrong_entry_under_its_own_index(shape, data):
    expected = np.arange(1.0, np.prod(shape) + 1).reshape(shape)
    index = tuple(data.draw(st.integers(0, side - 1)) for side in shape)
    yours = expected.copy()
    yours[index] = -77
    lines = text_of(yours, expected).split("\n")
    assert len(lines) < 25 and max(map(len, lines)) <= WIDTH

    comparison = compared(yours, expected)
    if comparison.yours.values:
        table, right = tables.array_tables(comparison)
        marked = [
            (heading, column, cell.text)
            for heading, cells in table.rows
            for column, cell in zip(table.columns, cells, strict=True)
            if cell.is_wrong
        ]
        assert marked == [(str(index[-2]) if len(shape) > 1 else "", str(index[-1]), "-77")]
        titled = eval(right.title.split("`")[1], {"dx": expected})
        assert [float(c.text) for _, cells in right.rows for c in cells] == list(np.ravel(titled))


def test_an_array_too_large_to_keep_still_says_where_it_is_wrong():
    expected = np.ones((100, 100))
    yours = expected.copy()
    yours[40:] = 0
    assert "starting at dx[40, 0]" in text_of(yours, expected)


def test_numbers_that_differ_never_look_alike():
    yours, right = tables.array_tables(compared([1.0, 1.0001], np.ones(2)))
    assert [table.rows[0][1][1].text for table in (yours, right)] == ["1.0001", "1"]


def test_the_losses_shown_include_a_late_divergence():
    expected = tuple(1 / n for n in range(1, 21))
    table = tables.loss_table(Curves(yours=(*expected[:15], *["nan"] * 5), expected=expected), 15)
    marked = [step for step, (yours, _) in table.rows if yours.is_wrong]
    assert (table.rows[0][0], marked[0]) == ("step 13", "step 15")
