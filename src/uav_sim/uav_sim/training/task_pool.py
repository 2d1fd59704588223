"""The cities of a training, and the cores on which their tasks are drawn and flown."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

from uav_core.mission.model import Mission
from uav_sim.suites.tasks import Tasks
from uav_sim.training.mixes import Drawn, Mix, Pick
from uav_sim.workers.base import Result, WorkerPool, in_order
from uav_sim.workers.cores import Cores

_MOST_CORES = 4  # a validation has that many flights, and a round fewer


class TaskSet(NamedTuple):
    city: int
    split: str = "training"
    is_flat: bool = False


class FlightJob(NamedTuple):
    """Tasks that fly side by side, with whatever else their flight needs."""

    task_set: TaskSet
    picks: Sequence[Pick]
    orders: Any


class TaskPool:
    def __init__(self, bases: Sequence[Mission], seed: int) -> None:
        self.cities, self.settings = range(len(bases)), bases[0].settings
        # Every training seed is judged on the same tasks, so that their scores compare.
        self._mixes = {
            (city, split): Mix(base, own_seed, split)
            for city, base in enumerate(bases)
            for split, own_seed in (("training", seed), ("validation", 0))
        }
        self._workers: WorkerPool | None = None

    def mix(self, task_set: TaskSet) -> Mix:
        mix = self._mixes[task_set.city, task_set.split]
        return mix.flat if task_set.is_flat else mix

    @contextmanager
    def on_all_cores(self) -> Iterator[None]:
        """`fly` works only within this. No result depends on how many cores there are."""
        with Cores(_MOST_CORES).holding(self) as self._workers:
            yield

    def fly(
        self, work: Callable[[Tasks, Any], Result], flight_jobs: Sequence[FlightJob]
    ) -> list[Result]:
        """Return `work(tasks, orders)` for each sortie."""
        assert self._workers
        wanted = dict.fromkeys((own.task_set, pick) for own in flight_jobs for pick in own.picks)
        missing = [
            (task_set, pick) for task_set, pick in wanted if pick not in self.mix(task_set).drawn
        ]
        for (task_set, pick), task in self._workers.results(_draw, missing):
            self.mix(task_set).drawn[pick] = task
        jobs = ((own, [*map(self.mix(own.task_set).task, own.picks)]) for own in flight_jobs)
        return in_order(self._workers, partial(_fly, work), jobs)


def _draw(pool: TaskPool, job: tuple[TaskSet, Pick]) -> Drawn:
    return pool.mix(job[0]).task(job[1])


def _fly(
    work: Callable[[Tasks, Any], Result], pool: TaskPool, job: tuple[FlightJob, list[Drawn]]
) -> Result:
    flight_job, tasks = job
    return work(pool.mix(flight_job.task_set).joined(tasks), flight_job.orders)
