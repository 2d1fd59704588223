"""Moving the UAVs, and how a step can end a flight. Contact is tested along the whole step."""

import math

from uav_core.airspace.obstacles import Space
from uav_core.arrays import Floats, Ints, Record, Records
from uav_core.clearance import (
    NOTHING,
    ROUNDING_M,
    has_terrain,
    in_airspace,
    is_solid,
    meets_late_zone,
    stays_in_airspace,
)
from uav_core.fleet.corridors import own_blocker
from uav_core.fleet.neighbours import least_distance_m, neighbours_along_step, neighbours_of
from uav_core.numeric.kernels import allocating_kernel, kernel
from uav_core.numeric.vectors import Vec, distance, level, norm, sub, vec
from uav_core.settings import Settings
from uav_core.vehicle.columns import (
    goal_top,
    held_column,
    in_column,
    in_own_column,
    is_column_closed,
    start_top,
    stays_at_goal,
)
from uav_core.vehicle.motion import planned_claim
from uav_core.vehicle.phases import IN_COLUMN, Phase, has_ended, is_airborne, is_present
from uav_core.vehicle.records import NEVER, NOBODY, Hold
from uav_sim.world.dynamics import Physics, fly_step

_LANDING_SPEED_MPS = 1.5  # slow enough to be sure of staying inside the column


@kernel
def end_flight(uav: Record, outcome: Phase) -> None:
    """End a flight at its present step, with the given phase as its outcome."""
    uav.phase, uav.hold = outcome.value, Hold.NONE.value
    uav.ended_step, uav.route_due_step, uav.group = uav.step, NEVER, NOBODY


@kernel
def _is_overdue(uav: Record, settings: Settings) -> bool:
    flown_s = (uav.step - uav.departed_step) * settings.world.step_s
    return bool(0.0 < settings.world.longest_flight_s <= flown_s)


@kernel
def move(uav: Record, action: Vec, trail_m: Floats, physics: Physics) -> None:
    """Fly one UAV one step, and end its flight if it hits a wall, strays, arrives or times out.

    Collisions between UAVs are found afterwards, by `crash_colliding`.
    """
    space, settings, before = physics.space, physics.settings, vec(uav.position_m)
    fly_step(uav, action, trail_m, physics)
    after, slack_m = vec(uav.position_m), ROUNDING_M + physics.margins.kept_m
    is_waiting = (uav.hold == Hold.LANDING) | (uav.hold == Hold.TURN) | (uav.step < uav.slot_step)
    uav.steps_left -= not (is_waiting | (uav.arrived_step != NEVER))
    is_in_column = in_own_column(uav, after, slack_m, settings)
    if len(trail_m) > 1 and not is_in_column:  # its plan may have left the column already
        is_in_column = _is_over_a_pad(uav, after, slack_m, settings)
    prism = own_blocker(
        uav, space, before, after, 0.0 if is_in_column else settings.separation.wall_m
    )
    if prism != NOTHING:
        is_hit = is_solid(space, prism)
        end_flight(uav, Phase.BUILDING_COLLISION if is_hit else Phase.ENTERED_NO_FLY)
    elif not is_in_column and _has_left_airspace(space, before, after):
        end_flight(uav, Phase.LEFT_AIRSPACE)
    elif _has_arrived(uav, after, is_in_column, settings) and _is_confirmed(
        uav, is_in_column, settings
    ):
        _arrive(uav, settings)
    elif uav.steps_left <= 0 or _is_overdue(uav, settings):
        end_flight(uav, Phase.TIMED_OUT)
    else:
        uav.arrived_step = NEVER
        _pass_column_ends(uav, physics.onboard)
    if uav.leaving_step and not is_caught(uav, uav.leaving_step, physics):
        uav.leaving_step = 0


@kernel
def _is_over_a_pad(uav: Record, point: Vec, slack_m: float, settings: Settings) -> bool:
    if uav.start_column_m and in_column(vec(uav.start_m), start_top(uav), point, slack_m, settings):
        return True
    return uav.goal_column_m > 0.0 and in_column(
        vec(uav.goal_m), goal_top(uav), point, slack_m, settings
    )


@kernel
def _arrive(uav: Record, settings: Settings) -> None:
    if uav.is_diverted:
        end_flight(uav, Phase.DIVERTED)
    elif not stays_at_goal(uav, settings):
        end_flight(uav, Phase.CANCELLED if uav.is_recalled else Phase.ARRIVED)
    elif uav.arrived_step == NEVER:
        uav.arrived_step = uav.step


@kernel
def _has_left_airspace(space: Space, before: Vec, after: Vec) -> bool:
    if has_terrain(space) and in_airspace(space, before, ROUNDING_M):
        return not stays_in_airspace(space, before, after, ROUNDING_M)
    return not in_airspace(space, after, ROUNDING_M)


