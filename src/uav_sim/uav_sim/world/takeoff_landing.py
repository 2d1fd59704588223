"""Take-off and landing clearances. A column is held by one UAV, or by two that land in a row."""

import math
from typing import NamedTuple

import numpy as np

from uav_core.arrays import Ints, Record, Records
from uav_core.numeric.hashing import bucket_count
from uav_core.numeric.kernels import allocating_kernel, kernel, outlined_kernel, unsigned
from uav_core.numeric.vectors import TINY, Vec, norm, store, sub, vec
from uav_core.settings import Settings
from uav_core.vehicle.columns import columns_apart_m, held_column, notice_m
from uav_core.vehicle.margins import Margins
from uav_core.vehicle.motion import later_reach_m, longest_reach_m, planned_claim
from uav_core.vehicle.phases import HOLDS_COLUMN, PENDING, Phase, has_ended, is_airborne, was_flying
from uav_core.vehicle.records import NOBODY, Grounding, Hold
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
from uav_sim.world.pads import (
    books_its_pad,
    is_booked,
    is_oversubscribed,
    is_return_leg,
    is_stopping,
    is_taken,
)

_PATIENCE_S = 3.0  # of a planned take-off, before it goes ahead of landings
_HOLDS = tuple(Hold)  # by number; kernels cannot call an enum


class Scratch(NamedTuple):
    """The working arrays of `grant_clearances`, which cannot allocate its own."""

    holders: Records
    traffic: Records
    bookings: Records
    inbound: Records
    landers: Ints
    open_rows: Ints  # due or about to book its pad, and not over before this step


class Tower(NamedTuple):
    """What clearances are judged by, each as a hash of rows by position."""

    holders: Cells  # of columns
    traffic: Cells
    bookings: Cells  # flights that are about to take off, and go before others
    inbound: Cells  # flights in the air, by their goals


@allocating_kernel
def make_scratch(rows: int) -> Scratch:
    """Allocate the working arrays for a fleet of so many rows."""
    slots, lists = np.empty((4, SLOTS_A_ROW * rows), SLOT), np.empty((2, rows), np.int64)
    return Scratch(slots[0], slots[1], slots[2], slots[3], lists[0], lists[1])


@kernel
def grant_clearances(
    uavs: Records, commands: Records, queue: Ints, physics: Physics, scratch: Scratch
) -> None:
    """Grant one episode's landing clearances, and then its take-off clearances.

    `queue` holds its rows in order of departure. None leaves before its time (APF eq. 12); until
    then it stands on its pad, where the paper has it at the origin.
    """
    landing, open_rows, is_any_waiting = 0, 0, False
    notice_steps = physics.settings.column.notice_s / physics.settings.world.step_s
    for row in queue:
        uav = uavs[unsigned(row)]
        if uav.depart_step > uav.step + notice_steps:
            break
        is_early = uav.depart_step > uav.step
        if (is_early and not uav.is_urgent) or (has_ended(uav) and not was_flying(uav)):
            continue
        scratch.open_rows[unsigned(open_rows)], open_rows = row, open_rows + 1
        is_any_waiting |= PENDING[uav.phase] and not is_early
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
    tower = Tower(
        Cells(scratch.holders, buckets, columns_apart_m(settings)),
        Cells(scratch.traffic, buckets, range_m + 1.0),
        Cells(scratch.bookings, buckets, columns_apart_m(settings)),
        Cells(scratch.inbound, buckets, columns_apart_m(settings)),
    )
    for cells in tower:
        empty(cells)
    for row in queue:
        _note(uavs, row, is_shielded, tower)
        if books_its_pad(uavs, uavs[row], settings):
            enter(tower.bookings, row, vec(uavs[row].start_m))
    _grant_landings(uavs, commands, scratch.landers[:landing], tower, settings)
    for row in queue:
        uav = uavs[row]
        if not PENDING[uav.phase] or uav.depart_step > uav.step:
            continue
        if uav.follows_row != NOBODY and _has_failed(uavs[uav.follows_row]):
            _call_off(uav, uavs[uav.follows_row])
            continue
        hold, is_noted = take_off_hold(uavs, row, tower, physics), is_stopping(uavs, uav)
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
            enter(tower.inbound, row, vec(uav.goal_m))
            if is_shielded:
                enter(tower.traffic, row, vec(uav.planned_m))
            if uav.start_column_m > 0.0 and not is_noted:
                enter(tower.holders, row, vec(uav.start_m))


