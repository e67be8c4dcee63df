"""The marked line, the calls, the blocker, which cases fail, and what a student never sees."""

import json

import msgspec
import pytest
from engines import PATHS
from judging import grade, key_of, master_source, planted, problem
from report_gallery import changed, result_of, submission_of

from autograder.cases.conditions import separating
from autograder.gradescope.results import results_json
from autograder.program import Location
from autograder.report.notebook import annotated
from autograder.report.pages import problem_html, result_html, student_page
from autograder.report.terminal import problem_text, result_text
from autograder.result import Condition, Repair, Result
from autograder.student import answers


def alone(assignment, name, *edits):
    """The result for one problem of a master notebook, with these passages replaced."""
    source, key = master_source(assignment), key_of(assignment)
    for old, new in zip(edits[::2], edits[1::2], strict=True):
        source = planted(source, old, new)
    return problem(grade(changed(key, problems=key.select([name])), source), name)


def test_the_diagnosis_comes_first_then_the_marked_function_then_the_numbers():
    text = problem_text(problem(result_of("engine"), "sub"))
    (marked,) = (line for line in text.split("\n") if line.startswith("  > "))
    assert marked.endswith("return upstream, upstream")
    parts = ["hint:", "count all cells from the top", "| def ", marked, "To see it", "expected"]
    assert sorted(parts, key=text.index) == parts


def test_a_suspect_in_another_cell_marks_no_line_of_this_one():
    sub = problem(result_of("engine"), "sub")
    here, first = sub.failure.location, sub.failure.listing.lines[0][0]
    away = Location(file=here.file, cell=99, line=first, text="far = away")
    failure = changed(sub.failure, line_evidence=None, suspects=(here, away))
    text = problem_text(changed(sub, failure=failure))
    assert text.count("\n  ? ") == 1 and "far = away" in " ".join(text.split())


def test_the_repair_reaches_nothing_that_a_student_reads(monkeypatch):
    found = result_of("engine")
    assert "-upstream" in problem(found, "sub").repair.after
    secret = Repair(before="SECRET", after="SECRET")
    result = changed(found, problems=tuple(changed(p, repair=secret) for p in found.problems))
    monkeypatch.setattr(answers, "_judged", lambda *_: (None, result))
    shown = [
        result_text(result, colour=False),  # what `autograder check` prints
        student_page(result),
        result_html(result),
        results_json(result).decode(),
        json.dumps(answers.verdicts("engine", "homework.ipynb")),
        *(file.decode() for file in annotated(submission_of("engine"), result).values()),
        *map(problem_html, result.problems),
    ]
    assert not [text for text in shown if "SECRET" in text]
    assert "-upstream" not in problem_text(problem(found, "sub"))


def test_a_result_stored_before_lines_were_found_still_shows_its_place():
    stored = msgspec.to_builtins(result_of("engine"))
    newer = ("line_evidence", "suspects", "true_gradients", "chain", "listing", "conditions")
    for each in stored["problems"]:
        del each["repair"]
        for field in newer if each["failure"] else ():
            del each["failure"][field]
    result = msgspec.convert(stored, Result)
    for text in (result_text(result, colour=False), student_page(result)):
        assert "return upstream, upstream" in text and "homework.ipynb, cell" in text


def test_a_crash_in_a_helper_shows_the_calls_that_led_there():
    helper = "def scaled(x):\n    return x.nothing\n\n\ndef affine_forward("
    edits = ("def affine_forward(", helper, "return dout * (x > 0)", "return scaled(dout)")
    calls = problem_text(alone("layers", "relu", *edits)).partition("led to the error")[2]
    assert calls.index("return scaled(dout)") < calls.index("return x.nothing")


@pytest.mark.parametrize(
    ("assignment", "name", "old", "new"),
    [
        ("layers", "relu", "def relu_backward(", "def relu_backward(extra, "),
        ("engine", "add", "def __init__(self, data", "def __init__(self, more, data"),
    ],
)
def test_a_call_with_the_wrong_parameters_points_at_the_def(assignment, name, old, new):
    source = planted(master_source(assignment), old, new)
    failure = problem(grade(key_of(assignment), source), name).failure
    assert failure.location.text.startswith(new) and failure.line_evidence == "parameters"


def test_a_blocked_problem_names_the_error_that_blocks_it():
    source = planted(PATHS, "self.grad += up", "accumulate(up)")
    result = grade(key_of("engine"), source)
    tanh = problem(result, "tanh")
    text = problem_text(tanh, result.cause_of(tanh))
    assert text == "tanh cannot be tested until graphs works: Value.backward raises NameError"
    assert result_text(result, colour=False).count("name 'accumulate' is not defined") == 1


@pytest.mark.parametrize(
    ("name", "old", "new", "words"),
    [
        ("conv", "pad : padded.shape[2] - pad,", "pad:-pad,", "only when pad is 0."),
        (
            "adam",
            'np.sqrt(v_hat) + config["epsilon"]',
            "np.sqrt(v_hat) + 1e-8",
            "only with a large epsilon.",
        ),
        (
            "batchnorm",
            'mean, var = bn_param["running_mean"], ',
            "mean, var = x.mean(axis=0), ",
            "only in test mode.",
        ),
        (
            "affine",
            "dw = rows.T @ dout",
            "dw = rows.T @ (dout if len(dout) > 1 else dout[0])",
            "only when N is 1.",
        ),
        ("affine", "dw = rows.T @ dout", "dw = rows.T @ dout / 7", None),
    ],
)
def test_what_separates_the_failing_cases_is_said(name, old, new, words):
    text = problem_text(alone("layers", name, old, new))
    assert words in text if words else "fails only" not in text


def test_a_schedule_that_never_decays_fails_from_the_second_epoch_on():
    text = problem_text(problem(result_of("network"), "train"))
    assert "only from the second epoch on." in text


def test_a_condition_needs_every_case_and_more_than_luck():
    failing, passing = [{"pad": 0}] * 3, [{"pad": n} for n in (1, 2, 1, 2, 3)]
    assert separating(failing, passing) == (Condition(name="pad", relation="is", value=0),)
    assert not separating(failing, [*passing, {"pad": 0}])
    assert not separating(failing[:1], passing)


def test_a_condition_holds_no_number_of_a_case_that_is_not_shown():
    failing, passing = [{"rate": x} for x in (7.1, 8.2, 9.3)], [{"rate": 0.37}] * 5
    assert separating(failing, passing) == (Condition(name="rate", relation="large"),)


def test_the_case_shown_for_a_power_is_free_of_coincidences():
    (cases,) = key_of("engine").select(["pow"])
    typical = next(iter(cases.alone))
    value = typical.values["out.data"]
    assert abs(value - round(value)) > 0.02 * value
