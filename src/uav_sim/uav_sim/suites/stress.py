"""Tasks in which two of five UAVs are timed to meet.

A pair counts only if it loses separation under the bare reference, and meets in the stated way.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from numpy.random import Generator
from scipy.spatial import KDTree

from uav_core.arrays import Floats
from uav_core.mission.flights import Place
from uav_core.numeric.vectors import as_vec
from uav_sim.engine.solo import fly_alone
from uav_sim.suites.gaps import is_in_gap
from uav_sim.suites.trips import TRIP_M, NoPlaceError, TaskArea, Trip, heading

FLEET = 5

_TRIES = 400
_SHORTEST_HALF_M = 60.0
_SETTLED_STEPS = 40  # a meeting lies at least this far from either end of both flights
_OPPOSED_RAD = math.radians(150)
_CROSSING_RAD = (math.radians(45), math.radians(135))
_KEPT_STEPS = (-80, 65)  # of a flight that is cut down to its meeting

DrawPair = Callable[[TaskArea, Generator], "Meeting"]


def among_others(draw_pair: DrawPair, area: TaskArea, rng: Generator) -> list[Trip]:
    """Draw five trips: a pair that meets, and three at random."""
    return area.random_trips(rng, FLEET, draw_pair(area, rng).trips)


def meeting_only(draw_pair: DrawPair, area: TaskArea, rng: Generator) -> list[Trip]:
    """Draw a pair that meets, and keep only the parts of their routes around the meeting."""
    meeting = draw_pair(area, rng)
    first, second = (_cut(area, trip, meeting.point_m) for trip in meeting.trips)
    return Meeting(area, first, second, _step_nearest_to(first, meeting.point_m)).trips


def _cut(area: TaskArea, trip: Trip, point_m: Floats) -> Trip:
    flown_m = np.linalg.norm(np.diff(trip.alone_m, axis=0), axis=1).cumsum()
    step = _step_nearest_to(trip, point_m)
    route = trip.route
    first_m, last_m = flown_m.take(step + np.array(_KEPT_STEPS), mode="clip")
    inner_m = route.points_m[(route.arcs_m > first_m) & (route.arcs_m < last_m)]
    start_m, goal_m = route.points_at_m([first_m, last_m])
    route = replace(route, points_m=np.vstack([start_m, inner_m, goal_m]))
    ends = {"start": Place(point_m=as_vec(start_m)), "goal": Place(point_m=as_vec(goal_m))}
    flight = trip.flight.model_copy(update=ends)
    return Trip(flight, route, fly_alone(area.mission, flight, route))


def _step_nearest_to(trip: Trip, point_m: Floats) -> int:
    return int(np.linalg.norm(trip.alone_m - point_m, axis=1).argmin())


def head_on(area: TaskArea, rng: Generator) -> "Meeting":
    """Draw two trips that share a route in opposite directions, and meet in a gap."""
    for shrink in _shrinking(bool(area.gaps)):
        gap = area.gaps[rng.integers(len(area.gaps))]
        bearing = math.atan2(gap.direction[1], gap.direction[0]) + math.pi * rng.integers(2)
        ends_m = _ends_around(area, rng, gap.middle_m, bearing, shrink)
        if not ends_m or not (out := area.trip(*ends_m)):
            continue
        steps = _steps_in_gaps(area, out)
        if not steps or not (back := area.trip(*ends_m[::-1])):
            continue
        for step in rng.permutation(steps)[:20]:
            meeting = Meeting(area, out, back, step)
            if meeting.is_loss and meeting.angle_rad >= _OPPOSED_RAD and meeting.is_in_gap():
                return meeting
    raise NoPlaceError("a gap at most 30 m wide between buildings, which two routes share")


def crossing(area: TaskArea, rng: Generator) -> "Meeting":
    """Draw two trips that meet as their routes cross at 45 to 135 degrees."""
    for attempt, shrink in enumerate(_shrinking(True)):
        if attempt % 8 == 0:
            first = area.random_trip(rng)
        if len(first.alone_m) <= 2 * _SETTLED_STEPS:
            continue
        step = rng.integers(_SETTLED_STEPS, len(first.alone_m) - _SETTLED_STEPS)
        east_m, north_m, _ = first.alone_m[step + 1] - first.alone_m[step]
        turn_rad = rng.choice((-1, 1)) * rng.uniform(math.pi / 3, 2 * math.pi / 3)
        bearing = math.atan2(north_m, east_m) + turn_rad
        ends_m = _ends_around(area, rng, first.alone_m[step], bearing, shrink)
        second = ends_m and area.trip(*ends_m)
        if second and len(second.alone_m) > 2 * _SETTLED_STEPS:
            meeting = Meeting(area, first, second, _nearest_step(first, second))
            if meeting.is_loss and _CROSSING_RAD[0] <= meeting.angle_rad <= _CROSSING_RAD[1]:
                return meeting
    raise NoPlaceError("two routes that cross")


def _shrinking(is_possible: bool) -> Iterator[float]:
    """Yield a factor for each try's length. Long trips may avoid the spot; short ones cannot."""
    return (0.97**attempt for attempt in range(_TRIES * is_possible))


