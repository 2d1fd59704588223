"""A hundred UAVs over ROS, with each node in a process of its own, as in a launch."""

import json
import os
import re
import subprocess
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import numpy as np
from tabulate import tabulate

from uav_core.bag.reader import Bag
from uav_core.mission.flights import Episode, Flight
from uav_core.mission.model import Mission
from uav_core.plugins.loader import DEFAULT_CONTROLLER
from uav_core.settings import Settings
from uav_core.vehicle.margins import steps_in
from uav_core.vehicle.phases import CRASHED, Phase
from uav_planner.planner import Planner
from uav_sim.analysis.playback import playbacks
from uav_sim.ros.domain import claim_domain
from uav_sim.ros.node_table import NodeSpec, discovery_environment, node_table
from uav_sim.suites import traffic
from uav_sim.suites.choosing import suite_mission
from uav_sim.suites.trips import TaskArea

_AIRCRAFT = 108  # so that 100 are in the air while some turn round
_SAMPLE_S = 2.0
_SHARES = (0.1, 0.25, 0.5, 0.75, 0.95)  # of the run, at which memory is shown


def node_command(spec: NodeSpec) -> list[str]:
    """Return what `ros2 launch` would run for a node."""
    from ament_index_python.packages import get_package_prefix

    program = Path(get_package_prefix(spec.package), "lib", spec.package, spec.executable)
    values = [f"{key}:={json.dumps(value)}" for key, value in spec.parameters.items()]
    return [
        str(program),
        "--ros-args",
        "-r",
        f"__node:={spec.name}",
        *(w for v in values for w in ("-p", v)),
    ]


def _shuttles(minutes: float) -> Mission:
    """Each aircraft flies to and fro across Astana, as soon as it can turn round."""
    base = suite_mission(
        "astana",
        Settings().changed({"world.max_steps": steps_in(60 * minutes, Settings().world.step_s)}),
        "fleet",
    )
    area, rng = TaskArea(base, Planner(base)), np.random.default_rng(0)
    flights: list[Flight] = []
    for number, trip in enumerate(traffic.wave(area, rng, _AIRCRAFT / traffic.WAVE_FLIGHTS)):
        ends, period_s = (
            [trip.flight.start, trip.flight.goal],
            len(trip.alone_m) * base.settings.world.step_s,
        )
        for leg, depart_s in enumerate(
            np.arange(trip.flight.depart_s, 60 * minutes, period_s).tolist()
        ):
            own = {"id": f"a{number}_{leg}", "aircraft": f"a{number}", "depart_s": depart_s}
            flights.append(
                trip.flight.model_copy(
                    update=own | {"start": ends[leg % 2], "goal": ends[1 - leg % 2]}
                )
            )
    return base.but(
        episodes=(Episode(flights=tuple(flights)),), engine="ros", controller=DEFAULT_CONTROLLER
    )


def _memory_gb(process: subprocess.Popen[bytes]) -> float:
    """Count pages that processes share once in all."""
    found = re.search(r"^Pss: +(\d+)", Path(f"/proc/{process.pid}/smaps_rollup").read_text(), re.M)
    return int(found[1]) / 1e6 if found else 0.0


def _watch(table: list[NodeSpec]) -> list[list[float]]:
    """Run the nodes to the end, and return each sample of their memory."""
    with claim_domain(None) as domain_id:
        variables = os.environ | discovery_environment() | {"ROS_DOMAIN_ID": str(domain_id)}
    with ExitStack() as stack:
        processes, samples = [], []
        for spec in table:
            processes.append(
                stack.enter_context(subprocess.Popen(node_command(spec), env=variables))
            )
            stack.callback(processes[-1].terminate)
        while all(process.poll() is None for process in processes):
            with suppress(ProcessLookupError):
                samples.append([_memory_gb(process) for process in processes])
            time.sleep(_SAMPLE_S)
    return samples


def fly_fleet(minutes: float) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        _shuttles(minutes).save(Path(scratch))
        table, began_s = node_table(Path(scratch), _AIRCRAFT, report=False), time.monotonic()
        samples, took_s = np.array(_watch(table)), time.monotonic() - began_s
        playback = next(playbacks(Bag(Path(scratch))))
        airborne = [len(playback.fleet.airborne_rows()) for _ in playback]
    fleet, chosen = playback.fleet, samples[[int(share * len(samples)) for share in _SHARES]]
    rows = [[spec.name, *own] for spec, own in zip(table, chosen.T, strict=True)]
    headings = ["GB, at this share of the run", *(f"{share:.0%}" for share in _SHARES)]
    print(tabulate([*rows, ["all", *chosen.sum(axis=1)]], headings, floatfmt=".3f"))
    arrived = np.count_nonzero(fleet.uavs["phase"] == Phase.ARRIVED)
    phases = fleet.uavs["phase"]
    lost = np.count_nonzero(CRASHED[phases])
    print(
        f"{arrived} flights arrived, and {lost} were lost; "
        f"a median of {np.median(airborne):.0f} were airborne. "
        f"Least separation: {playback.totals.least_separations_m[0]:.2f} m.\n"
        f"{fleet.time_s:.0f} s in {took_s:.0f} s: {fleet.time_s / took_s:.1f} times real time. "
        f"Most memory: {samples.sum(axis=1).max():.2f} GB."
    )
