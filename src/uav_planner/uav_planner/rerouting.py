"""One UAV's new route, from the fleet's state at the step of its request."""

import math
from dataclasses import replace

import numpy as np

from uav_core.arrays import Floats
from uav_core.clearance import meets_late_zone
from uav_core.fleet.model import Fleet
from uav_core.mission.flights import Zone
from uav_core.mission.hours import Trip, next_closure, route_time_s
from uav_core.mission.routes import Code, Route
from uav_core.numeric.vectors import as_vec
from uav_core.vehicle.columns import cruises, goal_top, is_column_closed, start_top
from uav_core.vehicle.motion import weakest_accel_mps2
from uav_core.vehicle.phases import PENDING
from uav_core.vehicle.records import NOBODY
from uav_planner.keep_outs import as_zones, keep_outs_for
from uav_planner.leaving import CUT_OFF, NOT_YET_STEP, is_free, leaving_route, waiting_route
from uav_planner.planner import Planner, RouteRequest
from uav_planner.timed import Leaving, TimedRouter

OBSTRUCTED = "An aircraft stays in the only way, so this route ends at a place to wait."

_CLOSED_START = Route(Code.START_BLOCKED, "A no-fly zone has closed over the start.")
_ON_THE_WAY = 1.2  # a via point that makes the way to a stop no longer than this lies on it


def new_route(planner: Planner, fleet: Fleet, row: int) -> Route:
    """Return the route that a row has asked for.

    A UAV in the air that has no way to its goal gets a route to a place to wait, with the message
    CUT_OFF or OBSTRUCTED. It gets none if it cannot leave a zone, or had better keep its old one.
    """
    uav = fleet.uavs[row]
    trip, zones = Trip.of_uav(uav, fleet.vias_ahead_m(row)), _lasting_zones(fleet)
    cruise_mps = float(uav["max_speed_mps"]) * (cruises(uav) and not uav["is_diverted"])
    request = RouteRequest(
        as_vec(uav["replan_from_m"]), goal_top(uav), cruise_mps, weakest_accel_mps2(uav["limits"])
    )
    if PENDING[uav["phase"]]:
        mission, column_m = (
            planner.with_zones(zones).mission,
            (as_vec(uav["start_m"]), start_top(uav)),
        )
        if is_column_closed(*column_m, 1, mission.space, mission.packed_settings):
            return _CLOSED_START
        return TimedRouter(planner, zones).before_take_off(request, trip, _from_s(fleet, row))
    if trip.via_m and uav["group"] == NOBODY and not uav["leaving_step"]:
        ends_m, via_m = (uav["planned_m"], request.start_m), trip.via_m[0]
        if sum(math.dist(end_m, via_m) for end_m in ends_m) < _ON_THE_WAY * math.dist(*ends_m):
            request = request._replace(start_m=via_m)  # or it would overshoot, and come back

    route, zones = _among(planner, fleet, row, request, trip, ())
    if route.code != Code.OK:
        can_stay = is_free(planner.with_zones(zones).mission, request.start_m)
        must_wait = (can_stay or not uav["leaving_step"]) and not _can_fly_on(fleet, row, zones)
        return waiting_route(request.start_m, CUT_OFF) if must_wait else route
    whole_m = np.vstack([route.points_m, uav["goal_m"]])
    if route.message == CUT_OFF or not any(own.meets(whole_m) for own in keep_outs_for(fleet, row)):
        return route
    waiting = waiting_route(request.start_m, OBSTRUCTED)
    for is_tight in (False, True):
        keep_outs = as_zones(keep_outs_for(fleet, row, is_tight=is_tight), planner.mission)
        route = _among(planner, fleet, row, request, trip, keep_outs)[0]
        if route.message == CUT_OFF:
            waiting = waiting if is_tight else replace(route, message=OBSTRUCTED)
        elif route.code == Code.OK:
            return route
    return waiting


def crosses_late_zone(fleet: Fleet, points_m: Floats, since_step: int) -> bool:
    """Tell whether a way through (n, 3) points nears a zone that closed at or after a step."""
    space, margin_m = (
        fleet.mission.space,
        fleet.initial_mission.onboard.settings.tracker.sight_margin_m,
    )
    legs = zip(map(as_vec, points_m), map(as_vec, points_m[1:]), strict=False)
    return any(meets_late_zone(space, a, b, margin_m, since_step) for a, b in legs)


def zones_met_by(fleet: Fleet, row: int) -> tuple[Zone, ...]:
    """Return the zones that are closed now, but for those that a row's UAV is leaving."""
    leaving_step = fleet.uavs["leaving_step"][row] or NOT_YET_STEP
    return tuple(zone for zone in fleet.mission.spec.zones if zone.since_step < leaving_step)


def _lasting_zones(fleet: Fleet) -> tuple[Zone, ...]:
    return tuple(zone for zone in fleet.mission.spec.zones if not zone.closed_s)


def _from_s(fleet: Fleet, row: int) -> float:
    uav = fleet.uavs[row]
    return route_time_s(uav, int(uav["route_due_step"]), fleet.mission.settings.world.step_s)


def _among(
    planner: Planner,
    fleet: Fleet,
    row: int,
    request: RouteRequest,
    trip: Trip,
    keep_outs: tuple[Zone, ...],
) -> tuple[Route, tuple[Zone, ...]]:
    """Return a route in the air around these keep-outs, and all the zones that it avoids."""
    uav, spec, from_s = fleet.uavs[row], fleet.mission.spec, _from_s(fleet, row)
    if uav["is_diverted"]:  # its way is short, and may end in the zone that has caught it
        zones = (*zones_met_by(fleet, row), *keep_outs)
        return leaving_route(planner, zones, NOT_YET_STEP, request, trip), zones
    late_for = frozenset(
        index
        for change in fleet.changes
        if change.kind == "divert" and change.uav == row
        for index in change.timed
        if next_closure(spec.timed_zones[index], change.step * spec.settings.world.step_s)[1]
        > from_s
    )
    router = TimedRouter(planner, (*_lasting_zones(fleet), *keep_outs))
    leaving = Leaving(int(uav["leaving_step"]), fleet.closed_timed)
    return router.in_flight(request, trip, from_s, late_for, leaving)


def _can_fly_on(fleet: Fleet, row: int, zones: tuple[Zone, ...]) -> bool:
    """Tell whether the route in force still leads to the goal, past no zone that has closed."""
    uav, route = fleet.uavs[row], fleet.routes.in_force(fleet.uavs, row)
    is_sent_elsewhere = uav["is_diverted"] or any(change.uav == row for change in fleet.changes)
    if not (is_sent_elsewhere or any(zone.since_step for zone in zones)):
        return True  # nothing has changed, so the search failed only for where it began
    if not route or route.code != Code.OK or as_vec(route.points_m[-1]) != goal_top(uav):
        return False
    if any(zone.since_step == NOT_YET_STEP for zone in zones):
        return False
    mission = fleet.mission
    column_m = as_vec(uav["goal_m"]), goal_top(uav)
    if is_column_closed(*column_m, 1, mission.space, mission.onboard.packed_settings):
        return False
    return not crosses_late_zone(fleet, route.beyond_m(float(uav["progress_m"])), 1)
