"""Flying a mission into a bag, on either engine."""

import importlib.util
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from uav_core.bag.writer import BAG_FOLDER
from uav_core.controller import Controller
from uav_core.mission.model import Mission
from uav_core.support import interrupts
from uav_core.support.errors import InputError
from uav_sim.engine.direct import DirectEngine, Watcher
from uav_sim.engine.slots import Routes, with_slots
from uav_sim.ros.domain import claim_domain, users_domain
from uav_sim.ros.node_table import node_table
from uav_sim.world.world import World

_LONGEST_SLEEP_S = 0.1


def choose_engine(wanted: str | None) -> str:
    """Return the engine that is wanted; by default "ros" if ROS is there, and else "direct"."""
    has_ros = all(importlib.util.find_spec(name) for name in ("rclpy", "uav_msgs"))
    if wanted == "ros" and not has_ros:
        raise InputError(
            "--engine ros needs ROS 2 and the built workspace; use ./uav, or source it"
        )
    if wanted is None and not has_ros:
        print("Using the direct engine: no ROS 2 workspace is sourced.", file=sys.stderr)
    return wanted or ("ros" if has_ros else "direct")


@contextmanager
def reserved(engine: str) -> Iterator[int]:
    """Hold a ROS domain for as long as the engine flies. The direct engine needs none."""
    if engine == "ros":
        with claim_domain(users_domain()) as domain_id:
            yield domain_id
    else:
        yield 0


def record(
    mission: Mission,
    folder: Path,
    domain_id: int,
    rate: float = 0.0,
    watch: Watcher | None = None,
    routes: Routes | None = None,
    controller: Controller | None = None,
) -> None:
    """Save the mission in a folder and fly it into the bag there.

    On the direct engine, `routes` and `controller` save planning and loading them again.
    """
    mission, routes = with_slots(mission, routes=routes)
    mission.save(folder)
    if mission.spec.engine == "ros":
        from uav_sim.ros.one_process import fly_over_dds

        # In one process, more tracker hosts would only decode each state more often.
        has_bridge = mission.settings.bridge.enabled
        table = node_table(folder, 1, rate, report=False, has_bridge=has_bridge)
        fly_over_dds(table, domain_id, watch)
    else:
        period_s = mission.settings.world.step_s / rate if rate else 0.0
        with interrupts.deferred():
            engine = DirectEngine(mission, controller=controller)
            engine.record(folder / BAG_FOLDER, routes, _paced(watch, period_s))


def _paced(watch: Watcher | None, period_s: float) -> Watcher:
    due = time.monotonic()

    def wait(world: World) -> None:
        nonlocal due
        if watch:
            watch(world)
        due = max(due + period_s, time.monotonic())
        while (left_s := due - time.monotonic()) > 0:
            interrupts.check()
            time.sleep(min(left_s, _LONGEST_SLEEP_S))

    return wait
