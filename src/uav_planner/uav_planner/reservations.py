"""Space and time that earlier flights have reserved, in a hash of cells."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from uav_core.arrays import Floats, Records
from uav_core.numeric.hashing import bucket_count, bucket_of
from uav_core.numeric.kernels import kernel

TICK_S = 0.25  # the resolution of delays
WINDOW_TICKS = 128  # so many delays are tried at once

_WINDOW_S = WINDOW_TICKS * TICK_S
_SAMPLE = np.dtype([("point_m", "f4", 3), ("next", "i4"), ("time_s", "f8")])
_TIME_STRIDE = 7919  # folds a cell's time into its x


class _Table(NamedTuple):
    heads: NDArray[np.int32]
    samples: Records
    radius_m: float
    slack_s: float


class Reservations:
    """The space-time reservation table of departure planning.

    Two flights conflict if they pass within a radius of each other, within a slack of time.
    """

    def __init__(self, radius_m: float, slack_s: float) -> None:
        self._table = _Table(np.full(1, -1, np.int32), np.empty(0, _SAMPLE), radius_m, slack_s)
        self._count = 0

    def reserve(self, track: Floats, depart_s: float) -> None:
        """Reserve a track: (n, 4) rows of t, x, y and z, with t from its take-off."""
        first, self._count = self._count, self._count + len(track)
        is_full = self._count > len(self._table.samples)
        if is_full:
            heads = np.full(bucket_count(2 * self._count), -1, np.int32)
            samples = np.resize(self._table.samples, 2 * self._count)
            self._table = self._table._replace(heads=heads, samples=samples)
        new = self._table.samples[first : self._count]
        new["time_s"], new["point_m"] = depart_s + track[:, 0], track[:, 1:]
        _link(self._table, 0 if is_full else first, self._count)

    def taken(self, track: Floats, rises_m: Floats, from_s: float) -> Records:
        """Tell at which times of a window a track would conflict, as (levels, WINDOW_TICKS).

        `rises_m`, (levels, n), is how far each level lifts each of the track's samples.
        """
        is_taken = np.zeros((len(rises_m), WINDOW_TICKS), bool)
        _mark_conflicts(self._table, track, rises_m, from_s, is_taken)
        return is_taken


@kernel
def _bucket(table: _Table, east: int, north: int, window: int) -> int:
    return bucket_of(east + _TIME_STRIDE * window, north, len(table.heads))


@kernel
def _link(table: _Table, first: int, end: int) -> None:
    cell_m = 2.0 * table.radius_m
    for index in range(first, end):
        sample = table.samples[index]
        east, north = math.floor(sample.point_m[0] / cell_m), math.floor(sample.point_m[1] / cell_m)
        bucket = _bucket(table, east, north, math.floor(sample.time_s / _WINDOW_S))
        sample.next, table.heads[bucket] = table.heads[bucket], index


@kernel
def _mark_conflicts(
    table: _Table, track: Floats, rises_m: Floats, from_s: float, is_taken: Records
) -> None:
    radius_m, slack_s = table.radius_m, table.slack_s
    for index in range(len(track)):
        time_s, x, y, z = (
            from_s + track[index, 0],
            track[index, 1],
            track[index, 2],
            track[index, 3],
        )
        west, south = math.floor(x / radius_m / 2 - 0.5), math.floor(y / radius_m / 2 - 0.5)
        first = math.floor((time_s - slack_s) / _WINDOW_S)
        for cell in range(4 * (math.floor((time_s + slack_s) / _WINDOW_S) + 2 - first)):
            link = table.heads[
                _bucket(table, west + cell % 2, south + cell // 2 % 2, first + cell // 4)
            ]
            while link >= 0:
                point, meets_s = table.samples[link].point_m, table.samples[link].time_s - time_s
                spare_m2 = radius_m**2 - (point[0] - x) ** 2 - (point[1] - y) ** 2
                for level in range(len(rises_m) if spare_m2 > 0.0 else 0):
                    if (point[2] - z - rises_m[level, index]) ** 2 < spare_m2:
                        _mark(is_taken[level], meets_s - slack_s, meets_s + slack_s)
                link = table.samples[link].next


@kernel
def _mark(is_taken: Records, from_s: float, until_s: float) -> None:
    end = min(math.floor(until_s / TICK_S) + 1, len(is_taken))
    for tick in range(max(math.ceil(from_s / TICK_S), 0), end):
        is_taken[tick] = True
