"""The safety-first score on fixed validation tasks, by which a checkpoint is chosen."""

from collections import defaultdict
from functools import partial

import numpy as np

from uav_core.arrays import Records
from uav_core.controller import Controller
from uav_sim.analysis.scores import score_episodes
from uav_sim.suites.catalogue import SUITES
from uav_sim.suites.tasks import Tasks
from uav_sim.training.task_pool import MIXED_SUITES, FlightJob, TaskPool, TaskSet

_LOST_WEIGHT = 20.0  # one UAV in a hundred lost weighs as much as a fifth more time in a crowd
_SEPARATION_WEIGHT = 0.2
_DEVIATION_WEIGHT = 0.02  # for a hard separation off the route
_SPARSE_WEIGHT = 20.0  # outside crowds, most of a flight's time is far from any conflict


def validate(pool: TaskPool, controller: Controller) -> dict[str, float]:
    """Return the "score" (higher is better), and each suite's metrics as means over its cases."""
    jobs, shields = [], pool.shields * len(pool.cities)
    for task_set in (TaskSet(city, "validation") for city in pool.cities):
        picks = pool.mix(task_set).first(pool.settings.training.validation_episodes)
        jobs += [FlightJob(task_set, picks, partial(_score, controller, on)) for on in pool.shields]
    parts: dict[tuple[str, bool], list[Records]] = defaultdict(list)
    for job, shield, scores in zip(jobs, shields, pool.fly(jobs), strict=True):
        names = np.array([pick.case for pick in job.picks])
        for suite in MIXED_SUITES:
            own = (scores[names == case.name] for case in SUITES[suite])
            parts[suite, shield] += [case for case in own if len(case)]
    figures: dict[str, float] = {}
    costs = []
    for (suite, shield), cases in parts.items():
        if cases:
            means = _means(cases)
            costs.append(_cost(suite, shield, means, pool.settings.separation.hard_m))
            prefix = f"{suite}/{'shielded' if shield else 'unshielded'}"
            figures |= {f"{prefix}/{name}": mean for name, mean in means.items()}
    return {"score": -float(np.sum(costs)), **figures}


def _cost(suite: str, shield: bool, means: dict[str, float], hard_m: float) -> float:
    cost = _LOST_WEIGHT * (1.0 - means["uav_success"])
    cost += _SEPARATION_WEIGHT * (1.0 - means["hard_safe"])
    cost += _DEVIATION_WEIGHT * means["deviation_m"] / hard_m
    if shield:
        weight = 1.0 if suite == "crowd" else _SPARSE_WEIGHT
        # Beating the tracker's own time, by cutting corners, must not buy off a crash.
        cost += weight * (max(means["added_time"], 0.0) + means["shield_share"])
    return cost


def _score(controller: Controller, shield: bool, tasks: Tasks) -> Records:
    return score_episodes(tasks.but(shield=shield).fly(controller), tasks.alone_steps)


def _means(cases: list[Records]) -> dict[str, float]:
    names = ("all_success", "uav_success", "hard_safe", "deviation_m", "added_time", "shield_share")
    # Where nobody arrives there is no added time, and the lost UAVs say enough.
    return {
        name: float(np.mean([np.nan_to_num(case[name]).mean() for case in cases])) for name in names
    }
