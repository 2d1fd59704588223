"""What the whole-system tests share."""

import csv
import importlib.util
import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import pytest
import yaml

import warm
from uav_core.plugins.loader import DEFAULT_CONTROLLER
from uav_core.scenario.loading import load_scenario
from uav_core.settings import Settings
from uav_core.vehicle.phases import Phase
from uav_sim.engine.direct import DirectEngine
from uav_sim.suites.catalogue import DISTURBED, SUITES
from uav_sim.suites.choosing import suite_mission
from uav_sim.suites.tasks import TaskSource

ROOT = Path(__file__).resolve().parent.parent
UAV = [sys.executable, "-m", "uav_sim"]
CASES = {case.name: case for cases in SUITES.values() for case in cases}
DISTURBANCE = {name.partition(".")[2]: value for name, value in DISTURBED.items()}
DEADLINE_S = 240  # only so that a hang ends; nothing is timed

needs_ros = pytest.mark.skipif(
    not (importlib.util.find_spec("rclpy") and importlib.util.find_spec("uav_msgs")),
    reason="no ROS 2 workspace is sourced",
)


def environment(**variables):
    """Be the installed command, without the developer's domain: each run picks a free one."""
    left_out = ("ROS_DOMAIN_ID", "UAV_COMMAND")
    return {k: v for k, v in os.environ.items() if k not in left_out} | variables


def uav(*arguments, cwd=None, cores=None, **variables):
    """Run the command to its end. Variables need a new Python, which reads some as it starts."""
    if not variables:
        return warm.run(list(map(str, arguments)), cwd, environment(), DEADLINE_S, cores)
    command, env = [*UAV, *map(str, arguments)], environment(**variables)
    return subprocess.run(
        command, capture_output=True, text=True, cwd=cwd, env=env, timeout=DEADLINE_S, check=False
    )


@contextmanager
def started(command, log, **variables):
    """Start a process in a group of its own, with its output in a file."""
    with log.open("w") as output:
        process = subprocess.Popen(
            list(map(str, command)),
            stdout=output,
            stderr=subprocess.STDOUT,
            env=environment(**variables),
            start_new_session=True,
        )
    try:
        yield process
    finally:
        if process.poll() is None:
            os.killpg(process.pid, 9)
        process.wait()


def wait_until(condition, pause=lambda: time.sleep(0.05)):
    deadline = time.monotonic() + DEADLINE_S
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        pause()


def result_of(folder):
    return json.loads((folder / "result.json").read_text(encoding="utf-8"))


def table_of(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def write_scenario(folder, flights, **keys):
    """Write a scenario in open air. A flight is (start, goal), or that and further keys."""
    entries = [
        {"id": f"u{number}", "start": start, "goal": goal, **(more[0] if more else {})}
        for number, (start, goal, *more) in enumerate(flights)
    ]
    document = json.loads(json.dumps({"city": "none", "flights": entries, **keys}))
    (folder / "scenario.yaml").write_text(yaml.safe_dump(document), encoding="utf-8")
    return folder / "scenario.yaml"


def mission_of(folder, flights, **keys):
    return load_scenario(write_scenario(folder, flights, **keys))


def box(west, south, east, north, **keys):
    return {"polygon": [[west, south], [east, south], [east, north], [west, north]], **keys}


def fly(mission, controller=DEFAULT_CONTROLLER, shield=True, watch=None, routes=None):
    """Fly on the direct engine, with a controller's name or an instance, and return the tally."""
    name, instance = (controller, None) if isinstance(controller, str) else ("own", controller)
    engine = DirectEngine(mission.but(controller=name, shield=shield), controller=instance)
    return engine.fly(mission.spec.episodes, routes, watch)


def outcomes(totals):
    return [Phase(phase).name.lower() for phase in totals.fleet.uavs["phase"]]


@cache
def source(city, split="validation"):
    return TaskSource(suite_mission(city, Settings(), "test"), 0, split)


def tasks(city, case, count):
    return source(city).draw(CASES[case], range(count))