@kernel
def is_caught(uav: Record, from_step: int, physics: Physics) -> bool:
    """Tell whether a UAV could not stop short of the zones that closed at or after a step."""
    position, tip = planned_claim(uav, physics.onboard)
    margin_m = physics.onboard.shield.wall_margin_m + ROUNDING_M
    if IN_COLUMN[uav.phase] and is_column_closed(
        *held_column(uav), from_step, physics.space, physics.onboard
    ):
        return True  # nothing holds it back in there
    if meets_late_zone(physics.space, vec(uav.setpoint_m), position, margin_m, from_step):
        return True  # it follows its plan a little later
    return meets_late_zone(physics.space, position, tip, margin_m, from_step)


@kernel
def _has_arrived(uav: Record, position: Vec, is_in_column: bool, settings: Settings) -> bool:
    """Tell whether a UAV is within the arrival radius (eq. 16), or has touched down on its pad."""
    if uav.goal_column_m == 0.0:
        is_near = distance(position, vec(uav.goal_m)) <= settings.world.arrival_m
        return is_near and bool(uav.phase == Phase.CRUISING and uav.progress_m >= uav.vias_until_m)
    is_down = position[2] <= uav.goal_m[2] + settings.column.touchdown_m
    return is_in_column and bool(uav.phase == Phase.LANDING and is_down)


@kernel
def _is_confirmed(uav: Record, is_in_column: bool, settings: Settings) -> bool:
    """Tell whether an arrival counts: an outside vehicle's own odometry must have shown it.

    Dead reckoning is never enough.
    """
    if not settings.bridge.enabled:
        return True
    is_seen = _has_arrived(uav, vec(uav.reported_m), is_in_column, settings)
    return is_seen and not (uav.is_ferrying or uav.reported_fault)


@kernel
def _pass_column_ends(uav: Record, settings: Settings) -> None:
    """Change a UAV's phase as it leaves a column, or lines up with its landing one."""
    position = vec(uav.planned_m)
    is_in_column = in_own_column(uav, position, ROUNDING_M, settings)
    if uav.phase == Phase.CLIMBING:
        is_out = (
            position[2] >= start_top(uav)[2] - settings.column.overlap_m
            and uav.planned_mps[2] >= 0.0
        )
        uav.phase = Phase.CRUISING.value if is_out or not is_in_column else uav.phase
    elif uav.phase == Phase.LANDING and not is_in_column:
        uav.phase = Phase.APPROACHING.value
    elif uav.phase == Phase.APPROACHING:
        to_top_m = sub(goal_top(uav), position)
        is_on_axis = norm(level(to_top_m)) <= settings.column.radius_m / 2.0
        speed_scale = settings.world.length_scale / settings.world.time_scale
        is_slow = norm(level(vec(uav.planned_mps))) <= _LANDING_SPEED_MPS * speed_scale
        if is_on_axis and is_slow and abs(to_top_m[2]) <= settings.column.overlap_m:
            uav.phase = Phase.LANDING.value


@allocating_kernel
def crash_colliding(uavs: Records, present: Ints, settings: Settings) -> None:
    """End the flights of all UAVs that came within the collision distance along the step.

    This is eq. 13, whose inequality the paper prints reversed. Only the `present` rows are tested,
    so a UAV cannot be hit before its take-off (APF eq. 12).
    """
    collision_m = settings.separation.collision_m
    near = neighbours_along_step(uavs, present, collision_m, settings)
    for index, row in enumerate(present):
        uav = uavs[row]
        for other in neighbours_of(near, index):
            has_collided = least_distance_m(uav, uavs[other], settings) < collision_m
            if has_collided and (is_airborne(uav) or uav.phase == Phase.ARRIVED):
                end_flight(uav, Phase.UAV_COLLISION)


@kernel
def nearest_intruder_m(uav: Record, intruders: Records, settings: Settings) -> float:
    """Return how near any intruder came along the step just flown."""
    least_m = math.inf
    for index in range(uav.first_intruder, uav.end_intruder):
        if is_airborne(intruders[index]):
            least_m = min(least_m, least_distance_m(uav, intruders[index], settings))
    return least_m


@kernel
def crash_into_intruders(uavs: Records, intruders: Records, settings: Settings) -> None:
    """End the flights that came within the collision distance of an intruder along the step."""
    for uav in uavs:
        could_crash = is_airborne(uav) or (is_present(uav) and uav.phase == Phase.ARRIVED)
        if (
            could_crash
            and nearest_intruder_m(uav, intruders, settings) < settings.separation.collision_m
        ):
            end_flight(uav, Phase.INTRUDER_COLLISION)


@kernel
def time_out_all(uavs: Records, rows: Ints) -> None:
    """End the flights in these rows that are not yet over: as timed out, unless at their goals."""
    for row in rows:
        if not has_ended(uavs[row]):
            is_there = uavs[row].arrived_step != NEVER
            end_flight(uavs[row], Phase.ARRIVED if is_there else Phase.TIMED_OUT)
