"""Tasks in which one straight-flying intruder is aimed to hit a UAV."""

import math
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from uav_core.arrays import Floats
from uav_core.clearance import is_clear
from uav_core.mission.flights import Intruder
from uav_core.numeric.vectors import as_vec
from uav_sim.suites.crowds import CANYON_LEAD_M, canyon
from uav_sim.suites.trips import TaskArea, Trip, first_found, heading

_SPEEDS_MPS = (3.0, 15.0)
_AT_TOP_SPEED = 0.25  # of the intruders
_STEEPEST_RAD = math.radians(20)
_TRIP_M = (300.0, 600.0)
_OPEN_M = 30.0  # from the route to any building
_EARLIEST_HIT_S = 5.0
_TRIES = 20_000


def _aimed(area: TaskArea, trip: Trip, step: int, direction: Floats, rng: Generator) -> Trip:
    """Add an intruder that meets the UAV where it would be at this step, flying alone."""
    speed_mps = _SPEEDS_MPS[1] if rng.random() < _AT_TOP_SPEED else rng.uniform(*_SPEEDS_MPS)
    step_s, depart_s = area.mission.settings.world.step_s, trip.flight.depart_s
    hit_s = depart_s + step * step_s
    track = tuple(
        (time_s, *as_vec(trip.alone_m[step] + direction * speed_mps * (time_s - hit_s)))
        for time_s in (0.0, depart_s + 3.0 * len(trip.alone_m) * step_s)
    )
    intruder = Intruder(id=f"intruder {trip.flight.id}".strip(), track=track)
    return replace(trip, intruders=(intruder,))


def aimed_from_any_side(area: TaskArea, trip: Trip, rng: Generator) -> Trip:
    """Add an intruder that may come from any side, at any point of the trip."""
    steps, slope = len(trip.alone_m), rng.uniform(-_STEEPEST_RAD, _STEEPEST_RAD)
    first = min(round(_EARLIEST_HIT_S / area.mission.settings.world.step_s), steps // 2)
    direction = heading(rng.uniform(0, math.tau)) * math.cos(slope) + [0, 0, math.sin(slope)]
    return _aimed(area, trip, int(rng.integers(first, steps)), direction, rng)


def in_open_air(area: TaskArea, rng: Generator) -> list[Trip]:
    """Draw a trip in open air, with an intruder."""

    def draw() -> Trip | None:
        start_m = area.at_height(area.spot(rng), rng.uniform(area.lowest_m, area.highest_m))
        goal_m = area.beside(start_m, rng.uniform(*_TRIP_M) * heading(rng.uniform(0, math.tau)))
        is_open = is_clear(area.space, as_vec(start_m), as_vec(goal_m), _OPEN_M)
        return area.trip(start_m, goal_m) if is_open and area.is_open(start_m, goal_m) else None

    trip = first_found(draw, _TRIES, "300 m of open air, 30 m from every building")
    return [aimed_from_any_side(area, trip, rng)]


def in_canyon(area: TaskArea, rng: Generator) -> list[Trip]:
    """Draw a trip along a street canyon, whose intruder meets it head-on between the walls."""
    trip = canyon(area, rng)[3]  # the last of a line, which has the longest run-up
    start_m, goal_m = np.array([trip.flight.start.point_m, trip.flight.goal.point_m])
    backwards = (start_m - goal_m) / np.linalg.norm(start_m - goal_m)
    middle_m = goal_m + CANYON_LEAD_M * backwards
    step = int(np.linalg.norm(trip.alone_m - middle_m, axis=1).argmin())
    return [_aimed(area, trip, step, backwards, rng)]
