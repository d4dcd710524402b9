import itertools
import math

import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy import stats

from tidqn.reports import statistics

samples = st.lists(st.integers(-50, 50), min_size=2, max_size=15).map(lambda values: np.array(values, float))


def test_cases_worked_by_hand():
    # Table 5.16 of the thesis has these two values, with a standard deviation of 9.899.
    assert statistics.spread(np.array([46, np.nan, 60])) == pytest.approx((53, math.sqrt(98), 46, 60))
    assert statistics.interquartile_mean(np.array([1000, 1, 2, 3, 4, 5, 6, -70])) == 3.5
    assert statistics.interquartile_mean(np.array([1, 2, 9])) == 4
    # Of the six pairs, 1 loses twice, 2 ties and loses, and 5 wins twice.
    assert statistics.probability_of_improvement(np.array([1, 2, 5]), np.array([2, 3])) == 2.5 / 6
    np.testing.assert_allclose(statistics.holm([0.04, np.nan, 0.01, 0.03]), [0.06, np.nan, 0.03, 0.06])
    # One resample of five seeds in 150 has four of the lowest, which is more than the interval leaves out.
    assert statistics.bootstrap_interval(np.arange(5.0)) == (0, 4)
    assert statistics.margin_of_mean(np.array([10.0, 30])) == pytest.approx(127.06, abs=0.01)


def test_too_few_values_give_nothing_and_not_zero():
    assert np.isnan(statistics.spread(np.array([np.nan]))).all()
    assert math.isnan(statistics.spread(np.array([3.0])).std)
    assert np.isnan(statistics.bootstrap_interval(np.arange(4.0))).all()


@pytest.mark.filterwarnings("ignore:Precision loss")
@given(samples, samples)
def test_against_scipy(first, second):
    assert statistics.interquartile_mean(first) == pytest.approx(stats.trim_mean(first, 0.25))
    assert statistics.spread(first).std == pytest.approx(stats.tstd(first))
    wins = stats.mannwhitneyu(first, second, method="asymptotic").statistic
    assert statistics.probability_of_improvement(first, second) == pytest.approx(
        wins / first.size / second.size
    )


@pytest.mark.parametrize(("seeds", "splits"), [(3, 20), (4, 70), (5, 252), (7, 3432)])
def test_seeds_that_do_not_overlap_give_the_least_p_even_if_tied(seeds, splits):
    for first, second in ((np.ones(seeds), np.zeros(seeds)), (np.arange(seeds), np.arange(seeds) + 1e6)):
        assert statistics.permutation_p_value(first, second) == pytest.approx(2 / splits)
    assert statistics.smallest_p_value(seeds, seeds) == 2 / splits


def test_p_counts_the_splits_whose_interquartile_means_are_as_far_apart():
    # The outlier turns the difference of plain means around, and must not count.
    first, second = np.array([-900, 11.3, 14.1, 17.9, 23]), np.array([1, 2.2, 4.7, 12.6, 13.4, 8])
    pool = np.concatenate([first, second])

    def leads(ours, theirs):
        return round(stats.trim_mean(ours, 0.25) - stats.trim_mean(theirs, 0.25), 9), ours.mean()

    splits = [leads(pool[list(n)], np.delete(pool, n)) for n in itertools.combinations(range(11), 5)]
    expected = 2 * np.mean([one >= leads(first, second) for one in splits])
    assert statistics.permutation_p_value(first, second) == pytest.approx(expected)
    assert expected < 0.2


def test_sampled_splits_do_not_depend_on_the_order_of_the_runs():
    first, second = np.random.default_rng(0).normal(size=(2, 12))
    found = statistics.permutation_p_value(first, second)
    assert found == statistics.permutation_p_value(first[::-1], second[::-1])


def test_welchs_test_counts_only_in_the_direction_of_the_interquartile_means():
    first, second = np.array([5.0, 6, 7, 8, 19]), np.arange(6.0)
    expected = stats.ttest_ind(first, second, equal_var=False).pvalue
    assert statistics.welch_p_value(first, second) == pytest.approx(expected)
    assert statistics.welch_p_value(np.array([-900.0, 6, 7, 8, 9]), second) == 1


def test_the_seeds_that_a_verdict_takes():
    assert [statistics.seeds_needed(tests) for tests in (1, 2, 6, 7, 23, 24)] == [5, 5, 5, 6, 6, 7]


@pytest.mark.parametrize("seeds", [5, 10, 40])
def test_the_bootstrap_agrees_with_scipys(seeds):
    random = np.random.default_rng(seeds)
    first, second = random.gamma(3, size=seeds), random.normal(size=seeds + 2)
    level = 2 * stats.norm.cdf(math.sqrt(seeds / (seeds - 1)) * stats.t.ppf(0.975, seeds - 1)) - 1

    def lead(ours, theirs, axis):
        return stats.trim_mean(ours, 0.25, axis=axis) - stats.trim_mean(theirs, 0.25, axis=axis)

    low, high = stats.bootstrap(
        (first, second), lead, confidence_level=level, method="percentile", n_resamples=20_000, rng=random
    ).confidence_interval
    found = statistics.bootstrap_interval(first, second)
    assert found == pytest.approx((low, high), abs=0.04 * (high - low))
    assert found == statistics.bootstrap_interval(first[::-1], second[::-1])


@pytest.mark.parametrize(("seeds", "least"), [(5, 0.88), (10, 0.92)])
def test_the_interval_covers_the_truth(seeds, least, monkeypatch):
    monkeypatch.setattr(statistics, "RESAMPLES", 1000)
    draws = np.random.default_rng(0).normal(size=(500, seeds))
    covered = np.mean([low < 0 < high for low, high in map(statistics.bootstrap_interval, draws)])
    assert least < covered < 0.99
