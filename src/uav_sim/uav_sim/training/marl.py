"""Running a training of APF-MADDPG, or of one of its baselines, in its folder."""

import math
import time
from itertools import pairwise
from pathlib import Path

from uav_core.plugins.weights import Weights
from uav_learning.training.loop import Budget, Clock, Training
from uav_marl.actor import MarlActor
from uav_marl.algorithms import RECIPES
from uav_marl.learning.ddpg import Ddpg
from uav_marl.learning.learner import Environment
from uav_marl.learning.mappo import Mappo
from uav_sim.analysis.statistics import METRICS
from uav_sim.suites import arena
from uav_sim.training.arenas import Arenas
from uav_sim.training.plan import Plan
from uav_sim.training.report import Figures, write_training

_CONVERGED = 0.95
_EARLY_VALIDATIONS = (250, 500, 750, 1000, 1500, 2000, 3000, 6000)  # most is learnt by then


class FleetRun:
    def __init__(self, plan: Plan) -> None:
        self._plan, self.arenas = plan, Arenas(plan.settings)
        environment = Environment(self.arenas.fly_round, (arena.SIDE_M, arena.SIDE_M, 0.0))
        make = Mappo if RECIPES[plan.algorithm].is_on_policy else Ddpg
        self.learner = make(plan.algorithm, plan.settings, plan.seed, environment)

    def validate(self, weights: Weights) -> Figures:
        return self.arenas.validate(MarlActor(weights)) | self.learner.counts()

    def train(self, folder: Path, leg_s: float = math.inf, clock: Clock = time.monotonic) -> bool:
        """Train for at most so long, and tell whether the training is over."""
        plan, training = self._plan, Training(self.learner, self.validate, folder, clock)
        budget = Budget(*plan.budget, leg_s)
        if not training.run(budget, plan.settings.marl.validation_updates, _EARLY_VALIDATIONS):
            return False
        titles = {f"{size}/all_success": f"All arrive: {size} UAVs" for size in arena.FLEETS}
        titles |= {f"all/{n}": METRICS[n].heading for n in ("uav_crashed", "elongation", "reward")}
        titles = {name: title for name, title in titles.items() if name in training.best}
        converged = episodes_to_converge(training.validations)
        write_training(folder, plan, training, titles, {}, episodes_to_converge=converged)
        return True


def episodes_to_converge(validations: list[Figures]) -> float | None:
    """Return the episodes flown by the first of two validations in a row that reach 95% success."""
    reaching = (
        first["episodes"]
        for first, second in pairwise(validations)
        if min(own.get(f"{arena.FLEETS[0]}/all_success", 0) for own in (first, second))
        >= _CONVERGED
    )
    return next(reaching, None)
