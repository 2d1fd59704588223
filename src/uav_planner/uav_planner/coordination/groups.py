"""From the UAVs of a group to its members, and from their timed paths to their routes."""

from dataclasses import replace

import numpy as np

from uav_core.arrays import Floats, Record, Records
from uav_core.mission.model import Mission
from uav_core.mission.routes import Code, Route
from uav_core.numeric.vectors import as_vec
from uav_core.vehicle.columns import notice_m, stays_at_goal
from uav_core.vehicle.motion import planned_top_speed_mps
from uav_core.vehicle.phases import Phase
from uav_core.vehicle.records import Hold
from uav_core.vehicle.separation import kept_separation_m
from uav_planner.coordination.bands import smoothed_paths
from uav_planner.coordination.formation import formation_paths
from uav_planner.coordination.members import Member, TimedPath
from uav_planner.coordination.priorities import PriorityPlanner
from uav_planner.narrows import first_narrows_m
from uav_planner.paths import route_through
from uav_planner.planner import Planner

MOST_MEMBERS = 24  # that are planned one after another
_MOST_AT_ALL = 100  # where a crowd fits no coarse lattice

_PASSED = 6.0  # separations; so far past a jam or a narrow passage, a UAV is through
_WHOLE_ROUTE = (
    80.0  # separations; a route that is no longer is planned to a goal where its UAV stays
)
_LONGEST_WAIT_S = 10.0  # one that hovers at its start for longer only gives way
_FLAT_WIDTHS, _WIDTHS = (5.0, 12.0), (2.0, 4.0)  # of the roadmap in separations, tried in turn


def ordered_routes(
    planner: Planner,
    uavs: Records,
    routes: list[Route],
    stops_m: list[float],
    columns_m: list[Floats],
) -> list[Route]:
    """Return routes on which UAVs get past each other, or the given ones if none are found.

    The given `routes` begin where the UAVs stop. Each is changed at most as far as `stops_m`.
    `columns_m` are (n, 3) points along the columns that other UAVs are using nearby.
    """
    mission = planner.mission
    ends_m = [_horizon_m(mission, *own) for own in zip(uavs, routes, stops_m, strict=True)]
    members = [_member(mission, *own) for own in zip(uavs, routes, ends_m, strict=True)]
    paths = _paths(mission, members, columns_m, int(uavs["step"][0]))
    if not paths:
        return routes
    joined = []
    for member, route, end_m, stop_m, path in zip(
        members, routes, ends_m, stops_m, paths, strict=True
    ):
        points_m, times_s = path.after(member.way_m[0])
        rest_m = route.beyond_m(end_m)[1:]
        if member.gives_way and len(points_m) > 1:
            rest_m = _onward_m(planner, points_m, route, stop_m)
        whole_m = np.vstack([points_m, rest_m if len(rest_m) else points_m[-1:]])
        joined.append(replace(route_through(whole_m), times_s=times_s))
    return joined


def _onward_m(planner: Planner, aside_m: Floats, route: Route, stop_m: float) -> Floats:
    """Return the waypoints after a way aside: straight on from its end, or else back along it."""
    rest_m = route.beyond_m(stop_m)
    onward = planner.route(as_vec(aside_m[-1]), as_vec(rest_m[0]))
    if onward.code == Code.OK:
        return np.vstack([onward.points_m[1:], rest_m[1:]])
    return np.vstack([aside_m[-2::-1], route.points_m[1:]])


def _horizon_m(mission: Mission, uav: Record, route: Route, stop_m: float) -> float:
    """Return how far along its route a UAV is planned with the others. It is 0 if it gives way."""
    settings, apart_m = mission.packed_settings, kept_separation_m(mission.packed_settings)
    if uav["hold"] == Hold.LANDING or _wait_s(mission, uav) > _LONGEST_WAIT_S:
        return 0.0
    if uav["goal_column_m"] and uav["phase"] == Phase.CRUISING:
        stop_m = min(stop_m, route.length_m - mission.settings.column.queue_m)
    elif stays_at_goal(uav, settings) and route.length_m <= _WHOLE_ROUTE * apart_m:
        return stop_m
    from_m, to_m = first_narrows_m(mission.space, route.points_m, settings)
    is_near = from_m <= notice_m(uav, settings) + _PASSED * apart_m
    return max(min((to_m if is_near else 0.0) + _PASSED * apart_m, stop_m), 0.0)


def _wait_s(mission: Mission, uav: Record) -> float:
    return max(int(uav["slot_step"] - uav["route_due_step"]), 0) * mission.settings.world.step_s


def _member(mission: Mission, uav: Record, route: Route, end_m: float) -> Member:
    way_m = np.vstack([route.points_m[route.arcs_m < end_m], route.beyond_m(end_m)[:1]])
    is_at_goal = end_m == route.length_m and stays_at_goal(uav, mission.packed_settings)
    if is_at_goal and len(way_m) == 1:
        way_m = route.points_m
    speed_mps, limits = planned_top_speed_mps(uav, 0.0), uav["limits"]
    stays, wait_s = bool(is_at_goal or not end_m), _wait_s(mission, uav) * bool(end_m)
    return Member(way_m, stays, speed_mps, limits["max_climb_mps"], wait_s, uav["priority"])


def _paths(
    mission: Mission, members: list[Member], columns_m: list[Floats], seed: int
) -> list[TimedPath] | None:
    widths = _FLAT_WIDTHS if mission.settings.airspace.is_flat else _WIDTHS
    rng, speed_mps = np.random.default_rng(seed), max(member.speed_mps for member in members)
    is_crowd = len(members) > MOST_MEMBERS
    if is_crowd and (paths := formation_paths(mission, members, seed)):
        return paths
    for width in widths if len(members) <= _MOST_AT_ALL else ():
        if paths := PriorityPlanner(mission, members, columns_m, width).paths(rng):
            return smoothed_paths(mission, paths, speed_mps)
    return None if is_crowd or len(members) < 2 else formation_paths(mission, members, seed)
