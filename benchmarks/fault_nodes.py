"""The nodes of the fault schedules. A fork server imports this once, so each starts quickly."""

import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from pkgutil import resolve_name

from benchmarks.fault_flight import mission_in, moments_reached
from uav_core.ros.node import run_as_process
from uav_sim.engine.direct import DirectEngine
from uav_sim.ros.node_table import WORLD, NodeSpec, discovery_environment, node_table
from uav_sim.world.world import World


def run_node(spec: NodeSpec, domain_id: int, report: Callable[[str], None]) -> None:
    """Be one node's process. The world reports each step, and each moment when it first comes."""
    os.environ.update(discovery_environment(), ROS_DOMAIN_ID=str(domain_id))
    reported: set[str] = set()

    def watch(world: World) -> None:
        for moment in moments_reached(world):
            if moment == "step" or moment not in reported:
                reported.add(moment)
                report(moment)

    options = {"watch": watch} if spec.name == WORLD else {}
    run_as_process(lambda: resolve_name(spec.node_class)(spec.name, spec.parameters, **options))


def _load_everything() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        for spec in node_table(Path(scratch), 1):
            resolve_name(spec.node_class)
        DirectEngine(mission_in(Path(scratch))).record(Path(scratch, "bag"))


_load_everything()
