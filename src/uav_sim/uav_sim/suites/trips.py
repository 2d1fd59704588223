"""Random trips through a city, from which every task is made."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import numpy as np
import shapely
from numpy.random import Generator

from uav_core.arrays import Floats
from uav_core.city.model import BUILDING
from uav_core.clearance import (
    in_airspace,
    is_clear,
    is_clear_over_ground,
    moved_inside,
    over_ground,
    room_m,
    with_height,
)
from uav_core.mission.flights import Flight, Intruder, Place
from uav_core.mission.model import Mission
from uav_core.mission.routes import Code, Route
from uav_core.numeric.vectors import as_vec
from uav_core.support.errors import InputError
from uav_planner.planner import Planner, RouteRequest
from uav_sim.engine.solo import fly_alone
from uav_sim.suites.gaps import Gap, find_gaps

Found = TypeVar("Found")

TRIP_M = (500.0, 1500.0)
_NEAR_BUILDINGS_M = 150.0
_MOST_DRAWS = 30_000


class NoPlaceError(InputError):
    """The city has no place for a task. The text says what was looked for."""


@dataclass(frozen=True)
class Trip:
    """A flight with its planned route, and the track that it flies with no other traffic."""

    flight: Flight
    route: Route
    alone_m: Floats  # (steps, 3), its position at each step when it flies alone
    intruders: tuple[Intruder, ...] = ()  # that are aimed at it

    def delayed(self, depart_s: float) -> "Trip":
        """Return the same trip, departing at this time."""
        return replace(self, flight=self.flight.model_copy(update={"depart_s": depart_s}))


def first_found(draw: Callable[[], Found | None], tries: int, wanted: str) -> Found:
    """Return the first draw that is not None. If all tries fail, raise NoPlaceError(wanted)."""
    for _ in range(tries):
        if (found := draw()) is not None:
            return found
    raise NoPlaceError(wanted)


def heading(bearing: float) -> Floats:
    """Return the level unit vector, (3,), at an angle in radians anticlockwise from east."""
    return np.array([math.cos(bearing), math.sin(bearing), 0.0])


class TaskArea:
    """A city's airspace, with ways to draw points and plan trips in it.

    Points are (3,), in metres, in the map frame.
    """

    def __init__(self, mission: Mission, planner: Planner) -> None:
        self.mission, self.space, self.planner = mission, mission.space, planner
        self.clearance_m = mission.settings.planner.clearance_m
        city = mission.city
        city = city.only(np.flatnonzero([city.kind(n) == BUILDING for n in range(len(city))]))
        self._centres_m = shapely.get_coordinates(shapely.centroid(city.outlines_m))
        # Low enough to meet walls: up to the height that a quarter of the buildings exceed.
        airspace = mission.settings.airspace
        inset_m = min(5.0, (airspace.ceiling_m - airspace.floor_m) / 2)
        self.lowest_m, self.highest_m = airspace.floor_m + inset_m, airspace.ceiling_m - inset_m
        tall_m = float(np.quantile(city.heights_m, 0.75)) if len(city) else 0.0
        self.heights_m = (self.lowest_m, min(max(tall_m, self.lowest_m + 10.0), self.highest_m))

    @cached_property
    def gaps(self) -> list[Gap]:
        """The narrow gaps between buildings, at the heights at which tasks fly."""
        return find_gaps(self.space, self.heights_m, self.clearance_m)

    def spot(self, rng: Generator) -> Floats:
        """Draw a point among the buildings, which may be inside one."""
        centre_m = self._centres_m[rng.integers(len(self._centres_m))]
        offset_m = rng.uniform(-_NEAR_BUILDINGS_M, _NEAR_BUILDINGS_M, 2) / 2
        return self.at_height(centre_m + offset_m, rng.uniform(*self.heights_m))

    def height_m(self, point_m: Floats) -> float:
        """Return a point's height above the ground."""
        return with_height(self.space, as_vec(point_m))[2]

    def at_height(self, point_m: Floats, height_m: float) -> Floats:
        """Return the point with the same x and y that is so high above the ground."""
        return np.array(over_ground(self.space, (float(point_m[0]), float(point_m[1]), height_m)))

    def beside(self, point_m: Floats, offset_m: Floats) -> Floats:
        """Move a point by a level offset, and keep its height above the ground."""
        return self.at_height(point_m + offset_m, self.height_m(point_m))

    def is_free(self, point_m: Floats) -> bool:
        """Tell whether a point is in the airspace, and has the planner's clearance around it."""
        point = as_vec(point_m)
        is_inside = in_airspace(self.space, point, 0.0)
        return is_inside and room_m(self.space, point, self.clearance_m) >= self.clearance_m

    def is_open(self, start_m: Floats, goal_m: Floats) -> bool:
        """Tell whether the planner's route between two points runs straight over the ground."""
        start, goal = (with_height(self.space, as_vec(end_m)) for end_m in (start_m, goal_m))
        is_clear_line = is_clear_over_ground(self.space, start, goal, self.clearance_m)
        return is_clear_line and self.is_free(start_m) and self.is_free(goal_m)

    def trip(self, start_m: Floats, goal_m: Floats) -> Trip | None:
        """Plan a trip between two points in the air, or return None if there is no path."""
        flight = Flight(
            id="",
            start=Place(point_m=moved_inside(self.planner.mission.space, as_vec(start_m))),
            goal=Place(point_m=as_vec(goal_m)),
            max_speed_mps=self.mission.settings.vehicle.max_speed_mps,
        )
        return self.planned(flight)

    def planned(self, flight: Flight) -> Trip | None:
        """Plan a flight's route and fly it alone. Return None if either end is walled in."""
        route = self.planner.route(*RouteRequest.of(self.planner.mission, flight))
        if route.code == Code.NO_PATH:
            return None
        return Trip(flight, route, fly_alone(self.mission, flight, route))

    def is_apart(self, start_m: Floats, trips: Sequence[Trip], apart_m: float) -> bool:
        """Tell whether a start is at least `apart_m` from the starts of all these trips."""
        start = as_vec(start_m)
        return all(math.dist(start, trip.flight.start.point_m) >= apart_m for trip in trips)

    def random_trip(self, rng: Generator, others: Sequence[Trip] = ()) -> Trip:
        """Draw a trip of 500 to 1,500 m that has a building across its straight line."""

        def draw() -> Trip | None:
            start_m = self.spot(rng)
            goal_m = start_m + rng.uniform(*TRIP_M) * heading(rng.uniform(0, math.tau))
            goal_m = self.at_height(goal_m, rng.uniform(*self.heights_m))
            under_goal = as_vec(self.at_height(goal_m, 0.0))
            is_sound = (
                self.is_free(goal_m)
                and self.is_free(start_m)
                and math.dist(start_m, goal_m) <= TRIP_M[1]
                and room_m(self.space, under_goal, _NEAR_BUILDINGS_M) < _NEAR_BUILDINGS_M
                and self.is_apart(start_m, others, self.mission.settings.separation.soft_m)
                and not is_clear(self.space, as_vec(start_m), as_vec(goal_m), 0.0)
            )
            return self.trip(start_m, goal_m) if is_sound else None

        return first_found(draw, _MOST_DRAWS, "a trip of 500 to 1,500 m with a building across it")

    def random_trips(self, rng: Generator, count: int, first: Sequence[Trip] = ()) -> list[Trip]:
        """Return `count` trips: those in `first`, then random ones."""
        trips = list(first)
        while len(trips) < count:
            trips.append(self.random_trip(rng, trips))
        return trips
