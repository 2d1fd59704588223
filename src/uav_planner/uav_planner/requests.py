"""Answering a fleet's requests for routes, the same way on both engines."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from uav_core.arrays import Floats
from uav_core.fleet.model import Fleet
from uav_core.mission.flights import Episode, Flight
from uav_core.mission.hours import Trip
from uav_core.mission.routes import Code, Route, RouteKey, route_key
from uav_core.vehicle.columns import held_column
from uav_core.vehicle.phases import IN_COLUMN
from uav_core.vehicle.records import NOBODY
from uav_planner.coordination.groups import ordered_routes
from uav_planner.keep_outs import as_zones, keep_outs_for
from uav_planner.leaving import CUT_OFF
from uav_planner.levels import raised_route
from uav_planner.paths import route_through
from uav_planner.planner import Planner, RouteRequest
from uav_planner.rerouting import OBSTRUCTED, new_route
from uav_planner.staying import around_goals
from uav_planner.timed import TimedRouter


def first_routes(planner: Planner, episodes: Sequence[Episode]) -> dict[RouteKey, Route]:
    """Plan each flight's route from its start (eq. 5). Flights with the same ends share one."""
    flights: dict[RouteKey, Flight] = {}
    for episode in episodes:
        added = {change.uav for change in episode.changes if change.flight}
        own = enumerate(episode.flights)
        flights |= {(episode.number, uav, 0): flight for uav, flight in own if uav not in added}
    mission = planner.mission
    routes = TimedRouter(planner, mission.spec.zones).before_take_offs(
        [
            (RouteRequest.of(mission, f), Trip.of(mission, f), max(f.depart_s, f.routed_for_s))
            for f in flights.values()
        ]
    )
    if planner.mission.settings.world.stay_at_goal:
        others = {episode.number: episode.flights for episode in episodes}
        keyed = zip(flights, routes, strict=True)
        routes = [around_goals(planner, others[key[0]], key[1], route) for key, route in keyed]
    planned = zip(flights.items(), routes, strict=True)
    return {key: on_its_level(planner, flight, route) for (key, flight), route in planned}


def on_its_level(planner: Planner, flight: Flight, route: Route) -> Route:
    """Return a route raised to its flight's planned level, or unchanged if it cannot be."""
    return raised_route(planner.mission, route, flight, flight.level_m) or route


def answer_requests(planner: Planner, fleet: Fleet) -> bool:
    """Plan the routes that UAVs in flight have asked for. Tell whether there were any."""
    uavs, routes = fleet.uavs, fleet.routes.routes
    rows = [
        row for row in fleet.asking_rows() if route_key(uavs[row], "asked_revision") not in routes
    ]
    groups: dict[tuple[int, ...], list[int]] = defaultdict(list)
    for row in rows:
        groups[uavs[["episode", "group", "route_due_step"]][row].item()].append(row)
    for (_, group, _), own in groups.items():
        answers = [new_route(planner, fleet, row) for row in own]
        if group != NOBODY:
            answers = _in_order(planner, fleet, own, answers)
        routes.update(
            zip((route_key(uavs[row], "asked_revision") for row in own), answers, strict=True)
        )
    return bool(rows)


def _in_order(planner: Planner, fleet: Fleet, rows: list[int], answers: list[Route]) -> list[Route]:
    """Turn the routes of a group's members into ones on which they get past each other."""
    uavs, columns_m = fleet.uavs[rows], _columns_near_m(fleet, rows)
    if len(rows) < 2 and not columns_m:
        return answers
    answers = [
        own if own.code == Code.OK else _rest_of_route(fleet, row)
        for row, own in zip(rows, answers, strict=True)
    ]
    stops_m = [
        min([route.length_m, *route.via_arcs_m(fleet.vias_ahead_m(row))])
        for row, route in zip(rows, answers, strict=True)
    ]
    keep_outs = as_zones(keep_outs_for(fleet, rows[0], is_tight=True), planner.mission)
    among = planner.with_zones((*fleet.mission.spec.zones, *keep_outs))
    ordered = ordered_routes(among, uavs, answers, stops_m, columns_m)
    return [
        replace(route, message=own.message) if own.message in (CUT_OFF, OBSTRUCTED) else route
        for route, own in zip(ordered, answers, strict=True)
    ]


def _rest_of_route(fleet: Fleet, row: int) -> Route:
    uav, route = fleet.uavs[row], fleet.routes.in_force(fleet.uavs, row)
    assert route
    return route_through(np.vstack([uav["replan_from_m"], route.beyond_m(uav["progress_m"])]))


def _columns_near_m(fleet: Fleet, rows: list[int]) -> list[Floats]:
    """Return points along the columns in which UAVs have stalled, near these rows' UAVs."""
    uavs, hard_m = (
        fleet.uavs[fleet.airborne_rows()],
        fleet.mission.onboard.settings.separation.hard_m,
    )
    uavs = uavs[IN_COLUMN[uavs["phase"]] & (uavs["episode"] == fleet.uavs["episode"][rows[0]])]
    gaps_m = KDTree(fleet.uavs["replan_from_m"][rows]).query(uavs["planned_m"])[0]
    is_still = np.abs(uavs["planned_mps"][:, 2]) < hard_m / 100
    ends_m = (held_column(uav) for uav in uavs[is_still & (gaps_m < 2 * hard_m)])
    return [np.linspace(pad, top, 2 + int(2 * (top[2] - pad[2]) / hard_m)) for pad, top in ends_m]
