"""Batches of nominal, stress and crowd tasks, which fly side by side."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from uav_core.arrays import Floats, Ints
from uav_core.mission.flights import Episode
from uav_core.mission.model import Mission
from uav_core.mission.routes import Route, RouteKey
from uav_sim.suites.catalogue import SUITES, Case
from uav_sim.suites.tasks import Tasks, TaskSource
from uav_sim.suites.trips import NoPlaceError


class Part(NamedTuple):
    share: float  # of a batch's episodes
    pool: int  # different tasks in each city; planning one costs more than flying it
    fits_flat: bool = True


PARTS = {
    "nominal": Part(0.04, 40),
    "head-on": Part(0.36, 200),
    "crossing": Part(0.36, 200),
    "ring-16": Part(0.03, 30),
    "ring-32": Part(0.03, 30),
    "canyon": Part(0.172, 100),
    "dense-200": Part(0.008, 8, fits_flat=False),
}
_FLAT_ABOVE_FLOOR_M = 10.0
MIXED_SUITES = ("nominal", "stress", "crowd")
_CASES = {case.name: case for suite in MIXED_SUITES for case in SUITES[suite]}


class Pick(NamedTuple):
    case: str
    number: int


class Drawn(NamedTuple):
    """One task, without the city."""

    episode: Episode
    routes: dict[RouteKey, Route]
    alone_steps: Ints


class Mix:
    """The tasks of one city and split. Cases that the city has no place for are left out."""

    def __init__(self, base: Mission, seed: int, split: str) -> None:
        self._base, self._key = base, (seed, split)
        self._source = TaskSource(base, seed, split)
        self.settings, self.planner = base.settings, self._source.planner
        self.drawn: dict[Pick, Drawn] = {}
        suites = MIXED_SUITES[: 2 + base.settings.training.crowds]
        self.cases = [case for suite in suites for case in SUITES[suite] if self._has_place(case)]
        if not self.cases:
            raise NoPlaceError(f"{base.spec.title}: the city has no place for any training task")

    @cached_property
    def flat(self) -> "Mix":
        """The same city with no room to pass above or below; this one if no task fits that."""
        airspace = self.settings.airspace
        height_m = min(airspace.floor_m + _FLAT_ABOVE_FLOOR_M, airspace.ceiling_m)
        flat = self.settings.changed({"airspace.floor_m": height_m, "airspace.ceiling_m": height_m})
        try:
            return Mix(self._base.but(settings=flat), *self._key)
        except NoPlaceError:
            return self

    def _has_place(self, case: Case) -> bool:
        if self.settings.airspace.is_flat and not PARTS[case.name].fits_flat:
            return False
        try:
            self.task(Pick(case.name, 0))
        except NoPlaceError:
            return False
        return True

    def task(self, pick: Pick) -> Drawn:
        if pick not in self.drawn:
            tasks = self._source.draw(_CASES[pick.case], [pick.number])
            self.drawn[pick] = Drawn(
                tasks.mission.spec.episodes[0], tasks.routes, tasks.alone_steps
            )
        return self.drawn[pick]

    def _shares(self) -> Floats:
        shares = np.array([PARTS[case.name].share for case in self.cases])
        return shares / shares.sum()

    def random(self, episodes: int, rng: Generator) -> list[Pick]:
        """Pick from the pools. A case's count is its share, rounded up or down at random."""
        ends = np.floor(np.cumsum(self._shares()).round(9) * episodes + rng.random())
        counts = np.diff(ends, prepend=0).astype(int)
        return [
            Pick(case.name, number)
            for case, count in zip(self.cases, counts, strict=True)
            for number in rng.integers(PARTS[case.name].pool, size=count).tolist()
        ]

    def first(self, episodes: int) -> list[Pick]:
        """Return each case's first tasks, at least one."""
        parts = zip(self.cases, np.ceil(self._shares() * episodes).astype(int), strict=True)
        return [Pick(case.name, number) for case, count in parts for number in range(count)]

    def joined(self, singles: Sequence[Drawn]) -> Tasks:
        episodes = tuple(
            task.episode.model_copy(update={"number": number})
            for number, task in enumerate(singles)
        )
        routes = {
            (number, uav, revision): route
            for number, task in enumerate(singles)
            for (_, uav, revision), route in task.routes.items()
        }
        alone_steps = np.concatenate([task.alone_steps for task in singles])
        return Tasks(self._base.but(episodes=episodes), routes, alone_steps, self.planner)
