"""The paper's own observation (section 3.2), and a form of it that a network can learn from."""

import math

from uav_core.airspace.obstacles import Space
from uav_core.arrays import Record, Singles
from uav_core.clearance import bounds_m, extent_m, room_m
from uav_core.numeric.kernels import kernel
from uav_core.numeric.vectors import Vec, norm, scale, sub, vec
from uav_core.settings import Settings
from uav_marl.sensing.own import VELOCITY, WALL
from uav_marl.sensing.poses import closeness, flat, into_frame, length_unit_m, put

_POSITION, _GOAL_DISTANCE, _GOAL_BEARING, _OBSTACLE = 2, 4, 5, 6
_HEADING, _GOAL_NEARNESS, _OBSTACLE_SCALES, _WAVES = 8, 10, 11, 15  # once encoded


@kernel
def describe_as_published(uav: Record, space: Space, own: Singles) -> None:
    """Write the paper's seven features, in the map frame. The others stay 0."""
    size_m, position = extent_m(space), vec(uav.position_m)
    to_goal_m, diagonal_m = sub(vec(uav.goal_m), position), norm(size_m)
    put(own, VELOCITY, scale(vec(uav.velocity_mps), 1.0 / uav.max_speed_mps))
    for axis in range(2):
        own[_POSITION + axis] = (position[axis] - bounds_m(space)[0][axis]) / size_m[axis]
    own[_GOAL_DISTANCE] = norm(to_goal_m) / diagonal_m
    own[_GOAL_BEARING] = math.atan2(to_goal_m[1], to_goal_m[0])
    own[_OBSTACLE] = room_m(space, position, diagonal_m) / diagonal_m


@kernel
def encode_published(pose: Record, size_m: Vec, settings: Settings, own: Singles) -> None:
    """Rewrite the paper's seven features in the goal's frame, and on scales that show small gaps.

    It adds nothing that they do not hold. As published, a collision and a clear pass differ by
    0.02 in one feature, and the bearing jumps by 6.3 where it wraps round.
    """
    unit_m, diagonal_m = length_unit_m(pose), norm(size_m)
    x, y, _ = flat(own[_POSITION:])
    to_goal = own[_GOAL_DISTANCE] * diagonal_m / unit_m
    gap = (own[_OBSTACLE] * diagonal_m - settings.separation.wall_m) / unit_m
    put(own, VELOCITY, into_frame(pose, flat(own[VELOCITY:])))
    put(own, _POSITION, (2.0 * x - 1.0, 2.0 * y - 1.0, 0.0))
    put(own, _HEADING, flat(pose.heading))
    # Waves across the arena let a network tell places apart, and so learn where fixed discs are.
    for place, turns in enumerate(
        (1.5 * x, 1.5 * y, 3.0 * x, 3.0 * y, 2.0 * (x + y), 2.0 * (x - y), 5.0 * x, 5.0 * y)
    ):
        put(own, _WAVES + 2 * place, (math.cos(math.tau * turns), math.sin(math.tau * turns), 0.0))
    own[_GOAL_DISTANCE], own[_GOAL_NEARNESS] = to_goal / 8.0, closeness(to_goal, 0.5)
    across_m, along_m = min(x, 1.0 - x) * size_m[0], min(y, 1.0 - y) * size_m[1]
    to_edge = (0.0, math.copysign(1.0, y - 0.5), 0.0)
    if across_m < along_m:
        to_edge = (math.copysign(1.0, x - 0.5), 0.0, 0.0)
    own[WALL + 2] = 2.0 * closeness(min(across_m, along_m) / unit_m, 0.2)
    put(own, WALL, scale(into_frame(pose, to_edge), own[WALL + 2]))
    for place, reach in enumerate((0.15, 0.3, 0.6, 1.2)):
        own[_OBSTACLE_SCALES + place] = 2.0 * max(1.0 - gap / reach, 0.0)
