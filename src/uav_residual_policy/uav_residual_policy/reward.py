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

STATE_PARTS = ("goal", "reference", "safety", "arrival", "crash")
ACTION_PARTS = ("shield", "smoothness")

_SLOWEST_COURSE_MPS = 2.0


def state_rewards(fleet: Fleet, before: Records, rows: Ints) -> Floats:
    """Return each row's reward for the state that the commands `before` led to, or for its end.

    These are the goal, reference and safety terms of eq. 43. `action_rewards` has the rest.
    """
    return state_parts(fleet, before, rows).sum(axis=1)


def state_parts(fleet: Fleet, before: Records, rows: Ints) -> Floats:
    """Return the parts of `state_rewards`, with a column for each of STATE_PARTS."""
    near = Perception(fleet, rows).in_range
    return _state_parts(fleet.scene(rows), before, near, fleet.intruders.records)


@allocating_kernel
def _state_parts(scene: Scene, before: Records, near: Neighbours, intruders: Records) -> Floats:
    parts, settings = np.zeros((len(STATE_PARTS), len(scene.rows))), scene.settings
    goal, reference, safety, arrival, crash = parts
    for index, row in enumerate(scene.rows):
        uav, command = scene.uavs[row], scene.commands[row]
        if CRASHED[uav.phase]:
            crash[index] = -settings.reward.crash
        elif TERMINATED[uav.phase]:
            arrival[index] = settings.reward.arrival
        elif not has_ended(uav):
            goal[index] = _goal_reward(before[row], command, settings)
            reference[index] = _reference_reward(command, settings)
            safety[index] = _safety_reward(uav, neighbours_of(near, index), intruders, scene)
    return parts.T


def action_rewards(fleet: Fleet, before: Records, rows: Ints) -> Floats:
    """Return each row's reward for the action that it is about to fly, after those `before`.

    This is the smoothness term of eq. 43, and our penalty for an action that the shield changes.
    """
    return action_parts(fleet, before, rows).sum(axis=1)


def action_parts(fleet: Fleet, before: Records, rows: Ints) -> Floats:
    """Return the parts of `action_rewards`, with a column for each of ACTION_PARTS."""
    return _action_parts(fleet.scene(rows), before)


@allocating_kernel
def _action_parts(scene: Scene, before: Records) -> Floats:
    parts, settings = np.empty((len(ACTION_PARTS), len(scene.rows))), scene.settings
    shield, smoothness = parts
    for index, row in enumerate(scene.rows):
        uav, command = scene.uavs[row], scene.commands[row]
        shield[index] = _shield_reward(command, settings)
        smoothness[index] = _smoothness_reward(uav, before[row], command, settings)
    return parts.T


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
def _crowding_rate(uav: Record, other: Record, settings: Settings) -> float:
    """Return the penalty a second for nearness to one aircraft.

    With `reward.proximity_m` reaching to the soft separation, this is the paper's (eq. 15).
    """
    if not is_airborne(other):
        return 0.0
    apart_m, hard_m, reward = (
        norm(offset_m(uav, other)),
        settings.separation.hard_m,
        settings.reward,
    )
    nearness = max(1.0 - apart_m / (hard_m + reward.proximity_m), 0.0)
    return reward.proximity_rate * nearness + reward.conflict_rate * (apart_m < hard_m)


@kernel
def _safety_reward(uav: Record, others: Ints, intruders: Records, scene: Scene) -> float:
    """Return the penalty for nearness to UAVs, intruders and walls."""
    uavs, space, settings, reward = scene.uavs, scene.space, scene.settings, scene.settings.reward
    rate = reward.wall_rate * (
        1.0 - room_m(space, vec(uav.position_m), reward.wall_m) / reward.wall_m
    )
    for row in others:
        rate += _crowding_rate(uav, uavs[row], settings)
    for place in range(uav.first_intruder, uav.end_intruder):
        rate += _crowding_rate(uav, intruders[place], settings)
    return -rate * settings.world.step_s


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
