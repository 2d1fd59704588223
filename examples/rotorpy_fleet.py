"""RotorPy's quadrotors as the outside vehicles. docs/outside-vehicles.md runs it.

Usage: rotorpy_fleet.py [SCENARIO [hummingbird|crazyflie]]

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
from rotorpy_quadrotor import Quadrotor
from scipy.spatial.transform import Rotation

from uav_core.scenario.loading import load_scenario
from uav_sim import DEFAULT_SCENARIO


class Vehicle:
    def __init__(self, node: Node, name: str, quadrotor: Quadrotor, step_s: float) -> None:
        self._quadrotor, self._step_s, self._time_s = quadrotor, step_s, 0.0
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
            self._quadrotor.fly(np.array([wanted.x, wanted.y, wanted.z]), self._step_s)
            self._time_s = stamp_s + self._step_s
        self._report()

    def _report(self) -> None:
        state, message = self._quadrotor.state, Odometry(child_frame_id="base_link")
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
    airframe = sys.argv[2] if sys.argv[2:] else "hummingbird"
    rclpy.init()
    node = Node("rotorpy")
    for name, flight in zip(episode.ros_names(), episode.flights, strict=True):
        Vehicle(node, name, Quadrotor(airframe, flight.start.point_m), step_s)
    with suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(node)


if __name__ == "__main__":
    main()
