"""The ros engine of `uav run`: the whole node table in one process, still talking over DDS."""

import os
from collections.abc import Callable
from functools import partial
from pkgutil import resolve_name

from uav_core.ros.node import SuiteNode, run_nodes
from uav_sim.ros.node_table import WORLD, NodeSpec, discovery_environment
from uav_sim.world.world import World


def fly_over_dds(
    table: list[NodeSpec], domain_id: int, watch: Callable[[World], None] | None = None
) -> None:
    """Run all nodes of a table in this process and ROS domain, until the mission is flown."""
    os.environ.update(discovery_environment())

    def make(spec: NodeSpec) -> SuiteNode:
        options = {"watch": watch} if spec.name == WORLD else {}
        return resolve_name(spec.node_class)(spec.name, spec.parameters, **options)

    run_nodes([partial(make, spec) for spec in table], domain_id=domain_id)
