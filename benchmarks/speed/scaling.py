"""How time and memory grow with the work, and how soon the command answers."""

import json
import statistics
import subprocess
import tempfile
from collections.abc import Callable
from contextlib import chdir
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks.speed.features import command_cost
from benchmarks.speed.flights import SWARM_SIDE_M, open_air, swarm_ends_m
from benchmarks.speed.side import timed
from scripts.workspace import ROOT
from uav_core.city.catalogue import DEFAULT_CITY
from uav_core.mission.flights import Episode
from uav_core.mission.model import Mission
from uav_core.plugins.loader import DEFAULT_CONTROLLER
from uav_core.settings import Settings
from uav_sim.engine.direct import DirectEngine
from uav_sim.engine.recording import record
from uav_sim.evaluation.runner import Evaluation
from uav_sim.evaluation.store import Variant, scores_in
from uav_sim.evaluation.tables import table_rows
from uav_sim.report.folder import write_results
from uav_sim.suites.catalogue import SUITES
from uav_sim.suites.choosing import suite_mission

_FLIGHTS_A_MINUTE = 40
_HOP = {"city": "none", "flights": [{"id": "a", "start": [0, 0, 20], "goal": [30, 0, 20]}]}


def _tenfold(work: Callable[[int], float], size: int) -> float:
    """Time the small size before and after the large one, since the machine's speed drifts."""
    work(size)
    before_s, large_s, after_s = map(work, (size, 10 * size, size))
    return 2 * large_s / (before_s + after_s)


def _swarms(copies: int) -> Mission:
    """One larger square would lose less of its density at the edge, so the same one is repeated."""
    offsets_m = [
        (3 * SWARM_SIDE_M * (n // 3), 3 * SWARM_SIDE_M * (n % 3), 0) for n in range(copies)
    ]
    ends_m = swarm_ends_m(1000, np.random.default_rng(0))
    repeated_m = (np.vstack([own_m + offset_m for offset_m in offsets_m]) for own_m in ends_m)
    return open_air(*repeated_m).but(controller=DEFAULT_CONTROLLER)


def _fly_swarms(copies: int) -> float:
    mission = _swarms(copies)
    mission = mission.but(settings=mission.settings.changed({"world.max_steps": 300}))
    return timed(lambda: DirectEngine(mission).fly(mission.spec.episodes))[0]


def _evaluate(episodes: int) -> float:
    cases = [replace(case, episodes=episodes) for case in SUITES["nominal"]]
    base = suite_mission(DEFAULT_CITY, Settings(), "nominal")
    evaluation = Evaluation(base, cases, [Variant(DEFAULT_CONTROLLER, True)], split="validation")
    with scores_in(None, evaluation.keys) as scores:
        return timed(partial(evaluation.run, scores))[0] + timed(partial(table_rows, scores))[0]


def _record_and_report(minutes: int) -> float:
    """Flights keep leaving at one rate, so a longer bag also has more of them."""
    mission = _swarms(1)
    pool = mission.spec.episodes[0].flights
    flights = (
        pool[n % len(pool)].model_copy(
            update={"id": f"f{n}", "depart_s": 60 * n / _FLIGHTS_A_MINUTE}
        )
        for n in range(minutes * _FLIGHTS_A_MINUTE)
    )
    mission = mission.but(episodes=(Episode(flights=tuple(flights)),))
    with tempfile.TemporaryDirectory() as scratch:
        recording_s = timed(partial(record, mission, Path(scratch), 0))[0]
        return recording_s + timed(partial(write_results, Path(scratch)))[0]


def _peak_mb(episodes: int) -> float:
    """Return the peak of the largest process of `uav evaluate`, report included."""
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        Path("hop.yaml").write_text(json.dumps(_HOP))
        return command_cost(f"evaluate hop.yaml --episodes {episodes}").peak_mb


def _answer_s(*words: str) -> float:
    run = partial(subprocess.run, [ROOT / "uav", *words], check=True, capture_output=True)
    run()
    return statistics.median(timed(run)[0] for _ in range(7))


class Limit(NamedTuple):
    what: str
    limit: float
    unit: str
    measure: Callable[[], float]


LIMITS = {
    "uavs": Limit("Time of 10,000 UAVs over 1,000", 12, "×", partial(_tenfold, _fly_swarms, 1)),
    "episodes": Limit(
        "Time of 5,000 episodes over 500", 12, "×", partial(_tenfold, _evaluate, 500)
    ),
    "bag": Limit(
        "Time to record and report 150 minutes over 15",
        12,
        "×",
        partial(_tenfold, _record_and_report, 15),
    ),
    "memory": Limit(
        "Peak memory of 50,000 episodes over 5,000",
        1.03,
        "×",
        lambda: _peak_mb(50_000) / _peak_mb(5000),
    ),
    "help": Limit("`./uav --help`", 0.3, " s", partial(_answer_s, "--help")),
    "plan": Limit(
        "`./uav plan`, 1.3 km across Astana",
        2,
        " s",
        partial(_answer_s, "plan", "--start=-740,130,20", "--goal=490,-390,20"),
    ),
}


def measure(name: str) -> dict[str, Any]:
    what, limit, unit, measured = LIMITS[name]
    return {"name": name, "what": what, "value": measured(), "limit": limit, "unit": unit}
