"""Take-off and landing clearances. A column is held by one UAV, or by two that land in a row."""

from typing import NamedTuple

import numpy as np

from uav_core.arrays import Ints, Record, Records
from uav_core.numeric.hashing import bucket_count
from uav_core.numeric.kernels import allocating_kernel, kernel, outlined_kernel, unsigned
from uav_core.numeric.vectors import Vec, level, norm, store, sub, vec
from uav_core.settings import Settings
from uav_core.vehicle.columns import held_column, notice_m
from uav_core.vehicle.margins import Margins
from uav_core.vehicle.motion import later_reach_m, longest_reach_m, planned_claim
from uav_core.vehicle.phases import HOLDS_COLUMN, PENDING, Phase, has_ended, was_flying
from uav_core.vehicle.records import NOBODY, Hold
from uav_core.vehicle.separation import (
    height_ratio,
    kept_separation_m,
    least_separation_m,
    separation_m,
    widest_kept_m,
)
from uav_sim.world.cells import AROUND, SLOT, SLOTS_A_ROW, Cells, empty, enter, first_row, next_row
from uav_sim.world.dynamics import Physics
from uav_sim.world.outcomes import end_flight

_HOLDS = tuple(Hold)  # by number; kernels cannot call an enum


class Scratch(NamedTuple):
    """The working arrays of `grant_clearances`, which cannot allocate its own."""

    holders: Records
    traffic: Records
    landers: Ints
    open_rows: Ints  # due, and not over before this step


@allocating_kernel
def make_scratch(rows: int) -> Scratch:
    """Allocate the working arrays for a fleet of so many rows."""
    slots, lists = np.empty((2, SLOTS_A_ROW * rows), SLOT), np.empty((2, rows), np.int64)
    return Scratch(slots[0], slots[1], lists[0], lists[1])


@kernel
def grant_clearances(
    uavs: Records, commands: Records, queue: Ints, physics: Physics, scratch: Scratch
) -> None:
    """Grant one episode's landing clearances, and then its take-off clearances.

    `queue` holds its rows in order of departure. None leaves before its time (APF eq. 12); until
    then it stands on its pad, where the paper has it at the origin.
    """
    landing, open_rows, is_any_waiting = 0, 0, False
    for row in queue:
        uav = uavs[unsigned(row)]
        if uav.depart_step > uav.step:
            break
        if has_ended(uav) and not was_flying(uav):
            continue
        scratch.open_rows[unsigned(open_rows)], open_rows = row, open_rows + 1
        is_any_waiting |= PENDING[uav.phase]
        is_bound_for_pad = uav.phase == Phase.CRUISING and uav.goal_column_m > 0.0
        if is_bound_for_pad and _asks_to_land(uav, commands[row], physics.onboard):
            scratch.landers[landing], landing = row, landing + 1
    if landing or is_any_waiting:
        queue = scratch.open_rows[:open_rows]
        _grant(uavs, commands, queue, landing, physics, scratch)


@outlined_kernel
def _grant(
    uavs: Records, commands: Records, queue: Ints, landing: int, physics: Physics, scratch: Scratch
) -> None:
    settings, is_shielded, buckets = physics.onboard, physics.is_shielded, bucket_count(len(queue))
    steps = physics.margins.oldest_steps + physics.margins.smoothing.steps - 1
    range_m = longest_reach_m(uavs, queue, steps, settings) + widest_kept_m(settings)
    holders = Cells(scratch.holders, buckets, _too_near_m(settings))
    traffic = Cells(scratch.traffic, buckets, range_m + 1.0)
    empty(holders)
    empty(traffic)
    for row in queue:
        _note(uavs, row, is_shielded, holders, traffic)
    _grant_landings(uavs, commands, scratch.landers[:landing], holders)
    for row in queue:
        uav = uavs[row]
        if not PENDING[uav.phase]:
            continue
        if uav.follows_row != NOBODY and _has_failed(uavs[uav.follows_row]):
            end_flight(uav, Phase.CANCELLED)
            continue
        hold = take_off_hold(uavs, uav, holders, traffic, physics)
        uav.phase, uav.hold = Phase.WAITING.value, hold.value
        may_last = hold == Hold.TRAFFIC and settings.world.stay_at_goal
        if may_last or (hold == Hold.NO_FLY and uav.step >= uav.held_until_step):
            uav.steps_left -= 1
            if uav.steps_left <= 1:
                end_flight(uav, Phase.TIMED_OUT)
        elif hold == Hold.NONE:
            uav.departed_step = uav.step
            uav.cleared_m = 0.0 if uav.step < uav.slot_step else np.inf
            store(uav.setpoint_m, vec(uav.planned_m))
            uav.phase = (Phase.CLIMBING if uav.start_column_m > 0.0 else Phase.CRUISING).value
            _note(uavs, row, is_shielded, holders, traffic)


