"""Samples of the flights' positions, in an amount of memory that a long run does not raise."""

import numpy as np

from uav_core.arrays import Floats
from uav_core.mission.model import Mission
from uav_sim.analysis.paths import agl_m
from uav_sim.report.thinning import thinned

MOST_SAMPLES = 500_000
_TOLERANCE_SHARE = 0.02  # of the collision distance


class Samples:
    """Collects (n, 5) samples of row, time in s and x, y, z in m. Many are thinned as they come."""

    def __init__(self, mission: Mission) -> None:
        self._city = mission.city
        self._tolerance_m = _TOLERANCE_SHARE * mission.settings.separation.collision_m
        self._new: list[Floats] = []
        self._new_count = 0
        self._thinned = np.empty((0, 6))  # the earlier ones, as `thinned` returns them

    def add(self, samples: Floats) -> None:
        """Add the samples of one step."""
        self._new.append(samples)
        self._new_count += len(samples)
        if self._new_count > MOST_SAMPLES:
            self._thinned, self._new, self._new_count = self.thinned(), [], 0

    def thinned(self) -> Floats:
        """Return those that a drawing needs, as (n, 6), with the height above ground after time."""
        new = _by_row(self._new or [np.empty((0, 5))])
        new = np.insert(new, 2, agl_m(self._city, new[:, 2:]), axis=1)
        joined = _by_row([self._thinned, thinned(new, self._tolerance_m, MOST_SAMPLES)])
        if len(joined) > MOST_SAMPLES:
            return thinned(joined, self._tolerance_m, MOST_SAMPLES)
        return joined

    def kept(self) -> Floats:
        """Return all samples, or in a long run the thinned ones; by row and then by time."""
        if len(self._thinned):
            return np.delete(self.thinned(), 2, axis=1)
        return _by_row(self._new or [np.empty((0, 5))])


def _by_row(parts: list[Floats]) -> Floats:
    samples = np.vstack(parts)
    return samples[np.argsort(samples[:, 0], kind="stable")]
