"""The vertical columns in which UAVs take off and land.

A column rises from a pad into the open airspace. It is checked once, when its flight is read,
so inside it the floor and the margin above the pad's own roof are waived.
"""

import math

from uav_core.airspace.obstacles import Space
from uav_core.arrays import Record
from uav_core.clearance import meets_late_zone
from uav_core.numeric.kernels import kernel
from uav_core.numeric.vectors import Vec, level, norm, sub, vec
from uav_core.settings import Settings
from uav_core.vehicle.motion import reach_m
from uav_core.vehicle.phases import AT_START, IN_COLUMN, Phase
from uav_core.vehicle.records import NEVER, NOBODY, Hold, is_intruder
from uav_core.vehicle.separation import height_ratio, kept_separation_m

APPROACH_REACHES = 1.6  # asking to land so many stopping distances out spares braking for the queue
_FOLLOWING = 1.25  # separations, between two UAVs in one landing column
_SETTLING = 1.5  # hard separations; so near to a goal where it stays, a UAV no longer dodges
NEAR_STOP = 0.1  # hard separations; so near to where it must stop, a UAV is there


@kernel
def start_top(uav: Record) -> Vec:
    """Return the top of a UAV's take-off column; with no column, its start."""
    return (uav.start_m[0], uav.start_m[1], uav.start_m[2] + uav.start_column_m)


@kernel
def goal_top(uav: Record) -> Vec:
    """Return the top of a UAV's landing column; with no column, its goal."""
    return (uav.goal_m[0], uav.goal_m[1], uav.goal_m[2] + uav.goal_column_m)


@kernel
def columns_apart_m(settings: Settings) -> float:
    """Return how far apart two columns must be for UAVs to pass in them."""
    return kept_separation_m(settings) + 2.0 * settings.column.radius_m


@kernel
def landing_spacing_s(settings: Settings) -> float:
    """Return about how soon one UAV can land after another, which it follows down the column."""
    below_m = _FOLLOWING * kept_separation_m(settings) * height_ratio(settings)
    return below_m / settings.column.landing_mps


@kernel
def cruises(uav: Record) -> bool:
    """Tell whether a flight climbs to the cruising height, since it takes off or lands."""
    return bool(uav.start_column_m > 0.0 or uav.goal_column_m > 0.0)


@kernel
def stays_at_goal(uav: Record, settings: Settings) -> bool:
    """Tell whether a UAV hovers at its goal until the episode ends."""
    return bool(settings.world.stay_at_goal and uav.goal_column_m == 0.0 and not uav.is_recalled)


@kernel
def notice_m(uav: Record, settings: Settings) -> float:
    """Return how far ahead along its route a UAV sees to what it will have to stop for."""
    speed_mps = max(uav.max_speed_mps, norm(vec(uav.velocity_mps)) * bool(uav.limits.wind_mps))
    stopping_m = APPROACH_REACHES * reach_m(speed_mps, uav.limits, settings)
    return stopping_m + settings.column.queue_m


@kernel
def held_column(uav: Record) -> tuple[Vec, Vec]:
    """Return the pad and the top of the column that a UAV holds, to take off or to land."""
    if AT_START[uav.phase]:
        return vec(uav.start_m), start_top(uav)
    return vec(uav.goal_m), goal_top(uav)


@kernel
def has_right_of_way(uav: Record, settings: Settings) -> bool:
    """Tell whether a UAV must keep to its reference, and so cannot move aside.

    It is in its column or lining up with it, takes turns in a group, or hovers at its start or
    goal. An intruder takes that right anywhere.
    """
    to_top_m = norm(sub(goal_top(uav), vec(uav.position_m)))
    is_lining_up = uav.phase == Phase.APPROACHING and to_top_m < settings.column.queue_m / 2.0
    is_placed = (uav.group != NOBODY) | (uav.cleared_m < math.inf) | (uav.arrived_step != NEVER)
    is_placed |= stays_at_goal(uav, settings) and to_top_m < _SETTLING * settings.separation.hard_m
    return IN_COLUMN[uav.phase] or bool(is_lining_up | is_placed) or is_intruder(uav)


@kernel
def goes_before(uav: Record, other: Record) -> bool:
    """Tell whether a UAV is cleared to land while the other queues, or else has more priority."""
    if other.phase == Phase.APPROACHING and uav.hold == Hold.LANDING:
        return False
    is_cleared_first = uav.phase == Phase.APPROACHING and other.hold == Hold.LANDING
    return bool(is_cleared_first or uav.priority > other.priority)


@kernel
def outranks(uav: Record, other: Record, settings: Settings) -> bool:
    """Tell whether a UAV may keep its course, since it goes first and the other can move."""
    return goes_before(uav, other) and not has_right_of_way(other, settings)


@kernel
def in_own_column(uav: Record, point: Vec, tolerance_m: float, settings: Settings) -> bool:
    """Tell whether a point lies in the column that a UAV is now climbing or landing in."""
    if not IN_COLUMN[uav.phase]:
        return False
    pad, top = held_column(uav)
    bottom = (pad[0], pad[1], pad[2] - settings.column.sink_m * (uav.phase == Phase.LANDING))
    return in_column(bottom, top, point, tolerance_m, settings)


@kernel
def is_column_closed(pad: Vec, top: Vec, from_step: int, space: Space, settings: Settings) -> bool:
    """Tell whether a zone that closed at or after a step touches a column, or a place with none."""
    reach_m, has_column = settings.shield.wall_margin_m, top[2] > pad[2]
    reach_m += has_column * max(settings.column.radius_m, settings.column.overlap_m)
    return meets_late_zone(space, pad, top, reach_m, from_step)


@kernel
def in_column(pad: Vec, top: Vec, point: Vec, tolerance_m: float, settings: Settings) -> bool:
    """Tell whether a point lies in the column between a pad and its top."""
    if not pad[2] - tolerance_m <= point[2] <= top[2] + settings.column.overlap_m + tolerance_m:
        return False
    return norm(level(sub(point, pad))) <= settings.column.radius_m + tolerance_m
