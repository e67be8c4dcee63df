"""A diagnosis holds back when in doubt, and never affects a grade."""

import re

import pytest
from judging import faults, grade, key_of
from msgspec.structs import replace
from planted import SOLUTIONS, plant

from autograder.cases.loaded import LoadedSubmission
from autograder.diagnosis import memory, naming
from autograder.diagnosis.catalogue import MISTAKES
from autograder.judge import explaining

pytestmark = pytest.mark.usefixtures("without_search")

# To tell this mistake from others, its recogniser tries square inputs.
SLOPE, MATMUL = "dout * (1 - out**2)", "dout @ (1 - out**2)"


@pytest.fixture
def probes(monkeypatch):
    """The lists of cases that diagnosis puts to the student's code."""
    called, diagnose, run = [], explaining.diagnose, LoadedSubmission.run

    def record(work, cases, *args):
        called.append(cases)
        return run(work, cases, *args)

    def watched(*arguments):
        with monkeypatch.context() as patch:
            patch.setattr(LoadedSubmission, "run", record)
            return diagnose(*arguments)

    monkeypatch.setattr(explaining, "diagnose", watched)
    return called


def test_each_problem_gets_its_own_name():
    bug = plant("closures.exp", "out.data * out.grad", "out.data", "+= k *", "= k *")
    result = grade(bug.key(), bug.source)
    named = {p.name: p.mistake for p in result.problems if p.mistake}
    assert named == {"exp": "upstream-dropped", "pow": "grad-overwrite"}


@pytest.mark.parametrize(
    "bug",
    [
        plant("closures.exp", "+= out.data * out.grad", "= out.data"),
        plant("layers.affine", "db = dout.sum(axis=0)", "db = dout.sum()", "rows.T", "3 * rows.T"),
        plant("network.train", "- epoch_rate * grad / len(batch)", "+ epoch_rate * grad"),
    ],
    ids=str,
)
def test_a_mistake_that_explains_only_part_of_a_failure_is_not_named(bug):
    result = bug.graded_alone()
    assert (result.status, result.mistake) == ("wrong", None)


def test_an_op_is_not_blamed_for_the_formula_of_one_that_it_is_built_on():
    bug = plant(
        "slopes.tanh",
        *("Value(np.exp(self.data),", "Value(2 ** self.data,"),
        *("return (e - 1) / (e + 1)", "return Value(((e - 1) / (e + 1)).data)"),
    )
    result = bug.graded_alone()
    assert (result.status, result.mistake) == ("wrong", None)


@pytest.mark.parametrize("solution", ["closures", "layers"])
def test_right_work_is_not_probed(solution, probes):
    assignment, source = SOLUTIONS[solution]
    assert faults(grade(key_of(assignment), source)) == {}
    assert probes == []


def test_code_that_has_died_on_any_case_is_not_probed(probes):
    dies = f"__import__('os')._exit(1) if len(out) > 3 else {MATMUL}"
    result = plant("layers.tanh", SLOPE, dies).graded_alone()
    assert (result.failure.symptom, result.mistake, probes) == ("raised", None, [])


@pytest.mark.parametrize("trap", ["exec('while True: pass')", "__import__('os')._exit(1)"])
def test_a_probe_that_hangs_or_dies_is_the_last_and_changes_no_grade(trap, probes):
    plain = plant("layers.tanh", SLOPE, MATMUL).graded_alone()
    before = len(probes)
    trapped = f"{trap} if out.shape == (3, 3) else {MATMUL}"
    result = plant("layers.tanh", SLOPE, trapped).graded_alone()
    assert (plain.mistake, result.mistake) == ("matmul-for-elementwise", None)
    assert (result.status, result.score) == (plain.status, plain.score)
    assert probes[-1] == probes[before - 1]


@pytest.mark.parametrize(
    "dx",
    ["dout * np.nan", "dout * np.inf", "dout * 1e300", "'dx'", "2 * dout[:0]", "[[1], []]", "{}"],
)
def test_odd_numbers_get_no_name_and_leave_the_forward_half(dx):
    result = plant("layers.relu", "dout * (x > 0)", dx).graded_alone()
    assert (result.score, result.mistake) == (1, None)


def test_a_mistake_made_in_every_op_is_named():
    result = grade(key_of("engine"), SOLUTIONS["closures"][1].replace(" * out.grad", ""))
    assert {p.mistake for p in result.problems if p.failure} == {"upstream-dropped"}


def test_a_broken_recogniser_fails_a_test_but_costs_no_grade(monkeypatch, caplog):
    bug = plant("gates.sgd", "W - rate", "W + rate")
    before = bug.graded_alone()
    monkeypatch.setitem(vars(MISTAKES["sub-sign"]), "recognisers", [(object, lambda _: 1 / 0)])
    memory._remembered.clear()
    with pytest.raises(ZeroDivisionError):
        bug.graded_alone()

    monkeypatch.setattr(naming.log, "filters", [])  # as in production
    assert bug.graded_alone() == replace(before, mistake=None)
    assert "ZeroDivisionError" in caplog.text


def test_the_manual_lists_every_mistake(pytestconfig):
    manual = (pytestconfig.rootpath / "docs" / "mistakes.md").read_text(encoding="utf-8")
    listed = re.findall(r"^\| `([a-z0-9-]+)` \| (.*?)\. \|", manual, re.MULTILINE)
    assert dict(listed) == {mistake.id: mistake.title for mistake in MISTAKES.values()}
