"""The velocity that holds an outside vehicle on its plan, and the reading of its odometry."""

from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from uav_core.arrays import Floats, Record
from uav_core.mission import Mission
from uav_core.motion import (
    planned_claim,
    planned_top_speed_mps,
    stoppable_speed_mps,
    velocity_after,
    weakest_accel_mps2,
)
from uav_core.vectors import as_vec

_CREEP_MPS = 2.0  # the way to its start is not checked for walls


class Fix(NamedTuple):
    """An outside vehicle's state in the map frame."""

    position_m: Floats
    velocity_mps: Floats
    stamp_s: float

    @classmethod
    def of(cls, odometry: Any, origin_m: Floats) -> "Fix | None":
        """Odometry gives its twist in the body frame. Return None for one that is not sound."""
        pose, linear, stamp = odometry.pose.pose, odometry.twist.twist.linear, odometry.header.stamp
        turn = [pose.orientation.x, pose.orientation.y, pose.orientation.z, pose.orientation.w]
        values = np.array([[own.x, own.y, own.z] for own in (pose.position, linear)])
        if not (np.isfinite(values).all() and np.isfinite(turn).all() and any(turn)):
            return None
        velocity_mps = Rotation.from_quat(turn).apply(values[1])
        return cls(origin_m + values[0], velocity_mps, stamp.sec + stamp.nanosec / 1e9)


def following_mps(uav: Record, action: Floats, position_m: Floats, mission: Mission) -> Floats:
    """Return the setpoint for one step of an action. It leads the vehicle's lag."""
    bridge, step_s = mission.settings.bridge, mission.settings.world.step_s
    top_mps = planned_top_speed_mps(uav, mission.margins.speed_mps)
    onboard = mission.onboard.packed_settings
    next_mps = np.array(
        velocity_after(as_vec(uav["planned_mps"]), top_mps, as_vec(action), onboard)
    )
    lead_mps = (next_mps - uav["planned_mps"]) * bridge.lead_s / step_s
    return next_mps + lead_mps + bridge.position_gain * (uav["planned_m"] - position_m)


def holding_mps(uav: Record, position_m: Floats, mission: Mission) -> Floats:
    """Return the setpoint that stops a vehicle at the tip of its claim, or at its start."""
    onboard = mission.onboard.packed_settings
    gap_m = np.array(planned_claim(uav, onboard)[1]) - position_m
    distance_m = float(np.linalg.norm(gap_m))
    fastest_mps = max(float(np.linalg.norm(uav["planned_mps"])), _CREEP_MPS)
    speed_mps = min(stoppable_speed_mps(distance_m, weakest_accel_mps2(onboard)), fastest_mps)
    return gap_m * min(mission.settings.bridge.position_gain, speed_mps / max(distance_m, 1e-9))
