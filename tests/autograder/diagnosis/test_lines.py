"""A line is claimed only on evidence, and the edit that repairs it names the mistake."""

import pytest
from judging import grade, key_of, problem
from msgspec.structs import replace
from planted import plant
from planted_mistakes import REPAIRED

from autograder.diagnosis.lines import trying
from autograder.report.terminal import problem_text

AFFINE = """\
import numpy as np

def affine_forward(x, w, b):
    return x.reshape(len(x), -1) @ w + b, (x, w)

def affine_backward(dout, cache):
    x, w = cache
    dx = (dout @ w.T).reshape(x.shape)
    dw = x.reshape(len(x), -1).T @ dout
    db = dout.sum(axis=0)
    return dx, dw, db
"""
SUMMED_IN_A_LOOP = """db, n = np.zeros(dout.shape[1]), 0
    while n < len(dout):
        db += dout[n]
        n += 1"""
DB = "db = dout.sum(axis=0)"


def graded(source, name="affine"):
    key = key_of("layers")
    return problem(grade(replace(key, problems=key.select([name])), source), name)


def claim(result):
    return result.failure.line_evidence, result.failure.location.text


@pytest.fixture
def runs(monkeypatch):
    """The cases that searches run one at a time."""
    cases, run = [], trying.RepairTester.run
    monkeypatch.setattr(
        trying.RepairTester, "run", lambda self, case, *x: cases.append(case) or run(self, case, *x)
    )
    return cases


@pytest.mark.parametrize(
    ("mistake", "bug"), [(name, bug) for name, bugs in REPAIRED.items() for bug in bugs], ids=str
)
def test_an_edit_names_the_mistake_and_finds_its_line(mistake, bug):
    result = bug.graded_alone()
    assert result.mistake == mistake
    assert result.failure.line_evidence not in (None, "raised")
    if mistake == "step-count":
        assert result.failure.line_evidence == "missing"
    else:
        assert bug.edits[1].strip() in result.failure.location.text
    if result.repair:
        assert result.repair.after not in problem_text(result)


def test_right_work_is_not_searched(runs):
    assert (graded(AFFINE.replace(DB, SUMMED_IN_A_LOOP)).status, runs) == ("correct", [])


@pytest.mark.usefixtures("few_tries")
def test_a_method_that_numpy_has_removed_is_not_called_a_slip():
    result = graded(AFFINE.replace(DB, f"{DB}; dx.itemset(0, dx.flat[0])"))
    assert (result.mistake, [x.kind for x in result.remarks]) == (None, ["older-version"])


@pytest.mark.parametrize(
    "write", ["dout[0] *= 2", "x[x < 0] = 0", "np.abs(rows, out=rows)", "w.fill(0)"]
)
def test_a_changed_argument_is_traced_to_the_line_that_writes(write):
    result = graded(AFFINE.replace(DB, f"{DB}\n    rows = dout.T\n    {write}"))
    assert claim(result) == ("writes", write)


@pytest.mark.usefixtures("few_tries")
def test_a_result_that_is_never_filled_in_is_not_blamed_on_the_return():
    failure = graded(AFFINE.replace("x.reshape(len(x), -1).T @ dout", "np.zeros_like(w)")).failure
    assert failure.line_evidence is None
    assert "dw = np.zeros_like(w)" in [place.text for place in failure.suspects]


def test_the_line_may_lie_in_a_helper_in_another_file():
    main = "from sums import total\n" + AFFINE.replace("dout.sum(axis=0)", "total(dout)")
    result = graded({"layers.py": main, "sums.py": "def total(a):\n    return a.max(axis=0)\n"})
    assert claim(result) == ("edit", "return a.max(axis=0)")
    assert result.failure.location.file == "sums.py"


def test_edits_that_make_a_while_loop_endless_do_not_stop_the_search():
    result = graded(AFFINE.replace(DB, SUMMED_IN_A_LOOP.replace("dout[n]", "dout[n] * n")))
    assert claim(result) == ("edit", "db += dout[n] * n")


def test_an_endless_loop_is_pointed_at():
    result = graded(AFFINE.replace(DB, SUMMED_IN_A_LOOP.replace("n += 1", "pass")))
    assert claim(result) == ("endless-loop", "while n < len(dout):")


def test_identical_code_is_searched_once_and_each_student_is_shown_their_own_place(runs):
    source = AFFINE.replace("dout.sum", "dout.max")
    first, searched = graded({"ada.py": source}), len(runs)
    second = graded({"bo.py": f"# Bo\ndef unused(): pass\n{source}"})
    assert len(runs) == searched
    assert (second.mistake, second.repair) == (first.mistake, first.repair)
    assert second.failure.location == replace(first.failure.location, file="bo.py", line=12)
    assert "ada" not in repr(second)


