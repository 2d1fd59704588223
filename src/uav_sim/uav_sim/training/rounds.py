"""Flying a round of training tasks on the direct engine."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from uav_core.arrays import Records
from uav_core.controller import Controller
from uav_residual_policy.observation.layout import Senses
from uav_residual_policy.transitions import Collector
from uav_sim.direct import DirectEngine
from uav_sim.evaluation.tasks import Tasks
from uav_sim.training.grounds import Ground, Grounds, Sortie
from uav_sim.world.world import World

_PATIENCE = 1.5  # a round waits for stragglers up to so many times its longest flight alone
_PARTS = 2  # a fixed number, so that a seed repeats on any number of cores


def fly_round(
    grounds: Grounds, senses: Senses, pilot_of: Callable[[Generator], Controller], chance: Generator
) -> Records:
    training, city = grounds.settings.training, int(chance.integers(len(grounds.cities)))
    ground = Ground(city, is_flat=bool(chance.random() < training.flat_share))
    picks = grounds.mix(ground).random(training.round_episodes, chance)
    shield = bool(chance.random() < training.shielded_share)
    sorties = [
        Sortie(ground, picks[part::_PARTS], (pilot_of(own_chance), shield, senses))
        for part, own_chance in enumerate(chance.spawn(min(_PARTS, len(picks))))
    ]
    return np.concatenate(grounds.fly(_collect, sorties))


def _collect(tasks: Tasks, orders: tuple[Controller, bool, Senses]) -> Records:
    (controller, shield, senses), settings = orders, tasks.mission.settings
    max_steps = min(round(_PATIENCE * tasks.alone_steps.max()), settings.world.max_steps)
    mission = tasks.mission.but(
        shield=shield, settings=settings.changed({"world.max_steps": max_steps})
    )
    collectors: list[Collector] = []

    def collect(world: World) -> None:
        if not collectors:
            collectors.append(Collector(world.fleet, senses))
        collectors[0].add()

    engine = DirectEngine(mission, tasks.planner, controller)
    engine.fly(mission.spec.episodes, tasks.routes, collect)
    return collectors[0].finish()
