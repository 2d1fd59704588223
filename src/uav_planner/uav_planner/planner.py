"""The route planner: it finds a path, lays it over the terrain and rounds its corners."""

import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from queue import SimpleQueue
from typing import NamedTuple

import numpy as np

from uav_core.arrays import Floats, Record
from uav_core.clearance import with_height, with_own_scratch
from uav_core.mission.clearings import with_clearings
from uav_core.mission.flights import Flight, Place, Zone
from uav_core.mission.model import Mission
from uav_core.mission.places import OutsideError, PlaceError, locate
from uav_core.mission.routes import NEARLY, Code, Route
from uav_core.numeric.vectors import Vec, sub
from uav_core.support import interrupts
from uav_core.support.cores import usable_cores
from uav_core.vehicle.motion import weakest_accel_mps2
from uav_core.vehicle.wind import ground_speed_mps, wind_at_mps
from uav_planner.cruise import climbed, cruise_height_m, cut_near_walls, with_ramps
from uav_planner.draping import draped
from uav_planner.paths import Pathfinder
from uav_planner.paths import route_through as route_through
from uav_planner.paths import without_repeats as without_repeats
from uav_planner.rounding import Turning, rounded

_WIDE_DETOUR = 1.2
_MOST_THREADS = 4  # each has a grid of its own
_ROUTES_A_THREAD = 16  # fewer would not pay for that grid


class RouteRequest(NamedTuple):
    """The arguments of `Planner.route`."""

    start_m: Vec
    goal_m: Vec
    cruise_mps: float
    accel_mps2: float

    @classmethod
    def of(cls, mission: Mission, flight: Flight) -> "RouteRequest":
        """Ask for a flight's first route."""
        return cls.between(
            flight.start, flight.goal, flight.max_speed_mps, mission.limits_of(flight)
        )

    @classmethod
    def between(cls, start: Place, goal: Place, speed_mps: float, limits: Record) -> "RouteRequest":
        """Ask for a route between two places. One with a take-off or landing column cruises."""
        cruise_mps = speed_mps * bool(start.column_m or goal.column_m)
        return cls(start.top_m, goal.top_m, cruise_mps, weakest_accel_mps2(limits))


