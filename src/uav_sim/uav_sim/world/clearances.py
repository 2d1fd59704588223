"""Who may land, and who may take off. A column is held by one UAV at a time."""

import math

from uav_core.arrays import Ints, Record, Records
from uav_core.columns import APPROACH_REACHES, held_column
from uav_core.geometry import nearest_point
from uav_core.kernels import kernel
from uav_core.motion import kept_separation_m, later_reach_m, planned_claim, reach_m
from uav_core.settings import Settings
from uav_core.state import NOBODY, Hold, Phase, has_ended, is_present
from uav_core.vectors import Vec, distance, level, norm, sub, vec
from uav_sim.world.outcomes import end_flight

_BARS = (Hold.NO_FLY, Hold.ROUTE, Hold.INTRUDER, Hold.VEHICLE)


@kernel
def grant_clearances(
    uavs: Records,
    commands: Records,
    queue: Ints,
    is_shielded: bool,
    unheard_steps: int,
    settings: Settings,
    scratch: Ints,
) -> None:
    """Clear one episode's UAVs, given as its rows in order of departure. Landings come first.

    `settings` are those on board.
    """
    holders, present = scratch[0], scratch[1]
    holding = flying = 0
    for row in queue:
        uav = uavs[row]
        if is_present(uav):
            present[flying], flying = row, flying + 1
        if uav.phase in (Phase.CLIMBING.value, Phase.APPROACHING.value, Phase.LANDING.value):
            holders[holding], holding = row, holding + 1
    while True:
        row = _next_to_land(uavs, commands, present[:flying], holders[:holding], settings)
        if row == NOBODY:
            break
        uavs[row].phase, uavs[row].hold = Phase.APPROACHING.value, Hold.NONE.value
        holders[holding], holding = row, holding + 1
    for row in queue:
        uav = uavs[row]
        if uav.depart_step > uav.step:
            break
        if uav.phase > Phase.WAITING:
            continue
        if uav.follows_row != NOBODY and _has_failed(uavs[uav.follows_row]):
            end_flight(uav, Phase.CANCELLED)
            continue
        hold = _hold(
            uavs, uav, holders[:holding], present[: flying * is_shielded], unheard_steps, settings
        )
        uav.phase, uav.hold = Phase.WAITING.value, hold.value
        if hold == Hold.NO_FLY:
            uav.steps_left -= 1
            if uav.steps_left <= 1:
                end_flight(uav, Phase.TIMED_OUT)
        elif hold == Hold.NONE:
            uav.departed_step = uav.step
            uav.phase = (Phase.CLIMBING if uav.start_column_m > 0.0 else Phase.CRUISING).value
            present[flying], flying = row, flying + 1
            if uav.phase == Phase.CLIMBING:
                holders[holding], holding = row, holding + 1


@kernel
def _has_failed(uav: Record) -> bool:
    return has_ended(uav) and bool(uav.phase != Phase.ARRIVED)


@kernel
def _is_taken(pad: Vec, uavs: Records, holders: Ints, settings: Settings) -> bool:
    """Tell whether a column is held, or one so near that two UAVs could not pass in them."""
    too_near_m = kept_separation_m(settings) + 2.0 * settings.column.radius_m
    for row in holders:  # noqa: SIM110 - numba has no generator expressions
        if norm(level(sub(held_column(uavs[row])[0], pad))) < too_near_m:
            return True
    return False


@kernel
def _next_to_land(
    uavs: Records, commands: Records, present: Ints, holders: Ints, settings: Settings
) -> int:
    """Return the nearest UAV whose landing column is free, and mark those that must queue."""
    best, least_m = NOBODY, math.inf
    for row in present:
        uav, remaining_m = uavs[row], commands[row].remaining_m
        if uav.phase != Phase.CRUISING or uav.goal_column_m == 0.0 or uav.is_redirected:
            continue
        uav.hold = Hold.NONE.value
        to_queue_m = remaining_m - settings.column.queue_m
        if to_queue_m > APPROACH_REACHES * reach_m(uav.max_speed_mps, settings):
            continue
        if uav.barred == Hold.NO_FLY:
            uav.hold = Hold.NO_FLY.value
        elif _is_taken(vec(uav.goal_m), uavs, holders, settings):
            uav.hold = Hold.LANDING.value
        elif remaining_m < least_m:
            best, least_m = row, remaining_m
    return best


@kernel
def _hold(
    uavs: Records, uav: Record, holders: Ints, traffic: Ints, unheard_steps: int, settings: Settings
) -> Hold:
    """Return what keeps a UAV that is due on the ground."""
    if uav.follows_row != NOBODY:
        before = uavs[uav.follows_row]
        if before.phase != Phase.ARRIVED or before.ended_step == uav.step:
            return Hold.AIRCRAFT
    if uav.step < uav.slot_step:
        return Hold.PLANNED
    if uav.barred != Hold.NONE:
        return _BARS[uav.barred - Hold.NO_FLY.value]
    start = vec(uav.start_m)
    if uav.start_column_m > 0.0 and _is_taken(start, uavs, holders, settings):
        return Hold.VERTIPORT
    for row in traffic:
        if _clear_by_m(start, uavs[row], unheard_steps, settings) < kept_separation_m(settings):
            return Hold.TRAFFIC
    return Hold.NONE


@kernel
def _clear_by_m(start: Vec, other: Record, unheard_steps: int, settings: Settings) -> float:
    """Return the distance from a pad to all that a UAV may claim before it hears of a take-off."""
    position, tip = planned_claim(other, settings)
    # One that takes off at the same step holds still for that long.
    if other.departed_step == other.step or not unheard_steps:
        return distance(nearest_point(start, position, tip), start)
    speed_mps = norm(vec(other.planned_mps))
    return distance(position, start) - later_reach_m(
        speed_mps, other.max_speed_mps, unheard_steps, settings
    )
