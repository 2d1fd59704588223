"""The speed profile: the top speed, lowered for corners, climbs, walls and the route's end."""

import math

from uav_core.airspace.obstacles import Space
from uav_core.arrays import Floats, Record
from uav_core.clearance import before_step, is_clear
from uav_core.fleet.scene import Scene
from uav_core.mission.routes import (
    CORNER_MPS,
    LEG_MPS,
    NEARLY,
    NOTED_FOR_MPS,
    leg_at,
    point_at,
    waypoint,
)
from uav_core.numeric.kernels import kernel, outlined_kernel, unsigned
from uav_core.numeric.vectors import TINY, Vec, add, norm, sub, unit
from uav_core.settings import Settings
from uav_core.vehicle.columns import cruises
from uav_core.vehicle.motion import weakest_accel_mps2
from uav_core.vehicle.steering import approach_speed_mps
from uav_core.vehicle.wind import fastest_mps, top_speed_mps

_SLOWEST_CORNER_MPS = 2.0
_LONGEST_CUT_M = 1.5  # both are for the usual scales
_SETTLING_LAGS = 3.0


@kernel
def profile_speed_mps(uav: Record, progress_m: float, stop_m: float, scene: Scene) -> float:
    """Return the speed to fly now, so as to be slow enough for all that lies before `stop_m`."""
    waypoints, settings = scene.waypoints, scene.settings
    accel_mps2 = weakest_accel_mps2(uav.limits)
    braking_mps2 = settings.tracker.braking_share * accel_mps2
    own_leg, speed_mps = leg_at(uav, waypoints, progress_m), uav.max_speed_mps
    if uav.limits.wind_mps and own_leg < uav.last_waypoint:
        way_m = sub(waypoint(waypoints, own_leg + 1), waypoint(waypoints, own_leg))
        speed_mps = top_speed_mps(uav, way_m, settings)
    speed_mps = min(speed_mps, approach_speed_mps(stop_m - progress_m, accel_mps2, settings))
    if uav.goal_column_m > 0.0:  # a roof's column is short, so the landing begins before it
        to_pad_m = waypoints[uav.last_waypoint, 3] - progress_m + uav.goal_column_m
        speed_mps = min(speed_mps, landing_speed_mps(uav, to_pad_m, settings))
    lead_s = settings.steering.look_ahead_s
    for leg in range(own_leg, uav.last_waypoint):
        ahead_m = waypoints[unsigned(leg), 3] - progress_m
        if ahead_m > 0.0 and ahead_m > speed_mps * lead_s + speed_mps**2 / (2.0 * braking_mps2):
            break
        if waypoints[unsigned(leg), NOTED_FOR_MPS] != uav.max_speed_mps:
            _note_speeds(uav, leg, waypoints, scene.space, settings)
        limit_mps = waypoints[unsigned(leg), LEG_MPS]
        if leg > uav.first_waypoint and (leg > own_leg or -ahead_m < speed_mps * lead_s):
            corner_mps = waypoints[leg, CORNER_MPS]
            # Past a corner, the UAV speeds up again once it has swung onto the new leg.
            past_m = max(-ahead_m - corner_mps * lead_s / 2.0, 0.0)
            limit_mps = min(limit_mps, math.sqrt(corner_mps**2 + 4.0 * accel_mps2 * past_m))
        if limit_mps < speed_mps:
            # The aim point meets a leg one look-ahead before the UAV does.
            free_m = max(ahead_m - limit_mps * lead_s, 0.0)
            speed_mps = min(speed_mps, math.sqrt(limit_mps**2 + 2.0 * braking_mps2 * free_m))
    return speed_mps


