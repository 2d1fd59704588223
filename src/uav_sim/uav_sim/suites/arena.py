"""The APF-MADDPG paper's arena: scheduled flights between discs, at one height."""

import math

import numpy as np
import shapely
from numpy.random import Generator

from uav_core.arrays import Floats
from uav_core.city.frame import Frame
from uav_core.city.model import City
from uav_core.clearance import room_m
from uav_core.mission.flights import Flight, Place
from uav_core.mission.model import Mission, MissionSpec
from uav_core.numeric.vectors import Vec
from uav_core.scenario.shapes import circle, with_prisms
from uav_core.settings import Settings
from uav_core.support.errors import InputError
from uav_sim.suites.trips import TaskArea, Trip, first_found

SETTINGS = {
    "world.step_s": 0.5,
    "world.length_scale": 1,
    "world.arrival_m": 3,
    "world.max_steps": 120,
    "airspace.floor_m": 10,
    "airspace.ceiling_m": 10,
    "vehicle.max_speed_mps": 5,
    "vehicle.max_accel_mps2": 2.5,
    "vehicle.max_jerk_mps3": 0,
    "separation.collision_m": 2,
    "separation.hard_m": 3,
    "separation.soft_m": 5,
    "separation.wall_m": 1,
    "shield.wall_margin_m": 1.2,
    # For the controllers that follow a route.
    "planner.cell_m": 1,
    "planner.clearance_m": 2.5,
    "planner.proximity_m": 1,
    "tracker.sight_margin_m": 1.5,
    "orca.buffer_m": 1,
    "orca.wall_margin_m": 1.5,
}
PAPER_FLEETS = (5, 8, 10)
FLEETS = (*PAPER_FLEETS, 20, 40)
FLIGHT_S = 60.0  # the most that a UAV may take
SIDE_M = 100.0
DISCS = 6

_RADII_M = (3.0, 7.0)
_SHORTEST_TRIP_M = 60.0
_DEPARTURES_APART_S, _DEPARTURES_WITHIN_S = 2.0, 20.0
_DEADLINE_SHARE, _DEADLINE_SLACK_S = 1.2, 2.0  # of the straight line at top speed, and on top
_ROOM_M = 2.5  # between a vertiport and a disc, or the arena's edge
_MOST_DRAWS = 10_000


def empty_arena(settings: Settings, title: str) -> Mission:
    """Return a mission over a flat square of `SIDE_M`, with no discs and no flights."""
    if not settings.airspace.is_flat:
        raise InputError("the arena is flat: airspace.floor_m and airspace.ceiling_m must be equal")
    spec = MissionSpec(settings=settings, bounds_m=(0.0, 0.0, SIDE_M, SIDE_M), title=title)
    return Mission(spec, City.open_air(Frame(0.0, 0.0)))


def with_discs(arena: Mission, rng: Generator, count: int = DISCS) -> Mission:
    """Return the arena with round obstacles at random places. They may overlap."""
    if arena.settings.marl.fixed_discs:
        rng, count = np.random.default_rng(0), DISCS
    radii_m = rng.uniform(*_RADII_M, count)
    centres_m = rng.uniform(radii_m, SIDE_M - radii_m, (2, count)).T
    discs = [circle(c, r) for c, r in zip(shapely.points(centres_m), radii_m, strict=True)]
    names = [f"disc {number + 1}" for number in range(count)]
    heights_m = np.full(count, arena.settings.airspace.ceiling_m + 5.0)
    return Mission(arena.spec, with_prisms(arena.city, names, discs, heights_m, np.zeros(count)))


def for_fleet(count: int) -> dict[str, float]:
    """Return the settings that give each UAV of a larger fleet just its `FLIGHT_S`."""
    steps = (_DEPARTURES_WITHIN_S + FLIGHT_S) / SETTINGS["world.step_s"]
    longer = {"world.max_steps": round(steps), "world.longest_flight_s": FLIGHT_S}
    return {} if count in PAPER_FLEETS else longer


def scheduled(flight: Flight, number: int, count: int, way_m: float) -> Flight:
    """Give the flight with this number, of `count`, its departure, and a deadline for its way."""
    depart_s = number * min(_DEPARTURES_APART_S, _DEPARTURES_WITHIN_S / count)
    due_s = depart_s + _DEADLINE_SHARE * way_m / flight.max_speed_mps + _DEADLINE_SLACK_S
    return flight.model_copy(update={"depart_s": depart_s, "arrive_by_s": due_s})


def next_flight(arena: Mission, before: list[Flight], count: int, rng: Generator) -> Flight:
    """Draw the next of `count` flights. Starts keep the soft separation, and so do goals."""
    settings = arena.settings

    def is_free(point_m: Vec, others: list[Place]) -> bool:
        soft_m = settings.separation.soft_m
        is_apart = all(math.dist(point_m, other.point_m) >= soft_m for other in others)
        return is_apart and room_m(arena.space, point_m, _ROOM_M) >= _ROOM_M

    def draw() -> Flight | None:
        ends_m: Floats = rng.uniform(_ROOM_M, SIDE_M - _ROOM_M, (2, 2))
        start_m, goal_m = ((x, y, settings.airspace.floor_m) for x, y in ends_m.tolist())
        if not (
            math.dist(start_m, goal_m) > _SHORTEST_TRIP_M
            and is_free(start_m, [flight.start for flight in before])
            and is_free(goal_m, [flight.goal for flight in before])
        ):
            return None
        flight = Flight(
            id=f"uav{len(before) + 1}",
            start=Place(point_m=start_m),
            goal=Place(point_m=goal_m),
            max_speed_mps=settings.vehicle.max_speed_mps,
        )
        return scheduled(flight, len(before), count, math.dist(start_m, goal_m))

    return first_found(draw, _MOST_DRAWS, "starts and goals that keep the soft separation")


def timetable(count: int, area: TaskArea, rng: Generator) -> list[Trip]:
    """Draw flights until `count` of them have a way to their goals."""
    trips: list[Trip] = []

    def draw() -> Trip | None:
        return area.planned(next_flight(area.mission, [t.flight for t in trips], count, rng))

    while len(trips) < count:
        trips.append(first_found(draw, 100, "a way between the discs"))
    return trips
