"""Five UAVs cross Astana, with each node in a process of its own."""

from launch import LaunchDescription
from uav_sim import DEFAULT_SCENARIO
from uav_sim.ros.launching import describe_launch


def generate_launch_description() -> LaunchDescription:
    return describe_launch(str(DEFAULT_SCENARIO))
