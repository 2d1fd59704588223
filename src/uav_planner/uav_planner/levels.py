"""A route on a higher flight level: the same ground track, with a ramp at each end."""

from itertools import pairwise

import numpy as np

from uav_core.clearance import heights_along_m, is_clear
from uav_core.mission.model import Mission
from uav_core.mission.routes import Code, Route
from uav_core.numeric.vectors import as_vec
from uav_planner.planner import route_through

_RAMP_CLIMB_SHARE = 0.8  # of the top climb rate, at top speed


def raised_route(mission: Mission, route: Route, level_m: float) -> Route | None:
    """Return a route raised by `level_m`, with a ramp at each end.

    Return None where it is too short for the ramps, or would be blocked or too high.
    """
    if not level_m or route.code != Code.OK:
        return route
    settings, arcs_m, length_m = mission.settings, route.arcs_m, route.length_m
    climb_mps = _RAMP_CLIMB_SHARE * mission.limits["max_climb_mps"]
    ramp_m = level_m * settings.vehicle.max_speed_mps / climb_mps
    if 2.0 * ramp_m >= length_m:
        return None
    along_m = np.union1d(arcs_m, [ramp_m, length_m - ramp_m])
    points_m = route.points_at_m(along_m)
    points_m[:, 2] += np.interp(
        along_m, [0, ramp_m, length_m - ramp_m, length_m], [0, level_m, level_m, 0]
    )
    margin_m, space = settings.tracker.sight_margin_m, mission.space
    points = list(map(as_vec, points_m))
    highest_m = max(heights_along_m(space, a, b)[1] for a, b in pairwise(points))
    is_low_enough = highest_m <= settings.airspace.ceiling_m - margin_m
    is_free = is_low_enough and all(is_clear(space, a, b, margin_m) for a, b in pairwise(points))
    return route_through(points_m) if is_free else None
