"""The tasks that the residual policy trains on, and the cores that draw and fly them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from uav_core.arrays import Floats, Ints
from uav_core.mission.flights import Episode
from uav_core.mission.model import Mission
from uav_core.mission.routes import Route, RouteKey
from uav_core.settings.learning import TrainingSettings
from uav_sim.suites.catalogue import MEETINGS_ONLY, SUITES, Case
from uav_sim.suites.tasks import Tasks, TaskSource
from uav_sim.suites.trips import NoPlaceError
from uav_sim.workers.base import WorkerPool, in_order
from uav_sim.workers.cores import on_cores

_MOST_CORES = 4  # a validation has that many flights, and a round fewer


class CaseQuota(NamedTuple):
    """How much of the training tasks one case makes up."""

    share: float  # of a batch's episodes
    pool: int  # different tasks in each city; planning one costs more than flying it
    fits_flat: bool = True


QUOTAS = {
    "nominal": CaseQuota(0.04, 40),
    "head-on": CaseQuota(0.26, 200),
    "crossing": CaseQuota(0.26, 200),
    "ring-16": CaseQuota(0.05, 30),
    "ring-32": CaseQuota(0.05, 30),
    "canyon": CaseQuota(0.2, 100),
    "dense-200": CaseQuota(0.025, 12, fits_flat=False),
    "open-air": CaseQuota(0.08, 60, fits_flat=False),
    "street": CaseQuota(0.075, 60, fits_flat=False),
}
_FLAT_ABOVE_FLOOR_M = 10.0
MIXED_SUITES = ("nominal", "stress", "crowd", "intruder")


def _wanted_cases(training: TrainingSettings) -> list[Case]:
    pairs = SUITES["nominal"] + SUITES["stress"] if training.whole_trips else MEETINGS_ONLY
    return pairs + SUITES["crowd"] * training.crowds + SUITES["intruder"] * training.intruders


class TaskId(NamedTuple):
    """A case's name, and the number of one of its episodes."""

    case: str
    number: int


class Task(NamedTuple):
    """One drawn episode with its routes. It holds no city, so it is cheap to send to a worker."""

    episode: Episode
    routes: dict[RouteKey, Route]
    alone_steps: Ints


class TaskMix:
    """The training tasks of one city and split, drawn on demand and cached.

    Cases that the city has no place for are left out.
    """

    def __init__(self, base: Mission, seed: int, split: str) -> None:
        self._base, self._key = base, (seed, split)
        self._source = TaskSource(base, seed, split)
        self.settings, self.planner = base.settings, self._source.planner
        self.drawn: dict[TaskId, Task] = {}
        self._by_name = {case.name: case for case in _wanted_cases(base.settings.training)}
        self.cases = list(filter(self._has_place, self._by_name.values()))
        if not self.cases:
            raise NoPlaceError(f"{base.spec.title}: the city has no place for any training task")

    @cached_property
    def flat(self) -> "TaskMix":
        """The mix with no room to pass above or below; this one if no task fits that."""
        airspace = self.settings.airspace
        if self._base.city.terrain:
            return self
        height_m = min(airspace.floor_m + _FLAT_ABOVE_FLOOR_M, airspace.ceiling_m)
        flat = self.settings.changed({"airspace.floor_m": height_m, "airspace.ceiling_m": height_m})
        try:
            return TaskMix(self._base.but(settings=flat), *self._key)
        except NoPlaceError:
            return self

    def _has_place(self, case: Case) -> bool:
        if self.settings.airspace.is_flat and not QUOTAS[case.name].fits_flat:
            return False
        try:
            self.task(TaskId(case.name, 0))
        except NoPlaceError:
            return False
        return True

    def task(self, pick: TaskId) -> Task:
        """Return a task, which is drawn and planned on its first use."""
        if pick not in self.drawn:
            tasks = self._source.draw(self._by_name[pick.case], [pick.number])
            (episode,) = tasks.mission.spec.episodes
            self.drawn[pick] = Task(episode, tasks.routes, tasks.alone_steps)
        return self.drawn[pick]

    def _shares(self) -> Floats:
        shares = np.array([QUOTAS[case.name].share for case in self.cases])
        return shares / shares.sum()

    def random(self, episodes: int, rng: Generator) -> list[TaskId]:
        """Pick tasks at random. A case's count is its share, rounded up or down at random."""
        ends = np.floor(np.cumsum(self._shares()).round(9) * episodes + rng.random())
        counts = np.diff(ends, prepend=0).astype(int)
        return [
            TaskId(case.name, number)
            for case, count in zip(self.cases, counts, strict=True)
            for number in rng.integers(QUOTAS[case.name].pool, size=count).tolist()
        ]

    def first(self, episodes: int) -> list[TaskId]:
        """Pick each case's first tasks: its share of `episodes`, and at least one."""
        parts = zip(self.cases, np.ceil(self._shares() * episodes).astype(int), strict=True)
        return [TaskId(case.name, number) for case, count in parts for number in range(count)]

    def joined(self, singles: Sequence[Task]) -> Tasks:
        """Return single tasks as one batch, with its episodes numbered from 0."""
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


class TaskSet(NamedTuple):
    """The key of one TaskMix: a city's index, a split, and whether the airspace is flat."""

    city: int
    split: str = "training"
    is_flat: bool = False


class FlightJob(NamedTuple):
    """A batch of tasks, and the function that a worker calls to fly it."""

    task_set: TaskSet
    picks: Sequence[TaskId]
    fly: Callable[[Tasks], Any]


class TaskPool:
    """The task mixes of all of a training's cities, and the workers that fly them."""

    def __init__(self, bases: Sequence[Mission], seed: int) -> None:
        self.cities, self.settings = range(len(bases)), bases[0].settings
        # Every training seed is judged on the same tasks, so that their scores compare.
        self._mixes = {
            (city, split): TaskMix(base, own_seed, split)
            for city, base in enumerate(bases)
            for split, own_seed in (("training", seed), ("validation", 0))
        }
        self._workers: WorkerPool | None = None

    def mix(self, task_set: TaskSet) -> TaskMix:
        """Return the mix that a task set names."""
        mix = self._mixes[task_set.city, task_set.split]
        return mix.flat if task_set.is_flat else mix

    @contextmanager
    def on_all_cores(self) -> Iterator[None]:
        """Start the workers that `fly` needs. No result depends on how many there are."""
        with on_cores(_MOST_CORES, self) as self._workers:
            yield

    def fly(self, jobs: Sequence[FlightJob]) -> list[Any]:
        """Draw the tasks that are not cached yet, and return each job's result, in order."""
        assert self._workers
        wanted = dict.fromkeys((job.task_set, pick) for job in jobs for pick in job.picks)
        missing = [(own, pick) for own, pick in wanted if pick not in self.mix(own).drawn]
        for (task_set, pick), task in self._workers.results(_draw, missing):
            self.mix(task_set).drawn[pick] = task
        with_tasks = ((job, [*map(self.mix(job.task_set).task, job.picks)]) for job in jobs)
        return in_order(self._workers, _fly, with_tasks)


def _draw(pool: TaskPool, job: tuple[TaskSet, TaskId]) -> Task:
    return pool.mix(job[0]).task(job[1])


def _fly(pool: TaskPool, with_tasks: tuple[FlightJob, list[Task]]) -> Any:
    job, tasks = with_tasks
    return job.fly(pool.mix(job.task_set).joined(tasks))
