"""The observations of a step's airborne UAVs."""

from typing import NamedTuple

import numpy as np

from uav_core.arrays import Floats, Ints, Record, Records, Singles
from uav_core.clearance import as_met_by, extent_m, obstacle_counts
from uav_core.fleet.neighbours import Neighbours, neighbours_of
from uav_core.fleet.scene import Scene
from uav_core.numeric.kernels import allocating_kernel, kernel, outlined_kernel
from uav_core.numeric.vectors import add_scaled, distance, store, sub, unit, vec
from uav_marl.sensing.others import OTHER_WIDTH, OTHER_WIDTH_3D, describe_other, is_seen
from uav_marl.sensing.own import OWN_WIDTH, Target, describe_own
from uav_marl.sensing.poses import POSE, Senses, fill_pose, point_frame_at
from uav_marl.sensing.published import describe_as_published, encode_published
from uav_marl.sensing.vertical import (
    OWN_WIDTH_3D,
    cruise_speed_mps,
    describe_vertical,
    route_target,
)
from uav_marl.sensing.walls import EDGES, WALL_WIDTH

VERSION = 1  # weights name the one that they were trained on


class Observations(NamedTuple):
    """The observations of n UAVs. UAV k's neighbours are `others[starts[k]:starts[k + 1]]`."""

    poses: Records
    own: Singles
    others: Singles
    starts: Ints
    goals_m: Floats  # (n, 3): where each goal would be, if the way there ran straight


@kernel
def widths(senses: Senses) -> tuple[int, int, int]:
    """Return the numbers of a UAV's own features, of a neighbour's, and of an action's axes."""
    return (OWN_WIDTH_3D, OTHER_WIDTH_3D, 3) if senses.is_3d else (OWN_WIDTH, OTHER_WIDTH, 2)


@allocating_kernel
def observe(scene: Scene, near: Neighbours, senses: Senses) -> Observations:
    """Observe every UAV of a scene."""
    uavs, _, rows, _, space, settings = scene
    poses, other, goals_m = np.empty(len(rows), POSE), np.empty(1, POSE), np.empty((len(rows), 3))
    own_width, other_width, _ = widths(senses)
    own = np.zeros((len(rows), own_width), np.float32)
    others = np.empty((len(near.rows), other_width), np.float32)
    starts, count = np.zeros(len(rows) + 1, np.int64), 0
    walls, size_m = np.empty((EDGES + obstacle_counts(space)[1], WALL_WIDTH)), extent_m(space)
    for index, row in enumerate(rows):
        target, position = (
            _observe_own(scene, row, senses, poses[index], walls, own[index]),
            vec(uavs[row].position_m),
        )
        store(
            goals_m[index], add_scaled(position, unit(sub(target.aim_m, position)), target.left_m)
        )
        for neighbour in neighbours_of(near, index):
            fill_pose(uavs[neighbour], settings, other[0])
            if is_seen(poses[index], other[0], senses):
                describe_other(poses[index], other[0], senses, size_m, settings, others[count])
                count += 1
        starts[index + 1] = count
    return Observations(poses, own, others[:count], starts, goals_m)


@outlined_kernel
def _observe_own(
    scene: Scene, row: int, senses: Senses, pose: Record, walls: Floats, own: Singles
) -> Target:
    """Write a UAV's pose and own features, and return where it heads for."""
    uavs, commands, _, waypoints, space, settings = scene
    uav, command = uavs[row], commands[row]
    fill_pose(uav, settings, pose)
    target = Target(vec(uav.goal_m), distance(vec(uav.goal_m), vec(uav.position_m)))
    if senses.is_3d:
        pose.speed_mps = cruise_speed_mps(uav, settings)
        target = route_target(uav, command, pose, waypoints)
    if senses.is_ego or senses.is_encoded:
        point_frame_at(pose, target.aim_m)
    if senses.is_ego:
        describe_own(uav, pose, target, space, settings, walls, own)
    else:
        describe_as_published(uav, space, own)
        if senses.is_encoded:
            encode_published(pose, extent_m(space), settings, own)
    if senses.is_3d:
        describe_vertical(uav, command, pose, target.aim_m, waypoints, as_met_by(space, uav), own)
    return target
