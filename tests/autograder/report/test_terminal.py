import re
import subprocess
import sys
import textwrap
from typing import get_args, get_type_hints

import pytest
from judging import key_of, problem
from report_gallery import BUGS, NOISE, SCRIPT, changed, result_of

from autograder.diagnosis.catalogue import MISTAKES
from autograder.judge import ungraded
from autograder.report.pages import student_page
from autograder.report.terminal import problem_text, result_text, score_line
from autograder.result import Adjustment, Concern, Failure, Remark, Standing, Status, Symptom
from autograder.submission import Submission


def failed(student, name, mistake=None):
    return changed(problem(result_of(student), name), mistake=mistake)


@pytest.mark.parametrize(
    ("student", "name", "headline"),
    [
        ("engine", "sub", "Value.__sub__ gives the wrong gradient in y.grad"),
        ("engine", "log", "Value.log gives the wrong value in out.data"),
        ("engine", "div", "Value.__truediv__ raises ValueError"),
        ("engine", "sgd", "sgd_step makes the wrong update at step 1"),
        ("unparsable", "add", "Value is not valid Python"),
        ("layers", "relu", "relu_backward changes its argument dout"),
        ("layers", "sigmoid", "sigmoid_backward gives a list of 2 instead of numbers for dx"),
        ("layers", "batchnorm", "batchnorm_backward gives the wrong shape for dbeta"),
        ("network", "linear", "linear_backward was cut short: it exited with code 3"),
        ("batches", "train", "train goes wrong: gradient is given new parameters 6 times"),
        ("batches", "squared_error", "squared_error did not finish within 0.5 s of CPU time"),
    ],
)
def test_a_failure_opens_with_what_is_wrong_and_where(student, name, headline):
    text = problem_text(failed(student, name))
    assert text.split("\n")[0].partition(", but")[0] == headline
    assert re.search(r"homework\.ipynb, cell \d+, line \d+", text)


def test_unwritten_missing_and_blocked_problems_take_one_line():
    blocked = changed(failed("right", "add"), status=Status.BLOCKED, blocker="graphs")
    assert problem_text(failed("engine", "relu")) == "Value.relu is not written yet"
    assert problem_text(failed("engine", "pow")) == "Value.__pow__ is not defined"
    assert problem_text(blocked) == "add cannot be tested until graphs works"


def test_every_symptom_and_every_remark_has_words_of_its_own():
    wrong = failed("engine", "sub")
    kinds = get_args(get_type_hints(Remark)["kind"])
    problems = [changed(wrong, failure=Failure(symptom=s, function="f")) for s in Symptom]
    problems += [changed(wrong, remarks=(Remark(kind, "x", points=1),)) for kind in kinds]
    assert len(set(map(problem_text, problems))) == len(Symptom) + len(kinds)


def test_the_code_can_be_pasted_as_it_is_shown():
    conv = failed("layers", "conv")
    assert textwrap.indent(conv.failure.code, "    ") in problem_text(conv)


def test_both_numbers_are_shown_and_only_the_wrong_one_is_marked():
    text = problem_text(failed("engine", "sub"))
    assert re.search(r"yours +expected\n +y\.grad +1\* +-1\n +x\.grad +1 +1\n", text)


def test_a_named_mistake_brings_one_hint_in_place_of_the_pattern():
    named, unnamed = (problem_text(failed("engine", "sub", m)) for m in ("sub-sign", None))
    assert MISTAKES["sub-sign"].title in named and named.count("hint:") == 1
    assert "the right size but" in unnamed and "the right size but" not in named
    assert "hint:" not in unnamed


def test_a_mistake_that_the_catalogue_lacks_counts_as_unnamed():
    retired, unnamed = (problem_text(failed("engine", "sub", m)) for m in ("retired-id", None))
    assert retired == unnamed


def test_an_optimiser_shows_both_curves_and_the_step_that_diverges():
    text = problem_text(failed("layers", "sgd_momentum"))
    assert "All is right up to step 1. After step 2:" in text
    assert re.search(r"step 1 +([\d.]+) +\1\n +step 2 +[\d.]+\* ", text)


def test_the_node_to_blame_is_named_as_the_code_names_it():
    assert "first go wrong at a = x.exp()." in problem_text(failed("engine", "exp"))


