"""Training APF-MADDPG or one of its baselines, on scheduled flights in random arenas.

No route is planned: these learners read none, so the world is given straight lines.
"""

import math
import time
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.random import Generator

from uav_core.arrays import Records
from uav_core.controller import Controller
from uav_core.mission.flights import Episode, Flight
from uav_core.mission.model import Mission
from uav_core.mission.routes import Code, Route
from uav_core.plugins.weights import Weights
from uav_core.settings import Settings
from uav_learning.training.loop import Budget, Clock, Training
from uav_marl.actor import MarlActor
from uav_marl.algorithms import RECIPES
from uav_marl.experience import Explorer
from uav_marl.learning.ddpg import Ddpg
from uav_marl.learning.learner import Environment
from uav_marl.learning.mappo import Mappo
from uav_sim.analysis.scores import score_episodes
from uav_sim.analysis.statistics import METRICS
from uav_sim.analysis.totals import Totals
from uav_sim.engine.direct import DirectEngine, Watcher
from uav_sim.suites import arena
from uav_sim.suites.tasks import SPLITS
from uav_sim.training.plan import TrainingPlan
from uav_sim.training.report import Figures, write_training

VALIDATED = ("all_success", "uav_success", "uav_crashed", "elongation", "reward")
_ELONGATION_WEIGHT = 0.5  # a way longer by 2% weighs as much as one failed episode in a hundred
_CONVERGED = 0.95
_EARLY_VALIDATIONS = (250, 500, 750, 1000, 1500, 2000, 3000, 6000)  # most is learnt by then


class Arenas:
    """Random arenas to learn in, and fixed ones to validate on."""

    def __init__(self, settings: Settings) -> None:
        never_lost = settings.changed({"tracker.replan_after_s": 600})
        self._empty, self._settings = arena.empty_arena(never_lost, "training"), settings.marl
        # Every training seed is judged on the same tasks, so that their scores compare.
        self._validation = [
            self._draw(np.random.default_rng([number, SPLITS.index("validation"), 0, 1]), 0)
            for number in range(settings.marl.validation_arenas)
        ]

    def _draw(self, rng: Generator, extra_discs: int) -> Mission:
        mission, episodes = arena.with_discs(self._empty, rng, arena.DISCS + extra_discs), []
        first = int(rng.integers(len(arena.FLEETS)))
        for number in range(self._settings.round_episodes):
            flights: list[Flight] = []
            for _ in range(arena.FLEETS[(first + number) % len(arena.FLEETS)]):
                flights.append(arena.next_flight(mission, flights, rng))
            episodes.append(Episode(number=number, flights=tuple(flights)))
        return mission.but(episodes=tuple(episodes), shield=False)

    def fly_round(self, explorer: Explorer, rng: Generator) -> None:
        """Fly a round of episodes in a new arena, with the explorer acting and collecting."""
        # More discs make the rare hard places common: pockets, and gaps that are closed.
        mission = self._draw(rng, int(rng.integers(self._settings.extra_discs + 1)))
        _fly(mission, explorer, lambda world: explorer.watch(world.fleet))

    def validate(self, controller: Controller) -> dict[str, float]:
        """Return the "score" (higher is better), and the metrics by fleet size and over all."""
        all_totals = [_fly(mission, controller) for mission in self._validation]
        scores = np.concatenate(
            [score_episodes(t, np.zeros(len(t.per_flight), int)) for t in all_totals]
        )
        sizes = np.concatenate([np.diff(totals.fleet.episode_starts) for totals in all_totals])
        figures = _means(scores, "all")
        for size in np.unique(sizes):
            figures |= _means(scores[sizes == size], str(size))
        # Arrivals count too, for as long as no episode succeeds.
        success = figures["all/all_success"] + 0.1 * (figures["all/uav_success"] - 1.0)
        return {"score": success - _ELONGATION_WEIGHT * figures["all/elongation"], **figures}


def _means(scores: Records, prefix: str) -> dict[str, float]:
    known = {name: scores[name][~np.isnan(scores[name])] for name in VALIDATED}
    return {f"{prefix}/{n}": float(v.sum() / max(len(v), 1)) for n, v in known.items()}


def _fly(mission: Mission, controller: Controller, watch: Watcher | None = None) -> Totals:
    routes = {
        (episode.number, uav, 0): Route(Code.OK, "", np.array([f.start.point_m, f.goal.point_m]))
        for episode in mission.spec.episodes
        for uav, f in enumerate(episode.flights)
    }
    return DirectEngine(mission, controller=controller).fly(mission.spec.episodes, routes, watch)


class MarlRun:
    """One seed's multi-agent training: its learner and its arenas."""

    def __init__(self, plan: TrainingPlan) -> None:
        self._plan, self.arenas = plan, Arenas(plan.settings)
        environment = Environment(self.arenas.fly_round, (arena.SIDE_M, arena.SIDE_M, 0.0))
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
