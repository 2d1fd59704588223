"""Answering a fleet's requests for routes, the same way on both engines."""

from collections.abc import Iterable

from uav_core.fleet.model import Fleet
from uav_core.mission.flights import Episode, Flight
from uav_core.mission.hours import Trip, next_closure, route_time_s
from uav_core.mission.routes import Route, RouteKey, route_key
from uav_core.numeric.vectors import as_vec
from uav_core.vehicle.columns import cruise_speed_mps, goal_top
from uav_core.vehicle.phases import PENDING
from uav_planner.levels import raised_route
from uav_planner.planner import Planner, RouteRequest
from uav_planner.timed import Leaving, TimedRouter


def first_routes(planner: Planner, episodes: Iterable[Episode]) -> dict[RouteKey, Route]:
    """Plan each flight's route from its start (eq. 5). Flights with the same ends share one."""
    flights: dict[RouteKey, Flight] = {}
    for episode in episodes:
        added = {change.uav for change in episode.changes if change.flight}
        own = enumerate(episode.flights)
        flights |= {(episode.number, uav, 0): flight for uav, flight in own if uav not in added}
    router = TimedRouter(planner, planner.mission.spec.zones)
    routes = router.before_take_offs(
        [(request_for(f), Trip.of(f), max(f.depart_s, f.routed_for_s)) for f in flights.values()]
    )
    planned = zip(flights.items(), routes, strict=True)
    return {key: on_its_level(planner, flight, route) for (key, flight), route in planned}


def request_for(flight: Flight) -> RouteRequest:
    """Return what to ask the planner for a flight's first route."""
    return RouteRequest.between(flight.start, flight.goal, flight.max_speed_mps)


def on_its_level(planner: Planner, flight: Flight, route: Route) -> Route:
    """Return a route raised to its flight's planned level, or unchanged if it cannot be."""
    return raised_route(planner.mission, route, flight.level_m) or route


def answer_requests(planner: Planner, fleet: Fleet) -> bool:
    """Plan the routes that UAVs in flight have asked for. Tell whether there were any."""
    known = len(fleet.routes.routes)
    for row in fleet.asking_rows():
        uav = fleet.uavs[row]
        key = route_key(uav, "asked_revision")
        if key not in fleet.routes.routes:
            fleet.routes.routes[key] = _answer(planner, fleet, row)
    return len(fleet.routes.routes) > known


def _answer(planner: Planner, fleet: Fleet, row: int) -> Route:
    uav, spec = fleet.uavs[row], fleet.mission.spec
    request = RouteRequest(as_vec(uav["replan_from_m"]), goal_top(uav), cruise_speed_mps(uav))
    router = TimedRouter(planner, tuple(zone for zone in spec.zones if not zone.closed_s))
    step_s, trip = spec.settings.world.step_s, Trip.of_uav(uav)
    from_s = route_time_s(uav, int(uav["route_due_step"]), step_s)
    if PENDING[uav["phase"]]:
        return router.before_take_off(request, trip, from_s)
    diverted = {
        index
        for change in fleet.changes
        if change.kind == "divert" and change.uav == row
        for index in change.timed
        if next_closure(spec.timed_zones[index], change.step * step_s)[1] > from_s
    }
    leaving = Leaving(int(uav["leaving_step"]), fleet.closed_timed)
    return router.in_flight(request, trip, from_s, frozenset(diverted), leaving)
