"""The nodes of a run. `ros2 launch` starts each as a process, and `uav run` all in one.

Launch files import this in ROS's own Python, so it needs the standard library only.
"""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

WORLD = "world"
MAX_TRACKER_HOSTS = 8  # Fast DDS finds only 32 processes on one machine


@dataclass(frozen=True)
class NodeSpec:
    name: str
    package: str
    executable: str
    node_class: str  # module:Class
    is_essential: bool = False  # its end is the run's end; other nodes are started again
    parameters: dict[str, Any] = field(default_factory=dict)


def node_table(
    folder: Path,
    tracker_hosts: int,
    rate: float = 0.0,
    *,
    paused: bool = False,
    exit_when_done: bool = True,
    report: bool = True,
    has_bridge: bool = False,
) -> list[NodeSpec]:
    """Return the nodes that fly the mission saved in `folder`, and record it there."""
    where = {"folder": str(folder.resolve())}
    pace = {"rate": rate, "paused": paused, "exit_when_done": exit_when_done}
    count = min(tracker_hosts, MAX_TRACKER_HOSTS)
    world = where | pace | {"tracker_hosts": count}
    return [
        NodeSpec(WORLD, "uav_sim", "world", "uav_sim.nodes.world:WorldNode", True, world),
        NodeSpec(
            "recorder",
            "uav_sim",
            "recorder",
            "uav_sim.nodes.recorder:RecorderNode",
            True,
            where | {"report": report},
        ),
        NodeSpec("monitor", "uav_sim", "monitor", "uav_sim.nodes.monitor:MonitorNode"),
        NodeSpec("planner", "uav_planner", "planner", "uav_planner.node:PlannerNode"),
        NodeSpec("policy", "uav_residual_policy", "policy", "uav_residual_policy.node:PolicyNode"),
        *[NodeSpec("bridge", "uav_sim", "bridge", "uav_sim.nodes.bridge:BridgeNode", True)]
        * has_bridge,
        *(
            NodeSpec(
                f"trackers_{index}",
                "uav_tracker",
                "trackers",
                "uav_tracker.node:TrackerHost",
                parameters={"index": index, "count": count},
            )
            for index in range(count)
        ),
    ]


def discovery_environment() -> dict[str, str]:
    """Keep discovery on this machine unless the user chose otherwise; ROS would use the subnet."""
    name = "ROS_AUTOMATIC_DISCOVERY_RANGE"
    return {name: os.environ.get(name) or "LOCALHOST"}