def test_code_that_differs_only_outside_the_function_is_searched_again(runs):
    source = AFFINE.replace("dout.sum(axis=0)", "dout.max(axis=0) * ONE")
    graded(f"ONE = 1\n{source}")
    searched = len(runs)
    graded(f"ONE = 1.0\n{source}")
    assert len(runs) == 2 * searched


def test_a_slip_of_one_token_takes_few_tries(runs):
    assert claim(graded(AFFINE.replace("dout.sum", "dout.max")))[0] == "edit"
    assert len(runs) < 30


def test_repairing_one_of_two_results_is_not_said_to_make_the_cases_pass():
    result = graded(AFFINE.replace("dx = (", "dx = -(").replace(DB, "db = np.sin(dout[0])"))
    assert claim(result) == ("partial-edit", "dx = -(dout @ w.T).reshape(x.shape)")
    assert "cases pass" not in problem_text(result)


def test_two_known_mistakes_in_one_result_are_found_together():
    bug = plant("layers.adam", "(1 - beta1) * dw", "dw", "(1 - beta2**t)", "(1 - beta2)")
    result = bug.graded_alone()
    assert result.mistake == "moving-average"
    assert claim(result) == ("partial-edit", 'm = beta1 * config["m"] + dw')


@pytest.mark.usefixtures("few_tries")
def test_a_wrong_first_step_is_traced_though_a_second_bug_spoils_the_next():
    bug = plant("layers.adam", "(1 - beta1**t)", "(1 - beta1**2)", '"m": m, ', "")
    result = bug.graded_alone()
    assert (result.mistake, result.failure.line_evidence) == ("bias-correction", "partial-edit")
    assert "beta1**2" in result.failure.location.text


def test_an_op_with_two_bugs_is_traced_to_the_one_that_shows_first():
    bug = plant(
        "tuples.exp",
        *("exp(self.data), (self,))", "exp(self.data), (self))"),
        *("+= out.data * out.grad", "= out.data * out.grad"),
    )
    result = bug.graded_alone()
    assert (result.mistake, result.failure.line_evidence) == ("inputs-not-recorded", "partial-edit")


def test_two_bugs_in_the_rule_of_an_op_are_repaired_together():
    bug = plant(
        "tuples.mul",
        *("self.grad += other.data", "self.grad += self.data"),
        *("other.grad += self.data", "other.grad = self.data"),
    )
    assert bug.graded_alone().failure.line_evidence == "partial-edit"


@pytest.mark.usefixtures("few_tries")
def test_an_empty_crop_that_crashes_is_named_beside_a_bug_that_no_edit_repairs():
    crop = "dxp[:, :, pad:pad+x.shape[2], pad:pad+x.shape[3]]"
    bug = plant("loops.conv", crop, "np.cos(pad) * dxp[:, :, pad:-pad, pad:-pad].reshape(x.shape)")
    assert bug.graded_alone().mistake == "empty-crop"


def test_a_second_bug_that_only_other_cases_show_does_not_hide_the_first():
    bug = plant(
        "loops.conv",
        *("dxp[n, :, i*s:i*s+HH, j*s:j*s+WW] +=", "dxp[n, :, i:i+HH, j*s:j*s+WW] +="),
        *("pad:pad+x.shape[2], pad:pad+x.shape[3]", "pad:-pad, pad:-pad"),
    )
    result = bug.graded_alone()
    assert (result.mistake, result.failure.line_evidence) == ("stride-forgotten", "partial-edit")


def test_lines_that_can_be_repaired_equally_well_are_only_suspects():
    source = """\
def sgd(w, dw, config):
    rate = config["learning_rate"]
    half = dw / 4
    step = half + half + half + half
    return w - step, config
"""
    result = graded(source, "sgd")
    assert result.failure.line_evidence is None
    assert [place.line for place in result.failure.suspects] == [3, 4]


def test_a_sign_that_either_of_two_lines_could_flip_is_blamed_on_neither():
    result = plant("loops.sgd_momentum", "w + v,", "w - v,").graded_alone()
    assert (result.failure.line_evidence, len(result.failure.suspects)) == (None, 2)


def test_the_same_wrong_name_in_two_neighbouring_lines_is_found():
    unravelled = "u = window.argmax() // height\n        v = window.argmax() % height"
    bug = plant(
        "layers.max_pool", "u, v = np.unravel_index(window.argmax(), window.shape)", unravelled
    )
    assert claim(bug.graded_alone()) == ("partial-edit", "u = window.argmax() // height")


def test_without_evidence_an_optimiser_is_shown_only_the_lines_that_feed_its_step():
    source = """\
import numpy as np
def sgd(w, dw, config):
    config["size"] = np.abs(dw).sum()
    bent = np.sin(dw)
    return w - np.tanh(bent), config
"""
    result = graded(source, "sgd")
    assert (result.mistake, result.failure.line_evidence) == (None, None)
    assert [place.line for place in result.failure.suspects] == [4, 5]
