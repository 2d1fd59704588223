"""Flying a round of training tasks on the direct engine."""

from collections.abc import Sequence

from numpy.random import Generator

from uav_core.arrays import Records
from uav_core.controller import Controller
from uav_residual_policy.observation.layout import Senses
from uav_residual_policy.transitions import Collector
from uav_sim.direct import DirectEngine
from uav_sim.training.mixes import Mix
from uav_sim.world.world import World

_PATIENCE = 1.5  # a round waits for stragglers up to so many times its longest flight alone


def fly_round(
    mixes: Sequence[Mix], senses: Senses, controller: Controller, chance: Generator
) -> Records:
    mix = mixes[int(chance.integers(len(mixes)))]
    training = mix.settings.training
    mix = mix.flat if chance.random() < training.flat_share else mix
    tasks = mix.random(training.round_episodes, chance)
    max_steps = min(round(_PATIENCE * tasks.alone_steps.max()), mix.settings.world.max_steps)
    mission = tasks.mission.but(
        shield=bool(chance.random() < training.shielded_share),
        settings=mix.settings.changed({"world.max_steps": max_steps}),
    )
    collectors: list[Collector] = []

    def collect(world: World) -> None:
        if not collectors:
            collectors.append(Collector(world.fleet, senses))
        collectors[0].add()

    DirectEngine(mission, mix.planner, controller).fly(mission.spec.episodes, tasks.routes, collect)
    return collectors[0].finish()
