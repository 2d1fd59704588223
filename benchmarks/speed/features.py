"""Every feature through every interface, on a small input and on one ten times as large."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import chdir
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.speed import calls, inputs
from benchmarks.speed.contest import NotMeasuredError
from benchmarks.speed.side import timed
from scripts.workspace import ROOT

NAME = "features"
MOST_GROWTH = 12
_BUILDINGS, _FLIGHTS, _MINUTES = 2000, 20, 3
_OUT = "out"
# A process's peak counts its parent's at the fork, so a small one comes between.
_BETWEEN = (
    "import resource as r, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
    "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
)


class Cost(NamedTuple):
    seconds: float
    peak_mb: float  # of the largest process


class Feature(NamedTuple):
    name: str
    interface: str
    small: int
    unit: str
    cost: Callable[[int, int], Cost]  # takes the small size, and the one to measure


def _python(*words: str) -> tuple[Cost, list[str]]:
    """Return what a Python process costs, and the words that it prints."""
    paths = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))
    command = [sys.executable, "-S", "-c", _BETWEEN, sys.executable, *words]
    run = partial(subprocess.run, capture_output=True, text=True)
    seconds, done = timed(lambda: run(command, env=os.environ | {"PYTHONPATH": paths}))
    if done.returncode:
        said = (done.stdout + done.stderr).rpartition("Traceback")[0].strip()
        raise NotMeasuredError(said.rpartition("\n")[2])
    *printed, peak_kb = done.stdout.split()
    return Cost(seconds, int(peak_kb) * 1024 / 1e6), printed


def command_cost(line: str) -> Cost:
    """Run `uav` with these words, which may name `out` as a folder to write."""
    shutil.rmtree(_OUT, ignore_errors=True)
    return _python("-m", "uav_sim", *line.split())[0]


def _command(line: str, small: int, size: int) -> Cost:
    if size == small:
        command_cost(line.format(n=size))  # so that nothing is left to compile
    return command_cost(line.format(n=size))


def _call(function: Callable[[int], object], small: int, size: int) -> Cost:
    cost, printed = _python("-m", calls.__name__, function.__name__, str(small), str(size))
    return cost._replace(seconds=float(printed[-1]))


def _plan_command(small: int, size: int) -> Cost:
    ends = (",".join(f"{k}={v}" for k, v in end.items()) for end in next(inputs.trips(1)))
    line = f"plan --city {{n}}/{inputs.CITY_FILE} --start {next(ends)} --goal {next(ends)}"
    return _command(line, small, size)


_IMPORT = f"city import {{n}}/{inputs.MAP_FILE} --terrain {{n}}/{inputs.TERRAIN_FILE} --out "
_RUN, _ROS_RUN = (f"run flights-{{n}}.yaml --engine {own} --out " for own in ("direct", "ros"))


def _features() -> Iterator[Feature]:
    def typed(name: str, small: int, unit: str, line: str, how: str = "Command") -> Feature:
        return Feature(name, how, small, unit, partial(_command, line + _OUT))

    def called(name: str, small: int, unit: str, call: Any, how: str = "`api`") -> Feature:
        return Feature(name, how, small, unit, partial(_call, call))

    town, flights = (_BUILDINGS, "buildings"), (_FLIGHTS, "flights")
    imported = partial(_command, f"{_IMPORT}{_OUT}/{inputs.CITY_FILE}")
    yield Feature("Import with terrain", "Command", *town, imported)
    yield called("Import, flat", *town, calls.importing)
    yield Feature("Plan one route", "Command", *town, _plan_command)
    yield called("Plan", 50, "routes", calls.planning)
    yield called("Plan", 50, "routes", calls.planning_service_s, "ROS service")
    yield typed("Fly and report", *flights, _RUN)
    yield typed("Fly and report", *flights, _ROS_RUN, "Command, over ROS")
    yield called("Fly", *flights, calls.flying)
    yield typed("Slots, fly and report", *flights, "run slots-{n}.yaml --engine direct --out ")
    yield called("Slots and fly", *flights, calls.slotting)
    yield typed("Capacity", _MINUTES, "minutes", "capacity service-{n}.yaml --seeds 2 --out ")
    nominal = f"evaluate nominal --city {inputs.CITY_FILE} --episodes {{n}} --out "
    yield typed("Evaluate", 20, "episodes", nominal)
    yield called("Evaluate", 20, "episodes", calls.evaluating)
    yield typed("Export", *flights, "export run-{n} --format plan --out ")
    yield typed("Report", *flights, "report run-{n} --out ")
    yield called("Read a bag", *flights, calls.reading)
    yield called("Step", 1000, "steps", calls.stepping_one, "`AvoidanceEnv`")
    yield called("Step", 1000, "steps", calls.stepping_fleet, "`FleetEnv`")
    yield called("1,000 steps", 10, "episodes", calls.stepping_many, "`AvoidanceVectorEnv`")


FEATURES = list(_features())


def prepare() -> None:
    """Write the inputs into the present folder."""
    for size in (_BUILDINGS, 10 * _BUILDINGS):
        Path(str(size)).mkdir()
        inputs.write_town(Path(str(size)), size)
        command_cost(f"{_IMPORT}{{n}}/{inputs.CITY_FILE}".format(n=size))
    shutil.copy(Path(str(_BUILDINGS), inputs.CITY_FILE), inputs.CITY_FILE)
    for size in (_FLIGHTS, 10 * _FLIGHTS):
        inputs.write_flights(Path(f"flights-{size}.yaml"), size)
        inputs.write_flights(Path(f"slots-{size}.yaml"), size, plan_departures=True)
        command_cost(f"{_RUN}run-{{n}}".format(n=size))
    for size in (_MINUTES, 10 * _MINUTES):
        inputs.write_service(Path(f"service-{size}.yaml"), size)


def measured(feature: Feature) -> dict[str, Any]:
    about = {name: getattr(feature, name) for name in ("name", "interface", "small", "unit")}
    try:
        costs = [feature.cost(feature.small, times * feature.small) for times in (1, 10)]
    except NotMeasuredError as error:
        return about | {"not_measured": str(error)}
    return about | {name: [getattr(cost, name) for cost in costs] for name in Cost._fields}


def measure() -> list[dict[str, Any]]:
    """Return a row for each feature, with the time and the memory of both sizes."""
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        prepare()
        return list(map(measured, FEATURES))
