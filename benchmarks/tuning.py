"""One search for the settings of any rule-based controller, so that each gets the same care."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from functools import cache

import numpy as np
from pydantic import ValidationError

from uav_core.city.catalogue import FLAT_CITIES
from uav_core.settings import Settings
from uav_planner.planner import Planner
from uav_sim.analysis.scores import score_episodes
from uav_sim.engine.direct import DirectEngine
from uav_sim.suites.catalogue import SUITES
from uav_sim.suites.choosing import suite_mission
from uav_sim.suites.tasks import Tasks, TaskSource

_UAVS_PER_CASE = 200
_SEPARATION_WEIGHT = 0.5
_FACTORS = (2.0, 1.4)


@cache
def _validation_tasks(city: str) -> tuple[Planner, list[Tasks]]:
    source = TaskSource(suite_mission(city, Settings(), "tuning"), 0, "validation")
    cases = SUITES["stress"] + SUITES["crowd"]
    counts = [max(_UAVS_PER_CASE // case.family.size, 1) for case in cases]
    return source.planner, [source.draw(c, range(n)) for c, n in zip(cases, counts, strict=True)]


def _cost(city: str, controller: str, changes: dict[str, float]) -> float:
    """Add up UAVs and separations lost without the shield, and time added with it."""
    planner, cases = _validation_tasks(city)
    cost = 0.0
    for tasks in cases:
        for shield in (False, True):
            settings = tasks.mission.settings.changed(changes)
            mission = tasks.mission.but(settings=settings, controller=controller, shield=shield)
            totals = DirectEngine(mission, planner).fly(mission.spec.episodes, tasks.routes)
            scores = score_episodes(totals, tasks.alone_steps)
            cost += 1.0 - scores["uav_success"].mean()
            cost += np.nanmean(scores["added_time"]) if shield else 0.0
            cost += _SEPARATION_WEIGHT * (1.0 - scores["hard_safe"].mean())
    return cost


def tune(controller: str) -> None:
    """Scale each setting up and down in turn, for as long as that helps, and print the best."""
    best = {k: v for k, v in Settings().flat().items() if k.startswith(f"{controller}.")}
    with ProcessPoolExecutor(len(FLAT_CITIES), multiprocessing.get_context("fork")) as pool:

        def cost(changes: dict[str, float]) -> float:
            try:
                Settings().changed(changes)
            except ValidationError:
                return np.inf
            futures = [pool.submit(_cost, city, controller, changes) for city in FLAT_CITIES]
            return sum(future.result() for future in futures) / len(futures)

        least = cost(best)
        print(f"{least:.3f} with the defaults", flush=True)
        for factor in _FACTORS:
            for name in best:
                for scale in (factor, 1 / factor):
                    while True:
                        trial = best | {name: type(best[name])(round(best[name] * scale, 1))}
                        if (trial_cost := cost(trial)) >= least:
                            break
                        best, least = trial, trial_cost
                        print(f"{least:.3f} with {name}={best[name]:g}", flush=True)
    print(" ".join(f"--set {name}={value:g}" for name, value in best.items()))
