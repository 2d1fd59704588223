"""A vehicle that behaves as PX4 behind MAVROS does, and a flight of such vehicles without ROS.

From MAVROS's local_position plugin: odometry has wall-clock stamps, counts from the autopilot's own
origin, and gives the twist in the body frame. From PX4's offboard mode: nothing moves until
setpoints have streamed for a second and somebody has armed, and the mode ends when they stop.
"""

import math
from collections import deque
from types import SimpleNamespace

import numpy as np
from scipy.spatial.transform import Rotation

from uav_core.fleet.model import Fleet
from uav_core.messages import topics
from uav_core.messages.codec import decode_into, decode_snapshot, encode_commands, encode_measured
from uav_core.messages.codec import encode_state as state_of
from uav_core.messages.headers import read_state_header
from uav_core.numeric.geometry import nearest_point
from uav_core.numeric.vectors import as_vec
from uav_core.vehicle.motion import planned_claim
from uav_core.vehicle.records import NEVER
from uav_planner.planner import Planner
from uav_planner.requests import first_routes
from uav_residual_policy.policy import Policy
from uav_sim.analysis.totals import Totals
from uav_sim.bridge.odometry import Fix
from uav_sim.bridge.steps import bridge_for
from uav_sim.engine.direct import advance_and_track
from uav_sim.world.monitor import find_conflicts
from uav_sim.world.world import World

EPOCH_S = 1.8e9  # the wall clock at the start of a flight without ROS
TICK_S = 0.025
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


class Flight:
    """The stages and the bridge, which talk in the nodes' messages, on a clock of their own."""

    def __init__(self, mission, autopilots, links=None, is_stalled=lambda now_s: False):
        self.autopilots, self.links, self._is_stalled = autopilots, links or {}, is_stalled
        self.fleet, self._mirror = (Fleet(mission, mission.spec.episodes) for _ in range(2))
        self._planner, self._policy = Planner(mission), Policy(mission)
        self.fleet.routes.add(first_routes(self._planner, mission.spec.episodes))
        self._world, self.totals = World(self.fleet), Totals(self.fleet)
        self._bridge, self._is_lockstep = bridge_for(self._mirror), mission.settings.bridge.lockstep
        self.now_s, self.least_apart_m, self.conflicts = 0.0, math.inf, set()
        self.tracks = {row: [] for row in autopilots}
        self.past_claim_m = 0.0  # the most that a vehicle was ever outside its claim
        self._on_the_way, self._flown_s = [], dict.fromkeys(autopilots, 0.0)
        self._places = deque()  # where the vehicles were when each step ended

    def fly(self, longest_s=400):
        self._advance()
        while not self._world.is_finished:
            assert self.now_s < longest_s, "the run does not end"
            self._tick()
        for autopilot in self.autopilots.values():  # as if each kept to its last setpoint
            for _ in range(40):
                autopilot.fly(TICK_S, autopilot.setpoints[-1][0])
        self._judge(self._where())
        return self

    def _advance(self):
        self._policy.decide(advance_and_track(self._world, self._planner))
        self.totals.add_state()
        self.conflicts |= set(find_conflicts(self.fleet)["kind"].tolist())
        state = state_of(self.fleet, self._world.is_finished)
        head, place = read_state_header(state)
        self._mirror.begin_state(head.step, self.fleet.changes)
        decode_into(topics.STATE, state, self._mirror.uavs, place)
        self._bridge.take_state()
        command = decode_snapshot(topics.COMMAND, encode_commands(self.fleet))
        self._bridge.take_command(command.rows, self.now_s)
        self._send()

    def _tick(self):
        self.now_s += TICK_S
        if not self._is_lockstep:
            for row, autopilot in self.autopilots.items():
                autopilot.fly(TICK_S, self.now_s)
                self._emit(row, autopilot.fix(EPOCH_S + self.now_s), self.now_s)
        come = [own for own in self._on_the_way if own.at_s <= self.now_s + 1e-9]
        self._on_the_way = [own for own in self._on_the_way if own.at_s > self.now_s + 1e-9]
        step = self._bridge.step
        for own in come:
            if own.row in self._bridge.vehicles:
                self._bridge.take_fix(own.row, own.fix, self.now_s, EPOCH_S + self.now_s)
        self._send()
        self._places.extend([self._where()] * (self._bridge.step - step))
        while not (self._is_stalled(self.now_s) or self._world.is_finished):
            if (rows := self._bridge.measure()) is None:
                break
            decode_into(topics.MEASURED, encode_measured(self._mirror, rows), self.fleet.uavs)
            places_m = self._places.popleft() if self._places else self._where()
            self._advance()
            self._judge(places_m)

    def _send(self):
        for row, velocity_mps in self._bridge.poll(self.now_s).items():
            if not (autopilot := self.autopilots.get(row)):
                continue
            stamp_s, step_s = self._bridge.stamp_s, self.fleet.mission.settings.world.step_s
            if not self._is_lockstep:
                autopilot.command(velocity_mps, self.now_s)
                continue
            if stamp_s > self._flown_s[row] - step_s / 2:
                autopilot.command(velocity_mps, stamp_s)
                autopilot.fly(step_s, stamp_s)
                self._flown_s[row] = stamp_s + step_s
            self._emit(row, autopilot.fix(self._flown_s[row]), self._flown_s[row])

    def _emit(self, row, fix, time_s):
        for delay_s, sent in self.links.get(row, sound)(fix, time_s):
            self._on_the_way.append(SimpleNamespace(row=row, fix=sent, at_s=self.now_s + delay_s))

    def _where(self):
        return {row: as_vec(autopilot.at_m) for row, autopilot in self.autopilots.items()}

    def _judge(self, places_m):
        """Hold the vehicles' true positions against the claims that the others keep clear of."""
        for row, at_m in places_m.items():
            uav = self.fleet.uavs[row]
            self.tracks[row].append(at_m)
            if uav["departed_step"] != NEVER:
                claim = planned_claim(uav, self.fleet.mission.onboard.packed_settings)
                past_m = math.dist(nearest_point(at_m, *claim), at_m)
                self.past_claim_m = max(self.past_claim_m, past_m)
            for other, other_m in places_m.items():
                if other < row:
                    self.least_apart_m = min(self.least_apart_m, math.dist(at_m, other_m))
