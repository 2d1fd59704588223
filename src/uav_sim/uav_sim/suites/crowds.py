"""Tasks in which many UAVs leave at once, into one another's way."""

import math

import numpy as np
from numpy.random import Generator

from uav_core.arrays import Floats
from uav_core.clearance import in_airspace
from uav_core.numeric.vectors import as_vec
from uav_sim.suites.gaps import is_in_gap
from uav_sim.suites.trips import TaskArea, Trip, first_found, heading

_RING_RADIUS_M = 100.0
_RING_LEVELS_APART_M = 10.0
_CANYON_FILE = 4  # UAVs from each end
_CANYON_SPACING_M = 15.0
CANYON_LEAD_M = 50.0  # from the canyon's middle to the first UAV
_CANYON_WALLS_M = (-15.0, 0.0, 15.0)  # where, along it, there must be walls on both sides
_DENSE_FLEET = 200
_DENSE_SIDE_M = 400.0
_DENSE_SHORTEST_TRIP_M = 100.0
_TRIES = 5000


def _straight_trips(area: TaskArea, lines_m: list[tuple[Floats, Floats]]) -> list[Trip] | None:
    if not all(area.is_open(*line_m) for line_m in lines_m):
        return None
    return [trip for line_m in lines_m if (trip := area.trip(*line_m))]


def ring(count: int, area: TaskArea, rng: Generator) -> list[Trip]:
    """Draw UAVs on a circle that each fly to the opposite point, as low as buildings allow."""

    def draw() -> list[Trip] | None:
        centre_m, first = area.spot(rng), rng.uniform(0, math.tau)
        spokes_m = [_RING_RADIUS_M * heading(first + math.tau * k / count) for k in range(count)]
        while area.height_m(centre_m) <= area.highest_m:
            lines_m = [(area.beside(centre_m, s), area.beside(centre_m, -s)) for s in spokes_m]
            if trips := _straight_trips(area, lines_m):
                return trips
            centre_m[2] += _RING_LEVELS_APART_M
        return None

    return first_found(draw, _TRIES, "200 m of open air below the ceiling")


def canyon(area: TaskArea, rng: Generator) -> list[Trip]:
    """Draw two lines of four UAVs that swap ends, along the middle of a gap between buildings."""
    places_m = CANYON_LEAD_M + _CANYON_SPACING_M * np.arange(_CANYON_FILE)
    gaps = (area.gaps[index] for index in rng.permutation(len(area.gaps)))

    def draw() -> list[Trip] | None:
        middle_m, along = next(gaps)
        points = (as_vec(middle_m + offset_m * along) for offset_m in _CANYON_WALLS_M)
        if not all(is_in_gap(area.space, point, as_vec(along)) for point in points):
            return None
        lines_m = [
            (area.beside(middle_m, start_m * way), area.beside(middle_m, -goal_m * way))
            for way in (-along, along)
            for start_m, goal_m in zip(places_m, places_m[::-1], strict=True)
        ]
        return _straight_trips(area, lines_m)

    wanted = "a straight street of 190 m with a canyon at most 30 m wide in its middle"
    return first_found(draw, len(area.gaps), wanted)


def dense(area: TaskArea, rng: Generator) -> list[Trip]:
    """Draw 200 UAVs that fly between random points of a 400 m square, among its buildings."""
    half_m = np.array([_DENSE_SIDE_M / 2, _DENSE_SIDE_M / 2, 0.0])
    apart_m = 1.5 * area.mission.settings.separation.hard_m
    trips: list[Trip] = []

    def square() -> Floats | None:
        centre_m = area.spot(rng)
        corners_m = (area.beside(centre_m, -half_m), area.beside(centre_m, half_m))
        is_inside = all(in_airspace(area.space, as_vec(corner), 0.0) for corner in corners_m)
        return centre_m if is_inside else None

    def trip() -> Trip | None:
        ends_m = centre_m + rng.uniform(-1, 1, (2, 3)) * half_m
        start_m, goal_m = map(area.at_height, ends_m, rng.uniform(*area.heights_m, 2).tolist())
        is_sound = (
            math.dist(start_m, goal_m) >= _DENSE_SHORTEST_TRIP_M
            and area.is_free(start_m)
            and area.is_free(goal_m)
            and area.is_apart(start_m, trips, apart_m)
        )
        return area.trip(start_m, goal_m) if is_sound else None

    wanted = "200 UAVs in a square of 400 m"
    centre_m = first_found(square, _TRIES, wanted)
    while len(trips) < _DENSE_FLEET:
        trips.append(first_found(trip, _TRIES, wanted))
    return trips
