"""The residual policy's reward, in seconds of flight. Undisturbed flight earns about nothing."""

import math

import numpy as np

from uav_core.arrays import Floats, Ints, Record, Records
from uav_core.clearance import room_m
from uav_core.fleet.model import Fleet
from uav_core.fleet.neighbours import Neighbours, neighbours_of, offset_m
from uav_core.fleet.perception import Perception
from uav_core.fleet.scene import Scene
from uav_core.numeric.kernels import allocating_kernel, kernel
from uav_core.numeric.vectors import clamp, dot, norm, sub, unit, vec
from uav_core.settings import Settings
from uav_core.vehicle.motion import clipped, weakest_accel_mps2
from uav_core.vehicle.phases import CRASHED, TERMINATED, has_ended, is_airborne
from uav_core.vehicle.records import ShieldReason

_SLOWEST_COURSE_MPS = 2.0


def state_rewards(fleet: Fleet, before: Records, rows: Ints) -> Floats:
    """Return each row's reward for the state that the commands `before` led to, or for its end.

    These are the goal, reference and safety terms of eq. 43. `action_rewards` has the rest.
    """
    return _state_rewards(fleet.scene(rows), before, Perception(fleet, rows).in_range)


@allocating_kernel
def _state_rewards(scene: Scene, before: Records, near: Neighbours) -> Floats:
    rewards, settings, reward = np.zeros(len(scene.rows)), scene.settings, scene.settings.reward
    for index, row in enumerate(scene.rows):
        uav, command = scene.uavs[row], scene.commands[row]
        if TERMINATED[uav.phase]:
            rewards[index] = -reward.crash if CRASHED[uav.phase] else reward.arrival
        elif not has_ended(uav):
            earned = _goal_reward(before[row], command, settings)
            earned += _reference_reward(command, settings)
            rewards[index] = earned + _safety_reward(uav, neighbours_of(near, index), scene)
    return rewards


def action_rewards(fleet: Fleet, before: Records, rows: Ints) -> Floats:
    """Return each row's reward for the action that it is about to fly, after those `before`.

    This is the smoothness term of eq. 43, and our penalty for an action that the shield changes.
    """
    return _action_rewards(fleet.scene(rows), before)


@allocating_kernel
def _action_rewards(scene: Scene, before: Records) -> Floats:
    rewards, settings = np.empty(len(scene.rows)), scene.settings
    for index, row in enumerate(scene.rows):
        smoothness = _smoothness_reward(scene.uavs[row], before[row], scene.commands[row], settings)
        rewards[index] = _shield_reward(scene.commands[row], settings) + smoothness
    return rewards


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
def hand_back_reward(uav: Record, command: Record) -> float:
    """Return minus the seconds that a UAV will lose regaining speed once the policy lets go."""
    speed_mps = _course_speed_mps(command)
    short_mps = max(speed_mps - dot(vec(uav.velocity_mps), unit(vec(command.course_mps))), 0.0)
    return -(short_mps**2) / (2.0 * weakest_accel_mps2(uav.airframe) * speed_mps)


@kernel
def _reference_reward(command: Record, settings: Settings) -> float:
    off_route = command.deviation_m / settings.separation.hard_m
    return -settings.reward.deviation_rate * off_route * settings.world.step_s


@kernel
def _safety_reward(uav: Record, others: Ints, scene: Scene) -> float:
    """Return the penalty for nearness to UAVs and walls.

    It fades out just past the hard separation, where the paper uses the soft one.
    """
    uavs, space, settings, reward = scene.uavs, scene.space, scene.settings, scene.settings.reward
    range_m, crowding = settings.separation.hard_m + reward.proximity_m, 0.0
    for row in others:
        if is_airborne(uavs[row]):
            crowding += max(1.0 - norm(offset_m(uav, uavs[row])) / range_m, 0.0)
    scraping = 1.0 - room_m(space, vec(uav.position_m), reward.wall_m) / reward.wall_m
    return -(reward.proximity_rate * crowding + reward.wall_rate * scraping) * settings.world.step_s


@kernel
def _shield_reward(command: Record, settings: Settings) -> float:
    return (
        -settings.reward.shield_rate * (command.shield != ShieldReason.NONE) * settings.world.step_s
    )


@kernel
def _smoothness_reward(uav: Record, before: Record, command: Record, settings: Settings) -> float:
    reward, action = settings.reward, clipped(vec(command.wanted_action), 1.0)
    change = sub(action, clipped(vec(before.wanted_action), 1.0))
    cost = reward.effort_rate * dot(action, action) + reward.jerk_rate * dot(change, change)
    cost += reward.climb_rate * abs(uav.velocity_mps[2]) / uav.airframe.max_climb_mps
    return -cost * settings.world.step_s if math.isfinite(cost) else 0.0
