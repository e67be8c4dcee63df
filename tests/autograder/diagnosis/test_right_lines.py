"""An edit that makes the cases pass does not always show that its line is wrong."""

import pytest
from declaring import declare
from judging import built, grade, planted, problem

from autograder.report.terminal import problem_text

PROBLEMS = """
    Function("step", call="step(w, dw, v, lr, mu) -> new_w", cases=4, inputs={"w": array("D"),
             "dw": array("D"), "v": array("D"), "lr": number(0.1, 0.5), "mu": choice(0, 0.9)}),
    Optimizer("adam", call="adam(w, dw, c) -> w, c", inputs={"w": array("D"),
              "c": {"rate": number(0.1, 0.4), "beta1": number(0.6, 0.85), "beta2": 0.9}}),
"""
PLAIN, GENERAL = "w - lr * dw", "w - lr * (mu * v + dw)"
BRANCHES = f"""if mu == 0:
        w = {PLAIN}
    else:
        w = {GENERAL}"""
SOLUTION = f"""
def step(w, dw, v, lr, mu):
    {BRANCHES}
    return w

def adam(w, dw, c):
    beta1, beta2 = c["beta1"], c["beta2"]
    t = c.get("t", 0)
    t += 1
    m = beta1 * c.get("m", 0) + (1 - beta1) * dw
    v = beta2 * c.get("v", 0) + (1 - beta2) * dw * dw
    m_hat = m / (1 - beta1 ** t)
    v_hat = v / (1 - beta2 ** t)
    c["m"], c["v"] = m, v
    c["t"] = t
    return w - c["rate"] * m_hat / (v_hat ** 0.5 + 1e-8), c
"""


@pytest.fixture(scope="module")
def key(tmp_path_factory):
    return built(declare(tmp_path_factory.mktemp("right"), PROBLEMS, SOLUTION))


def step_with(key, branches):
    return problem(grade(key, planted(SOLUTION, BRANCHES, branches)), "step")


@pytest.mark.parametrize(
    "branches",
    [
        BRANCHES.replace(PLAIN, "lr * dw"),
        f"if mu != 0:\n        return {GENERAL}\n    w = lr * dw",
        f"is_plain = mu == 0\n    {BRANCHES}".replace("if mu == 0", "if is_plain").replace(
            PLAIN, "lr * dw"
        ),
    ],
)
def test_the_branch_is_blamed_and_not_the_condition_that_could_avoid_it(key, branches):
    result = step_with(key, branches)
    assert (result.failure.location.text, result.mistake) == ("w = lr * dw", "term-missing")


def test_avoiding_one_side_of_a_conditional_expression_names_no_mistake(key):
    assert step_with(key, f"w = w + lr * dw if mu == 0 else {GENERAL}").mistake == "wrong-sign"
    assert step_with(key, f"w = v * v if mu == 0 else {GENERAL}").mistake is None


def test_a_branch_that_no_edit_repairs_leaves_only_suspects(key):
    result = step_with(key, BRANCHES.replace(PLAIN, "v * v"))
    assert (result.mistake, result.failure.line_evidence) == (None, None)
    assert "w = v * v" in [place.text for place in result.failure.suspects]


@pytest.mark.parametrize(
    "branches",
    [
        BRANCHES.replace("==", "!="),
        f"if mu >= 0:\n        raise ValueError\n    w = {GENERAL}",
        f"w = {PLAIN} if mu != 0 else {GENERAL}",
    ],
)
def test_a_wrong_condition_is_still_found(key, branches):
    failure = step_with(key, branches).failure
    assert (failure.line_evidence, failure.location.line) == ("edit", 3)


@pytest.mark.parametrize("name", ["t", "k"])
def test_a_count_that_is_never_stored_is_missing_and_no_line_is_at_fault(key, name):
    source = planted(SOLUTION, '    c["t"] = t\n', "")
    source = source.replace(" t ", f" {name} ").replace(" t)", f" {name})")
    result = problem(grade(key, source), "adam")
    assert (result.mistake, result.failure.line_evidence) == ("step-count", "missing")
    assert result.failure.location.text == f"{name} += 1"
    assert "at fault" not in problem_text(result)


@pytest.mark.usefixtures("few_tries")
def test_averages_that_are_never_stored_put_no_line_at_fault(key):
    result = problem(grade(key, planted(SOLUTION, 'c["m"], c["v"] = m, v', "pass")), "adam")
    assert result.failure.line_evidence is None
