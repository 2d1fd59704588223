"""Flying a round of training tasks on the direct engine."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from uav_core.arrays import Records
from uav_core.controller import Controller
from uav_residual_policy.observation.layout import FeatureSet
from uav_residual_policy.transitions import Collector
from uav_sim.engine.direct import DirectEngine
from uav_sim.suites.tasks import Tasks
from uav_sim.training.task_pool import FlightJob, TaskPool, TaskSet
from uav_sim.world.world import World

_PATIENCE = 1.5  # a round waits for stragglers up to so many times its longest flight alone
_PARTS = 2  # a fixed number, so that a seed repeats on any number of cores


def fly_round(
    pool: TaskPool,
    features: FeatureSet,
    controller_of: Callable[[Generator], Controller],
    rng: Generator,
) -> Records:
    training, city = pool.settings.training, int(rng.integers(len(pool.cities)))
    task_set = TaskSet(city, is_flat=bool(rng.random() < training.flat_share))
    picks = pool.mix(task_set).random(training.round_episodes, rng)
    shield = bool(rng.random() < training.shielded_share)
    flight_jobs = [
        FlightJob(task_set, picks[part::_PARTS], (controller_of(own_rng), shield, features))
        for part, own_rng in enumerate(rng.spawn(min(_PARTS, len(picks))))
    ]
    return np.concatenate(pool.fly(_collect, flight_jobs))


def _collect(tasks: Tasks, orders: tuple[Controller, bool, FeatureSet]) -> Records:
    (controller, shield, features), settings = orders, tasks.mission.settings
    max_steps = min(round(_PATIENCE * tasks.alone_steps.max()), settings.world.max_steps)
    mission = tasks.mission.but(
        shield=shield, settings=settings.changed({"world.max_steps": max_steps})
    )
    collectors: list[Collector] = []

    def collect(world: World) -> None:
        if not collectors:
            collectors.append(Collector(world.fleet, features))
        collectors[0].add()

    engine = DirectEngine(mission, tasks.planner, controller)
    engine.fly(mission.spec.episodes, tasks.routes, collect)
    return collectors[0].finish()
