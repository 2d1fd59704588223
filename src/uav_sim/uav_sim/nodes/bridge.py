"""The bridge node: it sends outside vehicles their setpoints, and the world their positions."""

import time
from functools import partial
from typing import Any

import numpy as np

from uav_core import cdr, topics
from uav_core.arrays import Floats
from uav_core.codec import Snapshot, decode_snapshot, encode_measured
from uav_core.errors import InputError
from uav_core.fleet import ANNOUNCING, Fleet
from uav_core.fleet_node import FleetNode
from uav_core.heads import StateHead
from uav_core.node import run_as_process
from uav_core.packing import copy_fields
from uav_core.state import is_airborne, is_due
from uav_core.views import encode_setpoint
from uav_sim.setpoints import Fix, following_mps, holding_mps

_POLL_S = 0.01
_RESEND_S = 0.1  # best effort may drop a setpoint, and autopilots want a steady stream
_STALE_S = 0.5  # of odometry, and of the world's last command


class BridgeNode(FleetNode):
    shown_sections = ("bridge",)

    def on_mission(self) -> None:
        self._rules, self._step_s = self.mission.settings.bridge, self.mission.settings.world.step_s
        self._measured = self.advertise(topics.MEASURED)
        self._links: dict[int, tuple[Any, Any]] = {}
        self._fixes: dict[int, tuple[Fix, float]] = {}  # with the time at which each came
        self._setpoints: dict[int, bytes] = {}
        self._command: Snapshot | None = None
        self._due: list[int] = []
        self._is_flying = self._is_answered = False  # this step's setpoints, and its measurement
        self._step_ends_s = self._sent_s = 0.0
        self.listen(topics.COMMAND, self._receive_command)
        self.create_timer(_POLL_S, lambda: self.guarded(self._poll)())

    def on_episode(self, fleet: Fleet) -> None:
        if self._links:
            raise InputError("outside vehicles can fly only one episode")

    def on_state(self, fleet: Fleet, state: StateHead) -> None:
        self._is_flying, self._is_answered = False, state.step == ANNOUNCING or state.is_last
        self._due = [row for row in fleet.listed_rows().tolist() if is_due(fleet.uavs[row])]
        for row in self._setpoints.keys() - self._due:
            self._send(row, np.zeros(3))
        for row in set(self._due) - self._links.keys():
            odometry, setpoints = (
                t.of(self.ros_names[row]) for t in (topics.VEHICLE_ODOMETRY, topics.SETPOINT)
            )
            self._links[row] = (
                self.listen(odometry, partial(self._receive_odometry, row)),
                self.advertise(setpoints),
            )
        self._begin_step()

    def _receive_command(self, data: bytes) -> None:
        self._command = decode_snapshot(topics.COMMAND, data)
        self._begin_step()

    def _receive_odometry(self, row: int, data: bytes) -> None:
        assert self.fleet
        origin_m = self.fleet.uavs["start_m"][row] * self._rules.local_origin
        if fix := Fix.of(cdr.decode(topics.VEHICLE_ODOMETRY, data), origin_m):
            self._fixes[row] = (fix, time.monotonic())
            if self._rules.lockstep:
                self._end_step_if_flown()

    def _position_m(self, row: int) -> Floats:
        assert self.fleet
        if row not in self._fixes:
            return self.fleet.uavs["planned_m"][row]
        fix, came_s = self._fixes[row]
        age_s = 0.0 if self._rules.lockstep else min(time.monotonic() - came_s, _STALE_S)
        return fix.position_m + age_s * fix.velocity_mps

    def _send(self, row: int, velocity_mps: Floats) -> None:
        assert self.fleet
        self._setpoints[row] = encode_setpoint(velocity_mps, self.fleet.time_s)
        self._links[row][1].publish(self._setpoints[row])

    def _begin_step(self) -> None:
        fleet, command = self.fleet, self._command
        if not (fleet and command and command.tick == fleet.tick) or self._is_flying:
            return
        copy_fields(command.rows, fleet.commands)
        for row in self._due:
            uav, position_m = fleet.uavs[row], self._position_m(row)
            if is_airborne(uav):
                action = fleet.commands["executed_action"][row]
                self._send(row, following_mps(uav, action, position_m, fleet.mission))
            else:
                self._send(row, holding_mps(uav, position_m, fleet.mission))
        self._is_flying, self._sent_s = True, time.monotonic()
        # Steps keep to the clock, unless the world has fallen far behind it.
        self._step_ends_s = max(self._step_ends_s + self._step_s, self._sent_s + self._step_s / 2)

    def _poll(self) -> None:
        self._end_step_if_flown()
        now_s = time.monotonic()
        if not self.fleet or now_s - self._sent_s < _RESEND_S:
            return
        self._sent_s = now_s
        is_left_alone = not self._rules.lockstep and now_s - self._step_ends_s > _STALE_S / 2
        for row, setpoint in self._setpoints.items():
            if is_left_alone and row in self._due:
                self._send(
                    row,
                    holding_mps(self.fleet.uavs[row], self._position_m(row), self.fleet.mission),
                )
            else:
                self._links[row][1].publish(setpoint)

    def _is_fresh(self, row: int, time_s: float) -> bool:
        if row not in self._fixes:
            return False
        fix, came_s = self._fixes[row]
        if self._rules.lockstep:
            return fix.stamp_s > time_s + self._step_s / 2
        return time.monotonic() - came_s < _STALE_S

    def _end_step_if_flown(self) -> None:
        fleet = self.fleet
        if not fleet or not self._is_flying or self._is_answered:
            return
        is_early = not self._rules.lockstep and time.monotonic() < self._step_ends_s
        fresh = [row for row in self._due if self._is_fresh(row, fleet.time_s)]
        # In real time, a vehicle that is not there yet holds up only its own take-off.
        needed = self._due if self._rules.lockstep else fleet.airborne_rows().tolist()
        if is_early or not set(needed) <= set(fresh):
            return
        for row in fresh:
            fleet.uavs["measured_m"][row] = self._position_m(row)
        self._measured.publish(encode_measured(fleet, np.array(fresh, np.int64)))
        self._is_answered = True


def main() -> None:
    run_as_process(lambda: BridgeNode("bridge"))
