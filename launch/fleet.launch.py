"""Fly the scenario given as scenario:=FILE, with each node in a process of its own."""

from launch import LaunchDescription
from uav_sim.ros.launching import describe_launch


def generate_launch_description() -> LaunchDescription:
    return describe_launch(default_scenario=None)
