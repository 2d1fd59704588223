"""Getting out of a deadlock: a UAV that makes no headway flies to a random point nearby."""

import math

from uav_core.airspace.obstacles import Space
from uav_core.arrays import Record
from uav_core.clearance import (
    ROUNDING_M,
    ceiling_at_m,
    floor_at_m,
    has_terrain,
    in_airspace,
    is_clear,
    kept_margin_m,
    stays_in_airspace,
)
from uav_core.numeric.kernels import kernel, outlined_kernel
from uav_core.numeric.randomness import uniform
from uav_core.numeric.vectors import add_scaled, clamp, distance, store, vec
from uav_core.settings import Settings

_TRIES = 12
_HEADWAY_S = 0.3  # of flight at top speed; less within the stall time is none
_QUEUE_PATIENCE = 8  # a UAV in a landing queue moves aside too, but rarely
_REACHED_M = 2.0


@kernel
def update_escape(
    uav: Record, command: Record, is_queueing: bool, space: Space, settings: Settings
) -> bool:
    """Advance the stall and escape timers in `command`. Tell whether the UAV is escaping."""
    tracker, step_s = settings.tracker, settings.world.step_s
    if command.escape_steps > 0:
        is_there = distance(vec(uav.position_m), vec(command.escape_to_m)) < _REACHED_M
        command.escape_steps = 0 if is_there else command.escape_steps - 1
        return bool(command.escape_steps > 0)
    command.stall_steps += 1
    headway_m = min(_HEADWAY_S * uav.max_speed_mps, command.remaining_m / 4.0 + 0.1)
    patience_s = tracker.stall_s * (_QUEUE_PATIENCE if is_queueing else 1)
    if command.progress_m > command.stall_from_m + headway_m:
        command.stall_from_m, command.stall_steps = command.progress_m, 0
    elif command.stall_steps * step_s > patience_s and _pick_point(uav, command, space, settings):
        # Escapes of different lengths break the symmetry of UAVs that stalled together.
        command.escape_steps = round(uniform(uav, 0, 0.5, 1.0) * tracker.escape_s / step_s)
        command.stall_from_m, command.stall_steps = command.progress_m, 0
    return bool(command.escape_steps > 0)


@outlined_kernel
def _pick_point(uav: Record, command: Record, space: Space, settings: Settings) -> bool:
    position = vec(uav.position_m)
    margin_m = kept_margin_m(space, position, settings.tracker.sight_margin_m)
    for attempt in range(_TRIES):
        bearing = uniform(uav, 3 * attempt + 1, 0.0, 2.0 * math.pi)
        rise = uniform(uav, 3 * attempt + 2, -0.9, 0.9)
        if attempt >= _TRIES - 2:
            rise = math.copysign(1.0, rise)  # in a slot, the only room is above or below
        length_m = uniform(uav, 3 * attempt + 3, 0.4, 1.0) * settings.tracker.escape_m
        run = math.sqrt(1.0 - rise * rise)
        direction = (run * math.cos(bearing), run * math.sin(bearing), rise)
        x, y, z = free = add_scaled(position, direction, length_m)
        point = (x, y, clamp(z, floor_at_m(space, free), ceiling_at_m(space, free)))
        is_inside = in_airspace(space, point, 0.0)
        if is_inside and has_terrain(space):
            is_inside = stays_in_airspace(space, position, point, ROUNDING_M)
        if is_inside and is_clear(space, position, point, margin_m):
            store(command.escape_to_m, point)
            return True
    return False