@kernel
def _note(uavs: Records, row: int, is_shielded: bool, tower: Tower) -> None:
    uav = uavs[row]
    if is_shielded and was_flying(uav):
        enter(tower.traffic, row, vec(uav.planned_m))
    if is_airborne(uav):
        enter(tower.inbound, row, vec(uav.goal_m))
    if HOLDS_COLUMN[uav.phase] or is_stopping(uavs, uav):
        enter(tower.holders, row, held_column(uav)[0])


@kernel
def _call_off(uav: Record, before: Record) -> None:
    """End a flight whose aircraft has not come."""
    if before.phase == Phase.GROUNDED and not math.isnan(before.return_after_s):
        uav.grounding = Grounding.OUTBOUND.value
    end_flight(uav, Phase.GROUNDED if uav.grounding else Phase.CANCELLED)


@kernel
def _has_failed(uav: Record) -> bool:
    return has_ended(uav) and bool(uav.phase != Phase.ARRIVED)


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
        uav.hold, uav.queued_steps = Hold.LANDING.value, uav.queued_steps + 1
    return bool(uav.hold == Hold.LANDING)


@kernel
def _grant_landings(
    uavs: Records, commands: Records, landers: Ints, tower: Tower, settings: Settings
) -> None:
    """Clear the first UAV whose column is free, again and again."""
    count = len(landers)
    while count:
        best, free = NOBODY, 0
        for row in landers[:count]:
            if _may_land(uavs, commands[row], row, tower, settings):
                landers[free], free = row, free + 1
                if best == NOBODY or _rank(uavs, commands, row) > _rank(uavs, commands, best):
                    best = row
        if best != NOBODY:
            uavs[best].phase, uavs[best].hold = Phase.APPROACHING.value, Hold.NONE.value
            enter(tower.holders, best, vec(uavs[best].goal_m))
        count = free


@kernel
def _rank(uavs: Records, commands: Records, row: int) -> tuple[float, float, float]:
    """A UAV that is short of energy lands first, then a higher priority, then the nearest."""
    return (1.0 * uavs[row].is_short, uavs[row].priority, -commands[row].remaining_m)


@kernel
def _may_land(uavs: Records, command: Record, row: int, tower: Tower, settings: Settings) -> bool:
    uav, column = uavs[row], settings.column
    if is_taken(vec(uav.goal_m), row, uavs, tower.holders):
        return False
    landing_s = (uav.planned_m[2] - uav.goal_m[2]) / uav.limits.max_climb_mps
    landing_s += command.remaining_m / uav.max_speed_mps + column.landing_m / column.landing_mps
    steps = landing_s / settings.world.step_s
    # Slots bound the queue in the air, so take-offs that have waited can go first for a while.
    rules = settings.departures
    lets_out = rules.enabled and uav.queued_steps * settings.world.step_s < rules.queue_s
    patience_steps = _PATIENCE_S / settings.world.step_s if lets_out else math.inf
    return uav.is_short or not is_booked(
        vec(uav.goal_m), uav, steps, patience_steps, uavs, tower.bookings
    )


@kernel
def take_off_hold(uavs: Records, own: int, tower: Tower, physics: Physics) -> Hold:
    """Return what keeps a UAV that is due on the ground. Hold.NONE grants its take-off."""
    uav, settings, traffic = uavs[own], physics.onboard, tower.traffic
    if uav.follows_row != NOBODY:
        before = uavs[uav.follows_row]
        is_away = before.phase != Phase.ARRIVED or before.ended_step == uav.step
        if is_return_leg(uavs, uav):
            stopped_s = (uav.step - before.ended_step) * settings.world.step_s
            if is_away or stopped_s < before.return_after_s - TINY:
                return Hold.STOP
        elif is_away:
            return Hold.AIRCRAFT
    if uav.step < uav.held_until_step:
        return Hold.NO_FLY
    is_hovering = settings.world.stay_at_goal and not uav.start_column_m  # until its slot
    if uav.step < uav.slot_step and not is_hovering:
        return Hold.PLANNED
    if uav.outside_hold != Hold.NONE:
        return _HOLDS[uav.outside_hold]
    if uav.step < uav.ready_step:
        return _HOLDS[uav.dispatch_hold]
    start, climb_m = vec(uav.start_m), uav.limits.max_climb_mps * settings.world.step_s
    if uav.start_column_m > 0.0 and (
        is_taken(start, own, uavs, tower.holders)
        or is_booked(start, uav, uav.start_column_m / climb_m, math.inf, uavs, tower.bookings)
    ):
        return Hold.VERTIPORT
    is_metered = uav.goal_column_m > 0.0 and (settings.departures.enabled or uav.charge_wh > 0.0)
    if is_metered and is_oversubscribed(uav, uavs, tower.inbound, settings):
        return Hold.LANDING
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
