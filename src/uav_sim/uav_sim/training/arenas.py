"""Where the multi-agent learners fly: in random arenas, or in 3D in the districts of cities."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from uav_core.arrays import Records
from uav_core.controller import Controller
from uav_core.mission.flights import Episode, Flight
from uav_core.mission.model import Mission
from uav_core.mission.routes import Code, Route
from uav_core.plugins.rewards import RewardTerms
from uav_core.settings import Settings
from uav_marl.experience import Explorer
from uav_planner.planner import Planner
from uav_sim.analysis.scores import score_episodes
from uav_sim.suites import arena
from uav_sim.suites.catalogue import SCHEDULE_3D, SUITES
from uav_sim.suites.tasks import SPLITS, Tasks, TaskSource

VALIDATED = ("all_success", "uav_success", "uav_crashed", "elongation", "reward")
_ELONGATION_WEIGHT = 0.5  # a way longer by 2% weighs as much as one failed episode in a hundred
_NEVER_LOST = {"tracker.replan_after_s": 600}  # a UAV that explores would ask for route after route
_ROUNDS_A_CITY = 40  # different ones; drawing a round costs more than flying it


class Playground:
    """Rounds of episodes to learn in, and fixed ones to validate on."""

    mission: Mission  # with the settings of every round
    _validation: list[Tasks]

    def _round(self, rng: Generator) -> Tasks:
        raise NotImplementedError

    def fly_round(
        self, explorer: Explorer, rng: Generator, terms: RewardTerms | None = None
    ) -> None:
        """Fly a round of episodes, with the explorer acting and collecting."""
        own = terms.total if terms else None
        self._round(rng).fly(explorer, lambda world: explorer.watch(world.fleet, own))

    def validate(self, controller: Controller) -> dict[str, float]:
        """Return the "score" (higher is better), and the metrics by fleet size and over all."""
        scores = np.concatenate(
            [score_episodes(tasks.fly(controller), tasks.alone_steps) for tasks in self._validation]
        )
        episodes = (own for tasks in self._validation for own in tasks.mission.spec.episodes)
        sizes = np.array([len(own.flights) for own in episodes])
        figures = _means(scores, "all")
        for size in np.unique(sizes):
            figures |= _means(scores[sizes == size], str(size))
        # Arrivals count too, for as long as no episode succeeds.
        success = figures["all/all_success"] + 0.1 * (figures["all/uav_success"] - 1.0)
        return {"score": success - _ELONGATION_WEIGHT * figures["all/elongation"], **figures}


def _means(scores: Records, prefix: str) -> dict[str, float]:
    known = {name: scores[name][~np.isnan(scores[name])] for name in VALIDATED}
    return {f"{prefix}/{n}": float(v.sum() / max(len(v), 1)) for n, v in known.items()}


class Arenas(Playground):
    """A new arena for each round. A flat policy reads no route, so routes are straight lines."""

    def __init__(self, settings: Settings) -> None:
        self.mission = arena.empty_arena(settings.changed(_NEVER_LOST), "training")
        # Every training seed is judged on the same tasks, so that their scores compare.
        self._validation = [
            self._draw(np.random.default_rng([number, SPLITS.index("validation"), 0, 1]), 0)
            for number in range(settings.marl.validation_arenas)
        ]

    def _round(self, rng: Generator) -> Tasks:
        # More discs make the rare hard places common: pockets, and gaps that are closed.
        return self._draw(rng, int(rng.integers(self.mission.settings.marl.extra_discs + 1)))

    def _draw(self, rng: Generator, extra_discs: int) -> Tasks:
        mission, episodes = arena.with_discs(self.mission, rng, arena.DISCS + extra_discs), []
        first = int(rng.integers(len(arena.PAPER_FLEETS)))
        for number in range(mission.settings.marl.round_episodes):
            flights: list[Flight] = []
            count = arena.PAPER_FLEETS[(first + number) % len(arena.PAPER_FLEETS)]
            for _ in range(count):
                flights.append(arena.next_flight(mission, flights, count, rng))
            episodes.append(Episode(number=number, flights=tuple(flights)))
        routes = {
            (own.number, uav, 0): Route(Code.OK, "", np.array([f.start.point_m, f.goal.point_m]))
            for own in episodes
            for uav, f in enumerate(own.flights)
        }
        mission = mission.but(episodes=tuple(episodes), shield=False)
        return Tasks(mission, routes, np.zeros(len(routes), np.int64), Planner(mission))


class Districts(Playground):
    """The tasks of the suite `schedule-3d`, in several cities."""

    def __init__(self, bases: Sequence[Mission], seed: int) -> None:
        bases = [own.but(settings=own.settings.changed(_NEVER_LOST), shield=False) for own in bases]
        self.mission, marl = bases[0], bases[0].settings.marl
        self._sources = [TaskSource(base, seed, "training") for base in bases]
        self._rounds: dict[tuple[int, int], Tasks] = {}
        episodes = range(max(marl.validation_arenas * marl.round_episodes // 2 // len(bases), 1))
        (self._case,) = SUITES[SCHEDULE_3D]
        self._validation = [
            TaskSource(b, 0, "validation").draw(self._case, episodes) for b in bases
        ]

    def _round(self, rng: Generator) -> Tasks:
        city, number = rng.integers((len(self._sources), _ROUNDS_A_CITY)).tolist()
        if (city, number) not in self._rounds:
            count = self.mission.settings.marl.round_episodes
            tasks = self._sources[city].draw(
                self._case, range(number * count, (number + 1) * count)
            )
            self._rounds[city, number] = _numbered_from_0(tasks)
        return self._rounds[city, number]


def _numbered_from_0(tasks: Tasks) -> Tasks:
    episodes = tasks.mission.spec.episodes
    first = episodes[0].number
    routes = {(number - first, uav, 0): route for (number, uav, _), route in tasks.routes.items()}
    episodes = tuple(own.model_copy(update={"number": own.number - first}) for own in episodes)
    return replace(tasks.but(episodes=episodes), routes=routes)
