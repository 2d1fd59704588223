"""The safety-first score on fixed validation tasks, by which a checkpoint is chosen."""

from collections import defaultdict
from functools import partial
from itertools import product

import numpy as np

from uav_core.arrays import Records
from uav_core.controller import Controller
from uav_core.settings import Settings
from uav_sim.analysis.scores import score_episodes
from uav_sim.suites.catalogue import SUITES
from uav_sim.suites.tasks import Tasks
from uav_sim.training.conditions import Conditions, validated_conditions
from uav_sim.training.task_pool import MIXED_SUITES, FlightJob, TaskPool, TaskSet

_LOST_WEIGHT = 20.0  # one UAV in a hundred lost weighs as much as a fifth more time in a crowd
_SEPARATION_WEIGHT = 0.5
_DEVIATION_WEIGHT = 0.02  # for a hard separation off the route
_SPARSE_WEIGHT = 20.0  # on whole trips, most of a flight's time is far from any conflict
_PATIENCE = 3.0  # times the longest flight alone; a UAV that takes longer is lost
_MEANS = (
    "all_success",
    "uav_success",
    "hard_safe",
    "deviation_m",
    "added_time",
    "shield_share",
    "min_separation_m",
)


def validate(pool: TaskPool, controller: Controller) -> dict[str, float]:
    """Return the "score" (higher is better), and each suite's metrics as means over its cases."""
    training, jobs = pool.settings.training, []
    flown = list(product(pool.cities, validated_conditions(training)))
    for city, conditions in flown:
        task_set = TaskSet(city, "validation")
        picks = pool.mix(task_set).first(training.validation_episodes)
        jobs.append(FlightJob(task_set, picks, partial(_score, controller, conditions)))
    parts: dict[tuple[str, Conditions], list[Records]] = defaultdict(list)
    for job, (_, conditions), scores in zip(jobs, flown, pool.fly(jobs), strict=True):
        names = np.array([pick.case for pick in job.picks])
        for suite in MIXED_SUITES:
            own = (scores[names == case.name] for case in SUITES[suite])
            parts[suite, conditions] += [case for case in own if len(case)]
    figures: dict[str, float] = {}
    costs = []
    for (suite, conditions), cases in parts.items():
        if cases:
            means = _means(cases)
            costs.append(_cost(suite, conditions.shield, means, pool.settings))
            figures |= {f"{suite}/{conditions.name}/{name}": mean for name, mean in means.items()}
    return {"score": -float(np.sum(costs)), **figures}


def _cost(suite: str, shield: bool, means: dict[str, float], settings: Settings) -> float:
    hard_m = settings.separation.hard_m
    cost = _LOST_WEIGHT * (1.0 - means["uav_success"])
    cost += _SEPARATION_WEIGHT * (1.0 - means["hard_safe"])
    cost += _DEVIATION_WEIGHT * means["deviation_m"] / hard_m
    if suite == "stress":  # for passing nearer than the reward asks
        cost += max(1.0 - means["min_separation_m"] / (hard_m + settings.reward.proximity_m), 0.0)
    if shield:
        weight = _SPARSE_WEIGHT if settings.training.whole_trips and suite != "crowd" else 1.0
        # Beating the tracker's own time, by cutting corners, must not buy off a crash.
        cost += weight * (max(means["added_time"], 0.0) + means["shield_share"])
    return cost


def _score(controller: Controller, conditions: Conditions, tasks: Tasks) -> Records:
    return score_episodes(
        conditions.imposed_on(tasks, _PATIENCE).fly(controller), tasks.alone_steps
    )


def _means(cases: list[Records]) -> dict[str, float]:
    # Where nobody arrives there is no added time, and the lost UAVs say enough.
    return {n: float(np.mean([np.nan_to_num(case[n]).mean() for case in cases])) for n in _MEANS}
