"""Who is near whom, from a spatial hash."""

import math
from typing import NamedTuple

import numpy as np

from uav_core.arrays import Ints, Record, Records
from uav_core.geometry import closest_time
from uav_core.kernels import allocating_kernel, kernel
from uav_core.motion import previous_position
from uav_core.settings import Settings
from uav_core.space import bucket_of
from uav_core.vectors import Vec, add_scaled, dot, norm, sub, vec

_FEW = 12  # in an episode this small, trying every pair is cheaper than hashing


class Neighbours(NamedTuple):
    """Seeker k has the rows `rows[starts[k]:starts[k + 1]]` near it, in id order."""

    starts: Ints
    rows: Ints


@allocating_kernel
def find_neighbours(uavs: Records, seekers: Ints, others: Ints, range_m: float) -> Neighbours:
    """Find which `others` of its own episode are in range of each seeker. Both are sorted rows."""
    pairs = np.empty((8 * len(others) + _FEW**2, 2), np.int64)
    count = _find_pairs(uavs, seekers, others, range_m, pairs)
    if count > len(pairs):
        pairs = np.empty((count, 2), np.int64)
        _find_pairs(uavs, seekers, others, range_m, pairs)
    # A counting sort by seeker, which keeps the order in which the others were visited.
    starts = np.zeros(len(seekers) + 2, np.int64)
    for pair in range(count):
        starts[pairs[pair, 0] + 2] += 1
    for seeker in range(len(seekers)):
        starts[seeker + 2] += starts[seeker + 1]
    rows = np.empty(count, np.int64)
    for pair in range(count):
        rows[starts[pairs[pair, 0] + 1]] = pairs[pair, 1]
        starts[pairs[pair, 0] + 1] += 1
    return Neighbours(starts[:-1], rows)


@allocating_kernel
def _find_pairs(uavs: Records, seekers: Ints, others: Ints, range_m: float, pairs: Ints) -> int:
    """Write (seeker, other row) pairs while there is room, and return how many there are."""
    heads = np.empty(4 * len(seekers) + 4, np.int64)
    links = np.empty((len(seekers), 3), np.int64)  # next in the bucket, cell x, cell y
    count = first = end = buckets = 0
    episode = -1
    for row in others:
        if uavs[row].episode != episode:
            episode = uavs[row].episode
            first, end = _episode_span(uavs, seekers, end, episode)
            if end - first > _FEW:
                buckets = _hash_seekers(uavs, seekers, first, end, range_m, heads, links)
        if end - first <= _FEW:
            for seeker in range(first, end):
                count = _note_if_near(uavs, seekers, seeker, row, range_m, pairs, count)
            continue
        own_x, own_y = _cell(uavs[row], range_m)
        for cell_x in range(own_x - 1, own_x + 2):
            for cell_y in range(own_y - 1, own_y + 2):
                seeker = heads[bucket_of(cell_x, cell_y, buckets)]
                while seeker >= 0:
                    if links[seeker, 1] == cell_x and links[seeker, 2] == cell_y:
                        count = _note_if_near(uavs, seekers, seeker, row, range_m, pairs, count)
                    seeker = links[seeker, 0]
    return count


@kernel
def _episode_span(uavs: Records, seekers: Ints, first: int, episode: int) -> tuple[int, int]:
    while first < len(seekers) and uavs[seekers[first]].episode < episode:
        first += 1
    end = first
    while end < len(seekers) and uavs[seekers[end]].episode == episode:
        end += 1
    return first, end


@kernel
def _hash_seekers(
    uavs: Records, seekers: Ints, first: int, end: int, range_m: float, heads: Ints, links: Ints
) -> int:
    buckets = 1
    while buckets < 2 * (end - first):
        buckets *= 2
    for bucket in range(buckets):
        heads[bucket] = -1
    for seeker in range(first, end):
        cell_x, cell_y = _cell(uavs[seekers[seeker]], range_m)
        bucket = bucket_of(cell_x, cell_y, buckets)
        links[seeker, 0], links[seeker, 1], links[seeker, 2] = heads[bucket], cell_x, cell_y
        heads[bucket] = seeker
    return buckets


@kernel
def _cell(uav: Record, range_m: float) -> tuple[int, int]:
    return math.floor(uav.position_m[0] / range_m), math.floor(uav.position_m[1] / range_m)


@kernel
def _note_if_near(
    uavs: Records, seekers: Ints, seeker: int, row: int, range_m: float, pairs: Ints, count: int
) -> int:
    gap = offset_m(uavs[seekers[seeker]], uavs[row])
    if seekers[seeker] == row or dot(gap, gap) > range_m * range_m:
        return count
    if count < len(pairs):
        pairs[count, 0], pairs[count, 1] = seeker, row
    return count + 1


@kernel
def offset_m(uav: Record, other: Record) -> Vec:
    return sub(vec(other.position_m), vec(uav.position_m))


@kernel
def least_distance_m(uav: Record, other: Record, settings: Settings) -> float:
    """Return how near two UAVs came along the step just flown."""
    now = offset_m(uav, other)
    if uav.departed_step == uav.step or other.departed_step == other.step:
        return norm(now)
    back = sub(sub(previous_position(other, settings), previous_position(uav, settings)), now)
    return norm(add_scaled(now, back, closest_time(now, back, 1.0)))


@allocating_kernel
def neighbours_along_step(
    uavs: Records, rows: Ints, range_m: float, settings: Settings
) -> Neighbours:
    """Find all pairs among `rows` that may have been within a range along the step just flown."""
    fastest_mps = 0.0
    for row in rows:
        fastest_mps = max(fastest_mps, norm(vec(uavs[row].velocity_mps)))
    return find_neighbours(uavs, rows, rows, range_m + 2.0 * fastest_mps * settings.world.step_s)
