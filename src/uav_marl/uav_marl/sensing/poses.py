"""What UAVs tell each other, and the frame and units in which one of them sees the rest.

The frame's x axis points at the goal, or in 3D along the route. The unit of time is that of
reaching top speed, and the unit of length is flown in that time: 2 s and 10 m in the arena.
"""

from typing import NamedTuple

import numpy as np

from uav_core.arrays import Record, Singles
from uav_core.numeric.kernels import kernel
from uav_core.numeric.vectors import ZERO, Vec, level, store, sub, unit, vec
from uav_core.settings import Settings
from uav_core.vehicle.phases import is_airborne
from uav_core.vehicle.records import is_intruder

POSE = np.dtype(
    [
        ("position_m", "f8", 3),
        ("velocity_mps", "f4", 3),
        ("heading", "f4", 2),  # the frame's x axis
        ("speed_mps", "f4"),  # its top speed
        ("accel_mps2", "f4"),
        ("wait_s", "f4"),  # until it is due; 0 once it flies
        ("is_intruder", "?"),
    ],
    align=True,
)


class Senses(NamedTuple):
    """Which observation a policy has. Without `is_ego` it is the paper's."""

    is_ego: bool = True
    is_encoded: bool = True  # the paper's numbers are rescaled, and turned towards the goal
    is_3d: bool = False


@kernel
def flat(pair: Singles) -> Vec:
    """Return the first two numbers of an array as a vector with z = 0."""
    return (np.float64(pair[0]), np.float64(pair[1]), 0.0)


@kernel
def put(values: Singles, first: int, vector: Vec) -> None:
    """Write a vector's x and y into an array, from the index `first` on."""
    values[first], values[first + 1] = vector[0], vector[1]


@kernel
def triple(values: Singles) -> Vec:
    """Return the first three numbers of an array as a vector."""
    return (np.float64(values[0]), np.float64(values[1]), np.float64(values[2]))


@kernel
def fill_pose(uav: Record, settings: Settings, pose: Record) -> None:
    """Write a UAV's POSE, with the map's frame as its own."""
    store(pose.position_m, vec(uav.position_m))
    store(pose.velocity_mps, vec(uav.velocity_mps))
    put(pose.heading, 0, (1.0, 0.0, 0.0))
    pose.speed_mps, pose.accel_mps2 = uav.max_speed_mps, uav.limits.max_accel_mps2
    steps = 0 if is_airborne(uav) else max(uav.depart_step - uav.step, 1)
    pose.wait_s, pose.is_intruder = steps * settings.world.step_s, is_intruder(uav)


@kernel
def point_frame_at(pose: Record, point_m: Vec) -> None:
    """Turn a pose's frame towards a point, unless that is straight above or below."""
    if level(sub(point_m, vec(pose.position_m))) != ZERO:
        put(pose.heading, 0, unit(level(sub(point_m, vec(pose.position_m)))))


@kernel
def into_frame(pose: Record, vector: Vec) -> Vec:
    """Rotate a vector from the map frame into a pose's frame."""
    cos, sin, _ = flat(pose.heading)
    return (vector[0] * cos + vector[1] * sin, vector[1] * cos - vector[0] * sin, vector[2])


@kernel
def out_of_frame(pose: Record, vector: Vec) -> Vec:
    """Rotate a vector from a pose's frame into the map frame."""
    cos, sin, _ = flat(pose.heading)
    return (vector[0] * cos - vector[1] * sin, vector[1] * cos + vector[0] * sin, vector[2])


@kernel
def time_unit_s(pose: Record) -> float:
    """Return the observation's unit of time: how long the UAV takes to reach top speed."""
    return np.float64(pose.speed_mps) / pose.accel_mps2


@kernel
def length_unit_m(pose: Record) -> float:
    """Return the observation's unit of length: one unit of time at top speed."""
    return pose.speed_mps * time_unit_s(pose)


@kernel
def closeness(gap: float, half_at: float) -> float:
    """Map a gap to a feature: 1 at contact, a half at `half_at`, and towards 0 beyond.

    This tells small gaps apart best.
    """
    return half_at / (half_at + max(gap, 0.0))
