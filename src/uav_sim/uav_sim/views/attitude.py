"""The attitude with which a multirotor would fly each UAV's track. It is only for show."""

import math

import numpy as np
from scipy.spatial.transform import Rotation

from uav_core.arrays import Floats, Ints, Records
from uav_core.fleet.model import Fleet
from uav_core.messages.standard import ATTITUDE

YAW_RATE_RADPS = math.pi / 2

_GRAVITY_MPS2 = np.array([0.0, 0.0, 9.81])
_SLOW_SHARE = 0.05  # of a flight's top speed; any slower over the ground, it holds its heading
_SEEN = np.dtype(
    [
        ("step", "f8"),  # minus infinity before it is first seen
        ("is_exact", "?"),  # its tilt is that of one step, and not the mean over several
        ("velocity_mps", "f8", 3),
        ("yaw_rad", "f8"),
        ("attitude", ATTITUDE),
    ]
)


class Attitudes:
    """Works out attitudes from how the velocities have changed since they were last asked for."""

    def __init__(self, fleet: Fleet) -> None:
        self.fleet = fleet
        self._seen = np.zeros(0, _SEEN)

    def of(self, rows: Ints) -> Records:
        """Return the ATTITUDE records of these rows, at the fleet's present step."""
        if missing := len(self.fleet.uavs) - len(self._seen):
            unseen = np.zeros(missing, _SEEN)
            unseen["step"], unseen["attitude"]["orientation"] = -np.inf, (0.0, 0.0, 0.0, 1.0)
            self._seen = np.concatenate([self._seen, unseen])
        if len(moved := rows[self._seen["step"][rows] != self.fleet.tick[1]]):
            self._seen[moved] = self._after(self._seen[moved], self.fleet.uavs[moved])
        return self._seen["attitude"][rows]

    def _after(self, before: Records, uavs: Records) -> Records:
        step, step_s = self.fleet.tick[1], self.fleet.mission.settings.world.step_s
        steps, now = np.abs(step - before["step"]), np.zeros(len(uavs), _SEEN)
        now["step"], now["velocity_mps"] = step, uavs["velocity_mps"]
        now["is_exact"] = (steps == 1) | (uavs["departed_step"] == step)
        now["yaw_rad"] = _yaw_rad(before, uavs, steps * step_s)
        accel_mps2 = (now["velocity_mps"] - before["velocity_mps"]) / (steps * step_s)[:, None]
        turn = _orientation(accel_mps2 + _GRAVITY_MPS2, now["yaw_rad"])
        turned_rad = (
            Rotation.from_quat(before["attitude"]["orientation"]).inv() * turn
        ).as_rotvec()
        attitude, has_rate = now["attitude"], before["is_exact"] & (steps == 1)
        attitude["orientation"] = turn.as_quat()
        attitude["linear_mps"] = turn.inv().apply(now["velocity_mps"])
        attitude["angular_radps"] = turned_rad / step_s * has_rate[:, None]
        return now


def _bearing_rad(vectors: Floats) -> Floats:
    return np.arctan2(vectors[:, 1], vectors[:, 0])


def _yaw_rad(before: Records, uavs: Records, elapsed_s: Floats) -> Floats:
    """Turn each UAV towards its course. One that is slow when first seen faces as its trip goes."""
    velocity_mps, trip_rad = uavs["velocity_mps"], _bearing_rad(uavs["goal_m"] - uavs["start_m"])
    yaw_rad = np.where(np.isinf(elapsed_s), trip_rad, before["yaw_rad"])
    off_rad = (_bearing_rad(velocity_mps) - yaw_rad + math.pi) % math.tau - math.pi
    has_course = np.hypot(*velocity_mps.T[:2]) > _SLOW_SHARE * uavs["max_speed_mps"]
    most_rad = YAW_RATE_RADPS * elapsed_s
    return yaw_rad + has_course * off_rad.clip(-most_rad, most_rad)


def _orientation(thrust_mps2: Floats, yaw_rad: Floats) -> Rotation:
    """Return the rotations from body to map that have these yaws, and z along these thrusts."""
    (east, north, up), cos, sin = thrust_mps2.T, np.cos(yaw_rad), np.sin(yaw_rad)
    ahead, left = east * cos + north * sin, north * cos - east * sin
    pitch_rad, roll_rad = np.arctan2(ahead, up), np.arctan2(-left, np.hypot(ahead, up))
    return Rotation.from_euler("ZYX", np.column_stack([yaw_rad, pitch_rad, roll_rad]))
