"""Space and time that earlier flights have reserved, in a hash of cells."""

import math

import numpy as np

from uav_core.arrays import Floats, Ints, Records
from uav_core.numeric.hashing import bucket_of
from uav_core.numeric.kernels import kernel

TICK_S = 0.25  # the resolution of delays

_SAMPLE = np.dtype([("point_m", "f4", 3), ("next", "i4"), ("time_s", "f8")])
_BUCKETS = 1 << 18


class Reservations:
    """The space-time reservation table of departure planning.

    Two flights conflict if they pass within a radius of each other, within a slack of time.
    """

    def __init__(self, radius_m: float, slack_s: float) -> None:
        self._radius_m, self._slack_s = radius_m, slack_s
        self._heads = np.full(_BUCKETS, -1, np.int64)
        self._samples, self._count = np.empty(1 << 12, _SAMPLE), 0

    def reserve(self, track: Floats, depart_s: float) -> None:
        """Reserve a track: (n, 4) rows of t, x, y and z, with t from its take-off."""
        if self._count + len(track) > len(self._samples):
            self._samples = np.resize(self._samples, 2 * (self._count + len(track)))
        _link(self._heads, self._samples, self._count, track, depart_s, 2.0 * self._radius_m)
        self._count += len(track)

    def least_delay_s(
        self, track: Floats, earliest_s: float, now_s: float, longest_s: float
    ) -> float:
        """Return the shortest wait that frees a track of conflicts, or infinity.

        `now_s` must never go back: what lies before it is forgotten.
        """
        is_taken = np.zeros(math.floor(longest_s / TICK_S) + 1, bool)
        limits = (self._radius_m, self._slack_s, now_s - self._slack_s)
        _mark_conflicts(self._heads, self._samples, track, earliest_s, limits, is_taken)
        return math.inf if is_taken.all() else float(is_taken.argmin()) * TICK_S


@kernel
def _link(
    heads: Ints, samples: Records, first: int, track: Floats, depart_s: float, cell_m: float
) -> None:
    for index in range(len(track)):
        sample, (time_s, x, y, z) = samples[first + index], track[index]
        bucket = bucket_of(math.floor(x / cell_m), math.floor(y / cell_m), len(heads))
        sample.point_m[0], sample.point_m[1], sample.point_m[2] = x, y, z
        sample.time_s, sample.next = depart_s + time_s, heads[bucket]
        heads[bucket] = first + index


@kernel
def _mark_conflicts(
    heads: Ints,
    samples: Records,
    track: Floats,
    earliest_s: float,
    limits: tuple[float, float, float],
    is_taken: Records,
) -> None:
    radius_m, slack_s, forgotten_s = limits
    for index in range(len(track)):
        time_s, x, y, z = track[index]
        west, south = math.floor(x / radius_m / 2 - 0.5), math.floor(y / radius_m / 2 - 0.5)
        for cell in range(4):
            bucket, last = bucket_of(west + cell // 2, south + cell % 2, len(heads)), -1
            link = heads[bucket]
            while link >= 0:
                sample, point = samples[link], samples[link].point_m
                if sample.time_s >= forgotten_s:
                    last = link
                elif last < 0:
                    heads[bucket] = sample.next
                else:
                    samples[last].next = sample.next
                if (point[0] - x) ** 2 + (point[1] - y) ** 2 + (point[2] - z) ** 2 < radius_m**2:
                    meets_s = sample.time_s - earliest_s - time_s
                    end = min(math.floor((meets_s + slack_s) / TICK_S) + 1, len(is_taken))
                    for tick in range(max(math.ceil((meets_s - slack_s) / TICK_S), 0), end):
                        is_taken[tick] = True
                link = sample.next
