import os
import subprocess
import sys

import numpy as np
import pytest
from report_browser import chromium

from gradcheck import Doubt, Finding, Mismatch, Pattern, Reason, Report, assert_gradient, check


def test_a_failure_shows_a_table_of_the_worst_elements():
    mismatches = tuple(
        Mismatch(path=("w",), index=(0, i), claimed=-1.5, estimate=1.5, uncertainty=2e-12)
        for i in range(7)
    )
    lines = str(Report(elements=1200, evaluations=90, mismatches=mismatches)).splitlines()
    assert lines[0] == "FAIL: the gradient is wrong in 7 of 1,200 elements (90 evaluations of f)"
    assert lines[2] == "    element        claimed   finite differences   error bar"
    assert lines[3] == "    x['w'][0, 0]      -1.5                  1.5     2.0e-12"
    assert lines[8:] == ["    and 2 more"]


def test_every_pattern_has_a_note_of_its_own():
    def note(pattern):
        finding = Finding(path=("w",), pattern=pattern, factor=2, detail="a detail")
        return str(Report(elements=1, evaluations=1, findings=(finding,)))

    assert len(set(map(note, Pattern))) == len(Pattern)


@pytest.mark.parametrize("reason", Reason)
def test_every_reason_has_a_note_that_names_the_element(reason):
    doubt = Doubt(path=("w",), index=(3,), reason=reason)
    assert "Could not check x['w'][3]. " in str(Report(elements=4, evaluations=1, doubts=(doubt,)))


def test_the_advice_at_a_kink_depends_on_whether_x_has_zeros_or_ties():
    def advice(kink):
        return " ".join(str(check(lambda x: max(x - kink, 0), 0, kink)).split())

    assert "Add small random numbers" in advice(0.0)
    assert "such as a ReLU" in advice(0.7)
    assert "zero or equal" not in advice(0.7)


def test_assert_gradient_accepts_nothing_but_a_pass():
    assert_gradient(abs, 1, 2.0)
    with pytest.raises(AssertionError, match="FAIL"):
        assert_gradient(abs, -1, 2.0)
    with pytest.raises(AssertionError, match="INCONCLUSIVE"):
        assert_gradient(abs, 0, 0.0)


def test_pytest_shows_the_report_and_none_of_our_frames(tmp_path):
    (tmp_path / "test_square.py").write_text(
        "from gradcheck import assert_gradient\n"
        "def test_square():\n"
        "    assert_gradient(lambda x: x * x, lambda x: x, 3.0)\n"
    )
    command = [sys.executable, "-m", "pytest"]
    quick = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    output = subprocess.run(command, cwd=tmp_path, env=quick, capture_output=True, text=True).stdout
    assert "The gradient for x is 0.5 times the true one." in output
    assert "checks.py" not in output


def test_in_a_browser_the_report_is_a_table_and_keys_stay_text():
    key = "<b>w</b>"
    report = check(lambda p: p[key].sum(), {key: -np.ones(2)}, {key: np.ones(2)})
    with chromium() as browser:
        page = browser.new_page()
        page.set_content(report._repr_html_())
        assert page.locator("tbody tr").count() == 2
        assert f"x['{key}']" in page.locator("td").first.inner_text()
        assert f"x['{key}'] has its sign flipped" in page.inner_text("body")
