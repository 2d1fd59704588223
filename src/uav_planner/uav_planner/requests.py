"""Answering a fleet's requests for routes, the same way on both engines."""

from collections.abc import Iterable

from uav_core.fleet.model import Fleet
from uav_core.mission.flights import Episode, Flight
from uav_core.mission.routes import Route, RouteKey, route_key
from uav_core.numeric.vectors import Vec, as_vec
from uav_core.vehicle.columns import goal_top
from uav_planner.leaving import leaving_route
from uav_planner.levels import raised_route
from uav_planner.planner import Planner


def first_routes(planner: Planner, episodes: Iterable[Episode]) -> dict[RouteKey, Route]:
    """Plan each flight's route from its start (eq. 5). Flights with the same ends share one."""
    flights: dict[RouteKey, Flight] = {}
    for episode in episodes:
        added = {change.uav for change in episode.changes if change.flight}
        own = enumerate(episode.flights)
        flights |= {(episode.number, uav, 0): flight for uav, flight in own if uav not in added}
    ends_m = list(dict.fromkeys(map(_ends_m, flights.values())))
    by_ends = dict(zip(ends_m, planner.routes(ends_m), strict=True))
    return {key: on_its_level(planner, f, by_ends[_ends_m(f)]) for key, f in flights.items()}


def _ends_m(flight: Flight) -> tuple[Vec, Vec]:
    return flight.start.top_m, flight.goal.top_m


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
            ends_m, zones = (as_vec(uav["replan_from_m"]), goal_top(uav)), fleet.mission.spec.zones
            if uav["leaving_step"]:
                fleet.routes.routes[key] = leaving_route(
                    planner, zones, uav["leaving_step"], ends_m
                )
            else:
                fleet.routes.routes[key] = planner.with_zones(zones).route(*ends_m)
    return len(fleet.routes.routes) > known
