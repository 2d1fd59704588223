"""A UAV's view of its own flight and of the walls."""

import math
from typing import NamedTuple

import numpy as np

from uav_core.airspace.obstacles import Space
from uav_core.arrays import Floats, Record, Singles
from uav_core.numeric.kernels import kernel
from uav_core.numeric.vectors import ZERO, Vec, add_scaled, distance, right_of, scale, unit, vec
from uav_core.settings import Settings
from uav_marl.sensing.poses import closeness, flat, into_frame, length_unit_m, put
from uav_marl.sensing.walls import (
    EDGES,
    free_way_m,
    gather_walls,
    mark_bearings,
    nearest_wall,
    turn_to_pass,
)

_BEARINGS = np.radians([0, 12, -12, 27, -27, 45, -45, 70, -70, 110, -110])
_RAYS = np.column_stack([np.cos(_BEARINGS), np.sin(_BEARINGS)])
_RANGE = 3.2  # in units of length
_SPARE = 0.05  # a gap must leave so much on each side to count as open
LEAD = 0.4  # the second look for the nearest wall is from so many units of time ahead

# The first column of each group of features.
VELOCITY, _GOAL, WALL, WALL_AHEAD, _TURNS, _COURSE, _FAN = 0, 2, 5, 8, 11, 17, 20
OWN_WIDTH = _FAN + len(_RAYS)


class Target(NamedTuple):
    """Where a UAV heads for: its goal, or in 3D a point of its route."""

    aim_m: Vec
    left_m: float  # of the whole way to its goal


@kernel
def _blockage(walls: Floats, direction: Vec, range_m: float) -> float:
    return 1.5 * (1.0 - math.sqrt(free_way_m(walls, direction, range_m) / range_m))


@kernel
def describe_own(
    uav: Record,
    pose: Record,
    target: Target,
    space: Space,
    settings: Settings,
    scratch: Floats,
    own: Singles,
) -> None:
    """Write a UAV's OWN_WIDTH ego-centric features: velocity, goal, walls, free turns, rays."""
    unit_m = length_unit_m(pose)
    range_m, to_aim_m = _RANGE * unit_m, distance(target.aim_m, vec(uav.position_m))
    count = gather_walls(space, uav, pose, range_m, settings.separation.wall_m, scratch)
    walls, obstacles = scratch[:count], scratch[EDGES:count]
    velocity = scale(into_frame(pose, flat(pose.velocity_mps)), 1.0 / pose.speed_mps)
    put(own, VELOCITY, velocity)
    left = (target.left_m - settings.world.arrival_m) / unit_m
    own[_GOAL], own[_GOAL + 1] = min(left / 8.0, 1.5), min(left / _RANGE, 1.0)
    own[_GOAL + 2] = closeness(left, 0.5)
    for column, point in ((WALL, ZERO), (WALL_AHEAD, scale(velocity, LEAD * unit_m))):
        towards, gap_m = nearest_wall(walls, point)
        own[column + 2] = 2.0 * closeness(gap_m / unit_m, 0.2)
        put(own, column, scale(towards, own[column + 2]))
    mark_bearings(obstacles, min(range_m, to_aim_m), _SPARE * unit_m)
    for column, side in ((_TURNS, 1.0), (_TURNS + 3, -1.0)):
        turn, room = turn_to_pass(obstacles, side)
        own[column], own[column + 1] = 2.0 * math.tanh(turn), closeness(room, 0.15)
        past = (math.cos(turn), side * math.sin(turn), 0.0)
        own[column + 2] = _blockage(walls, past, range_m)
    for ray in range(3 + len(_RAYS)):
        course = unit(add_scaled(unit(velocity), right_of(velocity), 0.25 * (ray - 1)))
        direction = course if ray < 3 else flat(_RAYS[ray - 3])
        own[_COURSE + ray] = _blockage(walls, direction, range_m)


def least_free_turns_rad(own: Singles) -> Singles:
    """Read the (2, n) least free turns, to the left and to the right, out of n observations."""
    return np.arctanh(own[:, [_TURNS, _TURNS + 3]].T / 2.0)
