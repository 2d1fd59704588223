"""The shield under controllers that try to crash."""

import multiprocessing
from collections.abc import Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor
from itertools import count, cycle, repeat

import numpy as np

from benchmarks.cells import Row
from benchmarks.measurements import Measurements, cities
from uav_core.mission.model import Mission
from uav_core.settings import Settings
from uav_core.vehicle.phases import CRASHED
from uav_core.vehicle.types import VehicleType
from uav_shield.hostile import HOSTILE
from uav_sim.engine.direct import DirectEngine
from uav_sim.suites.catalogue import DISTURBED
from uav_sim.suites.choosing import suite_mission
from uav_sim.training.task_pool import TaskMix

_UAV_STEPS = 10_000_000  # over all cities and controllers
_BATCH_EPISODES = 60
_EPISODE_STEPS = 500
# These controllers ignore their routes, so planning groups for them would only take time.
UNCOORDINATED = {"coordination.enabled": False}

Types = dict[str, VehicleType]
Outcome = tuple[int, float, int, int]  # shielded: steps, least separation, crashes; bare: crashes


def _with_types(mission: Mission, types: Types) -> Mission:
    """Give each episode's flights these vehicle types, in turn."""
    episodes = tuple(
        episode.model_copy(
            update={
                "flights": tuple(
                    flight.model_copy(update={"vehicle": name})
                    for flight, name in zip(episode.flights, cycle([*types] or [""]), strict=False)
                )
            }
        )
        for episode in mission.spec.episodes
    )
    return mission.but(vehicles=types, episodes=episodes)


def _attack(
    city: str, steps_each: float, changes: Mapping[str, float], types: Types
) -> dict[str, list[Outcome]]:
    mix = TaskMix(
        suite_mission(
            city,
            Settings().changed({"world.max_steps": _EPISODE_STEPS, **UNCOORDINATED, **changes}),
            "hostile",
        ),
        0,
        "test",
    )
    outcomes: dict[str, list[Outcome]] = {controller: [] for controller in HOSTILE}
    for number in count():
        short = [c for c in HOSTILE if sum(outcome[0] for outcome in outcomes[c]) < steps_each]
        if not short:
            break
        tasks = mix.joined(
            [*map(mix.task, mix.random(_BATCH_EPISODES, np.random.default_rng(number)))]
        )
        mission = _with_types(tasks.mission, types)
        for controller in short:
            shielded, bare = (
                DirectEngine(mission.but(controller=controller, shield=on), mix.planner).fly(
                    mission.spec.episodes, tasks.routes
                )
                for on in (True, False)
            )
            crashes = [int(CRASHED[t.fleet.uavs["phase"]].sum()) for t in (shielded, bare)]
            steps, least_m = (
                int(shielded.per_flight["steps"].sum()),
                shielded.least_separations_m.min(),
            )
            outcomes[controller].append((steps, least_m, crashes[0], crashes[1]))
    return outcomes


def hostile(measured: Measurements) -> Iterator[Row]:
    return _attacks(measured, {})


def hostile_cylinders(measured: Measurements) -> Iterator[Row]:
    for vertical_m in (4, 16):
        rows = _attacks(measured, {"separation.vertical_m": vertical_m}, _UAV_STEPS / 4)
        yield from ({"Vertical separation (m)": str(vertical_m)} | row for row in rows)


def hostile_disturbed(measured: Measurements) -> Iterator[Row]:
    return _attacks(measured, {**DISTURBED, "actual.aimed": 1})


def hostile_unlike(measured: Measurements) -> Iterator[Row]:
    types = {
        f"{accel}": VehicleType(max_accel_mps2=accel, max_jerk_mps3=4 * accel)
        for accel in (2, 5, 10)
    }
    for label, wind in (("none", {}), ("8 m/s, gusts of 3", {"speed_mps": 8, "gust_mps": 3})):
        changes = {f"wind.{key}": value for key, value in wind.items()} | {"actual.aimed": 1}
        rows = _attacks(measured, changes, _UAV_STEPS / 4, types)
        yield from ({"Wind": label} | row for row in rows)


def _attacks(
    measured: Measurements,
    changes: Mapping[str, float],
    steps_in_all: float = _UAV_STEPS,
    types: Types | None = None,
) -> Iterator[Row]:
    places = list(cities().values())
    steps_each = 1 if measured.most_episodes else steps_in_all / len(places) / len(HOSTILE)
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("fork")) as pool:
        by_city = list(
            pool.map(_attack, places, repeat(steps_each), repeat(changes), repeat(types or {}))
        )
    for controller in HOSTILE:
        steps, least_m, crashes, bare = zip(
            *(o for own in by_city for o in own[controller]), strict=True
        )
        yield {
            "Controller": f"`{controller.partition(':')[2]}`",
            "UAV-steps": f"{sum(steps):,}",
            "Least separation (m)": f"{min(least_m):.3f}",
            "UAVs lost": str(sum(crashes)),
            "UAVs lost without the shield": f"{sum(bare):,}",
        }
