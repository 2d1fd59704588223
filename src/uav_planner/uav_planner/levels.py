"""A route on a higher flight level: the same ground track, with a ramp at each end."""

import numpy as np

from uav_core.clearance import is_clear
from uav_core.mission import Mission
from uav_core.routes import Code, Route
from uav_core.vectors import as_vec
from uav_planner.planner import found

_RAMP_CLIMB_SHARE = 0.8  # of the top climb rate, at top speed


def raised(mission: Mission, route: Route, level_m: float) -> Route | None:
    """Return None where the route is too short for its ramps, or would not be free."""
    if not level_m or route.code != Code.OK:
        return route
    settings, arcs_m, length_m = mission.settings, route.arcs_m, route.length_m
    climb_mps = _RAMP_CLIMB_SHARE * settings.vehicle.max_climb_mps
    ramp_m = level_m * settings.vehicle.max_speed_mps / climb_mps
    if 2.0 * ramp_m >= length_m:
        return None
    along_m = np.union1d(arcs_m, [ramp_m, length_m - ramp_m])
    points_m = np.column_stack([np.interp(along_m, arcs_m, axis) for axis in route.points_m.T])
    points_m[:, 2] += np.interp(
        along_m, [0, ramp_m, length_m - ramp_m, length_m], [0, level_m, level_m, 0]
    )
    margin_m = settings.tracker.sight_margin_m
    legs = zip(map(as_vec, points_m), map(as_vec, points_m[1:]), strict=False)
    is_free = points_m[:, 2].max() <= settings.airspace.ceiling_m - margin_m and all(
        is_clear(mission.space, a, b, margin_m) for a, b in legs
    )
    return found(points_m) if is_free else None
