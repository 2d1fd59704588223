"""Scheduled flights in 3D: the arena at twice its size, in a district of a real city."""

import math
from dataclasses import replace

from numpy.random import Generator

from uav_core.arrays import Floats
from uav_core.clearance import is_clear
from uav_core.numeric.vectors import as_vec
from uav_sim.suites import arena
from uav_sim.suites.intrusions import aimed_from_any_side
from uav_sim.suites.trips import NoPlaceError, TaskArea, Trip, first_found

SETTINGS = {
    "world.step_s": 0.5,
    "world.max_steps": 160,
    "vehicle.max_speed_mps": 10,
    "disturbance.delay_s": 0.5,
    "disturbance.message_loss": 0.1,
    "coordination.enabled": False,  # the controller alone must sort out who goes first
    # The paper's field, for lengths that are twice its own.
    "field.near_gain": 7.5,
    "field.middle_gain": 5,
    "field.far_gain": 4,
    "field.near_m": 20,
    "field.middle_m": 60,
    "field.influence_m": 16,
    "field.repulsion": 12,
    "marl.plain_gain": 5,
    "field.arrival": 300,  # at the paper's 100, a critic can hardly tell arriving from circling
}
FLEET, INTRUDERS = 10, 2

_SIDE_M = 2 * arena.SIDE_M
_HEIGHTS_APART_M = 20.0  # at most, so that the flights are in one another's way
_SHORTEST_TRIP_M, _LONGEST_ROUTE_M = 120.0, 350.0
_ENDS_APART_M = 16.0
_TRIES = 300


def timetable(area: TaskArea, rng: Generator) -> list[Trip]:
    """Draw ten scheduled trips across one district, and aim an intruder at two of them.

    Every other trip has a building across its straight line.
    """
    wanted = f"ten trips among the buildings of a square of {_SIDE_M:g} m"
    trips = first_found(lambda: _trips_around(area, area.spot(rng), rng), _TRIES, wanted)
    for number in rng.choice(FLEET, INTRUDERS, replace=False):
        trips[number] = aimed_from_any_side(area, trips[number], rng)
    return trips


def _trips_around(area: TaskArea, centre_m: Floats, rng: Generator) -> list[Trip] | None:
    trips: list[Trip] = []
    lowest_m = max(area.height_m(centre_m) - _HEIGHTS_APART_M / 2, area.lowest_m)
    heights_m = lowest_m, min(lowest_m + _HEIGHTS_APART_M, area.highest_m)

    def draw() -> Trip | None:
        ends_m = centre_m[:2] + rng.uniform(-_SIDE_M / 2, _SIDE_M / 2, (2, 2))
        if math.dist(*ends_m) < _SHORTEST_TRIP_M:
            return None
        start_m, goal_m = map(area.at_height, ends_m, rng.uniform(*heights_m, 2).tolist())
        is_sound = (
            area.is_free(start_m)
            and area.is_free(goal_m)
            and area.is_apart(start_m, trips, _ENDS_APART_M)
            and (len(trips) % 2 or not is_clear(area.space, as_vec(start_m), as_vec(goal_m), 0.0))
        )
        trip = area.trip(start_m, goal_m) if is_sound else None
        return trip if trip and 0 < trip.route.length_m <= _LONGEST_ROUTE_M else None

    while len(trips) < FLEET:
        try:
            trip = first_found(draw, _TRIES, "")
        except NoPlaceError:
            return None
        flight = trip.flight.model_copy(update={"id": f"uav{len(trips) + 1}"})
        flight = arena.scheduled(flight, len(trips), FLEET, trip.route.length_m)
        trips.append(replace(trip, flight=flight))
    return trips
