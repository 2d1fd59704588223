"""Projecting a UAV onto its route, which gives its progress and its deviation."""

from uav_core.arrays import Floats, Record
from uav_core.mission.routes import leg_at, point_at, waypoint
from uav_core.numeric.geometry import nearest_share
from uav_core.numeric.kernels import kernel
from uav_core.numeric.vectors import between, distance, vec


@kernel
def route_length_m(uav: Record, waypoints: Floats) -> float:
    """Return the length of a UAV's loaded route, in metres."""
    return waypoints[uav.last_waypoint, 3]


@kernel
def project(uav: Record, waypoints: Floats, from_m: float, to_m: float) -> tuple[float, float]:
    """Project a UAV onto its route, within the window from `from_m` to `to_m` (eq. 22).

    Return that point's distance along the route, and the UAV's deviation from it (eq. 23).
    """
    position = vec(uav.position_m)
    begin, begin_m = point_at(uav, waypoints, from_m), from_m
    best_m, least_m = from_m, distance(begin, position)
    for leg in range(leg_at(uav, waypoints, from_m), uav.last_waypoint):
        end, end_m = waypoint(waypoints, leg + 1), waypoints[leg + 1, 3]
        if end_m > to_m:
            end, end_m = point_at(uav, waypoints, to_m), to_m
        share = nearest_share(position, begin, end)
        away_m = distance(between(begin, end, share), position)
        if away_m < least_m:
            best_m, least_m = begin_m + share * (end_m - begin_m), away_m
        if end_m >= to_m:
            break
        begin, begin_m = end, end_m
    return best_m, least_m