def _ends_around(
    area: TaskArea, rng: Generator, middle_m: Floats, bearing: float, shrink: float
) -> tuple[Floats, Floats] | None:
    """Draw a free start and goal, as high as a point, on either side of it."""
    ends_m = []
    for sign in (-1, 1):
        for _ in range(20):
            half_m = max(rng.uniform(*TRIP_M) / 2 * shrink, _SHORTEST_HALF_M * rng.uniform(1, 2))
            end_m = area.beside(middle_m, sign * half_m * heading(bearing + rng.normal(0, 0.05)))
            if area.is_free(end_m):
                ends_m.append(end_m)
                break
    return (ends_m[0], ends_m[1]) if len(ends_m) == 2 else None


def _steps_in_gaps(area: TaskArea, trip: Trip) -> list[int]:
    track_m = trip.alone_m
    return [
        step
        for step in range(_SETTLED_STEPS, len(track_m) - _SETTLED_STEPS, 4)
        if is_in_gap(area.space, as_vec(track_m[step]), as_vec(track_m[step + 1] - track_m[step]))
    ]


def _nearest_step(trip: Trip, other: Trip) -> int:
    """Return the step at which a trip comes nearest to the middle part of another."""
    middle = slice(_SETTLED_STEPS, -_SETTLED_STEPS)
    return _SETTLED_STEPS + int(
        KDTree(other.alone_m[middle]).query(trip.alone_m[middle])[0].argmin()
    )


class Meeting:
    """Two trips, with one delayed so that both reach the first's position at `step` together."""

    def __init__(self, area: TaskArea, first: Trip, second: Trip, step: int) -> None:
        self._area, settings = area, area.mission.settings
        self.point_m = first.alone_m[step]
        second_step = _step_nearest_to(second, self.point_m)
        leads = (max(step - second_step, 0), max(second_step - step, 0))
        self.trips = [
            first.delayed(leads[1] * settings.world.step_s),
            second.delayed(leads[0] * settings.world.step_s),
        ]
        tracks_m = first.alone_m[leads[0] :], second.alone_m[leads[1] :]
        both_m = np.array([track_m[: min(map(len, tracks_m))] for track_m in tracks_m])
        is_lost = np.linalg.norm(both_m[0] - both_m[1], axis=1) < settings.separation.hard_m
        lost_step = int(is_lost.argmax())
        self.is_loss = lost_step >= _SETTLED_STEPS // 2
        self._points_m = both_m[:, lost_step]
        self._moves_m = self._points_m - both_m[:, lost_step - 1]
        bearings = np.arctan2(self._moves_m[:, 1], self._moves_m[:, 0])
        self.angle_rad = abs(math.remainder(bearings[0] - bearings[1], math.tau))

    def is_in_gap(self) -> bool:
        """Tell whether both UAVs are between buildings when they lose separation."""
        top_m = self._points_m[:, 2].max()
        return all(
            is_in_gap(self._area.space, (x, y, top_m), as_vec(move_m))
            for (x, y, _), move_m in zip(self._points_m, self._moves_m, strict=True)
        )
