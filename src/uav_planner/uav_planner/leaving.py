"""The way of a UAV around which a zone has closed: out by the shortest way, then on to its goal."""

import math

import numpy as np
import shapely

from uav_core.arrays import Floats
from uav_core.clearance import ground_at_m, in_airspace, room_m
from uav_core.mission.flights import Zone
from uav_core.mission.hours import Trip
from uav_core.mission.model import Mission
from uav_core.mission.routes import Code, Route
from uav_core.numeric.vectors import Vec, as_vec
from uav_planner.paths import route_through, without_repeats
from uav_planner.planner import Planner, RouteRequest
from uav_planner.vias import trip_route

NOT_YET_STEP = 2**62  # the `since_step` of a zone that is still to close
CUT_OFF = "No way leads to the goal now, so this route ends at a place to wait."

_MOST_TRIED = 12


def leaving_route(
    planner: Planner, zones: tuple[Zone, ...], step: int, request: RouteRequest, trip: Trip
) -> Route:
    """Plan a route out of the no-fly zones that closed around a UAV, and on to its goal.

    The UAV may cross the zones that closed at or after `step`, and no others. With no way on
    from outside, the route ends there, and its message is CUT_OFF.
    """
    start_m = request.start_m
    closed, left = planner.with_zones(zones), [zone for zone in zones if zone.since_step >= step]
    before = planner.with_zones(tuple(zone for zone in zones if zone.since_step < step))
    if not left or is_free(closed.mission, start_m):
        return trip_route(closed, request, trip)
    best, tried = Route(Code.NO_PATH, "No way leads out of the zone."), 0
    for exit_m in map(as_vec, _exits_m(closed.mission, left, start_m)):
        if tried == _MOST_TRIED or (
            best.code == Code.OK and math.dist(start_m, exit_m) >= best.length_m
        ):
            break
        if is_free(closed.mission, exit_m):
            way, tried = before.route(start_m, exit_m), tried + 1
            if way.code == Code.OK and (best.code != Code.OK or way.length_m < best.length_m):
                best = way
    if best.code != Code.OK:
        return best
    onward = trip_route(closed, request._replace(start_m=as_vec(best.points_m[-1])), trip)
    if onward.code != Code.OK:
        return Route(Code.OK, CUT_OFF, best.points_m)
    return route_through(without_repeats(np.vstack([best.points_m, onward.points_m])))


def waiting_route(point_m: Vec, message: str) -> Route:
    """Return the route of a UAV that is to wait at a point."""
    return Route(Code.OK, message, np.array([point_m] * 2))


def _clearance_m(mission: Mission) -> float:
    return max(mission.settings.planner.clearance_m, 2.0 * mission.settings.shield.wall_margin_m)


def is_free(mission: Mission, point_m: Vec) -> bool:
    """Tell whether a point has enough room for a route to start there."""
    needed_m = 0.5 * _clearance_m(mission) + 0.25 * mission.settings.shield.wall_margin_m
    return (
        in_airspace(mission.space, point_m, 0.0)
        and room_m(mission.space, point_m, needed_m) >= needed_m
    )


def _exits_m(mission: Mission, zones: list[Zone], start_m: Vec) -> Floats:
    """Return points just outside the zones, beside, above and below them; the nearest first."""
    clearance_m, here = _clearance_m(mission), shapely.Point(start_m[:2])
    rims = shapely.boundary(shapely.buffer([zone.outline for zone in zones], clearance_m))
    nearest_m = shapely.get_coordinates(shapely.shortest_line(rims, here))[::2]
    around_m = np.vstack(
        [nearest_m, shapely.get_coordinates(shapely.segmentize(rims, clearance_m))]
    )
    ground_m, sea_m = ground_at_m(mission.space, start_m), -(mission.city.origin_amsl_m or 0.0)
    heights_m = mission.city.ground_z_m(around_m) + start_m[2] - ground_m
    exits_m = [np.column_stack([around_m, heights_m])]
    for zone in zones:
        below_m = zone.floor_m + (sea_m if zone.floor_is_amsl else ground_m) - clearance_m
        above_m = zone.ceiling_m + (sea_m if zone.ceiling_is_amsl else ground_m) + clearance_m
        exits_m.append(np.array([[*start_m[:2], below_m], [*start_m[:2], above_m]]))
    points_m = np.vstack(exits_m)
    return points_m[np.argsort(np.linalg.norm(points_m - start_m, axis=1), kind="stable")]
