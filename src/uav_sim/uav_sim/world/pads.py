"""Who holds a pad's column, who has booked it, and who flies to it. Each is a hash by position."""

import math

from uav_core.arrays import Record, Records
from uav_core.numeric.kernels import kernel
from uav_core.numeric.vectors import Vec, level, norm, sub, vec
from uav_core.settings import Settings
from uav_core.vehicle.columns import held_column, landing_spacing_s
from uav_core.vehicle.phases import PENDING, Phase, is_airborne
from uav_core.vehicle.records import NOBODY, Hold
from uav_sim.world.cells import AROUND, Cells, first_row, next_row


@kernel
def is_return_leg(uavs: Records, uav: Record) -> bool:
    """Tell whether a flight is the way back of a round trip."""
    return uav.follows_row != NOBODY and not math.isnan(uavs[uav.follows_row].return_after_s)


@kernel
def is_stopping(uavs: Records, uav: Record) -> bool:
    """Tell whether a return leg's aircraft stands on its pad, for the stop of its round trip."""
    is_on_pad = uav.hold == Hold.STOP and uav.start_column_m > 0.0
    return bool(is_on_pad and uavs[uav.follows_row].phase == Phase.ARRIVED)


@kernel
def is_taken(pad: Vec, own: int, uavs: Records, holders: Cells) -> bool:
    """Tell whether another holds a column, or one too near it.

    A UAV may follow another down the same column, unless that one will stop on the pad.
    """
    for side in range(AROUND):
        row = first_row(holders, pad, side)
        while row != NOBODY:
            other, held = uavs[row], held_column(uavs[row])[0]
            is_ahead = is_airborne(uavs[own]) and other.phase == Phase.LANDING and held == pad
            is_passed = row == own and PENDING[other.phase]
            is_passed |= is_ahead and math.isnan(other.return_after_s)
            if norm(level(sub(held, pad))) < holders.width_m and not is_passed:
                return True
            row = next_row(holders, row)
    return False


@kernel
def books_its_pad(uavs: Records, uav: Record, settings: Settings) -> bool:
    """Tell whether an urgent or planned flight has yet to leave, and its aircraft is there."""
    if not (
        (uav.is_urgent or settings.departures.enabled)
        and PENDING[uav.phase]
        and uav.start_column_m > 0.0
    ):
        return False
    has_aircraft = uav.follows_row == NOBODY or uavs[uav.follows_row].phase == Phase.ARRIVED
    is_free = has_aircraft and uav.hold != Hold.STOP and uav.hold != Hold.LANDING
    return bool(is_free and uav.outside_hold == Hold.NONE)


@kernel
def is_booked(
    pad: Vec, uav: Record, steps: float, patience_steps: float, uavs: Records, bookings: Cells
) -> bool:
    """Tell whether a flight of higher priority will need a column within so many steps.

    One of the same priority counts once it has waited `patience_steps`. A return leg, which
    is empty, lands after the urgent flights of its own priority have left.
    """
    is_homing = is_airborne(uav) and is_return_leg(uavs, uav)
    for side in range(AROUND):
        row = first_row(bookings, pad, side)
        while row != NOBODY:
            other = uavs[row]
            due_step = max(other.depart_step, other.slot_step, other.held_until_step)
            in_steps = max(due_step, other.ready_step) - uav.step
            is_equal = other.priority == uav.priority
            is_higher = other.priority > uav.priority or (
                is_equal and is_homing and other.is_urgent
            )
            # The stops of later flights must not shut out a return leg that had to wait.
            is_leaving = is_airborne(uav) and is_return_leg(uavs, other) and in_steps <= 0
            has_waited = is_leaving or in_steps <= -patience_steps
            is_ahead = (is_higher and in_steps <= steps) or (is_equal and has_waited)
            if is_ahead and norm(level(sub(vec(other.start_m), pad))) < bookings.width_m:
                return True
            row = next_row(bookings, row)
    return False


@kernel
def is_oversubscribed(uav: Record, uavs: Records, inbound: Cells, settings: Settings) -> bool:
    """Tell whether so many will land on a flight's pad first that it would queue long in the air.

    It then loses nothing by waiting on the ground.
    """
    pad, step_s, ahead = vec(uav.goal_m), settings.world.step_s, 0
    row, within_s = first_row(inbound, pad, AROUND // 2), uav.way_s + settings.departures.queue_s
    while row != NOBODY:
        other = uavs[row]
        is_sooner = other.way_s - (uav.step - other.departed_step) * step_s <= within_s
        ahead += is_sooner and other.priority >= uav.priority and vec(other.goal_m) == pad
        row = next_row(inbound, row)
    return ahead * landing_spacing_s(settings) > within_s
