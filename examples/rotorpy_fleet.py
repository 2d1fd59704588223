"""RotorPy's Hummingbird quadrotors as the outside vehicles. docs/outside-vehicles.md runs it.

It knows the suite only through MAVROS's two topics. Each vehicle flies on for one step after
each new setpoint's stamp, as `bridge.lockstep` expects.
"""

import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import rclpy
from geometry_msgs.msg import TwistStamped
from nav_msgs.msg import Odometry
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from rclpy.time import Time
from rotorpy.vehicles.hummingbird_params import quad_params
from rotorpy.vehicles.multirotor import Multirotor
from scipy.spatial.transform import Rotation

from uav_core.scenario.loading import load_scenario
from uav_sim import DEFAULT_SCENARIO

CONTROL_S = 0.02
GRAVITY_MPS2 = np.array([0.0, 0.0, 9.81])
LAG_S = 0.25  # as bridge.lead_s assumes
DRAG_FILTER_S = 0.15


class Quadrotor:
    def __init__(self, node: Node, name: str, start_m: Any, step_s: float) -> None:
        hover = np.sqrt(quad_params["mass"] * GRAVITY_MPS2[2] / 4 / quad_params["k_eta"])
        self._state = {key: np.zeros(3) for key in ("v", "w", "wind")}
        self._state |= {
            "x": np.array(start_m),
            "q": np.eye(4)[3],
            "rotor_speeds": np.full(4, hover),
        }
        self._model = Multirotor(quad_params, self._state, control_abstraction="cmd_ctatt")
        self._step_s, self._time_s, self._drag_mps2 = step_s, 0.0, np.zeros(3)
        self._odometry = node.create_publisher(
            Odometry, f"/{name}/mavros/local_position/odom", qos_profile_sensor_data
        )
        topic = f"/{name}/mavros/setpoint_velocity/cmd_vel"
        node.create_subscription(TwistStamped, topic, self._follow, qos_profile_sensor_data)

    def _follow(self, setpoint: Any) -> None:
        stamp_s, wanted = (
            Time.from_msg(setpoint.header.stamp).nanoseconds / 1e9,
            setpoint.twist.linear,
        )
        if stamp_s > self._time_s - self._step_s / 2:
            for _ in range(round(self._step_s / CONTROL_S)):
                self._fly(np.array([wanted.x, wanted.y, wanted.z]))
            self._time_s = stamp_s + self._step_s
        self._report()

    def _fly(self, wanted_mps: Any) -> None:
        """Be the autopilot's velocity loop, for one of its periods."""
        velocity_mps, attitude = self._state["v"], Rotation.from_quat(self._state["q"])
        force_mps2 = GRAVITY_MPS2 + (wanted_mps - velocity_mps) / LAG_S - self._drag_mps2
        up = attitude.apply([0.0, 0.0, 1.0])
        thrust_mps2 = max(force_mps2 @ up, 0.0)
        # Only tilt: holding a heading as well would ask more of the rotors than they have.
        tilt = Rotation.align_vectors(force_mps2, up)[0]
        control = {
            "cmd_thrust": quad_params["mass"] * thrust_mps2,
            "cmd_q": (tilt * attitude).as_quat(),
        }
        self._state = self._model.step(self._state, control, CONTROL_S)
        unexplained_mps2 = (
            (self._state["v"] - velocity_mps) / CONTROL_S + GRAVITY_MPS2 - thrust_mps2 * up
        )
        self._drag_mps2 += (unexplained_mps2 - self._drag_mps2) * CONTROL_S / DRAG_FILTER_S

    def _report(self) -> None:
        state, message = self._state, Odometry(child_frame_id="base_link")
        message.header.frame_id, message.header.stamp = "map", Time(seconds=self._time_s).to_msg()
        at, turn, moving = (
            message.pose.pose.position,
            message.pose.pose.orientation,
            message.twist.twist.linear,
        )
        at.x, at.y, at.z = state["x"].tolist()
        turn.x, turn.y, turn.z, turn.w = state["q"].tolist()
        moving.x, moving.y, moving.z = (
            Rotation.from_quat(state["q"]).inv().apply(state["v"]).tolist()
        )
        self._odometry.publish(message)


def main() -> None:
    mission = load_scenario(Path(sys.argv[1]) if sys.argv[1:] else DEFAULT_SCENARIO)
    episode, step_s = mission.spec.episodes[0], mission.settings.world.step_s
    rclpy.init()
    node = Node("rotorpy")
    for name, flight in zip(episode.ros_names(), episode.flights, strict=True):
        Quadrotor(node, name, flight.start.point_m, step_s)
    with suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(node)


if __name__ == "__main__":
    main()