@kernel
def _note(uavs: Records, row: int, is_shielded: bool, holders: Cells, traffic: Cells) -> None:
    uav = uavs[row]
    if is_shielded and was_flying(uav):
        enter(traffic, row, vec(uav.planned_m))
    if HOLDS_COLUMN[uav.phase]:
        enter(holders, row, held_column(uav)[0])


@kernel
def _has_failed(uav: Record) -> bool:
    return has_ended(uav) and bool(uav.phase != Phase.ARRIVED)


@kernel
def _too_near_m(settings: Settings) -> float:
    """Return how far apart two columns must be for UAVs to pass in them."""
    return kept_separation_m(settings) + 2.0 * settings.column.radius_m


@kernel
def _is_taken(pad: Vec, uavs: Records, holders: Cells, may_follow: bool) -> bool:
    """Tell whether a column is held, or one too near it. One may follow a UAV down the same."""
    for side in range(AROUND):
        row = first_row(holders, pad, side)
        while row != NOBODY:
            held = held_column(uavs[row])[0]
            is_ahead = may_follow and uavs[row].phase == Phase.LANDING and held == pad
            if norm(level(sub(held, pad))) < holders.width_m and not is_ahead:
                return True
            row = next_row(holders, row)
    return False


@kernel
def _asks_to_land(uav: Record, command: Record, settings: Settings) -> bool:
    """Tell whether a cruising UAV asks for its column. If so, it queues until it is cleared."""
    if uav.is_redirected:
        return False
    is_early = uav.step < uav.slot_step or uav.progress_m < uav.vias_until_m
    if command.remaining_m > notice_m(uav, settings) or is_early:
        uav.hold = Hold.NONE.value
    elif uav.outside_hold == Hold.NO_FLY or uav.outside_hold == Hold.INTRUDER:
        uav.hold = uav.outside_hold
    else:
        uav.hold = Hold.LANDING.value
    return bool(uav.hold == Hold.LANDING)


@kernel
def _grant_landings(uavs: Records, commands: Records, landers: Ints, holders: Cells) -> None:
    """Clear the nearest UAV whose column is free, again and again."""
    count = len(landers)
    while count:
        best, free = NOBODY, 0
        for row in landers[:count]:
            if not _is_taken(vec(uavs[row].goal_m), uavs, holders, True):
                landers[free], free = row, free + 1
                if best == NOBODY or commands[row].remaining_m < commands[best].remaining_m:
                    best = row
        if best != NOBODY:
            uavs[best].phase, uavs[best].hold = Phase.APPROACHING.value, Hold.NONE.value
            enter(holders, best, vec(uavs[best].goal_m))
        count = free


@kernel
def take_off_hold(
    uavs: Records, uav: Record, holders: Cells, traffic: Cells, physics: Physics
) -> Hold:
    """Return what keeps a UAV that is due on the ground. Hold.NONE grants its take-off."""
    settings = physics.onboard
    if uav.follows_row != NOBODY:
        before = uavs[uav.follows_row]
        if before.phase != Phase.ARRIVED or before.ended_step == uav.step:
            return Hold.AIRCRAFT
    if uav.step < uav.held_until_step:
        return Hold.NO_FLY
    is_hovering = settings.world.stay_at_goal and not uav.start_column_m  # until its slot
    if uav.step < uav.slot_step and not is_hovering:
        return Hold.PLANNED
    if uav.outside_hold != Hold.NONE:
        return _HOLDS[uav.outside_hold]
    start = vec(uav.start_m)
    if uav.start_column_m > 0.0 and _is_taken(start, uavs, holders, False):
        return Hold.VERTIPORT
    for side in range(AROUND):
        row = first_row(traffic, start, side)
        while row != NOBODY:
            if _clear_by_m(start, uavs[row], physics.margins, settings) < kept_separation_m(
                settings
            ):
                return Hold.TRAFFIC
            row = next_row(traffic, row)
    return Hold.NONE


@kernel
def _clear_by_m(start: Vec, other: Record, margins: Margins, settings: Settings) -> float:
    """Return a pad's separation from all that a UAV may claim before it hears of a take-off."""
    position, tip = planned_claim(other, settings)
    gap_m = sub(position, start)
    apart_m = least_separation_m(gap_m, sub(tip, position), settings)
    if other.departed_step == other.step:  # it holds still for that long
        return apart_m
    stretch = max(1.0 / height_ratio(settings), 1.0)
    if margins.smoothing.steps > 1:  # the UAV itself is still on the way to its plan's position
        behind_m = least_separation_m(gap_m, sub(vec(other.setpoint_m), position), settings)
        apart_m = min(apart_m, behind_m - 2.0 * stretch * margins.smoothing.error_m)
    if not margins.oldest_steps:
        return apart_m
    later_m = later_reach_m(other, norm(vec(other.planned_mps)), margins.oldest_steps, settings)
    return min(apart_m, separation_m(gap_m, settings) - stretch * later_m)
