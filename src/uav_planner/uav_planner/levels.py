"""A route on a higher flight level: the same ground track, with a ramp at each end."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from uav_core.clearance import heights_along_m, is_clear
from uav_core.mission.model import Mission
from uav_core.mission.routes import Code, Route
from uav_core.numeric.vectors import Vec, as_vec
from uav_planner.paths import route_through

_RAMP_CLIMB_SHARE = 0.8  # of the top climb rate, at top speed


def raised_route(
    mission: Mission, route: Route, level_m: float, via_m: Sequence[Vec] = ()
) -> Route | None:
    """Return a route raised by `level_m`, with a ramp at each end and around each via point.

    Return None where it is too short for the ramps, or would be blocked or too high.
    """
    if not level_m or route.code != Code.OK:
        return route
    settings, arcs_m, length_m = mission.settings, route.arcs_m, route.length_m
    climb_mps = _RAMP_CLIMB_SHARE * mission.limits["max_climb_mps"]
    ramp_m = level_m * settings.vehicle.max_speed_mps / climb_mps
    legs_m = pairwise([0.0, *route.via_arcs_m(via_m), length_m])
    bends_m = [(a, a + ramp_m, b - ramp_m, b) for a, b in legs_m if 2.0 * ramp_m < b - a < np.inf]
    if not bends_m:
        return None
    along_m = np.union1d(arcs_m, bends_m)
    points_m = route.points_at_m(along_m)
    points_m[:, 2] += np.interp(along_m, np.ravel(bends_m), [0, level_m, level_m, 0] * len(bends_m))
    margin_m, space = settings.tracker.sight_margin_m, mission.space
    points = list(map(as_vec, points_m))
    highest_m = max(heights_along_m(space, a, b)[1] for a, b in pairwise(points))
    is_low_enough = highest_m <= settings.airspace.ceiling_m - margin_m
    is_free = is_low_enough and all(is_clear(space, a, b, margin_m) for a, b in pairwise(points))
    return route_through(points_m) if is_free else None
