"""Neighbour search with a spatial hash. A seeker is a UAV whose neighbours are wanted."""

import math
from typing import NamedTuple

import numpy as np

from uav_core.arrays import Ints, Record, Records
from uav_core.numeric.geometry import closest_time
from uav_core.numeric.hashing import bucket_count
from uav_core.numeric.kernels import (
    allocating_kernel,
    inlined_kernel,
    kernel,
    outlined_kernel,
    unsigned,
)
from uav_core.numeric.vectors import ZERO, Vec, add_scaled, dot, norm, store, sub, vec
from uav_core.settings import Settings
from uav_core.vehicle.motion import previous_position
from uav_core.vehicle.separation import furthest_m, least_separation_m

FEW = 12  # in an episode this small, trying every pair is cheaper than hashing

# From a cell to its eastern neighbour lies this share of the buckets. With buckets for at least
# _FEWEST seekers, the nine cells around a UAV then never share one.
_STRIDE, _FEWEST = 0.382, 16
_ENTRY = np.dtype([("position_m", "f8", 3), ("seeker", "u4"), ("row", "i4")])


class Neighbours(NamedTuple):
    """Neighbour lists: `rows[starts[k]:starts[k + 1]]` are near seeker k, in id order."""

    starts: Ints
    rows: Ints


@inlined_kernel
def neighbours_of(near: Neighbours, seeker: int) -> Ints:
    """Return the rows near one seeker, which is given by its place among the seekers."""
    return near.rows[near.starts[seeker] : near.starts[seeker + 1]]


class _Index(NamedTuple):
    """One episode's seekers by bucket. Three cells from south to north are buckets in a row."""

    entries: Records
    starts: Ints  # of each bucket; the first two buckets are repeated after the last


@allocating_kernel
def find_neighbours(uavs: Records, seekers: Ints, others: Ints, range_m: float) -> Neighbours:
    """Find which `others` of its own episode are in range of each seeker. Both are sorted rows."""
    if _has_small_episodes(uavs, others):
        starts = np.empty(len(seekers) + 1, np.int64)
        rows = np.empty(2 * FEW * len(seekers) + 1, np.int64)
        _try_every_pair(uavs, seekers, others, range_m, starts, rows)
        return Neighbours(starts, rows[: starts[-1]])
    return _hashed_neighbours(uavs, seekers, others, range_m)


@kernel
def _has_small_episodes(uavs: Records, rows: Ints) -> bool:
    """Tell whether the episodes are small. If so, none has more than twice FEW of these rows."""
    for index in range(FEW, len(rows), FEW):
        if uavs[rows[index]].episode == uavs[rows[index - FEW]].episode:
            return False
    return True


@outlined_kernel
def _try_every_pair(
    uavs: Records, seekers: Ints, others: Ints, range_m: float, starts: Ints, rows: Ints
) -> None:
    count = first = end = starts[0] = 0
    episode = -1
    for seeker, row in enumerate(seekers):
        uav = uavs[unsigned(row)]
        if uav.episode != episode:
            episode = uav.episode
            first, end = _episode_span(uavs, others, end, episode)
        for other in range(first, end):
            rows[unsigned(count)] = near = others[unsigned(other)]
            count += (near != row) & _is_within(offset_m(uav, uavs[unsigned(near)]), range_m)
        starts[seeker + 1] = count


@kernel
def _is_within(gap_m: Vec, range_m: float) -> bool:
    """Tell whether an offset is in range. Callers add this to a count, to spare a branch."""
    return dot(gap_m, gap_m) <= range_m * range_m


@allocating_kernel
def _hashed_neighbours(uavs: Records, seekers: Ints, others: Ints, range_m: float) -> Neighbours:
    most_buckets = bucket_count(len(seekers) + _FEWEST)
    index = _Index(np.empty(2 * len(seekers), _ENTRY), np.empty(most_buckets + 3, np.int64))
    found, ends = np.empty(64 * len(others) + 1, np.uint32), np.empty(len(others), np.int64)
    while True:
        count = _find_seekers(uavs, seekers, others, range_m, index, found, ends)
        if count >= 0:
            break
        found = np.empty(4 * len(found), np.uint32)
    starts, rows = np.zeros(len(seekers) + 2, np.int64), np.empty(count, np.int64)
    _sort_by_seeker(found[:count], others, ends, starts, rows)
    return Neighbours(starts[:-1], rows)


@outlined_kernel
def _sort_by_seeker(found: Records, others: Ints, ends: Ints, starts: Ints, rows: Ints) -> None:
    """Group the pairs by seeker, with a counting sort that keeps the others' order."""
    for seeker in found:
        starts[seeker + 2] += 1
    for seeker in range(2, len(starts)):
        starts[seeker] += starts[seeker - 1]
    pair = 0
    for other in range(len(others)):
        while pair < ends[other]:
            slot = unsigned(found[unsigned(pair)] + 1)
            rows[unsigned(starts[slot])] = others[other]
            starts[slot], pair = starts[slot] + 1, pair + 1


