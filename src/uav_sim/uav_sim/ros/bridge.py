"""The bridge node: it sends outside vehicles their setpoints, and the world their positions."""

import threading
import time
from functools import partial
from typing import Any

import numpy as np
from rclpy.executors import SingleThreadedExecutor

from uav_core.fleet.model import Fleet
from uav_core.messages import cdr, topics
from uav_core.messages.codec import Snapshot, decode_snapshot, encode_measured
from uav_core.messages.headers import StateHeader
from uav_core.messages.standard import encode_setpoint
from uav_core.ros.fleet_node import FleetNode
from uav_core.ros.node import SuiteNode
from uav_core.support.errors import InputError
from uav_sim.bridge.faults import CAUSES
from uav_sim.bridge.odometry import Fix
from uav_sim.bridge.steps import Bridge, bridge_for

_POLL_S = 0.01
_LAST_SETPOINTS = 5  # best effort may drop one


class BridgeNode(FleetNode):
    """Flies outside vehicles: sends them setpoints, and publishes /fleet/measured.

    The vehicles' topics have a node and a thread of their own. So the vehicles are still braked
    while another node of this process, such as a slow controller's, holds up the main thread.
    """

    shown_sections, role, sends_heartbeats = ("bridge",), "bridge", False

    def __init__(self, name: str, parameters: dict[str, Any] | None = None) -> None:
        super().__init__(name, parameters)
        self._bridge: Bridge | None = None
        self._command: Snapshot | None = None
        self._setpoints: dict[int, Any] = {}  # publishers, by row
        self._given_up: set[int] = set()
        self._lock, self._is_leaving = threading.Lock(), False
        self._measured = self.advertise(topics.MEASURED)
        self.listen(topics.COMMAND, self._receive_command)
        self._links = SuiteNode(f"{name}_vehicles", use_global_arguments=False)
        self._thread = threading.Thread(target=self.guarded(self._serve_vehicles))
        self._thread.start()

    def on_episode(self, fleet: Fleet) -> None:
        """Make the bridge for the episode. Raise InputError on a second one."""
        if self._bridge:
            raise InputError("outside vehicles can fly only one episode")
        self._bridge = bridge_for(fleet)

    def on_state(self, fleet: Fleet, state: StateHeader) -> None:
        """Pass the state to the bridge, and open the topics of any vehicle that is new."""
        assert self._bridge
        with self._lock:
            self._bridge.take_state()
            for row in self._bridge.vehicles.keys() - self._setpoints.keys():
                name = self.ros_names[row]
                self._links.listen(
                    topics.VEHICLE_ODOMETRY.of(name), partial(self._receive_fix, row)
                )
                self._setpoints[row] = self._links.advertise(topics.SETPOINT.of(name))
        self._follow_command()

    def _receive_command(self, data: bytes) -> None:
        self._command = decode_snapshot(topics.COMMAND, data)
        self._follow_command()

    def _follow_command(self) -> None:
        if self._bridge and self.fleet and self._command and self._command.tick == self.fleet.tick:
            with self._lock:
                self._bridge.take_command(self._command.rows, time.monotonic())
        self._poll()

    def _receive_fix(self, row: int, data: bytes) -> None:
        assert self._bridge
        fix = Fix.of(cdr.decode(topics.VEHICLE_ODOMETRY, data))
        with self._lock:
            self._bridge.take_fix(row, fix, time.monotonic(), time.time())

    def _poll(self) -> None:
        bridge, fleet = self._bridge, self.fleet
        if not (bridge and fleet):
            return
        with self._lock:
            for row, velocity_mps in bridge.poll(time.monotonic()).items():
                self._setpoints[row].publish(encode_setpoint(velocity_mps, bridge.stamp_s))
            if (rows := bridge.measure()) is not None:
                self._measured.publish(encode_measured(fleet, rows))
                for row in set(rows.tolist()) - self._given_up:
                    if fault := bridge.vehicles[row].fault:
                        self._given_up.add(row)
                        self.get_logger().warning(
                            f"Stopping {self.ros_names[row]}. {CAUSES[fault]}"
                        )

    def _serve_vehicles(self) -> None:
        executor = SingleThreadedExecutor(context=self.context)
        executor.add_node(self._links)
        try:
            while not (self._is_leaving and (not self._bridge or self._bridge.can_leave)):
                executor.spin_once(timeout_sec=_POLL_S)
                if failure := self._links.failure:
                    self.failure, self.is_done = failure, True  # and the vehicles are still braked
                self._poll()
        finally:
            executor.shutdown()

    def close(self) -> None:
        """However the run ends, brake each vehicle along its claim and leave it told to stay."""
        self._is_leaving = True
        self._thread.join()
        for _ in range(_LAST_SETPOINTS if self._bridge else 0):
            assert self._bridge
            for publisher in self._setpoints.values():
                publisher.publish(encode_setpoint(np.zeros(3), self._bridge.stamp_s))
            time.sleep(_POLL_S)
        self._links.destroy_node()
        super().close()
