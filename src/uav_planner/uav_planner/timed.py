"""Routes that respect the zones' hours: around a zone if it will be closed, and else through it."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from uav_core.mission.flights import FOREVER_S, Zone
from uav_core.mission.hours import (
    BEFORE_TAKE_OFF,
    IN_FLIGHT,
    Allowance,
    Trip,
    banned,
    next_closure,
    passages,
)
from uav_core.mission.routes import Code, Route
from uav_core.numeric.vectors import Vec
from uav_core.vehicle.wind import fastest_mps
from uav_planner.leaving import NOT_YET_STEP, leaving_route
from uav_planner.planner import Planner, RouteRequest
from uav_planner.vias import trip_route

Avoided = frozenset[int]  # indices into the mission's `timed_zones`


class Leaving(NamedTuple):
    """A UAV's `leaving_step`, and the fleet's `closed_timed`, to which that step refers."""

    step: int
    closed: Mapping[int, Zone]


class TimedRouter:
    """Plans routes for a given time. With no zone that has hours, they are the planner's own."""

    def __init__(self, planner: Planner, zones: tuple[Zone, ...]) -> None:
        """`zones` are closed whatever the time."""
        self._planner, self._zones = planner, zones
        self._timed = planner.mission.spec.timed_zones
        self._routes: dict[tuple[Avoided, RouteRequest, tuple[Vec, ...]], Route] = {}

    def before_take_offs(self, flights: Sequence[tuple[RouteRequest, Trip, float]]) -> list[Route]:
        """Return `before_take_off` for each flight. Those with the same ends share a search."""
        groups: dict[Avoided, dict[RouteRequest, None]] = defaultdict(dict)
        for request, trip, from_s in flights:
            if not trip.via_m:
                groups[self._closed_throughout(request, trip, from_s)][request] = None
        for avoided, requests in groups.items():
            routes = self._planner_around(avoided).routes(list(requests))
            self._routes.update(zip(((avoided, r, ()) for r in requests), routes, strict=True))
        # In order of time, neighbours need the same few planners.
        order = sorted(range(len(flights)), key=lambda index: flights[index][2])
        planned = {index: self.before_take_off(*flights[index]) for index in order}
        return [planned[index] for index in range(len(flights))]

    def before_take_off(self, request: RouteRequest, trip: Trip, from_s: float) -> Route:
        """Return a route for the earliest take-off from a time on.

        That is later if its start or goal is closed, or if no way leads around a closed zone.
        """

        def plan(avoided: Avoided) -> Route:
            if (key := (avoided, request, trip.via_m)) not in self._routes:
                self._routes[key] = trip_route(self._planner_around(avoided), request, trip)
            return self._routes[key]

        while True:
            closed = self._closed_throughout(request, trip, from_s)
            route, in_the_way = self._around(plan, closed, trip, BEFORE_TAKE_OFF, from_s)
            if not in_the_way:
                return route
            if (direct := plan(frozenset())).code != Code.OK:
                return direct
            found = passages(self._planner.mission, direct, trip)
            at_ends = in_the_way & {p.zone for p in found if p.holds_start or p.holds_goal}
            openings = [(next_closure(self._timed[n], from_s)[1], n) for n in at_ends or in_the_way]
            from_s, zone = max(openings) if at_ends else min(openings)
            if from_s >= FOREVER_S:
                name = self._timed[zone].name
                return Route(Code.NO_PATH, f"The no-fly zone '{name}' does not open again.")

    def in_flight(
        self, request: RouteRequest, trip: Trip, time_s: float, avoided: Avoided, leaving: Leaving
    ) -> tuple[Route, tuple[Zone, ...]]:
        """Return a route from a point in the air that also keeps out of the `avoided` zones.

        Return too all the zones that it was planned around.
        """

        def zones_with(timed: Avoided) -> tuple[Zone, ...]:
            not_yet = {"since_step": NOT_YET_STEP}
            own = (
                leaving.closed.get(n) or self._timed[n].model_copy(update=not_yet) for n in timed
            )
            return tuple(sorted((*self._zones, *own), key=lambda zone: zone.since_step))

        def plan(timed: Avoided) -> Route:
            step = leaving.step or NOT_YET_STEP
            return leaving_route(self._planner, zones_with(timed), step, request, trip)

        avoided |= self._closed_throughout(request, trip, time_s)
        route, in_the_way = self._around(plan, avoided, trip, IN_FLIGHT, time_s)
        return route, zones_with(avoided | in_the_way)

    def _around(
        self,
        plan: Callable[[Avoided], Route],
        avoided: Avoided,
        trip: Trip,
        allowance: Allowance,
        time_s: float,
    ) -> tuple[Route, Avoided]:
        """Avoid more zones until the route meets none closed. Return it, and any that bar it."""
        mission = self._planner.mission
        while (route := plan(avoided)).code == Code.OK:
            met = banned(mission, passages(mission, route, trip), allowance, time_s)
            if (zones := frozenset(passage.zone for passage in met)) <= avoided:
                return route, zones
            avoided |= zones
        return route, avoided

    def _closed_throughout(self, request: RouteRequest, trip: Trip, from_s: float) -> Avoided:
        """Return the zones that stay closed for as long as the flight takes at the least."""
        speed_mps = fastest_mps(trip.speed_mps, self._planner.mission.packed_settings)
        until_s = from_s + math.dist(request.start_m, request.goal_m) / speed_mps
        closures = enumerate(next_closure(zone, until_s) for zone in self._timed)
        return frozenset(index for index, (closes_s, _) in closures if closes_s <= from_s)

    def _planner_around(self, avoided: Avoided) -> Planner:
        return self._planner.with_zones((*self._zones, *(self._timed[n] for n in sorted(avoided))))
