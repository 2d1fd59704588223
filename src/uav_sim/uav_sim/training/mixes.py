"""Batches of nominal, stress and crowd tasks, which fly side by side."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from uav_core.arrays import Floats, Records
from uav_core.mission import Mission
from uav_sim.evaluation.suites import SUITES, Case
from uav_sim.evaluation.tasks import Tasks, TaskSource
from uav_sim.evaluation.trips import NoPlaceError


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


class Mix:
    """The tasks of one city and split. Cases that the city has no place for are left out."""

    def __init__(self, base: Mission, seed: int, split: str) -> None:
        self._base, self._key = base, (seed, split)
        self._source = TaskSource(base, seed, split)
        self.settings, self.planner = base.settings, self._source.planner
        self._drawn: dict[tuple[str, int], Tasks] = {}
        suites = ("nominal", "stress", "crowd")[: 2 + base.settings.training.crowds]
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
            self._task(case, 0)
        except NoPlaceError:
            return False
        return True

    def _task(self, case: Case, number: int) -> Tasks:
        if (case.name, number) not in self._drawn:
            self._drawn[case.name, number] = self._source.draw(case, [number])
        return self._drawn[case.name, number]

    def _shares(self) -> Floats:
        shares = np.array([PARTS[case.name].share for case in self.cases])
        return shares / shares.sum()

    def random(self, episodes: int, chance: Generator) -> Tasks:
        """Draw from the pools. A case's count is its share, rounded up or down at random."""
        ends = np.floor(np.cumsum(self._shares()).round(9) * episodes + chance.random())
        counts = np.diff(ends, prepend=0).astype(int)
        return self._joined(
            [
                self._task(case, number)
                for case, count in zip(self.cases, counts, strict=True)
                for number in chance.integers(PARTS[case.name].pool, size=count).tolist()
            ]
        )

    def first(self, episodes: int) -> tuple[Tasks, Records]:
        """Return each case's first tasks, at least one, and the name of each episode's case."""
        counts = np.ceil(self._shares() * episodes).astype(int)
        parts = zip(self.cases, counts, strict=True)
        tasks = self._joined([self._task(case, n) for case, count in parts for n in range(count)])
        return tasks, np.repeat([case.name for case in self.cases], counts)

    def _joined(self, singles: list[Tasks]) -> Tasks:
        episodes = tuple(
            tasks.mission.spec.episodes[0].model_copy(update={"number": number})
            for number, tasks in enumerate(singles)
        )
        routes = {
            (number, uav, revision): route
            for number, tasks in enumerate(singles)
            for (_, uav, revision), route in tasks.routes.items()
        }
        alone_steps = np.concatenate([tasks.alone_steps for tasks in singles])
        return Tasks(self._base.but(episodes=episodes), routes, alone_steps, self.planner)
