import numpy as np
import pytest
from scipy import stats

from uav_sim.evaluation.statistics import mean_of, share_difference, share_of, shown


@pytest.mark.parametrize(("hits", "count"), [(0, 10), (7, 12), (1000, 1000)])
def test_shares_get_wilsons_interval(hits, count):
    expected = stats.binomtest(hits, count).proportion_ci(method="wilson")
    assert share_of((np.arange(count) < hits) * 1.0) == pytest.approx((hits / count, *expected))


def test_intervals_cover_the_truth_about_19_times_in_20():
    rng, means, shares = np.random.default_rng(0), [], []
    for _ in range(2000):
        _, low, high = mean_of(np.append(rng.normal(3, 2, 15), np.nan))
        means.append(low <= 3 <= high)
        _, low, high = share_difference(rng.choice([-1.0, 0.0, 1.0], 60, p=[0.05, 0.8, 0.15]))
        shares.append(low <= 0.1 <= high)
    assert (np.mean(means), np.mean(shares)) == pytest.approx((0.95, 0.95), abs=0.03)


def test_rounding_hides_no_failure():
    values = [shown("all_success", share) for share in (1.0, 0.9996, 0.0002, -1.0)]
    assert values == ["100.0%", "99.96%", "0.02%", "-100.0%"]