@outlined_kernel
def _find_seekers(
    uavs: Records,
    seekers: Ints,
    others: Ints,
    range_m: float,
    index: _Index,
    found: Records,
    ends: Ints,
) -> int:
    """List the seekers near each of the others. Return how many there are, or -1 if too many."""
    count = first = end = buckets = 0
    episode = -1
    for other, row in enumerate(others):
        uav = uavs[unsigned(row)]
        if uav.episode != episode:
            episode = uav.episode
            first, end = _episode_span(uavs, seekers, end, episode)
            buckets = _fill_index(uavs, seekers, first, end, range_m, index)
        position, (cell_x, cell_y) = vec(uav.position_m), _cell(uav, range_m)
        for side in range(-1, 2):
            bucket = _bucket(cell_x + side, cell_y - 1, buckets)
            begin, stop = index.starts[unsigned(bucket)], index.starts[unsigned(bucket + 3)]
            if count + stop - begin > len(found):
                return -1
            for place in range(begin, stop):
                entry = index.entries[unsigned(place)]
                is_near = _is_within(sub(position, vec(entry.position_m)), range_m)
                found[unsigned(count)] = entry.seeker
                count += (entry.row != row) & is_near
        ends[other] = count
    return count


@kernel
def _episode_span(uavs: Records, rows: Ints, first: int, episode: int) -> tuple[int, int]:
    while first < len(rows) and uavs[unsigned(rows[unsigned(first)])].episode < episode:
        first += 1
    end = first
    while end < len(rows) and uavs[unsigned(rows[unsigned(end)])].episode == episode:
        end += 1
    return first, end


@kernel
def _fill_index(
    uavs: Records, seekers: Ints, first: int, end: int, range_m: float, index: _Index
) -> int:
    """Hash one episode's seekers into the index, and return its number of buckets."""
    starts, buckets = index.starts, bucket_count(end - first + _FEWEST)
    for bucket in range(buckets + 1):
        starts[bucket] = 0
    for seeker in range(first, end):
        starts[_own_bucket(uavs[seekers[seeker]], range_m, buckets)] += 1
    for bucket in range(buckets):
        starts[bucket + 1] += starts[bucket]
    for seeker in range(first, end):
        bucket = _own_bucket(uavs[seekers[seeker]], range_m, buckets)
        starts[bucket] -= 1
        _enter(uavs, seekers, seeker, index.entries[starts[bucket]])
    for place in range(starts[2]):
        index.entries[end - first + place] = index.entries[place]
    starts[buckets + 1], starts[buckets + 2] = starts[1] + end - first, starts[2] + end - first
    return buckets


@kernel
def _enter(uavs: Records, seekers: Ints, seeker: int, entry: Record) -> None:
    entry.seeker, entry.row = seeker, seekers[seeker]
    store(entry.position_m, vec(uavs[unsigned(entry.row)].position_m))


@kernel
def _cell(uav: Record, range_m: float) -> tuple[int, int]:
    return math.floor(uav.position_m[0] / range_m), math.floor(uav.position_m[1] / range_m)


@kernel
def _bucket(cell_x: int, cell_y: int, buckets: int) -> int:
    return (cell_x * (int(_STRIDE * buckets) | 1) + cell_y) & (buckets - 1)


@kernel
def _own_bucket(uav: Record, range_m: float, buckets: int) -> int:
    cell_x, cell_y = _cell(uav, range_m)
    return _bucket(cell_x, cell_y, buckets)


@kernel
def offset_m(uav: Record, other: Record) -> Vec:
    """Return the vector from a UAV to another, in metres in the map frame (eq. 40)."""
    return sub(vec(other.position_m), vec(uav.position_m))


@kernel
def closest_approach(
    uav: Record, velocity: Vec, other: Record, horizon_s: float
) -> tuple[Vec, float]:
    """Return the offset to another UAV where it comes nearest, and in how many seconds that is.

    The UAV flies on at `velocity`, and the other as it does now.
    """
    gap_m, drift_mps = offset_m(uav, other), sub(vec(other.velocity_mps), velocity)
    in_s = closest_time(gap_m, drift_mps, horizon_s)
    return add_scaled(gap_m, drift_mps, in_s), in_s


@kernel
def _back_m(uav: Record, other: Record, settings: Settings) -> Vec:
    """Return how the offset between two UAVs changes, back along the step just flown."""
    if uav.departed_step == uav.step or other.departed_step == other.step:
        return ZERO
    before_m = sub(previous_position(other, settings), previous_position(uav, settings))
    return sub(before_m, offset_m(uav, other))


@kernel
def least_distance_m(uav: Record, other: Record, settings: Settings) -> float:
    """Return how near two UAVs came along the step just flown."""
    now, back = offset_m(uav, other), _back_m(uav, other, settings)
    return norm(add_scaled(now, back, closest_time(now, back, 1.0)))


@kernel
def separation_in_step_m(uav: Record, other: Record, settings: Settings) -> float:
    """Return two UAVs' least separation along the step just flown."""
    return least_separation_m(offset_m(uav, other), _back_m(uav, other, settings), settings)


@allocating_kernel
def neighbours_along_step(
    uavs: Records, rows: Ints, apart_m: float, settings: Settings
) -> Neighbours:
    """Find all pairs among `rows` that may have been within a separation along the step."""
    range_m = furthest_m(apart_m, settings) + closing_m(uavs, rows, settings)
    return find_neighbours(uavs, rows, rows, range_m)


@kernel
def closing_m(uavs: Records, rows: Ints, settings: Settings) -> float:
    """Return a bound on how much nearer two of these UAVs were along the step just flown."""
    squared = 0.0
    for row in rows:
        squared = max(squared, dot(vec(uavs[row].velocity_mps), vec(uavs[row].velocity_mps)))
    return 2.0 * math.sqrt(squared) * settings.world.step_s
