"""The rows that fly a city's traffic: Vienna's, or else generated traffic that is as dense."""

import math
import os
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from benchmarks.outside import vienna_scenario
from benchmarks.speed import work
from benchmarks.speed.contest import Row, Side
from benchmarks.speed.side import Lap, Run, timed
from uav_core.fleet.model import Fleet
from uav_core.mission.model import Mission
from uav_core.plugins.loader import DEFAULT_CONTROLLER
from uav_core.scenario.loading import load_scenario
from uav_core.vehicle.records import ConflictKind
from uav_planner.planner import Planner
from uav_planner.requests import first_routes
from uav_residual_policy.policy import Policy
from uav_sim.engine.direct import advance_and_track
from uav_sim.world.monitor import find_conflicts
from uav_sim.world.world import World

_LAPS = 7
_CROWDED = 500  # aircraft; fewer may never meet on their 16 levels
_SPAN_S = work.TRAFFIC_BUILDS_S + (_LAPS + 1) * work.TRAFFIC_LAP_S
_PER_HOUR = {"very_low": 1667, "ultra": 8274}
_RADIUS_M = 6300.0  # two places within it lie 5.7 km apart on average, as Vienna's do


def _write_generated(density: str, path: Path) -> None:
    rng, count = np.random.default_rng(0), round(_PER_HOUR[density] * _SPAN_S / 3600)
    areas, turns = rng.random((2, count, 2))
    spots = _RADIUS_M * np.sqrt(areas) * np.exp(1j * math.tau * turns)
    flights = [
        {
            "id": f"f{number}",
            "start": [start.real, start.imag, 0],
            "goal": [goal.real, goal.imag, 0],
            "depart_s": _SPAN_S * number / count,
            "max_speed_mps": float(rng.choice([*vienna_scenario.SPEEDS_MPS.values()])),
        }
        for number, (start, goal) in enumerate(spots.tolist())
    ]
    path.write_text(yaml.safe_dump({"city": "none", **vienna_scenario.RULES, "flights": flights}))


def _prepare(density: str, folder: Path, city: str) -> None:
    scenario = folder / "traffic.yaml"
    if world := os.environ.get("UAV_TEST_WORLD"):
        data = Path(world, "vienna")
        early = [f for f in vienna_scenario.read_demand(data, density) if f.depart_s < _SPAN_S]
        vienna_scenario.write_scenario(vienna_scenario.write_city(data, folder), early, scenario)
    else:
        _write_generated(density, scenario)
    (mission := load_scenario(scenario)).save(folder)
    flights, to_globe = mission.spec.episodes[0].flights, mission.city.frame.to_globe
    work.save(
        folder,
        starts=to_globe(np.array([flight.start.point_m[:2] for flight in flights])),
        goals=to_globe(np.array([flight.goal.point_m[:2] for flight in flights])),
        depart_s=[flight.depart_s for flight in flights],
        speeds_mps=[flight.max_speed_mps for flight in flights],
        across_m=vienna_scenario.ACROSS_M,
        vertical_m=vienna_scenario.VERTICAL_M,
    )


def flights(folder: Path, setting: str) -> Run:
    """Every stage is timed, with the monitor and any new routes. The first routes are not."""
    mission = Mission.load(folder).but(controller=setting)
    planner, policy = Planner(mission), Policy(mission)
    fleet = Fleet(mission, mission.spec.episodes)
    fleet.routes.add(first_routes(planner, fleet.episodes))
    world = World(fleet)

    def fly(duration_s: float) -> tuple[float, dict[str, int]]:
        until_s, steps, losses = fleet.time_s + duration_s, 0, 0
        while fleet.time_s < until_s:
            policy.decide(perception := advance_and_track(world, planner))
            steps += len(perception.rows)
            losses += int(np.count_nonzero(find_conflicts(fleet)["kind"] == ConflictKind.HARD))
        answer = {"airborne": len(perception.rows), "losses": losses}
        return steps * mission.settings.world.step_s, answer

    def run(lap: int) -> Lap:
        seconds, (flown_s, answer) = timed(partial(fly, work.TRAFFIC_LAP_S))
        return Lap(seconds, flown_s, answer)

    fly(work.TRAFFIC_BUILDS_S)
    return run


def fault(ours: list[Any], theirs: list[Any]) -> str:
    if any(answer["losses"] for answer in ours):
        return "our UAVs lost their separation"
    if not 0.75 < ours[-1]["airborne"] / theirs[-1]["airborne"] < 1.33:
        return f"{ours[-1]['airborne']} and {theirs[-1]['airborne']} UAVs were airborne"
    if theirs[-1]["airborne"] > _CROWDED and not theirs[-1]["conflicts"]:
        return "it met no conflict"
    return "" if all(answer["speed_mps"] > 9 for answer in theirs) else "its aircraft made no way"


def _row(name: str, density: str, target: float | None) -> Row:
    ours = Side("direct engine", "traffic:flights", DEFAULT_CONTROLLER)
    # It detects conflicts once a second, so a longer step would skip some of that.
    rival = Side("BlueSky", "peers.air_traffic:flights", "CStateBased, 1 s")
    return Row(name, target, "UAV-seconds", partial(_prepare, density), ours, [rival], fault, _LAPS)


ROWS = [_row("bluesky", "ultra", 10), _row("bluesky-sparse", "very_low", None)]
