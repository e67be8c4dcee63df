import gradient_cases
import gradient_families
import pytest
from gradient_verdicts import ACCEPTED, graph_reports, locates

from gradcheck import check


def assert_accepted(case):
    report = check(case.f, case.grad, case.x)  # the benchmark runs ten seeds
    assert report.verdict in ACCEPTED[case.expect], f"{case.name}\n{report}"
    assert not case.wrong_at or locates(report, case), f"{case.name}\n{report}"


def test_every_labelled_case_gets_an_accepted_verdict():
    for case in gradient_cases.cases():
        if "million" not in case.name:  # slow, so left to the benchmark
            assert_accepted(case)


@pytest.mark.parametrize("family", gradient_families.FAMILIES)
def test_every_hard_family_gets_accepted_verdicts(family):
    for case in gradient_families.cases(seed=0, names=[family]):
        assert_accepted(case)


def test_on_generated_graphs_right_never_fails_and_a_thousandth_off_never_passes():
    reports = list(graph_reports(seed=0, count=50))  # the benchmark has 10,000
    right = [report.verdict for report, _ in reports]
    wrong = [report.verdict for _, report in reports if report is not None]
    assert "fail" not in right
    assert "pass" not in wrong
    # Answering "inconclusive" every time would satisfy both.
    assert right.count("pass") > 47
    assert wrong.count("fail") > 40
