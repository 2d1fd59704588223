"""Training APF-MADDPG or one of its baselines, on scheduled flights."""

import math
import time
from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from pathlib import Path

from uav_core.mission.model import Mission
from uav_core.plugins.weights import Weights
from uav_learning.training.loop import Budget, Clock, Training
from uav_marl.actor import MarlActor
from uav_marl.algorithms import RECIPES
from uav_marl.learning.ddpg import Ddpg
from uav_marl.learning.learner import Environment
from uav_marl.learning.mappo import Mappo
from uav_sim.analysis.statistics import METRICS
from uav_sim.suites import arena
from uav_sim.training.arenas import Arenas, Districts
from uav_sim.training.plan import TrainingPlan
from uav_sim.training.report import Figures, write_training

_CONVERGED = 0.95
_EARLY_VALIDATIONS = (250, 500, 750, 1000, 1500, 2000, 3000, 6000)  # most is learnt by then


class MarlRun:
    """One seed's multi-agent training: its learner and its arenas."""

    def __init__(self, plan: TrainingPlan, bases: Sequence[Mission] = ()) -> None:
        """`bases` are the missions of the plan's cities, if it has any."""
        self._plan = plan
        self.arenas = Districts(bases, plan.seed) if bases else Arenas(plan.settings)
        fly_round = partial(self.arenas.fly_round, terms=plan.reward)
        environment = Environment(fly_round, self.arenas.mission)
        make = Mappo if RECIPES[plan.algorithm].is_on_policy else Ddpg
        self.learner = make(plan.algorithm, plan.settings, plan.seed, environment)

    def validate(self, weights: Weights) -> Figures:
        """Return the validation figures of these weights, with the learner's own counts."""
        return self.arenas.validate(MarlActor(weights)) | self.learner.counts()

    def train(self, folder: Path, leg_s: float = math.inf, clock: Clock = time.monotonic) -> bool:
        """Train in a folder for at most `leg_s`. If the budget is spent, report and return True."""
        plan, training = self._plan, Training(self.learner, self.validate, folder, clock)
        budget = Budget(*plan.budget, leg_s)
        if not training.run(budget, plan.settings.marl.validation_updates, _EARLY_VALIDATIONS):
            return False
        titles = {f"{size}/all_success": f"All arrive: {size} UAVs" for size in arena.PAPER_FLEETS}
        titles |= {f"all/{n}": METRICS[n].heading for n in ("uav_crashed", "elongation", "reward")}
        titles = {name: title for name, title in titles.items() if name in training.best}
        if plan.cities:  # only flat flight is scored by the paper's reward
            del titles["all/reward"]
        converged = episodes_to_converge(training.validations)
        write_training(folder, plan, training, titles, {}, episodes_to_converge=converged)
        return True


def episodes_to_converge(validations: list[Figures]) -> float | None:
    """Return the episodes flown by the first of two validations in a row that reach 95% success."""
    reaching = (
        first["episodes"]
        for first, second in pairwise(validations)
        if min(map(_smallest_fleets_success, (first, second))) >= _CONVERGED
    )
    return next(reaching, None)


def _smallest_fleets_success(figures: Figures) -> float:
    return figures.get(f"{arena.PAPER_FLEETS[0]}/all_success", figures["all/all_success"])
