"""Dodging intruders. Braking alone is no answer to an aircraft that flies on, so this looks ahead.

An action passes if, held at the velocity that it leads to, the UAV misses every intruder. If not,
each candidate is simulated ahead, and the nearest one that misses well enough is taken.
"""

import math
from itertools import product
from typing import NamedTuple

import numpy as np

from uav_core.airspace.obstacles import Space
from uav_core.arrays import Ints, Record, Records
from uav_core.clearance import ceiling_at_m, floor_at_m, in_airspace, is_clear
from uav_core.fleet.neighbours import closest_approach
from uav_core.numeric.geometry import closest_time
from uav_core.numeric.kernels import kernel
from uav_core.numeric.vectors import (
    ZERO,
    Vec,
    add_scaled,
    clamp,
    dot,
    is_finite,
    norm,
    scale,
    sub,
    vec,
)
from uav_core.settings import Settings
from uav_core.vehicle.motion import braking_action, clipped, next_velocity, velocity_after
from uav_core.vehicle.phases import IN_COLUMN, is_airborne
from uav_core.vehicle.records import NOBODY, is_intruder
from uav_core.vehicle.separation import height_ratio, kept_separation_m, separation_m

_CANDIDATES = np.array(list(product((-1.0, 0.0, 1.0), repeat=3)))
_TO_A_STOP = (np.nan, np.nan, np.nan)  # an action that is not finite brakes
_PUSH_S = 1.5  # a candidate is flown so long, and then its velocity is held
_LEG_S = 0.5
_WALLS_S = 4.0  # later walls leave time to turn
_SLOW_WAIVER = 0.75
_MISS_WEIGHT = 60.0
_WALL_WEIGHT = 3.0


class Around(NamedTuple):
    """The aircraft that a dodge must reckon with."""

    intruders: Records
    uavs: Records
    neighbours: Ints  # rows of `uavs`


@kernel
def wanted_miss_m(settings: Settings) -> float:
    """Return the distance at which the shield aims to pass an intruder, in metres."""
    return settings.separation.hard_m * max(height_ratio(settings), 1.0) + settings.evasion.buffer_m


@kernel
def _waived_m(intruder: Record, settings: Settings) -> float:
    """Return the part of the buffer that a slow intruder does not need. Routes lead round it."""
    is_slow = norm(vec(intruder.velocity_mps)) <= settings.evasion.slow_mps
    return _SLOW_WAIVER * settings.evasion.buffer_m if is_slow else 0.0


@kernel
def threat_to(uav: Record, velocity_mps: Vec, intruders: Records, settings: Settings) -> int:
    """Return an intruder that a UAV with this velocity would pass too closely, or NOBODY."""
    for index in range(uav.first_intruder, uav.end_intruder):
        intruder = intruders[index]
        miss_m = closest_approach(uav, velocity_mps, intruder, settings.evasion.horizon_s)[0]
        if is_airborne(intruder) and norm(miss_m) + _waived_m(intruder, settings) < wanted_miss_m(
            settings
        ):
            return int(intruder.uav)
    return NOBODY


@kernel
def _least_miss_m(
    uav: Record, a: Vec, b: Vec, from_s: float, intruders: Records, settings: Settings
) -> float:
    least_m = math.inf
    for index in range(uav.first_intruder, uav.end_intruder):
        intruder = intruders[index]
        if is_airborne(intruder):
            gap_m = sub(add_scaled(vec(intruder.position_m), vec(intruder.velocity_mps), from_s), a)
            drift_m = sub(scale(vec(intruder.velocity_mps), _LEG_S), sub(b, a))
            miss_m = add_scaled(gap_m, drift_m, closest_time(gap_m, drift_m, 1.0))
            least_m = min(least_m, norm(miss_m) + _waived_m(intruder, settings))
    return least_m


@kernel
def _runs_into_another(a: Vec, b: Vec, time_s: float, around: Around, settings: Settings) -> bool:
    """Tell whether a leg closes in on a UAV of the fleet, further than the shield lets it."""
    for row in around.neighbours:
        other = around.uavs[row]
        if is_airborne(other) and not is_intruder(other):
            there = add_scaled(vec(other.position_m), vec(other.velocity_mps), time_s + _LEG_S)
            before_m, after_m = (
                separation_m(sub(there, a), settings),
                separation_m(sub(there, b), settings),
            )
            if after_m < min(before_m, kept_separation_m(settings)):
                return True
    return False


@kernel
def _danger(uav: Record, action: Vec, around: Around, space: Space, settings: Settings) -> float:
    """Simulate a candidate action, and return its cost for near misses and for meeting a wall.

    At a wall or another UAV it stops, as the shield would make it.
    """
    position, velocity = vec(uav.position_m), vec(uav.velocity_mps)
    lowest_m = min(floor_at_m(space, position), position[2])
    miss_m, is_stopped = wanted_miss_m(settings), False
    for leg in range(math.ceil(settings.evasion.horizon_s / _LEG_S)):
        time_s, before = leg * _LEG_S, velocity
        if (time_s < _PUSH_S or not is_finite(action)) and not is_stopped:
            for _ in range(max(round(_LEG_S / settings.world.step_s), 1)):
                velocity = velocity_after(velocity, uav.max_speed_mps, action, uav.limits, settings)
            velocity = (0.0, 0.0, velocity[2]) if IN_COLUMN[uav.phase] else velocity
        x, y, z = add_scaled(add_scaled(position, before, _LEG_S / 2), velocity, _LEG_S / 2)
        after = (x, y, clamp(z, lowest_m, ceiling_at_m(space, (x, y, z))))
        if time_s < _WALLS_S and not is_stopped and not IN_COLUMN[uav.phase]:
            is_inside = in_airspace(space, after, 1e-6)
            is_free = is_inside and is_clear(space, position, after, settings.shield.wall_margin_m)
            if not is_free or _runs_into_another(position, after, time_s, around, settings):
                after, velocity, is_stopped = position, ZERO, True
        miss_m = min(
            miss_m, _least_miss_m(uav, position, after, time_s, around.intruders, settings)
        )
        position = after
    return _MISS_WEIGHT * (1.0 - miss_m / wanted_miss_m(settings)) + _WALL_WEIGHT * is_stopped


@kernel
def evade(
    uav: Record, wanted: Vec, around: Around, space: Space, settings: Settings
) -> tuple[Vec, int]:
    """Return the action to fly and the intruder that it dodges, or `wanted` and NOBODY."""
    threat = threat_to(uav, next_velocity(uav, wanted, settings), around.intruders, settings)
    if threat == NOBODY:
        return wanted, NOBODY
    limited = clipped(wanted, 1.0)
    best, least = wanted, _danger(uav, limited, around, space, settings)
    for index in range(len(_CANDIDATES)):
        action = vec(_CANDIDATES[index])
        cost = dot(sub(action, limited), sub(action, limited))
        if cost < least:
            cost += _danger(uav, action, around, space, settings)
            if cost < least:
                best, least = action, cost
    brake = braking_action(vec(uav.velocity_mps), uav.limits, settings)
    cost = dot(sub(brake, limited), sub(brake, limited))
    if cost < least and cost + _danger(uav, _TO_A_STOP, around, space, settings) < least:
        best = brake
    return best, (NOBODY if best == wanted else threat)
