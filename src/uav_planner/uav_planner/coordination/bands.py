"""Smoothing a group's paths like elastic bands, each as far as walls and the others let it."""

import numpy as np

from uav_core.airspace.obstacles import Space
from uav_core.arrays import Floats
from uav_core.clearance import kept_margin_m
from uav_core.mission.model import Mission
from uav_core.numeric.kernels import allocating_kernel
from uav_core.numeric.vectors import add, add_scaled, at_most, between, is_finite, store, sub, vec
from uav_core.settings import Settings
from uav_core.vehicle.separation import height_ratio, kept_separation_m, separation_m
from uav_planner.coordination.members import TimedPath, is_flyable

_LEAST_SPACING = 1.15  # kept separations
_TICK = 0.25  # kept separations of flight
_ROUNDS = 80
_TENSION = 0.2  # how much a band also shortens; the rest only evens out its bends


def smoothed_paths(mission: Mission, paths: list[TimedPath], speed_mps: float) -> list[TimedPath]:
    """Return the paths with their corners rounded. `speed_mps` is the fastest member's."""
    settings = mission.packed_settings
    tick_s = _TICK * kept_separation_m(settings) / speed_mps
    ticks_s = tick_s * np.arange(max(path.times_s[-1, 0] for path in paths) / tick_s + 2)
    tracks_m = np.array([_track_m(path, ticks_s) for path in paths])
    smoothed = []
    for own, (points_m, times_s) in enumerate(paths):
        apart_m = _nearest_m(tracks_m, own, settings)
        spans_s = np.r_[0, times_s[:-1, 1]], np.r_[times_s[1:, 0], times_s[-1, 0]]
        spans = zip(*(np.searchsorted(ticks_s, own_s) for own_s in spans_s), strict=True)
        nearest_m = np.array([apart_m[max(first - 1, 0) : last + 1].min() for first, last in spans])
        # Both of a pair may move, so each has half of what they have to spare.
        slacks_m = (nearest_m - _LEAST_SPACING * kept_separation_m(settings)).clip(0) / 2
        slacks_m *= min(height_ratio(settings), 1.0)
        smoothed.append(TimedPath(_relaxed_m(points_m, slacks_m, mission.space, settings), times_s))
    return smoothed


def _track_m(path: TimedPath, ticks_s: Floats) -> Floats:
    """Return the (ticks, 3) positions along a path; NaN once the member has flown on."""
    times_s, points_m = path.times_s.ravel()[:-1], np.repeat(path.points_m, 2, axis=0)[:-1]
    track_m = np.column_stack([np.interp(ticks_s, times_s, axis) for axis in points_m.T])
    track_m[ticks_s > path.times_s[-1, 1]] = np.nan
    return track_m


@allocating_kernel
def _nearest_m(tracks_m: Floats, own: int, settings: Settings) -> Floats:
    nearest_m = np.full(tracks_m.shape[1], np.inf)
    for other in range(len(tracks_m)):
        for tick in range(tracks_m.shape[1] * (other != own)):
            gap = sub(vec(tracks_m[other, tick]), vec(tracks_m[own, tick]))
            if is_finite(gap):
                nearest_m[tick] = min(nearest_m[tick], separation_m(gap, settings))
    return nearest_m


@allocating_kernel
def _relaxed_m(given_m: Floats, slacks_m: Floats, space: Space, settings: Settings) -> Floats:
    points_m, margins_m, last = given_m.copy(), np.empty(len(given_m)), len(given_m) - 1
    for index in range(last + 1):
        margins_m[index] = kept_margin_m(
            space, vec(given_m[index]), settings.tracker.sight_margin_m
        )
    for _ in range(_ROUNDS):
        for index in range(1, last):
            a, here, b = vec(points_m[index - 1]), vec(points_m[index]), vec(points_m[index + 1])
            wanted = between(a, b, 0.5)
            if 1 < index < last - 1:
                outer = between(vec(points_m[index - 2]), vec(points_m[index + 2]), 0.5)
                wanted = add_scaled(wanted, sub(wanted, outer), (1.0 - _TENSION) / 3.0)
            given = vec(given_m[index])
            wanted = add(given, at_most(sub(wanted, given), slacks_m[index]))
            margin_m = min(margins_m[index - 1], margins_m[index], margins_m[index + 1])
            for share in (1.0, 0.3):
                moved = between(here, wanted, share)
                if is_flyable(space, a, moved, margin_m) and is_flyable(space, moved, b, margin_m):
                    store(points_m[index], moved)
                    break
    return points_m
