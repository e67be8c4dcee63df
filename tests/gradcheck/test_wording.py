import shutil
import subprocess
import sys

import numpy as np
import pytest

from gradcheck import Mismatch, Report, assert_gradient, check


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
    output = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    assert "The gradient for x is 0.5 times the true one." in output
    assert "checks.py" not in output


def test_in_a_browser_the_report_is_a_table_and_keys_stay_text():
    playwright = pytest.importorskip("playwright.sync_api")
    chromium = shutil.which("chromium") or pytest.skip("chromium is not installed")
    key = "<b>w</b>"
    report = check(lambda p: p[key].sum(), {key: -np.ones(2)}, {key: np.ones(2)})
    with playwright.sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=chromium).new_page()
        page.set_content(report._repr_html_())
        assert page.locator("tbody tr").count() == 2
        assert f"x['{key}']" in page.locator("td").first.inner_text()
        assert f"x['{key}'] has its sign flipped" in page.inner_text("body")
