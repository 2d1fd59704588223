"""The safety-first score on fixed validation tasks, by which a checkpoint is chosen."""

from collections import defaultdict

import numpy as np

from uav_core.arrays import Records
from uav_core.controller import Controller
from uav_sim.analysis.scores import score_episodes
from uav_sim.engine.direct import DirectEngine
from uav_sim.suites.catalogue import SUITES
from uav_sim.suites.tasks import Tasks
from uav_sim.training.mixes import MIXED_SUITES
from uav_sim.training.task_pool import FlightJob, TaskPool, TaskSet

_LOST_WEIGHT = 20.0  # one UAV in a hundred lost weighs as much as a fifth more time in a crowd
_SEPARATION_WEIGHT = 0.2
_DEVIATION_WEIGHT = 0.02  # for a hard separation off the route
_SPARSE_WEIGHT = 20.0  # outside crowds, most of a flight's time is far from any conflict


class Validation:
    def __init__(self, pool: TaskPool) -> None:
        self._pool, self._settings = pool, pool.settings

    def figures(self, controller: Controller) -> dict[str, float]:
        """Return the score, and each suite's figures as means over its cases."""
        pool, training = self._pool, self._settings.training
        flight_jobs = [
            FlightJob(
                task_set, pool.mix(task_set).first(training.validation_episodes), (controller, on)
            )
            for task_set in (TaskSet(city, "validation") for city in pool.cities)
            for on in ((False, True) if training.shielded_share else (False,))
        ]
        parts: dict[tuple[str, bool], list[Records]] = defaultdict(list)
        for (_, picks, (_, shield)), scores in zip(
            flight_jobs, pool.fly(_score, flight_jobs), strict=True
        ):
            names = np.array([pick.case for pick in picks])
            for suite in MIXED_SUITES:
                own = (scores[names == case.name] for case in SUITES[suite])
                parts[suite, shield] += [case for case in own if len(case)]
        figures: dict[str, float] = {}
        costs = []
        for (suite, shield), cases in parts.items():
            if cases:
                means = _means(cases)
                costs.append(self._cost(suite, shield, means))
                prefix = f"{suite}/{'shielded' if shield else 'unshielded'}"
                figures |= {f"{prefix}/{name}": mean for name, mean in means.items()}
        return {"score": -float(np.sum(costs)), **figures}

    def _cost(self, suite: str, shield: bool, means: dict[str, float]) -> float:
        cost = _LOST_WEIGHT * (1.0 - means["uav_success"])
        cost += _SEPARATION_WEIGHT * (1.0 - means["hard_safe"])
        cost += _DEVIATION_WEIGHT * means["deviation_m"] / self._settings.separation.hard_m
        if shield:
            weight = 1.0 if suite == "crowd" else _SPARSE_WEIGHT
            # Beating the tracker's own time, by cutting corners, must not buy off a crash.
            cost += weight * (max(means["added_time"], 0.0) + means["shield_share"])
        return cost


def _score(tasks: Tasks, orders: tuple[Controller, bool]) -> Records:
    controller, shield = orders
    engine = DirectEngine(tasks.mission.but(shield=shield), tasks.planner, controller)
    return score_episodes(engine.fly(tasks.mission.spec.episodes, tasks.routes), tasks.alone_steps)


def _means(cases: list[Records]) -> dict[str, float]:
    names = ("all_success", "uav_success", "hard_safe", "deviation_m", "added_time", "shield_share")
    # Where nobody arrives there is no added time, and the lost UAVs say enough.
    return {
        name: float(np.mean([np.nan_to_num(case[name]).mean() for case in cases])) for name in names
    }
