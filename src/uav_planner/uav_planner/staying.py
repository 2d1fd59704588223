"""Routes that keep off the other flights' goals, where those will hover for good."""

from collections.abc import Sequence

import numpy as np
import shapely
from scipy.spatial import KDTree

from uav_core.arrays import Floats
from uav_core.clearance import with_height
from uav_core.mission.flights import Flight, Zone
from uav_core.mission.model import Mission
from uav_core.mission.routes import Code, Route
from uav_core.numeric.vectors import as_vec
from uav_core.vehicle.separation import height_ratio, kept_separation_m, widest_kept_m
from uav_planner.planner import Planner, RouteRequest

_MOST_FLIGHTS = 100  # each takes a planner of its own; more are left to sort it out in flight
_PASSING = 1.4  # kept separations
_TRIES = 4
_LONGEST_DETOUR = 1.25


def around_goals(planner: Planner, flights: Sequence[Flight], own: int, route: Route) -> Route:
    """Return a flight's route led around the goals in the air, unless that is much longer."""
    mission, flight = planner.mission, flights[own]
    is_plain = route.code == Code.OK and not (flight.via_m or mission.spec.timed_zones)
    if not (is_plain and len(flights) <= _MOST_FLIGHTS):
        return route
    apart_m = _PASSING * widest_kept_m(mission.packed_settings)
    goals_m = np.reshape([f.goal.point_m for f in flights if not f.goal.column_m], (-1, 3))
    goals_m = goals_m[KDTree(route.points_m[[0, -1]]).query(goals_m)[0] > apart_m]
    best, is_avoided = route, np.zeros(len(goals_m), bool)
    for _ in range(_TRIES):
        along_m = best.points_at_m(np.arange(0, best.length_m + apart_m, apart_m / 4))
        is_met = KDTree(along_m).query(goals_m)[0] < 0.9 * apart_m
        if not (is_met & ~is_avoided).any():
            break
        is_avoided |= is_met
        zones = (
            *mission.spec.zones,
            *(_keep_out(mission, goal_m) for goal_m in goals_m[is_avoided]),
        )
        other = planner.with_zones(zones).route(*RouteRequest.of(planner.mission, flight))
        if other.code != Code.OK or other.length_m > _LONGEST_DETOUR * route.length_m:
            break
        best = other
    return best


def _keep_out(mission: Mission, point_m: Floats) -> Zone:
    """Return a zone that, with the planner's clearance, keeps a route from a hovering UAV."""
    settings, height_m = mission.packed_settings, with_height(mission.space, as_vec(point_m))[2]
    apart_m, clearance_m = (
        _PASSING * kept_separation_m(settings),
        mission.settings.planner.clearance_m,
    )
    radius_m, rise_m = (
        max(own * apart_m - clearance_m, 0.1 * apart_m) for own in (1, height_ratio(settings))
    )
    ring_m = shapely.get_coordinates(shapely.Point(point_m[:2]).buffer(radius_m, quad_segs=2))
    limits_m = {"floor_m": height_m - rise_m, "ceiling_m": height_m + rise_m}
    return Zone.model_validate({"name": "", "rings_m": [ring_m.tolist()], **limits_m})