def test_a_failure_that_spoils_many_problems_is_explained_once():
    text = result_text(result_of("unparsable"), colour=False)
    assert text.count("at homework.ipynb") == 1
    assert text.count("the same failure as in add") == 10


@pytest.mark.parametrize("student", BUGS)
def test_every_problem_is_listed_and_colour_adds_nothing_else(student):
    result = result_of(student)
    plain, coloured = (result_text(result, colour=colour) for colour in (False, True))
    assert plain.isascii() and plain.endswith(score_line(result.score, result.max_score))
    assert all(re.search(rf"^{p.name} .* {p.status}", plain, re.M) for p in result.problems)
    assert plain != coloured and re.sub(r"\x1b\[[\d;]*m", "", coloured) == plain


def test_a_student_cannot_command_the_terminal_or_forge_a_line():
    raised = failed("engine", "div")
    forged = f"{NOISE}\x9b\ud800\nScore: 30 / 30"
    location = changed(raised.failure.location, file=forged)
    failure = changed(raised.failure, location=location, printed=forged, detail=forged)
    text = problem_text(changed(raised, failure=failure))
    assert SCRIPT in text and r"\x1b[2J" in text
    assert all(line.isprintable() and not line.startswith("Score") for line in text.split("\n"))


def test_a_provisional_mark_is_announced_without_its_reasons():
    concern = Concern(reason="It seems to use finite differences.")
    result = changed(result_of("right"), status=Standing.NEEDS_REVIEW, review=(concern,))
    text = result_text(result, colour=False)
    assert "provisional" in text and "finite" not in text
    assert "provisional" not in result_text(result_of("right"), colour=False)


def test_an_adjustment_is_shown_with_its_reason():
    adjustment = Adjustment(problem="log", before=1, after=1.5, reason="Base 10 was allowed.")
    text = result_text(changed(result_of("engine"), adjustments=(adjustment,)), colour=False)
    assert "The score for log was changed from 1 to 1.5 by hand: Base 10 was allowed." in text


def test_the_helper_behind_several_failures_is_shown_with_its_line():
    result = result_of("helper")
    for text in (result_text(result, colour=False), problem_text(problem(result, "relu"))):
        assert re.search(
            r"See homework.ipynb, cell \d+, line \d+: def scaled", " ".join(text.split())
        )
    assert student_page(result).count("<code>def scaled(x):</code>") == 1


def test_a_stored_failure_that_does_not_name_its_exception_still_shows_it():
    div = failed("engine", "div")
    text = problem_text(changed(div, failure=changed(div.failure, exception="")))
    assert text.startswith("Value.__truediv__ raises an exception") and "ValueError: " in text


def test_a_remark_that_problems_share_is_made_once():
    right = result_of("right")
    excused = tuple(changed(p, remarks=(Remark("excused", "graphs"),)) for p in right.problems[:3])
    result = changed(right, problems=excused)
    for text in (result_text(result, colour=False), student_page(result)):
        assert text.count("keeps its points") == 1 and "For each of" in text
    assert "keeps its points" in problem_text(excused[1])


@pytest.mark.parametrize(("after", "status"), [(2, "adjusted"), (1, "wrong")])
def test_a_mark_that_was_changed_by_hand_is_called_adjusted(after, status):
    adjustment = Adjustment(problem="log", before=1, after=after, reason="Agreed.")
    result = changed(result_of("engine"), adjustments=(adjustment,))
    assert re.search(rf"^log .* / \d  {status} ", result_text(result, colour=False), re.M)
    assert ("</b>adjusted<" in student_page(result)) == (status == "adjusted")


def test_a_total_set_by_hand_for_ungraded_work_lists_no_problems():
    result = ungraded(key_of("engine"), Submission(student="s", files={}), "hw.ipynb is empty.")
    result = changed(result, score=24, status=Standing.GRADED)
    assert result_text(result, colour=False).endswith("is empty.\nScore: 24 / 30")
    assert 'scope="row"' not in student_page(result)


def test_work_that_could_not_be_graded_is_not_shown_as_zero():
    result = ungraded(key_of("engine"), Submission(student="s", files={}), "hw.ipynb is empty.")
    text = result_text(result, colour=False)
    assert "hw.ipynb is empty." in text and text.endswith("Score: not graded")
    assert "0" not in text


def test_the_terminal_needs_none_of_the_libraries_behind_the_pages():
    script = "import sys, autograder.report.terminal; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"jinja2", "nbconvert"} & set(loaded)
