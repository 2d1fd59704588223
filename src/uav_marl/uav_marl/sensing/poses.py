"""What UAVs tell each other, and the frame and units in which one of them sees the rest.

The frame's x axis points at the goal. The unit of time is that of reaching top speed, and the
unit of length is flown in that time: 2 s and 10 m in the arena.
"""

import numpy as np

from uav_core.arrays import Record, Singles
from uav_core.numeric.kernels import kernel
from uav_core.numeric.vectors import ZERO, Vec, level, sub, unit, vec
from uav_core.settings import Settings
from uav_core.vehicle.phases import is_airborne

POSE = np.dtype(
    [
        ("position_m", "f8", 2),
        ("velocity_mps", "f4", 2),
        ("heading", "f4", 2),  # the frame's x axis
        ("speed_mps", "f4"),  # its top speed
        ("wait_s", "f4"),  # until it is due; 0 once it flies
    ]
)


@kernel
def flat(pair: Singles) -> Vec:
    """Return the first two numbers of an array as a vector with z = 0."""
    return (np.float64(pair[0]), np.float64(pair[1]), 0.0)


@kernel
def put(values: Singles, first: int, vector: Vec) -> None:
    """Write a vector's x and y into an array, from the index `first` on."""
    values[first], values[first + 1] = vector[0], vector[1]


@kernel
def fill_pose(uav: Record, is_ego: bool, settings: Settings, pose: Record) -> None:
    """Write a UAV's POSE. Its frame points at the goal if `is_ego`, and else is the map's."""
    to_goal = unit(level(sub(vec(uav.goal_m), vec(uav.position_m))))
    put(pose.position_m, 0, vec(uav.position_m))
    put(pose.velocity_mps, 0, vec(uav.velocity_mps))
    put(pose.heading, 0, to_goal if is_ego and to_goal != ZERO else (1.0, 0.0, 0.0))
    pose.speed_mps = uav.max_speed_mps
    steps = 0 if is_airborne(uav) else max(uav.depart_step - uav.step, 1)
    pose.wait_s = steps * settings.world.step_s


@kernel
def into_frame(pose: Record, vector: Vec) -> Vec:
    """Rotate a horizontal vector from the map frame into a pose's frame."""
    cos, sin, _ = flat(pose.heading)
    return (vector[0] * cos + vector[1] * sin, vector[1] * cos - vector[0] * sin, 0.0)


@kernel
def out_of_frame(pose: Record, vector: Vec) -> Vec:
    """Rotate a horizontal vector from a pose's frame into the map frame."""
    cos, sin, _ = flat(pose.heading)
    return (vector[0] * cos - vector[1] * sin, vector[1] * cos + vector[0] * sin, 0.0)


@kernel
def time_unit_s(pose: Record, settings: Settings) -> float:
    """Return the observation's unit of time: how long the UAV takes to reach top speed."""
    return pose.speed_mps / settings.vehicle.max_accel_mps2


@kernel
def length_unit_m(pose: Record, settings: Settings) -> float:
    """Return the observation's unit of length: one unit of time at top speed."""
    return pose.speed_mps * time_unit_s(pose, settings)


@kernel
def closeness(gap: float, half_at: float) -> float:
    """Map a gap to a feature: 1 at contact, a half at `half_at`, and towards 0 beyond.

    This tells small gaps apart best.
    """
    return half_at / (half_at + max(gap, 0.0))
