"""A UAV's view of its own flight and of the walls."""

import math

import numpy as np

from uav_core.airspace.obstacles import Space
from uav_core.arrays import Floats, Record, Singles
from uav_core.clearance import bounds_m, extent_m, room_m
from uav_core.numeric.kernels import kernel
from uav_core.numeric.vectors import ZERO, Vec, add_scaled, norm, right_of, scale, sub, unit, vec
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
_LEAD = 0.4  # the second look for the nearest wall is from so many units of time ahead

# The first column of each group of features.
VELOCITY, _GOAL, WALL, WALL_AHEAD, _TURNS, _COURSE, _FAN = 0, 2, 5, 8, 11, 17, 20
OWN_WIDTH = _FAN + len(_RAYS)


@kernel
def _blockage(walls: Floats, direction: Vec, range_m: float) -> float:
    return 1.5 * (1.0 - math.sqrt(free_way_m(walls, direction, range_m) / range_m))


@kernel
def describe_own(
    uav: Record, pose: Record, space: Space, settings: Settings, scratch: Floats, own: Singles
) -> None:
    """Write a UAV's OWN_WIDTH ego-centric features: velocity, goal, walls, free turns, rays."""
    unit_m = length_unit_m(pose, settings)
    range_m, to_goal_m = _RANGE * unit_m, norm(sub(vec(uav.goal_m), vec(uav.position_m)))
    count = gather_walls(space, uav, pose, range_m, settings.separation.wall_m, scratch)
    walls, obstacles = scratch[:count], scratch[EDGES:count]
    velocity = scale(into_frame(pose, flat(pose.velocity_mps)), 1.0 / pose.speed_mps)
    put(own, VELOCITY, velocity)
    left = (to_goal_m - settings.world.arrival_m) / unit_m
    own[_GOAL], own[_GOAL + 1] = min(left / 8.0, 1.5), min(left / _RANGE, 1.0)
    own[_GOAL + 2] = closeness(left, 0.5)
    for column, point in ((WALL, ZERO), (WALL_AHEAD, scale(velocity, _LEAD * unit_m))):
        towards, gap_m = nearest_wall(walls, point)
        own[column + 2] = 2.0 * closeness(gap_m / unit_m, 0.2)
        put(own, column, scale(towards, own[column + 2]))
    mark_bearings(obstacles, min(range_m, to_goal_m), _SPARE * unit_m)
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


@kernel
def describe_as_published(uav: Record, space: Space, own: Singles) -> None:
    """Write the paper's seven features (section 3.2), in the map frame. The others stay 0."""
    size_m, position = extent_m(space), vec(uav.position_m)
    to_goal_m, diagonal_m = sub(vec(uav.goal_m), position), norm(size_m)
    put(own, VELOCITY, scale(vec(uav.velocity_mps), 1.0 / uav.max_speed_mps))
    for axis in range(2):
        own[2 + axis] = (position[axis] - bounds_m(space)[0][axis]) / size_m[axis]
    own[4], own[5] = norm(to_goal_m) / diagonal_m, math.atan2(to_goal_m[1], to_goal_m[0])
    own[6] = room_m(space, position, diagonal_m) / diagonal_m
