"""Counting the steps in which a UAV makes no headway. The world then plans it with the others."""

from uav_core.arrays import Record
from uav_core.numeric.kernels import kernel
from uav_core.numeric.vectors import TINY
from uav_core.settings import Settings
from uav_core.vehicle.columns import NEAR_STOP
from uav_core.vehicle.records import NEVER, NOBODY, Hold

_HEADWAY_S = 0.3  # of flight at top speed; less within the stall time is none
_HEADWAY = 0.75  # hard separations are enough in any case
_CREEPING = 0.05  # of the speed that it should have


@kernel
def count_stall(uav: Record, command: Record, stop_m: float, settings: Settings) -> None:
    """Count a step without headway along the route. One that waits as it should has not stalled."""
    hard_m, left_m = settings.separation.hard_m, stop_m - command.progress_m
    headway_m = min(_HEADWAY_S * uav.max_speed_mps, _HEADWAY * hard_m, left_m / 4.0)
    headway_m = min(headway_m, uav.profile_mps * settings.tracker.stall_s / 4.0)
    is_there = left_m < NEAR_STOP * hard_m and command.deviation_m < 3.0 * NEAR_STOP * hard_m
    is_waiting = is_there and (command.remaining_m > left_m + TINY or uav.arrived_step != NEVER)
    if uav.group == NOBODY:  # in a group, others may be waiting for it
        is_waiting |= uav.hold == Hold.LANDING or uav.arrived_step != NEVER
    gained_m = command.progress_m - command.deviation_m  # coming back to the route counts too
    if is_waiting or gained_m > command.stall_from_m + headway_m:
        command.stall_from_m, command.stall_steps = gained_m, 0
    else:
        command.stall_steps += 1
        if command.stall_steps * settings.world.step_s < settings.tracker.stall_s / 2.0:
            command.stall_from_m = min(command.stall_from_m, gained_m)  # a dodge may set it back


@kernel
def count_stall_in_column(uav: Record, command: Record) -> None:
    """Count a step in which something keeps a UAV from climbing or descending in its column."""
    is_held = abs(uav.velocity_mps[2]) < _CREEPING * abs(command.course_mps[2])
    command.stall_steps = command.stall_steps + 1 if is_held else 0
