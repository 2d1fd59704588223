"""Letting a group's members fly their ordered routes, each as far as its turn has come.

A member may fly to a point once all whose times there are earlier have passed it. The times only
give the order, so a member that is slow or late holds the others up, but never deadlocks them.
"""

import math
from typing import NamedTuple

import numpy as np

from uav_core.arrays import Ints, Record, Records
from uav_core.mission.routes import Route
from uav_core.numeric.hashing import bucket_count, bucket_of
from uav_core.numeric.kernels import allocating_kernel, kernel, outlined_kernel
from uav_core.numeric.vectors import sub, vec
from uav_core.settings import Settings
from uav_core.vehicle.columns import NEAR_STOP
from uav_core.vehicle.phases import is_airborne
from uav_core.vehicle.records import NEVER, NOBODY
from uav_core.vehicle.separation import kept_separation_m, separation_m

_SAMPLE_SPACING = 0.2  # kept separations, as is the next
_GAP = 1.1  # from the path that another member has yet to fly

_SAMPLE = np.dtype([("point_m", "f8", 3), ("arc_m", "f8"), ("time_s", "f8"), ("member", "i8")])
_MEMBER = np.dtype(
    [
        ("row", "i8"),
        ("revision", "i8"),
        ("next", "i8"),
        ("end", "i8"),
        ("stays", "?"),
        ("gives_way", "?"),
    ],
    align=True,
)


class Turns(NamedTuple):
    """A group's routes as samples, with an index of them by place and time."""

    members: Records  # `next` is the first of its samples that it is not yet cleared for
    samples: Records  # member by member
    by_place: Ints  # the samples by bucket, and within it by time
    heads: Ints  # where each bucket's samples begin, less those that have been passed
    ends: Ints
    cell_m: float


def turns_of(uavs: Records, routes: dict[int, Route], settings: Settings) -> Turns:
    """Prepare the ordered routes of these rows. `settings` are the onboard ones, packed."""
    spacing_m = _SAMPLE_SPACING * kept_separation_m(settings)
    parts = [_samples(route, spacing_m) for route in routes.values()]
    samples, sizes = np.concatenate(parts), np.array([len(part) for part in parts])
    samples["member"] = np.repeat(np.arange(len(parts)), sizes)
    members = np.zeros(len(routes), _MEMBER)
    members["row"], members["revision"] = list(routes), uavs["route_revision"][list(routes)]
    members["next"], members["end"] = np.cumsum(sizes) - sizes + 1, np.cumsum(sizes)
    members["stays"] = [np.isinf(route.times_s[-1, 1]) for route in routes.values()]
    members["gives_way"] = [route.ordered_m < route.length_m for route in routes.values()]
    members["gives_way"] &= members["stays"]
    cell_m, count = _GAP * kept_separation_m(settings), bucket_count(len(samples))
    buckets = _buckets(samples, cell_m, count)
    by_place = np.lexsort((samples["time_s"], buckets))
    starts = np.searchsorted(buckets[by_place], np.arange(count + 1))
    return Turns(members, samples, by_place, starts[:-1].copy(), starts[1:], cell_m)


def _samples(route: Route, spacing_m: float) -> Records:
    """Sample the timed part of a route, with a sample at each waypoint."""
    times_s, arcs_m = route.times_s, route.arcs_m[: len(route.times_s)]
    pieces = np.ceil(np.diff(arcs_m) / spacing_m).clip(1).astype(int)
    legs = np.repeat(np.arange(len(pieces)), pieces)
    shares = (np.arange(len(legs)) - (np.cumsum(pieces) - pieces)[legs] + 1) / pieces[legs]
    samples = np.zeros(1 + len(legs), _SAMPLE)
    samples["arc_m"][1:] = arcs_m[legs + 1] - (1 - shares) * np.diff(arcs_m)[legs]
    samples["time_s"][1:] = times_s[legs, 1] + shares * (times_s[legs + 1, 0] - times_s[legs, 1])
    samples["point_m"] = route.points_at_m(samples["arc_m"])
    return samples


@kernel
def _bucket(sample: Record, east: int, north: int, cell_m: float, count: int) -> int:
    x, y = math.floor(sample.point_m[0] / cell_m), math.floor(sample.point_m[1] / cell_m)
    return bucket_of(x + east, y + north, count)


@allocating_kernel
def _buckets(samples: Records, cell_m: float, count: int) -> Ints:
    return np.array([_bucket(sample, 0, 0, cell_m, count) for sample in samples])


@outlined_kernel
def take_turns(turns: Turns, uavs: Records, settings: Settings) -> bool:
    """Move each member's `cleared_m` on, and release those that are done. Tell if any is left."""
    is_any_flying = False
    for member in turns.members:
        uav = uavs[member.row]
        if not _is_in_group(member, uav):
            continue
        may_fly = member.gives_way or uav.step >= uav.slot_step
        while (
            may_fly
            and member.next < member.end
            and _has_turn(turns, turns.samples[member.next], uavs, settings)
        ):
            member.next += 1
        is_through = member.next == member.end and not member.stays
        uav.cleared_m = np.inf if is_through else turns.samples[member.next - 1].arc_m
        if member.next < member.end or not _is_passed(
            turns, turns.samples[member.end - 1], uavs, settings
        ):
            is_any_flying = True
        elif is_through:
            uav.group = NOBODY
    for member in turns.members[: 0 if is_any_flying else len(turns.members)]:
        if _is_in_group(member, uavs[member.row]):
            uavs[member.row].group = NOBODY
    return is_any_flying


@kernel
def _is_in_group(member: Record, uav: Record) -> bool:
    is_on_route = uav.route_revision == member.revision and uav.route_due_step == NEVER
    return bool(is_on_route and uav.group != NOBODY) and is_airborne(uav)


@kernel
def _is_passed(turns: Turns, sample: Record, uavs: Records, settings: Settings) -> bool:
    member = turns.members[sample.member]
    uav = uavs[member.row]
    is_reached = uav.progress_m >= sample.arc_m - NEAR_STOP * kept_separation_m(settings)
    return bool(is_reached) or not _is_in_group(member, uav)


@kernel
def _has_turn(turns: Turns, sample: Record, uavs: Records, settings: Settings) -> bool:
    for cell in range(9):
        bucket = _bucket(sample, cell // 3 - 1, cell % 3 - 1, turns.cell_m, len(turns.heads))
        for place in range(turns.heads[bucket], turns.ends[bucket]):
            other = turns.samples[turns.by_place[place]]
            if other.time_s >= sample.time_s:
                break
            if _is_passed(turns, other, uavs, settings):
                turns.heads[bucket] += place == turns.heads[bucket]
            elif other.member != sample.member:
                gap_m = sub(vec(other.point_m), vec(sample.point_m))
                if separation_m(gap_m, settings) < turns.cell_m:
                    return False
    return True
