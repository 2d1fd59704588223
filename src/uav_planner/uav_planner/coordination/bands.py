"""Smoothing a group's paths like elastic bands, each as far as walls and the others let it."""

from typing import NamedTuple

import numpy as np

from uav_core.airspace.obstacles import Space
from uav_core.arrays import Floats, Ints, Records
from uav_core.clearance import kept_margin_m
from uav_core.mission.model import Mission
from uav_core.numeric.kernels import allocating_kernel, kernel, outlined_kernel
from uav_core.numeric.vectors import Vec, add_scaled, between, distance, store, sub, vec
from uav_core.settings import Settings
from uav_core.vehicle.separation import kept_separation_m, separation_m
from uav_planner.coordination.members import TimedPath, is_flyable

_LEAST_SPACING = 1.15  # kept separations
_TICK = 0.25  # kept separations of flight
_ROUNDS = 150
_SETTLED = 1e-4  # kept separations
_TENSION = 0.2  # how much a band also shortens; the rest only evens out its bends

# For each point: its clearance, and its separation from the others: allowed, and where last tested.
_BAND = np.dtype(
    [("margin_m", "f8"), ("least_m", "f8"), ("nearest_m", "f8"), ("tested_m", "f8", 3)]
)


class _Traffic(NamedTuple):
    """Where the other members are while one passes each point of its path."""

    tracks_m: Floats  # (others, ticks, 3)
    spans: Ints  # (points, 2), of ticks


def smoothed_paths(mission: Mission, paths: list[TimedPath], speed_mps: float) -> list[TimedPath]:
    """Return the paths straightened and rounded. `speed_mps` is the fastest member's."""
    settings, paths = mission.packed_settings, list(paths)
    tick_s = _TICK * kept_separation_m(settings) / speed_mps
    ticks_s = tick_s * np.arange(max(path.times_s[-1, 0] for path in paths) / tick_s + 2)
    tracks_m = np.array([_track_m(path, ticks_s) for path in paths])
    for own, (points_m, times_s) in enumerate(paths):
        spans_s = np.column_stack(
            [np.r_[0, times_s[:-1, 1]], np.r_[times_s[1:, 0], times_s[-1, 0]]]
        )
        spans = np.searchsorted(ticks_s, spans_s + np.array([-tick_s, tick_s]))
        traffic = _Traffic(np.delete(tracks_m, own, axis=0), spans)
        paths[own] = TimedPath(_relaxed_m(points_m, traffic, mission.space, settings), times_s)
        tracks_m[own] = _track_m(paths[own], ticks_s)
    return paths


def _track_m(path: TimedPath, ticks_s: Floats) -> Floats:
    """Return the (ticks, 3) positions along a path; infinite once the member has flown on."""
    times_s, points_m = path.times_s.ravel()[:-1], np.repeat(path.points_m, 2, axis=0)[:-1]
    track_m = np.column_stack([np.interp(ticks_s, times_s, axis) for axis in points_m.T])
    track_m[ticks_s > path.times_s[-1, 1]] = np.inf
    return track_m


@outlined_kernel
def _nearest_m(point: Vec, index: int, traffic: _Traffic, settings: Settings) -> float:
    """Return the least separation from the others, if a path's point lay here."""
    nearest_m = np.inf
    for other in range(len(traffic.tracks_m)):
        for tick in range(traffic.spans[index, 0], traffic.spans[index, 1]):
            apart_m = separation_m(sub(vec(traffic.tracks_m[other, tick]), point), settings)
            nearest_m = min(nearest_m, apart_m)
    return nearest_m


@kernel
def _keeps_apart(
    point: Vec, index: int, band: Records, traffic: _Traffic, settings: Settings
) -> bool:
    """Tell whether a path's point may lie here. Near its last tested place, that is known."""
    own = band[index]
    if separation_m(sub(point, vec(own.tested_m)), settings) <= own.nearest_m - own.least_m:
        return True
    nearest_m = _nearest_m(point, index, traffic, settings)
    if nearest_m >= own.least_m:
        own.nearest_m = nearest_m
        store(own.tested_m, point)
    return bool(nearest_m >= own.least_m)


@allocating_kernel
def _relaxed_m(given_m: Floats, traffic: _Traffic, space: Space, settings: Settings) -> Floats:
    points_m, band = given_m.copy(), np.empty(len(given_m), _BAND)
    for index in range(len(band)):
        own = band[index]
        store(own.tested_m, vec(given_m[index]))
        own.margin_m = kept_margin_m(space, vec(given_m[index]), settings.tracker.sight_margin_m)
        own.nearest_m = _nearest_m(vec(given_m[index]), index, traffic, settings)
        own.least_m = min(own.nearest_m, _LEAST_SPACING * kept_separation_m(settings))
    span = len(points_m) - 1
    while span > 2:
        for first in range(0, len(points_m) - span, max(span // 3, 1)):
            _straighten(points_m, (first, first + span), band, traffic, space, settings)
        span = 2 * span // 3
    for _ in range(_ROUNDS):
        for index in range(1, len(points_m) - 1):
            _even_out(points_m, index, band, traffic, space, settings)
    return points_m


@outlined_kernel
def _straighten(
    points_m: Floats,
    ends: tuple[int, int],
    band: Records,
    traffic: _Traffic,
    space: Space,
    settings: Settings,
) -> None:
    """Spread the points between two evenly along the straight line, if that is free."""
    (first, last), margin_m = ends, settings.planner.clearance_m
    a, b = vec(points_m[first]), vec(points_m[last])
    if not is_flyable(space, a, b, margin_m):  # near walls, it would leave no room for a curve
        return
    for index in range(first + 1, last):
        if not _keeps_apart(
            between(a, b, (index - first) / (last - first)), index, band, traffic, settings
        ):
            return
    for index in range(first + 1, last):
        store(points_m[index], between(a, b, (index - first) / (last - first)))


@outlined_kernel
def _even_out(
    points_m: Floats, index: int, band: Records, traffic: _Traffic, space: Space, settings: Settings
) -> None:
    """Move a point towards where the path bends as it does beside it."""
    a, here, b = vec(points_m[index - 1]), vec(points_m[index]), vec(points_m[index + 1])
    wanted = between(a, b, 0.5)
    if 1 < index < len(points_m) - 2:
        outer = between(vec(points_m[index - 2]), vec(points_m[index + 2]), 0.5)
        wanted = add_scaled(wanted, sub(wanted, outer), (1.0 - _TENSION) / 3.0)
    margin_m = min(band[index - 1].margin_m, band[index].margin_m, band[index + 1].margin_m)
    for share in (1.0, 0.3):
        moved = between(here, wanted, share)
        if distance(here, moved) < _SETTLED * kept_separation_m(settings):
            return
        is_free = is_flyable(space, a, moved, margin_m) and is_flyable(space, moved, b, margin_m)
        if is_free and _keeps_apart(moved, index, band, traffic, settings):
            store(points_m[index], moved)
            return
