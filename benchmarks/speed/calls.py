"""The features as Python and ROS call them. Each returns the work to time, once it is set up."""

import os
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.speed import inputs
from benchmarks.speed.side import timed
from uav_sim import api

Work = Callable[[], object]


def importing(size: int) -> Work:
    return partial(api.load_city, f"{size}/{inputs.MAP_FILE}")


def planning(size: int) -> Work:
    city = api.load_city(inputs.CITY_FILE)
    return lambda: [_found(api.plan(city, *ends).code) for ends in inputs.trips(size)]


def _found(code: int) -> int:
    assert code == api.Code.OK, api.Code(code)
    return code


def flying(size: int) -> Work:
    return partial(api.fly, f"flights-{size}.yaml")


def slotting(size: int) -> Work:
    return partial(api.fly, f"slots-{size}.yaml")


def evaluating(size: int) -> Work:
    return partial(api.evaluate, "nominal", city=inputs.CITY_FILE, episodes=size)


def reading(size: int) -> Work:
    return partial(api.read_bag, f"run-{size}")


def stepping_one(size: int) -> Work:
    from uav_sim.envs import AvoidanceEnv

    environment = AvoidanceEnv(suite="nominal", city=inputs.CITY_FILE)

    def work() -> None:
        environment.reset(seed=0)
        for _ in range(size):
            if any(environment.step(np.zeros(3, np.float32))[2:4]):
                environment.reset()

    return work


def stepping_many(size: int) -> Work:
    from uav_sim.envs import AvoidanceVectorEnv

    environment = AvoidanceVectorEnv(size, suite="nominal", city=inputs.CITY_FILE)

    def work() -> None:
        environment.reset(seed=0)
        for _ in range(1000):
            environment.step(np.zeros((size, 3), np.float32))

    return work


def stepping_fleet(size: int) -> Work:
    from uav_sim.envs import FleetEnv

    environment = FleetEnv(suite="nominal", city=inputs.CITY_FILE)

    def work() -> None:
        environment.reset(seed=0)
        for _ in range(size):
            environment.step(dict.fromkeys(environment.agents, np.zeros(3, np.float32)))
            if not environment.agents:
                environment.reset()

    return work


def planning_service_s(size: int) -> float:
    """Return the time of so many calls of /plan in turn, from the first answer on."""
    from geometry_msgs.msg import Point
    from uav_msgs.srv import Plan

    from uav_core.messages.topics import PLAN_SERVICE
    from uav_core.mission.model import Mission
    from uav_core.ros.node import SuiteNode, run_nodes
    from uav_core.scenario.schema import Geo
    from uav_core.scenario.spots import spot_point_m
    from uav_planner.node import PlannerNode
    from uav_sim.engine.recording import reserved
    from uav_sim.ros.node_table import discovery_environment
    from uav_sim.ros.world import WorldNode

    folder = next(Path().glob("run-*"))
    city, times_s = Mission.load(folder).city, list[float]()

    def point(place: dict[str, float]) -> Any:
        return Point(**dict(zip("xyz", spot_point_m(Geo(**place), city), strict=True)))

    requests = [Plan.Request(start=point(a), goal=point(b)) for a, b in inputs.trips(size + 1)]

    def caller() -> SuiteNode:
        node = SuiteNode("caller")
        client = node.create_client(Plan, PLAN_SERVICE)

        def call() -> None:
            client.call_async(requests.pop()).add_done_callback(node.guarded(answered))

        def answered(future: Any) -> None:
            _found(future.result().code)
            times_s.append(time.perf_counter())
            node.is_done = not requests
            if requests:
                call()

        def begin() -> None:
            if client.service_is_ready():
                waiting.cancel()
                call()

        waiting = node.every(0.1, begin)
        return node

    world = partial(WorldNode, "world", {"folder": str(folder), "paused": True})
    os.environ.update(discovery_environment())
    with reserved("ros") as domain_id:
        run_nodes([world, partial(PlannerNode, "planner"), caller], domain_id=domain_id)
    return times_s[-1] - times_s[0]


def main(name: str, small: str, size: str) -> None:
    """Print the seconds that a call takes, after one on the small input has loaded its kernels."""
    call = globals()[name]
    if call is planning_service_s:
        print(call(int(size)))
        return
    call(int(small))()
    print(timed(call(int(size)))[0])


if __name__ == "__main__":
    main(*sys.argv[1:])
