"""Drawing a case's episodes. Each depends on the split, the seed and its own number alone."""

import zlib
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from uav_core.arrays import Ints
from uav_core.controller import Controller
from uav_core.mission.flights import Episode
from uav_core.mission.model import Mission
from uav_core.mission.routes import Route, RouteKey
from uav_core.settings import Settings
from uav_core.settings.flight import Ablation
from uav_core.support import interrupts
from uav_core.support.errors import InputError
from uav_planner.planner import Planner
from uav_planner.requests import first_routes
from uav_sim.analysis.totals import Totals
from uav_sim.engine.direct import DirectEngine, Watcher
from uav_sim.engine.slots import with_slots
from uav_sim.engine.solo import fly_alone, in_calm
from uav_sim.suites.catalogue import Case
from uav_sim.suites.trips import NoPlaceError, TaskArea, Trip

SPLITS = ("test", "validation", "training")


@dataclass(frozen=True)
class Tasks:
    """A batch of episodes that are ready to fly, with their routes planned."""

    mission: Mission  # with the episodes
    routes: dict[RouteKey, Route]
    alone_steps: Ints  # for each flight in turn, how long it takes with the sky to itself
    planner: Planner

    def but(self, **changes: Any) -> "Tasks":
        """Return the same tasks with these fields of the mission's spec changed."""
        return replace(self, mission=self.mission.but(**changes))

    def fly(self, controller: Controller | None = None, watch: Watcher | None = None) -> Totals:
        """Fly all episodes on the direct engine, by default with the mission's controller."""
        engine = DirectEngine(self.mission, self.planner, controller)
        return engine.fly(self.mission.spec.episodes, self.routes, watch)


class TaskSource:
    """Draws tasks in one city. `base` is a mission with no flights, or a scenario's."""

    def __init__(self, base: Mission, seed: int, split: str) -> None:
        if split not in SPLITS:
            raise InputError(f"the split '{split}' is none of {', '.join(SPLITS)}")
        self._base, self._key = base, (SPLITS.index(split), seed)
        self.planner = Planner(base)
        self._case_planner = base.settings, self.planner
        self._areas: dict[tuple[Settings, Planner], TaskArea] = {}
        self._own_trips: dict[TaskArea, list[Trip]] = {}  # a scenario's are alike in each episode

    def with_seed(self, seed: int) -> "TaskSource":
        """Return a source of another seed's tasks, which shares this one's planner."""
        other = copy(self)
        other._key = (self._key[0], seed)
        return other

    def batches(self, case: Case, numbers: Sequence[int]) -> Iterator[Tasks]:
        """Yield the episodes, in groups that can fly side by side."""
        is_alone = case.family.build or self._base.spec.changes_in_flight
        groups = [[number] for number in numbers] if is_alone else [numbers]
        return (self.draw(case, group) for group in groups)

    def check(self, case: Case) -> None:
        """Raise NoPlaceError if the city has no place for the case."""
        family = replace(case.family, draw=case.family.probe or case.family.draw)
        self.draw(replace(case, family=family), [0])

    def draw(self, case: Case, numbers: Sequence[int]) -> Tasks:
        """Return these episodes as one batch. Use `batches` if they may have to fly apart."""
        mission, planner = self._base, self.planner
        family_key = zlib.crc32(case.family.name.encode())
        rngs = [np.random.default_rng([family_key, number, *self._key]) for number in numbers]
        if case.changes:
            mission = mission.but(settings=mission.settings.changed(case.changes))
            if self._case_planner[0] != mission.settings:  # speed and margins shape a route
                self._case_planner = mission.settings, Planner(mission)
                self._areas.clear()
            planner = self._case_planner[1]
        if case.family.build:
            mission = case.family.build(mission, *rngs)
            planner = Planner(mission)
            self._areas.clear()
        area = self._area(mission, planner)
        episodes, alone_steps = [], []
        routes: dict[RouteKey, Route] = {}
        for number, rng in zip(numbers, rngs, strict=True):
            interrupts.check()
            seed, trips = int(rng.integers(2**31)), self._trips(case, area, rng)
            flights = tuple(
                trip.flight.model_copy(update={"id": trip.flight.id or f"uav{uav + 1}"})
                for uav, trip in enumerate(trips)
            )
            intruders = tuple(intruder for trip in trips for intruder in trip.intruders)
            drawn = Episode(flights=(), intruders=intruders)
            own = drawn if case.family.draw else mission.spec.episodes[0]
            update = {"number": number, "seed": seed, "flights": flights}
            episodes.append(own.model_copy(update=update))
            routes |= {(number, uav, 0): trip.route for uav, trip in enumerate(trips)}
            alone_steps += [len(trip.alone_m) - 1 for trip in trips]
        mission = mission.but(episodes=tuple(episodes), title=f"{mission.spec.title}-{case.name}")
        mission, slotted = with_slots(mission, planner, routes)
        return Tasks(mission, dict(slotted or {}), np.array(alone_steps), planner)

    def _area(self, mission: Mission, planner: Planner) -> TaskArea:
        # Tasks are drawn and timed in calm air, and with a damped tracker: no other gets through.
        mission = in_calm(mission)
        if mission.settings.tracker.ablation not in (Ablation.FULL, Ablation.PAPER):
            mission = mission.but(settings=mission.settings.changed({"tracker.ablation": "full"}))
        if (key := (mission.settings, planner)) not in self._areas:
            self._areas[key] = TaskArea(mission, planner)
        return self._areas[key]

    def _trips(self, case: Case, area: TaskArea, rng: np.random.Generator) -> list[Trip]:
        if case.family.draw is None:
            if area not in self._own_trips:
                self._own_trips[area] = self._scenario_trips(area.mission)
            return self._own_trips[area]
        try:
            return case.family.draw(area, rng)
        except NoPlaceError as error:
            raise NoPlaceError(
                f"the city has no place for the case '{case.name}', which needs {error}"
            ) from error

    def _scenario_trips(self, mission: Mission) -> list[Trip]:
        episode = mission.spec.episodes[0]
        routes = first_routes(self.planner, [episode]).values()
        return [
            Trip(flight, route, fly_alone(mission, flight, route))
            for flight, route in zip(episode.flights, routes, strict=True)
        ]
