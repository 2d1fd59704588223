"""The launch description behind both launch files.

ROS's own Python runs this, and may lack the suite's libraries. So the checks run in `preflight`,
a program of the workspace, which answers with the node table.
"""

import json
import subprocess
from functools import partial
from pathlib import Path
from typing import Any

from ament_index_python.packages import get_package_prefix, get_packages_with_prefixes
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch.conditions import IfCondition
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from launch import LaunchDescription
from uav_core.support.errors import BAD_INPUT_STATUS
from uav_sim import RVIZ_LAYOUT
from uav_sim.ros.node_table import NodeSpec, discovery_environment

_RESPAWN_DELAY_S = 1.0
_ARGUMENTS = {
    "out": ("", "Folder for the results. By default, a new one under runs/"),
    "rate": ("1.0", "Multiple of real time; 0 is flat out"),
    "controller": ("", "A built-in name, a weights or .py file, or module:Class"),
    "shield": ("true", "Filter every action for safety"),
    "seed": ("", "By default, the scenario's"),
    "config": ("", "A YAML file of settings"),
    "set": ("", "Settings as KEY=VALUE, separated by spaces"),
    "paused": ("false", "Hold at step 0 until /pause is called with false"),
    "without": ("", "Nodes to leave out, for your own: planner, trackers, policy or monitor"),
    "live": ("false", "Serve the live view for a browser: true, or a port"),
    "rviz": ("false", "Open RViz on the markers"),
    "exit_when_done": ("false", "End after the last flight; otherwise /plan keeps answering"),
}


def describe_launch(default_scenario: str | None) -> LaunchDescription:
    """Return the launch description of a run. With no default, `scenario` must be given."""
    arguments = {"scenario": (default_scenario, "The scenario file"), **_ARGUMENTS}
    declarations = [
        DeclareLaunchArgument(name, default_value=default, description=meaning)
        for name, (default, meaning) in arguments.items()
    ]
    return LaunchDescription([*declarations, OpaqueFunction(function=_nodes)])


def _nodes(context: Any) -> list[Node]:
    given = {name: context.launch_configurations[name] for name in ("scenario", *_ARGUMENTS)}
    viewers = [_rviz()] if IfCondition(given["rviz"]).evaluate(context) else []
    preflight = Path(get_package_prefix("uav_sim"), "lib", "uav_sim", "preflight")
    answer = subprocess.run(
        [preflight, json.dumps(given)], capture_output=True, text=True, check=False
    )
    if answer.returncode:
        raise RuntimeError(answer.stderr.strip())
    nodes = [_node(NodeSpec(**fields)) for fields in json.loads(answer.stdout.splitlines()[-1])]
    return nodes + viewers


def _rviz() -> Node:
    if "rviz2" not in get_packages_with_prefixes():
        raise RuntimeError("rviz:=true needs the package rviz2, as in: apt install ros-jazzy-rviz2")
    return Node(
        package="rviz2",
        executable="rviz2",
        arguments=["-d", str(RVIZ_LAYOUT)],
        parameters=[{"use_sim_time": True}],
        additional_env=discovery_environment(),
    )


def _node(spec: NodeSpec) -> Node:
    parameters = {
        name: ParameterValue(value, value_type=type(value))
        for name, value in spec.parameters.items()
    }
    return Node(
        package=spec.package,
        executable=spec.executable,
        name=spec.name,
        arguments=spec.arguments,
        parameters=[parameters] if parameters else None,
        additional_env=discovery_environment(),
        output="screen",
        respawn=not spec.is_essential,
        respawn_delay=_RESPAWN_DELAY_S,
        on_exit=partial(_after_exit, spec),
    )


def _after_exit(spec: NodeSpec, event: Any, context: Any) -> Shutdown | None:
    """End the launch when a node exits that the run cannot do without.

    After a crash it raises, since a plain Shutdown would let the launch exit with 0.
    """
    # Bad input, such as a controller's own exception, would only come again after a respawn.
    if context.is_shutdown or not (spec.is_essential or event.returncode == BAD_INPUT_STATUS):
        return None
    if event.returncode:
        raise RuntimeError(f"{event.process_name} failed with status {event.returncode}")
    return Shutdown(reason="the last flight has ended")
