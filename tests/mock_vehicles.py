"""A vehicle that behaves as PX4 behind MAVROS does, and a flight of such vehicles without ROS.

From MAVROS's local_position plugin: odometry has wall-clock stamps, counts from the autopilot's own
origin, and gives the twist in the body frame. From PX4's offboard mode: nothing moves until
setpoints have streamed for a second and somebody has armed, and the mode ends when they stop.
"""

import math
from collections import deque

import numpy as np
from scipy.spatial.transform import Rotation

from benchmarks.outside.bridged import TICK_S, BridgedFlight
from uav_core.numeric.geometry import nearest_point
from uav_core.vehicle.motion import planned_claim
from uav_core.vehicle.records import NEVER
from uav_sim.bridge.odometry import Fix
from uav_sim.world.monitor import find_conflicts

_STREAM_S, _GAP_S, _ACCEL_MPS2 = 1.0, 0.5, 6.0


class Autopilot:
    def __init__(self, at_m, origin_m=(0, 0, 0), lag_s=0.25, armed_s=0.0, gap_s=_GAP_S):
        self.at_m, self.velocity_mps = np.array(at_m, float), np.zeros(3)
        self.origin_m, self.lag_s, self.armed_s = np.array(origin_m, float), lag_s, armed_s
        self.heading, self.gap_s = Rotation.from_euler("z", 2.0), gap_s
        self.setpoints = []  # with the time at which each came
        self._streamed_from_s = math.inf

    def command(self, velocity_mps, now_s):
        if not self._is_streaming(now_s):
            self._streamed_from_s = now_s
        self.setpoints.append((now_s, np.array(velocity_mps)))

    def _is_streaming(self, now_s):
        return bool(self.setpoints) and now_s - self.setpoints[-1][0] < self.gap_s

    def fly(self, elapsed_s, now_s):
        is_offboard = self._is_streaming(now_s) and now_s - self._streamed_from_s > _STREAM_S
        wanted_mps = self.setpoints[-1][1] if is_offboard and now_s >= self.armed_s else 0.0
        change_mps = (wanted_mps - self.velocity_mps) * -math.expm1(-elapsed_s / self.lag_s)
        change_mps = change_mps.clip(-_ACCEL_MPS2 * elapsed_s, _ACCEL_MPS2 * elapsed_s)
        self.at_m = self.at_m + (self.velocity_mps + change_mps / 2) * elapsed_s
        self.velocity_mps = self.velocity_mps + change_mps
        ground_m = self.origin_m[2] * (math.dist(self.at_m[:2], self.origin_m[:2]) < 10)
        if self.at_m[2] < ground_m:
            self.at_m[2], self.velocity_mps = ground_m, np.zeros(3)

    def fix(self, stamp_s):
        return Fix(self.at_m - self.origin_m, self.velocity_mps, stamp_s)

    def fill(self, odometry, stamp_s):
        """Write its state into a nav_msgs/Odometry."""
        pose, linear, stamp = odometry.pose.pose, odometry.twist.twist.linear, odometry.header.stamp
        stamp.sec, stamp.nanosec = divmod(round(stamp_s * 1e9), 10**9)
        pose.position.x, pose.position.y, pose.position.z = (self.at_m - self.origin_m).tolist()
        _, _, pose.orientation.z, pose.orientation.w = self.heading.as_quat().tolist()
        linear.x, linear.y, linear.z = self.heading.inv().apply(self.velocity_mps).tolist()
        return odometry


def sound(fix, now_s):
    """A link turns each fix into the fixes that arrive, each with its delay."""
    return [(0.0, fix)]


class Flight(BridgedFlight):
    """A flight with faulty links or a world that stalls, judged on the vehicles' true positions."""

    def __init__(self, mission, autopilots, links=None, is_stalled=lambda now_s: False):
        super().__init__(mission, autopilots)
        self.links, self._is_stalled = links or {}, is_stalled
        self.least_apart_m, self.conflicts = math.inf, set()
        self.tracks = {row: [] for row in autopilots}
        self.past_claim_m = 0.0  # the most that a vehicle was ever outside its claim
        self.off_plan_m = 0.0  # and the most that it was off the world's smoothed plan
        # Every vehicle flies the same few steps behind its plan, so those claims count.
        lag_steps = mission.margins.smoothing.steps // 2
        self._claims = {row: deque(maxlen=lag_steps + 1) for row in autopilots}

    def fly(self, longest_s=400):
        self.run(longest_s)
        for autopilot in self.autopilots.values():  # as if each kept to its last setpoint
            for _ in range(40):
                autopilot.fly(TICK_S, autopilot.setpoints[-1][0])
        for claims in self._claims.values():  # at rest, it must be in the very last one
            claims.clear()
        self.watch(self.where())
        return self

    def link(self, row, fix, time_s):
        return self.links.get(row, sound)(fix, time_s)

    def is_stalled(self):
        return self._is_stalled(self.now_s)

    def watch(self, places_m):
        """Hold the vehicles' true positions against the claims that the others keep clear of."""
        self.conflicts |= set(find_conflicts(self.fleet)["kind"].tolist())
        for row, at_m in places_m.items():
            uav, claims = self.fleet.uavs[row], self._claims[row]
            self.tracks[row].append(at_m)
            if uav["departed_step"] != NEVER:
                claims.append(planned_claim(uav, self.fleet.mission.onboard.packed_settings))
                past_m = math.dist(nearest_point(at_m, *claims[0]), at_m)
                self.past_claim_m = max(self.past_claim_m, past_m)
                self.off_plan_m = max(self.off_plan_m, math.dist(at_m, uav["setpoint_m"]))
            for other, other_m in places_m.items():
                if other < row:
                    self.least_apart_m = min(self.least_apart_m, math.dist(at_m, other_m))
