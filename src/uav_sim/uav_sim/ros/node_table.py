"""The nodes of a run. `ros2 launch` starts each as a process, and `uav run` all in one.

Launch files import this in ROS's own Python, so it needs the standard library only.
"""

import os
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

WORLD = "world"
MAX_TRACKER_HOSTS = 8  # Fast DDS finds only 32 processes on one machine
REPLACEABLE = ("planner", "trackers", "policy", "monitor")  # the run outlives the loss of these

_NODE_CLASSES = {
    WORLD: "uav_sim.ros.world:WorldNode",
    "recorder": "uav_sim.ros.recorder:RecorderNode",
    "monitor": "uav_sim.ros.monitor:MonitorNode",
    "bridge": "uav_sim.ros.bridge:BridgeNode",
    "planner": "uav_planner.node:PlannerNode",
    "trackers": "uav_tracker.node:TrackerHost",
    "policy": "uav_residual_policy.node:PolicyNode",
}


@dataclass(frozen=True)
class NodeSpec:
    """How to start one node, as a process of a launch or as a class in `uav run`."""

    name: str
    package: str
    executable: str
    node_class: str  # module:Class
    is_essential: bool = False  # its end is the run's end; other nodes are started again
    parameters: dict[str, Any] = field(default_factory=dict)
    arguments: list[str] = field(default_factory=list)  # for its command line


def node_table(
    folder: Path,
    tracker_hosts: int,
    rate: float = 0.0,
    *,
    paused: bool = False,
    exit_when_done: bool = True,
    report: bool = True,
    has_bridge: bool = False,
    without: Collection[str] = (),
) -> list[NodeSpec]:
    """Return the nodes that fly the mission saved in `folder`, and record it there.

    `without` names executables of REPLACEABLE to leave out, since the user runs their own.
    """
    where, count = {"folder": str(folder.resolve())}, min(tracker_hosts, MAX_TRACKER_HOSTS)
    stages = [_node("monitor"), _node("planner"), _node("policy")]
    stages += [_node("trackers", f"_{index}", index=index, count=count) for index in range(count)]
    stages = [spec for spec in stages if spec.executable not in without]
    awaited = " ".join(spec.name for spec in stages)
    pace = {"rate": rate, "paused": paused, "exit_when_done": exit_when_done}
    world = _node(WORLD, **where, **pace, awaited=awaited)
    return [
        world,
        _node("recorder", **where, report=report),
        *[_node("bridge")] * has_bridge,
        *stages,
    ]


def live_view(folder: Path, port: int) -> NodeSpec:
    """Return the process that serves a launch's live view. It reads the bag, and is no ROS node."""
    arguments = [f"--folder={folder.resolve()}", f"--port={port}"]
    return NodeSpec("live", "uav_sim", "live", node_class="", arguments=arguments)


def _node(executable: str, suffix: str = "", /, **parameters: Any) -> NodeSpec:
    node_class, is_essential = _NODE_CLASSES[executable], executable not in REPLACEABLE
    package = node_class.partition(".")[0]
    return NodeSpec(executable + suffix, package, executable, node_class, is_essential, parameters)


def discovery_environment() -> dict[str, str]:
    """Return the variables that keep DDS discovery on this machine, unless the user set them.

    ROS itself would use the subnet.
    """
    name = "ROS_AUTOMATIC_DISCOVERY_RANGE"
    return {name: os.environ.get(name) or "LOCALHOST"}