@outlined_kernel
def _note_speeds(
    uav: Record, leg: int, waypoints: Floats, space: Space, settings: Settings
) -> None:
    """Note beside a waypoint how fast its corner and its leg can be flown."""
    leg_mps, gap_s = _climb_speed_mps(uav, waypoints, leg), NEARLY * settings.planner.gap_s
    gap_m = gap_s * fastest_mps(uav.max_speed_mps, settings) * cruises(uav)
    if gap_m > 0.0:
        leg_mps = min(leg_mps, leg_room_m(waypoints, leg, gap_m, space) / gap_s)
    if leg > uav.first_waypoint:
        waypoints[leg, CORNER_MPS] = _corner_speed_mps(uav, waypoints, leg, settings)
    waypoints[leg, LEG_MPS], waypoints[leg, NOTED_FOR_MPS] = leg_mps, uav.max_speed_mps


@kernel
def landing_speed_mps(uav: Record, to_pad_m: float, settings: Settings) -> float:
    """Return the top speed this far from the pad, so as to be slow for the end of the landing."""
    column = settings.column
    free_m = (
        to_pad_m - column.landing_m - _SETTLING_LAGS * settings.steering.lag_s * column.landing_mps
    )
    return 0.98 * column.landing_mps + approach_speed_mps(
        free_m, weakest_accel_mps2(uav.limits), settings
    )


@outlined_kernel
def leg_room_m(waypoints: Floats, leg: int, gap_m: float, space: Space) -> float:
    """Return a leg's clearance, up to `gap_m` and at most 10% low. Late zones do not count."""
    a, b = waypoint(waypoints, leg), waypoint(waypoints, leg + 1)
    room_m = gap_m
    while room_m > 0.2 * gap_m and not is_clear(before_step(space, 1), a, b, room_m):
        room_m *= 0.9
    return room_m


@kernel
def _climb_speed_mps(uav: Record, waypoints: Floats, leg: int) -> float:
    rise_m = abs(waypoints[leg + 1, 2] - waypoints[leg, 2])
    length_m = waypoints[leg + 1, 3] - waypoints[leg, 3]
    return uav.limits.max_climb_mps * max(length_m, TINY) / max(rise_m, TINY**2)


@outlined_kernel
def _corner_speed_mps(uav: Record, waypoints: Floats, corner: int, settings: Settings) -> float:
    """Return the speed at which the arc that begins one look-ahead before a corner can be flown."""
    lead_s, here = settings.steering.look_ahead_s, waypoint(waypoints, corner)
    turning_mps2 = settings.tracker.turning_share * weakest_accel_mps2(uav.limits)
    before, after = waypoint(waypoints, corner - 1), waypoint(waypoints, corner + 1)
    # Corners close together add up, so the turn is also measured across the look-ahead.
    own_tangent, world = max(_half_turn_tangent(before, here, after), TINY), settings.world
    radius_m = (waypoints[corner + 1, 3] - waypoints[corner - 1, 3]) / (4.0 * own_tangent)
    curve_mps = min(math.sqrt(turning_mps2 * radius_m), fastest_mps(uav.max_speed_mps, settings))
    span_m, arc_m = curve_mps * lead_s, waypoints[corner, 3]
    behind, ahead = (
        point_at(uav, waypoints, arc_m - span_m),
        point_at(uav, waypoints, arc_m + span_m),
    )
    tangent = max(own_tangent, _half_turn_tangent(behind, here, ahead))
    turnable_mps = turning_mps2 * lead_s / tangent
    # That arc misses the corner by about a half of its tangent's length times this tangent.
    close_mps = 2.0 * _LONGEST_CUT_M * world.length_scale / (lead_s * tangent)
    speed_mps = min(curve_mps, turnable_mps, close_mps)
    slowest_mps = _SLOWEST_CORNER_MPS * world.length_scale / world.time_scale
    return max(speed_mps, min(slowest_mps, turning_mps2 * lead_s))


@kernel
def _half_turn_tangent(before: Vec, corner: Vec, after: Vec) -> float:
    inward, outward = unit(sub(corner, before)), unit(sub(after, corner))
    return norm(sub(outward, inward)) / max(norm(add(outward, inward)), TINY)
