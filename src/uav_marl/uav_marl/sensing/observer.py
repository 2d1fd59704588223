"""The observations of a step's airborne UAVs."""

from typing import NamedTuple

import numpy as np

from uav_core.arrays import Ints, Records, Singles
from uav_core.clearance import extent_m, obstacle_counts
from uav_core.fleet.neighbours import Neighbours, neighbours_of
from uav_core.fleet.scene import Scene
from uav_core.numeric.kernels import allocating_kernel
from uav_marl.sensing.others import OTHER_WIDTH, describe_other, is_seen
from uav_marl.sensing.own import OWN_WIDTH, describe_as_published, describe_own
from uav_marl.sensing.poses import POSE, fill_pose
from uav_marl.sensing.walls import EDGES, WALL_WIDTH

VERSION = 1  # weights name the one that they were trained on


class Observations(NamedTuple):
    """The observations of n UAVs. UAV k's neighbours are `others[starts[k]:starts[k + 1]]`."""

    poses: Records
    own: Singles
    others: Singles
    starts: Ints


@allocating_kernel
def observe(scene: Scene, near: Neighbours, is_ego: bool) -> Observations:
    """Observe every UAV of a scene: ego-centrically if `is_ego`, and else as the paper does."""
    uavs, _, rows, _, space, settings = scene
    poses, other = np.empty(len(rows), POSE), np.empty(1, POSE)
    own = np.zeros((len(rows), OWN_WIDTH), np.float32)
    others = np.empty((len(near.rows), OTHER_WIDTH), np.float32)
    starts, count = np.zeros(len(rows) + 1, np.int64), 0
    walls, size_m = np.empty((EDGES + obstacle_counts(space)[1], WALL_WIDTH)), extent_m(space)
    for index, row in enumerate(rows):
        fill_pose(uavs[row], is_ego, settings, poses[index])
        if is_ego:
            describe_own(uavs[row], poses[index], space, settings, walls, own[index])
        else:
            describe_as_published(uavs[row], space, own[index])
        for neighbour in neighbours_of(near, index):
            fill_pose(uavs[neighbour], is_ego, settings, other[0])
            if is_seen(poses[index], other[0], is_ego, settings):
                describe_other(poses[index], other[0], is_ego, size_m, settings, others[count])
                count += 1
        starts[index + 1] = count
    return Observations(poses, own, others[:count], starts)
