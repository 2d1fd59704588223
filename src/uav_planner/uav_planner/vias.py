"""A trip's route: through its via points in order, to a goal whose column is open."""

import numpy as np

from uav_core.mission.hours import Trip
from uav_core.mission.routes import Code, Route
from uav_core.vehicle.columns import is_column_closed
from uav_planner.paths import route_through, without_repeats
from uav_planner.planner import Planner, RouteRequest

_CLOSED_GOAL = Route(Code.GOAL_BLOCKED, "A no-fly zone has closed over the goal.")


def trip_route(planner: Planner, request: RouteRequest, trip: Trip) -> Route:
    """Return the route for a request, with each of the trip's via points as a waypoint.

    Only a leg that takes off or lands climbs to the cruising height.
    """
    mission, (start_m, goal_m, cruise_mps, accel_mps2) = planner.mission, request
    if is_column_closed(trip.goal_m, goal_m, 1, mission.space, mission.packed_settings):
        return _CLOSED_GOAL
    if not trip.via_m:
        return planner.route(*request)
    ends_m, legs_m = (start_m, *trip.via_m, goal_m), []
    columns_m = (trip.start_column_m, *[0.0] * (len(trip.via_m) - 1), trip.goal_column_m)
    for index, column_m in enumerate(columns_m):
        leg = planner.route(
            ends_m[index], ends_m[index + 1], cruise_mps * bool(column_m), accel_mps2
        )
        if leg.code != Code.OK:
            return Route(leg.code, f"Leg {index + 1} of {len(columns_m)}: {leg.message}")
        legs_m.append(leg.points_m)
    return route_through(without_repeats(np.vstack(legs_m)))
