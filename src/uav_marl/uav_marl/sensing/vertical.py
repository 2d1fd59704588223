"""What a UAV sees in 3D, beyond the walls at its own height: roofs, limits and its route.

A potential field has pockets among real buildings. So in 3D it attracts a UAV to a point that
runs ahead of it along its planned route.
"""

import math

from uav_core.airspace.obstacles import Space
from uav_core.arrays import Floats, Record, Singles
from uav_core.clearance import (
    ceiling_at_m,
    floor_at_m,
    nearest_of_obstacle,
    obstacles_near,
    wall_distance_m,
)
from uav_core.mission.routes import point_at
from uav_core.numeric.kernels import kernel
from uav_core.numeric.vectors import (
    ZERO,
    Vec,
    add_scaled,
    at_most,
    distance,
    norm,
    scale,
    sub,
    unit,
    vec,
)
from uav_core.settings import Settings
from uav_marl.sensing.own import LEAD, OWN_WIDTH, Target
from uav_marl.sensing.poses import closeness, into_frame, length_unit_m, time_unit_s

# The first column of each group of features.
_CLIMB, _LIMITS, _OBSTACLE, _RAYS, _ROUTE = (OWN_WIDTH + n for n in (0, 2, 4, 8, 10))
OWN_WIDTH_3D = _ROUTE + 3

_ARENA_UNIT = 5.0  # the arena's unit of length, in collision distances
_AIM, _NEAR = 1.25, 0.5  # units of length along the route
_RANGE = 1.5


@kernel
def cruise_speed_mps(uav: Record, settings: Settings) -> float:
    """Return the speed at which a UAV is as agile as the arena's, unless its top speed is lower."""
    unit_m = _ARENA_UNIT * settings.separation.collision_m
    return min(math.sqrt(unit_m * uav.limits.max_accel_mps2), float(uav.max_speed_mps))


@kernel
def route_target(uav: Record, command: Record, pose: Record, waypoints: Floats) -> Target:
    """Return the point of the route that attracts a UAV, and how far its goal is by way of that."""
    ahead_m = min(_AIM * length_unit_m(pose), command.remaining_m)
    aim_m = point_at(uav, waypoints, command.progress_m + ahead_m)
    return Target(aim_m, distance(vec(uav.position_m), aim_m) + command.remaining_m - ahead_m)


@kernel
def describe_vertical(
    uav: Record,
    command: Record,
    pose: Record,
    aim_m: Vec,
    waypoints: Floats,
    space: Space,
    own: Singles,
) -> None:
    """Write the features from OWN_WIDTH to OWN_WIDTH_3D."""
    unit_m, position, velocity_mps = length_unit_m(pose), vec(uav.position_m), vec(uav.velocity_mps)
    ahead_m = add_scaled(position, velocity_mps, LEAD * time_unit_s(pose))
    to_aim = unit(sub(aim_m, position))
    own[_CLIMB], own[_CLIMB + 1] = 2.0 * velocity_mps[2] / pose.speed_mps, 2.0 * to_aim[2]
    own[_LIMITS] = 2.0 * closeness((ahead_m[2] - floor_at_m(space, ahead_m)) / unit_m, 0.15)
    own[_LIMITS + 1] = 2.0 * closeness((ceiling_at_m(space, ahead_m) - ahead_m[2]) / unit_m, 0.15)
    towards, gap_m = _nearest_obstacle(space, ahead_m, _RANGE * unit_m)
    own[_OBSTACLE + 3] = 2.0 * closeness(gap_m / unit_m, 0.2)
    own[_OBSTACLE], own[_OBSTACLE + 1], own[_OBSTACLE + 2] = scale(
        into_frame(pose, towards), own[_OBSTACLE + 3]
    )
    for ray, direction in enumerate((unit(velocity_mps), to_aim)):
        free_m = wall_distance_m(space, position, direction, _RANGE * unit_m)
        own[_RAYS + ray] = 2.0 * closeness(free_m / unit_m, 0.5)
    near_m = point_at(uav, waypoints, command.progress_m + _NEAR * unit_m)
    to_near = scale(into_frame(pose, sub(near_m, position)), 2.0 / unit_m)
    own[_ROUTE], own[_ROUTE + 1], own[_ROUTE + 2] = at_most(to_near, 2.0)


@kernel
def _nearest_obstacle(space: Space, point: Vec, range_m: float) -> tuple[Vec, float]:
    """Return the direction to the nearest wall or roof in range, and its distance."""
    towards, least_m = ZERO, range_m
    for prism in obstacles_near(space, point, point, range_m):
        offset_m = sub(nearest_of_obstacle(space, prism, point), point)
        if norm(offset_m) < least_m:
            towards, least_m = unit(offset_m), norm(offset_m)
    return towards, least_m
