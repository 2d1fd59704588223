"""The four-part reward (eq. 43), in seconds of flight. Undisturbed flight earns about nothing."""

import math

from uav_core.arrays import Ints, Record, Records
from uav_core.clearance import room_m
from uav_core.kernels import kernel
from uav_core.motion import clipped, weakest_accel_mps2
from uav_core.neighbours import offset_m
from uav_core.settings import Settings
from uav_core.space import Space
from uav_core.state import Phase, Shield, is_airborne
from uav_core.vectors import clamp, dot, norm, sub, unit, vec

_SLOWEST_COURSE_MPS = 2.0


@kernel
def state_reward(
    uavs: Records,
    uav: Record,
    before: Record,
    command: Record,
    others: Ints,
    space: Space,
    settings: Settings,
) -> float:
    """Return the reward for the state that the command `before` led to."""
    on_its_way = _goal_reward(before, command, settings) + _reference_reward(command, settings)
    return on_its_way + _safety_reward(uavs, uav, others, space, settings)


@kernel
def action_reward(uav: Record, before: Record, command: Record, settings: Settings) -> float:
    return _shield_reward(command, settings) + _smoothness_reward(uav, before, command, settings)


@kernel
def ending_reward(uav: Record, settings: Settings) -> float:
    """Return the reward of a flight that `has_outcome`."""
    return settings.reward.arrival if uav.phase == Phase.ARRIVED else -settings.reward.crash


@kernel
def _course_speed_mps(command: Record) -> float:
    return max(norm(vec(command.course_mps)), _SLOWEST_COURSE_MPS)


@kernel
def _goal_reward(before: Record, command: Record, settings: Settings) -> float:
    """Return the time lost in the step between two commands. Outrunning the tracker wins none."""
    step_s = settings.world.step_s
    gained_s = (before.remaining_m - command.remaining_m) / _course_speed_mps(before)
    return clamp(gained_s - step_s, -2.0 * step_s, 0.0)


@kernel
def hand_back_reward(uav: Record, command: Record, settings: Settings) -> float:
    """Return the time that the tracker will still lose in regaining its speed."""
    speed_mps = _course_speed_mps(command)
    short_mps = max(speed_mps - dot(vec(uav.velocity_mps), unit(vec(command.course_mps))), 0.0)
    return -(short_mps**2) / (2.0 * weakest_accel_mps2(settings) * speed_mps)


@kernel
def _reference_reward(command: Record, settings: Settings) -> float:
    off_route = command.deviation_m / settings.separation.hard_m
    return -settings.reward.deviation_rate * off_route * settings.world.step_s


@kernel
def _safety_reward(
    uavs: Records, uav: Record, others: Ints, space: Space, settings: Settings
) -> float:
    reward = settings.reward
    range_m, crowding = settings.separation.hard_m + reward.proximity_m, 0.0
    for row in others:
        if is_airborne(uavs[row]):
            crowding += max(1.0 - norm(offset_m(uav, uavs[row])) / range_m, 0.0)
    scraping = 1.0 - room_m(space, vec(uav.position_m), reward.wall_m) / reward.wall_m
    return -(reward.proximity_rate * crowding + reward.wall_rate * scraping) * settings.world.step_s


@kernel
def _shield_reward(command: Record, settings: Settings) -> float:
    return -settings.reward.shield_rate * (command.shield != Shield.NONE) * settings.world.step_s


@kernel
def _smoothness_reward(uav: Record, before: Record, command: Record, settings: Settings) -> float:
    reward, action = settings.reward, clipped(vec(command.wanted_action), 1.0)
    change = sub(action, clipped(vec(before.wanted_action), 1.0))
    cost = reward.effort_rate * dot(action, action) + reward.jerk_rate * dot(change, change)
    cost += reward.climb_rate * abs(uav.velocity_mps[2]) / settings.vehicle.max_climb_mps
    return -cost * settings.world.step_s if math.isfinite(cost) else 0.0
