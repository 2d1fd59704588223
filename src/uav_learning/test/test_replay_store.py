import numpy as np
import pytest

from uav_learning.training.replay import Replay


def test_a_full_store_keeps_the_newest_or_an_even_sample():
    newest, even, rng = (
        Replay(500, np.dtype(int)),
        Replay(500, np.dtype(int)),
        np.random.default_rng(0),
    )
    for part in np.split(np.arange(9000), 30):
        newest.add_newest(part)
        even.add_evenly(part, rng)
    assert sorted(newest.held) == list(range(8500, 9000))
    assert np.histogram(even.held, 3, (0, 9000))[0] == pytest.approx([167] * 3, abs=35)
