import tracemalloc

import numpy as np
import pytest

from gradcheck import Pattern, Reason, check


def normal(size):
    return np.random.RandomState(0).standard_normal(size)


def test_a_right_gradient_of_a_million_elements_passes_in_under_100_evaluations():
    x = normal(1_000_000)
    report = check(lambda x: x @ x, 2 * x, x)
    assert report
    assert report.evaluations < 100


def test_one_wrong_element_among_very_many_is_named_cheaply():
    x = normal(100_000)  # the benchmark has a million
    tracemalloc.start()
    claim = 2 * x
    claim[73_821] = 0
    report = check(lambda x: x @ x, claim, x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert [m.index for m in report.mismatches] == [(73_821,)]
    assert report.evaluations < 1000
    assert peak < 10 * x.nbytes


def test_a_smooth_layer_costs_a_few_evaluations_per_array():
    x = {"a": normal((10, 20)), "b": normal(100)}
    report = check(
        lambda p: np.sin(p["a"]).sum() + np.sin(p["b"]).sum(),
        {name: np.cos(array) for name, array in x.items()},
        x,
    )
    assert report
    assert report.evaluations < 30


@pytest.mark.parametrize("size", [40, 5000])
def test_several_wrong_elements_are_all_named_worst_first(size):
    x = normal(size)
    claim = 2 * x
    claim[[3, size // 2, size - 1]] += [0.01, -1, 0.1]
    report = check(lambda x: x @ x, claim, x)
    assert [m.index for m in report.mismatches] == [(size // 2,), (size - 1,), (3,)]


@pytest.mark.parametrize("size", [4, 5000])
def test_errors_that_cancel_in_a_sum_are_found(size):
    claim = np.ones(size)
    claim[:2] += [0.5, -0.5]
    assert {m.index for m in check(np.sum, claim, np.ones(size)).mismatches} == {(0,), (1,)}


def test_an_all_zero_layer_is_found_beside_one_a_million_times_larger():
    x = {"loud": normal(5000), "quiet": normal(5000)}
    claim = {"loud": np.cos(x["loud"]), "quiet": np.zeros(5000)}
    report = check(lambda p: np.sin(p["loud"]).sum() + 1e-6 * p["quiet"].sum(), claim, x)
    assert [(f.path, f.pattern) for f in report.findings] == [(("quiet",), Pattern.ZERO)]


def test_kinks_do_not_hide_a_wrong_element_among_thousands():
    x = normal(5000)
    x[[10, 2000, 4000]] = 1
    claim = np.sign(x - 1)
    claim[2001] *= 1.01
    report = check(lambda x: np.abs(x - 1).sum(), claim, x)
    assert [m.index for m in report.mismatches] == [(2001,)]
    assert {doubt.index for doubt in report.doubts} == {(10,), (2000,), (4000,)}


def test_the_search_stops_early_when_everything_is_wrong_and_says_so():
    x = normal(5000)
    report = check(lambda x: x @ x, x, x)
    assert report.evaluations < 2500
    assert [doubt.reason for doubt in report.doubts] == [Reason.BUDGET]
    assert "at least 20 of 5,000" in str(report)


def test_a_float32_mean_too_noisy_to_pass_is_given_up_early_yet_searched_for_gross_errors():
    def huber(x):
        return np.where(abs(x) < 1, x * x / 2, abs(x) - 0.5).mean()

    x = normal(2000).astype(np.float32)
    claim = np.clip(x, -1, 1) / 2000
    report = check(huber, claim, x)
    assert report.verdict == "inconclusive"
    assert report.evaluations < 6000
    assert "float64" in str(report)
    claim[3] = 0
    assert [m.index for m in check(huber, claim, x).mismatches] == [(3,)]


def test_a_gradient_can_fail_as_a_whole_when_no_one_element_can_be_measured():
    x = normal(4000)
    report = check(lambda x: 1e15 + x.sum(), -np.ones(4000), x)
    assert report.verdict == "fail"
    assert not report.mismatches
    assert check(lambda x: 1e15 + x.sum(), np.ones(4000), x).verdict == "inconclusive"