class Planner:
    """Plans routes around a mission's buildings and no-fly zones.

    Its answers depend on the mission and the two points alone, never on earlier questions.
    """

    def __init__(self, mission: Mission) -> None:
        self._given_mission, mission = mission, mission.onboard
        # Other threads run while it searches, so it shares no scratch array.
        self._mission, self._space = mission, with_own_scratch(mission.space)
        self._settings = mission.settings.planner
        self._paths = Pathfinder(mission, self._space)
        self._clearance_m = self._paths.grids.clearance_m(1.0)
        self._scale = mission.settings.world.length_scale
        self.search = self._paths.grids.search
        self._with_zones: dict[tuple[Zone, ...], Planner] = {}

    @property
    def mission(self) -> Mission:
        """The onboard mission that it plans in, which has the margins for disturbances."""
        return self._mission

    def with_zones(self, zones: tuple[Zone, ...]) -> "Planner":
        """Return a planner for the same city with other zones."""
        if zones is self._mission.spec.zones or zones == self._mission.spec.zones:
            return self
        if zones not in self._with_zones:
            # Each has a grid, so few are kept.
            self._with_zones = dict(list(self._with_zones.items())[-1:])
            self._with_zones[zones] = Planner(self._mission.but(zones=zones))
        return self._with_zones[zones]

    def plan(self, start_m: Vec, goal_m: Vec) -> Route:
        """Check a start and a goal, and return the route between them, columns included.

        The two are taken to be clear of trees and of a crane's guessed reach.
        """
        cleared = with_clearings(self._given_mission, [start_m, goal_m])
        planner = self if cleared is self._given_mission else Planner(cleared)
        return planner._plan(start_m, goal_m)

    def _plan(self, start_m: Vec, goal_m: Vec) -> Route:
        places: list[Place] = []
        for name, point_m, blocked in (
            ("start", start_m, Code.START_BLOCKED),
            ("goal", goal_m, Code.GOAL_BLOCKED),
        ):
            try:
                places.append(locate(self._mission, point_m))
            except PlaceError as error:
                code = Code.OUTSIDE_AIRSPACE if isinstance(error, OutsideError) else blocked
                return Route(code, f"The {name} {error}.")
        (start, goal), mission = places, self._mission
        speed_mps = mission.settings.vehicle.max_speed_mps
        route = self.route(*RouteRequest.between(start, goal, speed_mps, mission.limits))
        has_columns = route.code == Code.OK and (start.column_m or goal.column_m)
        return route_through(route.with_columns(start, goal)) if has_columns else route

    def route(
        self, start_m: Vec, goal_m: Vec, cruise_mps: float = 0.0, accel_mps2: float = 0.0
    ) -> Route:
        """Return the route between two free points in the airspace, or why there is none.

        It keeps to their heights above the ground. Given the top speed of a flight that takes off
        or lands, it climbs to `airspace.cruise_m` instead, and keeps further from walls. Its
        corners suit `accel_mps2`, or else the settings' vehicle, and any tailwind.
        """
        if cruise_mps and self._mission.settings.wind.speed_mps:
            cruise_mps = max(cruise_mps, self._over_ground_mps(sub(goal_m, start_m), cruise_mps))
        start, goal = with_height(self._space, start_m), with_height(self._space, goal_m)
        path = (
            self._cruise(start, goal, cruise_mps) if cruise_mps else self._paths.path(start, goal)
        )
        if path.code != Code.OK:
            return path
        gap_m = self._settings.gap_s * cruise_mps
        points_m = draped(self._space, path.points_m, max(self._clearance_m, gap_m), self._scale)
        if self._settings.round_corners and len(points_m) > 2:
            points_m = self._rounded(points_m, cruise_mps, accel_mps2, NEARLY * gap_m)
        points_m[[0, -1]] = start_m, goal_m  # exactly, since columns are told by them
        if gap_m:
            points_m = cut_near_walls(self._space, points_m, NEARLY * gap_m, self._scale)
        return route_through(points_m)

    def _over_ground_mps(self, way_m: Vec, airspeed_mps: float) -> float:
        settings = self._mission.packed_settings
        wind_mps = wind_at_mps(self._mission.settings.airspace.cruise_m, settings)
        return ground_speed_mps(way_m, airspeed_mps, wind_mps, settings)

    def _rounded(
        self, points_m: Floats, cruise_mps: float, accel_mps2: float, gap_m: float
    ) -> Floats:
        """Round the corners. An arc that came within the gap of a wall would be flown slowly."""
        settings, clearance_m = self._mission.settings, self._clearance_m
        vehicle, share = settings.vehicle, settings.tracker.turning_share
        turning = Turning(
            float(cruise_mps or vehicle.max_speed_mps),
            share * (accel_mps2 or min(vehicle.max_accel_mps2, vehicle.max_vertical_accel_mps2)),
            settings.steering.look_ahead_s,
        )
        gaps_m = [own for own in (gap_m, (gap_m + clearance_m) / 2) if own > clearance_m]
        margins_m = np.array([*gaps_m, clearance_m, self._paths.grids.clearance_m(0.5)])
        return without_repeats(
            rounded(self._space, np.ascontiguousarray(points_m), margins_m, turning)
        )

    def _cruise(self, start: Vec, goal: Vec, speed_mps: float) -> Route:
        """Find a path at the cruising height, and on a wider way if that is not much longer."""
        height_m, paths = cruise_height_m(self._mission.settings, start, goal), self._paths
        first, last = (
            climbed(self._space, end, height_m, self._clearance_m, self._scale)
            for end in (start, goal)
        )
        scale = math.ceil(self._settings.gap_s * speed_mps / self._settings.clearance_m)
        path = paths.wide_path(first, last, scale) if scale > 1 else Route(Code.NO_PATH, "")
        if path.code != Code.OK or path.length_m > _WIDE_DETOUR * math.dist(first, last):
            narrow = paths.path(first, last)
            if path.code != Code.OK or 0 < _WIDE_DETOUR * narrow.length_m < path.length_m:
                path = narrow
        if path.code != Code.OK:
            return paths.path(start, goal) if path.code == Code.NO_PATH else path
        points_m = with_ramps(self._space, start, path.points_m, goal, self._clearance_m)
        return route_through(without_repeats(points_m))

    def routes(self, ends_m: Sequence[RouteRequest]) -> list[Route]:
        """Return `route` for each pair of points. Many are planned on several cores."""
        threads = min(usable_cores(), _MOST_THREADS, len(ends_m) // _ROUTES_A_THREAD)
        idle: SimpleQueue[Planner] = SimpleQueue()
        for planner in (self, *(Planner(self._mission) for _ in range(threads - 1))):
            idle.put(planner)

        def planned(first: int) -> list[Route]:
            planner = idle.get()
            try:
                return list(map(planner._route_or_stop, ends_m[first : first + _ROUTES_A_THREAD]))
            finally:
                idle.put(planner)

        if threads < 2:
            return list(map(self._route_or_stop, ends_m))
        with ThreadPoolExecutor(threads) as pool:
            return list(chain(*pool.map(planned, range(0, len(ends_m), _ROUTES_A_THREAD))))

    def _route_or_stop(self, ends_m: RouteRequest) -> Route:
        interrupts.check()
        return self.route(*ends_m)
