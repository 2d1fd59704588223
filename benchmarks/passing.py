"""How the success of a head-on meeting depends on the passing distance and the residual's bound.

Both differ from the residual-TD3 paper's, so these tables say what its figures and ours can share.
"""

from collections.abc import Iterator, Mapping
from functools import cache

import numpy as np

from benchmarks import published
from benchmarks.cells import Row, as_published, figures
from benchmarks.measurements import Measurements, Table
from uav_core.arrays import Records
from uav_core.city.catalogue import DEFAULT_CITY
from uav_core.plugins.loader import DEFAULT_CONTROLLER
from uav_core.scenario.overrides import Overrides
from uav_sim.analysis.scores import score_episodes
from uav_sim.analysis.statistics import METRICS
from uav_sim.engine.direct import DirectEngine, Watcher
from uav_sim.suites.choosing import choose
from uav_sim.suites.tasks import Tasks, TaskSource
from uav_sim.world.world import World

_METRICS = ("min_separation_m", "all_success", "uav_collision", "building_collision", "hard_safe")
_SIDESTEPS_MPS = (5, 6, 7, 8)  # from the default up; a firmer sidestep gets nearer to its aim
_TIGHTER_BOUNDS = (1, 0.5, 0.25)
_ROUNDING = 1e-9


@cache
def _head_on(most_episodes: int | None) -> Tasks:
    base, (case,) = choose("stress", DEFAULT_CITY, ["head-on"], Overrides())
    count = min(case.episodes, most_episodes or case.episodes)
    return TaskSource(base, 0, "test").draw(case, range(count))


def _unshielded(
    tasks: Tasks, controller: str, changes: Mapping[str, float], watch: Watcher | None = None
) -> Records:
    settings = tasks.mission.settings.changed(changes)
    mission = tasks.mission.but(settings=settings, controller=controller, shield=False)
    totals = DirectEngine(mission, tasks.planner).fly(mission.spec.episodes, tasks.routes, watch)
    return score_episodes(totals, tasks.alone_steps)


def passing_distance(measured: Measurements) -> Iterator[Row]:
    tasks = _head_on(measured.most_episodes)
    for controller in (DEFAULT_CONTROLLER, "td3", "teacher"):
        yield {"Controller": controller} | figures(_unshielded(tasks, controller, {}), _METRICS)
    separation = tasks.mission.settings.separation
    aim = {"teacher.buffer_m": separation.soft_m - separation.hard_m}
    for sidestep_mps in _SIDESTEPS_MPS:
        scores = _unshielded(tasks, "teacher", aim | {"teacher.sidestep_mps": sidestep_mps})
        name = f"teacher, aiming at {separation.soft_m:g} m, sidestep {sidestep_mps} m/s"
        yield {"Controller": name} | figures(scores, _METRICS)
    for controller in ("teacher", "td3"):
        paper = published.STRESS["head-on", controller]
        yield {"Controller": f"the paper's {controller}, on its own map"} | {
            METRICS[name].heading: as_published(name, paper[name]) for name in _METRICS
        }


def _bounded(tasks: Tasks, bound: float) -> Row:
    corrections = []  # for each UAV and step, the largest on any axis

    def watch(world: World) -> None:
        commands = world.fleet.commands[world.fleet.airborne_rows()]
        residuals = commands["wanted_action"] - commands["reference_action"]
        corrections.append(np.abs(residuals).max(axis=1))

    scores = _unshielded(tasks, DEFAULT_CONTROLLER, {"residual.bound": bound}, watch)
    sizes = np.concatenate(corrections)
    sizes = sizes[sizes > _ROUNDING]
    return {
        "Bound": f"{bound:g}",
        "Steps with a correction": f"{len(sizes):,}",
        "Of those, at the bound": f"{np.count_nonzero(sizes > bound - _ROUNDING):,}",
    } | figures(scores, _METRICS)


def residual_bound(measured: Measurements) -> Iterator[Row]:
    tasks = _head_on(measured.most_episodes)
    for bound in (tasks.mission.settings.residual.bound, *_TIGHTER_BOUNDS):
        yield _bounded(tasks, bound)


TABLES = [Table(passing_distance), Table(residual_bound)]
