"""Answering a fleet's requests for routes, the same way on both engines."""

from collections.abc import Iterable

from uav_core.fleet.model import Fleet
from uav_core.mission.flights import Episode, Flight
from uav_core.mission.routes import Route, RouteKey, route_key
from uav_core.numeric.vectors import as_vec
from uav_core.vehicle.columns import cruise_speed_mps, goal_top
from uav_planner.leaving import leaving_route
from uav_planner.levels import raised_route
from uav_planner.planner import Planner, RouteRequest


def first_routes(planner: Planner, episodes: Iterable[Episode]) -> dict[RouteKey, Route]:
    """Plan each flight's route from its start (eq. 5). Flights with the same ends share one."""
    flights: dict[RouteKey, Flight] = {}
    for episode in episodes:
        added = {change.uav for change in episode.changes if change.flight}
        own = enumerate(episode.flights)
        flights |= {(episode.number, uav, 0): flight for uav, flight in own if uav not in added}
    ends_m = list(dict.fromkeys(map(request_for, flights.values())))
    by_ends = dict(zip(ends_m, planner.routes(ends_m), strict=True))
    return {key: on_its_level(planner, f, by_ends[request_for(f)]) for key, f in flights.items()}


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
            from_m, zones = as_vec(uav["replan_from_m"]), fleet.mission.spec.zones
            request = RouteRequest(from_m, goal_top(uav), cruise_speed_mps(uav))
            if uav["leaving_step"]:
                route = leaving_route(planner, zones, uav["leaving_step"], request)
            else:
                route = planner.with_zones(zones).route(*request)
            fleet.routes.routes[key] = route
    return len(fleet.routes.routes) > known
