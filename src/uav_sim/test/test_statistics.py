from functools import reduce

import numpy as np
import pytest
from scipy import stats

from uav_sim.analysis.statistics import (
    Sums,
    mean_of,
    share_across,
    share_difference,
    share_of,
    shown,
    welch_difference,
)


@pytest.mark.parametrize(("hits", "count"), [(0, 10), (7, 12), (1000, 1000)])
def test_shares_get_wilsons_interval(hits, count):
    expected = stats.binomtest(hits, count).proportion_ci(method="wilson")
    assert share_of(Sums.of((np.arange(count) < hits) * 1.0)) == pytest.approx(
        (hits / count, *expected)
    )


def test_intervals_cover_the_truth_about_19_times_in_20():
    rng, means, shares = np.random.default_rng(0), [], []
    for _ in range(2000):
        _, low, high = mean_of(Sums.of(np.append(rng.normal(3, 2, 15), np.nan)))
        means.append(low <= 3 <= high)
        _, low, high = share_difference(
            Sums.of(rng.choice([-1.0, 0.0, 1.0], 60, p=[0.05, 0.8, 0.15]))
        )
        shares.append(low <= 0.1 <= high)
    assert (np.mean(means), np.mean(shares)) == pytest.approx((0.95, 0.95), abs=0.03)


def test_blocks_merge_into_the_interval_of_all_their_episodes():
    rng = np.random.default_rng(0)
    blocks = [1e6 + rng.normal(mean, 1, size) for mean, size in ((0, 1), (5, 30), (0, 0), (-3, 7))]
    whole = np.concatenate(blocks)
    merged = reduce(Sums.merged, map(Sums.of, [np.array([np.nan]), *blocks]))
    expected = stats.t.interval(0.95, len(whole) - 1, whole.mean(), stats.sem(whole))
    assert mean_of(merged) == pytest.approx((whole.mean(), *expected), rel=0, abs=1e-6)


def test_two_independent_sets_of_seeds_get_welchs_interval():
    one, other = np.array([1.0, 2.5, 2.0]), np.array([7.0, 1.0, 4.0, 3.5, 9.0])
    expected = stats.ttest_ind(one, other, equal_var=False).confidence_interval()
    assert welch_difference(Sums.of(one), Sums.of(other))[1:] == pytest.approx(tuple(expected))


@pytest.mark.parametrize(("middle", "spread"), [(0.5, 0.0), (0.99, 0.0), (0.8, 0.05)])
def test_a_share_across_three_seeds_covers_the_truth(middle, spread):
    rng, covered = np.random.default_rng(0), []
    for _ in range(500):
        hits = rng.binomial(20, rng.normal(middle, spread, 3).clip(0, 1))
        _, low, high = share_across(mean_of(Sums.of(hits / 20)), share_of(Sums(60, hits.sum())))
        assert 0 <= low < high <= 1
        covered.append(low <= middle <= high)
    assert np.mean(covered) >= 0.94


def test_rounding_hides_no_failure():
    values = [shown("all_success", share) for share in (1.0, 0.9996, 0.0002, -1.0)]
    assert values == ["100.0%", "99.96%", "0.02%", "-100.0%"]
