"""The hybrid reward of the APF-MADDPG paper (section 3.3), for the step just flown."""

import math

import numpy as np

from uav_core.airspace.obstacles import Space
from uav_core.arrays import Floats, Ints, Record, Records
from uav_core.clearance import room_m
from uav_core.fleet.model import Fleet
from uav_core.fleet.neighbours import find_neighbours, neighbours_of, offset_m
from uav_core.numeric.kernels import allocating_kernel, kernel
from uav_core.numeric.vectors import distance, norm, vec
from uav_core.settings import Settings
from uav_core.vehicle.motion import previous_position
from uav_core.vehicle.phases import CRASHED, VIOLATED, Phase, is_airborne

TERMS = np.dtype(
    [
        ("progress_m", "f8"),
        ("attraction", "f8"),
        ("repulsion", "f8"),
        ("arrival", "f8"),
        ("crash", "f8"),
        ("is_threatened", "?"),  # a wall or a UAV is within the soft separation
    ]
)
_NEAREST_M = 1.0  # the repulsion is singular at 0


def step_terms(fleet: Fleet, present: Ints, goals_m: Floats | None = None) -> Records:
    """Return the reward's terms for each of the fleet's present rows.

    `goals_m`, (present, 3), attract them in the place of their own goals.
    """
    mission, terms = fleet.mission, np.zeros(len(present), TERMS)
    goals_m = fleet.uavs["goal_m"][present] if goals_m is None else goals_m
    space, settings = mission.space, mission.packed_settings
    _fill_terms(fleet.uavs, present, goals_m, fleet.intruders.records, space, settings, terms)
    return terms


def paper_rewards(terms: Records) -> Records:
    """Return the total reward: attraction, repulsion and the task's terms (APF eq. 6)."""
    return terms["attraction"] + terms["repulsion"] + terms["arrival"] + terms["crash"]


@kernel
def potential(to_goal_m: float, settings: Settings) -> float:
    """Return the attractive potential, whose drop in a step is the reward of APF eq. 7.

    The three gains go by the distance to the goal, where the paper has its change. They are summed
    along the way, so that flying in and out of a band earns nothing.
    """
    field = settings.field
    near_m = min(to_goal_m, field.near_m)
    middle_m = max(min(to_goal_m, field.middle_m), near_m)
    banded = field.near_gain * near_m + field.middle_gain * (middle_m - near_m)
    return banded + field.far_gain * (to_goal_m - middle_m)


@kernel
def repulsion(surface_m: float, settings: Settings) -> float:
    """Return the repulsive penalty at a distance from the nearest hazard (APF eq. 8).

    Unlike the paper's, the gain is positive and the distance counts as at least 1 m.
    """
    nearness = 1.0 / max(surface_m, _NEAREST_M) - 1.0 / settings.field.influence_m
    return -settings.field.repulsion * max(nearness, 0.0) ** 2


@kernel
def _crash(uav: Record, settings: Settings) -> float:
    """Return the task reward's penalty for a collision or for leaving the airspace, or 0."""
    if CRASHED[uav.phase] and not VIOLATED[uav.phase]:
        return -settings.field.crash
    return -settings.field.boundary if VIOLATED[uav.phase] else 0.0


@allocating_kernel
def _fill_terms(
    uavs: Records,
    present: Ints,
    goals_m: Floats,
    intruders: Records,
    space: Space,
    settings: Settings,
    terms: Records,
) -> None:
    """Write each UAV's TERMS. `arrival` and `crash` make up the task reward (APF eq. 9)."""
    body_m, soft_m = settings.separation.collision_m / 2.0, settings.separation.soft_m
    range_m = max(settings.field.influence_m + body_m, soft_m)
    near = find_neighbours(uavs, present, present, range_m)
    for index, row in enumerate(present):
        uav, own, other_m = uavs[row], terms[index], math.inf
        own.crash = _crash(uav, settings)
        if uav.departed_step == uav.step:
            continue
        for other in neighbours_of(near, index):
            other_m = min(other_m, norm(offset_m(uav, uavs[other])))
        for place in range(uav.first_intruder, uav.end_intruder):
            if is_airborne(intruders[place]):
                other_m = min(other_m, norm(offset_m(uav, intruders[place])))
        wall_m = room_m(space, vec(uav.position_m), range_m)
        before_m = distance(previous_position(uav, settings), vec(goals_m[index]))
        after_m = distance(vec(uav.position_m), vec(goals_m[index]))
        own.progress_m = before_m - after_m
        own.attraction = potential(before_m, settings) - potential(after_m, settings)
        own.repulsion = repulsion(min(wall_m, other_m - body_m), settings)
        own.arrival = settings.field.arrival * (uav.phase == Phase.ARRIVED)
        own.is_threatened = min(wall_m, other_m) < soft_m
