"""A route on a higher flight level: the same ground track, with a ramp at each end."""

from itertools import pairwise

import numpy as np

from uav_core.arrays import Floats
from uav_core.clearance import heights_along_m, is_clear
from uav_core.mission.flights import Flight
from uav_core.mission.model import Mission
from uav_core.mission.routes import Code, Route
from uav_core.numeric.vectors import as_vec
from uav_planner.paths import route_through

_RAMP_CLIMB_SHARE = 0.8  # of the top climb rate, at top speed


def level_ramps_m(
    mission: Mission, route: Route, flight: Flight, level_m: float
) -> tuple[Floats, list[float]] | None:
    """Return where along a route a level's ramps begin and end, and the rise at each such place.

    There is a ramp at each end and around each via point. Return None if there is no room for any.
    """
    climb_mps = _RAMP_CLIMB_SHARE * mission.vehicle_of(flight).max_climb_mps
    ramp_m = level_m * flight.max_speed_mps / climb_mps
    # Within the climb to the cruising height, a ramp would only make that longer.
    first_m, last_m = (
        mission.settings.airspace.cruise_m * bool(end.column_m)
        for end in (flight.start, flight.goal)
    )
    legs_m = pairwise([first_m, *route.via_arcs_m(flight.via_m), route.length_m - last_m])
    bends_m = [(a, a + ramp_m, b - ramp_m, b) for a, b in legs_m if 2.0 * ramp_m < b - a < np.inf]
    return (np.ravel(bends_m), [0, level_m, level_m, 0] * len(bends_m)) if bends_m else None


def raised_route(mission: Mission, route: Route, flight: Flight, level_m: float) -> Route | None:
    """Return a route raised by `level_m`, or None if it is too short, blocked or too high."""
    if not level_m or route.code != Code.OK:
        return route
    if not (ramps_m := level_ramps_m(mission, route, flight, level_m)):
        return None
    settings, along_m = mission.settings, np.union1d(route.arcs_m, ramps_m[0])
    points_m = route.points_at_m(along_m)
    points_m[:, 2] += np.interp(along_m, *ramps_m)
    margin_m, space = settings.tracker.sight_margin_m, mission.space
    points = list(map(as_vec, points_m))
    highest_m = max(heights_along_m(space, a, b)[1] for a, b in pairwise(points))
    is_low_enough = highest_m <= settings.airspace.ceiling_m - margin_m
    is_free = is_low_enough and all(is_clear(space, a, b, margin_m) for a, b in pairwise(points))
    return route_through(points_m) if is_free else None
