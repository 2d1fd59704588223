"""The interface that local cores and a Dask cluster share, and the streaming of their jobs."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any, Protocol, TypeVar

from uav_core.support import interrupts

Job = TypeVar("Job")
Result = TypeVar("Result")

POLL_S = 0.2  # how soon a signal is noticed


class WorkerPool(Protocol):
    """Workers that each hold a copy of one shared object, and may keep what they like in it."""

    def results(
        self, work: Callable[[Any, Job], Result], jobs: Iterable[Job]
    ) -> Iterator[tuple[Job, Result]]:
        """Yield each job with `work(shared, job)`, as they finish. Few are under way at a time."""


# Starts a pool whose workers each hold a copy of the given object.
Cluster = Callable[[Any], AbstractContextManager[WorkerPool]]


@dataclass
class FuturePool:
    """A WorkerPool over anything that turns jobs into futures."""

    submit: Callable[[Any, Any], Any]  # takes the work and a job, and returns a future
    capacity: Callable[[], int]  # how many futures to keep under way
    finished: Callable[[list[Any]], Iterable[Any]]  # waits a little, and returns those done

    def results(
        self, work: Callable[[Any, Job], Result], jobs: Iterable[Job]
    ) -> Iterator[tuple[Job, Result]]:
        """Yield each job with `work(shared, job)`, in the order in which they finish."""
        waiting, pending = iter(jobs), dict[Any, Job]()
        while True:
            for job in islice(waiting, max(self.capacity() - len(pending), 0)):
                pending[self.submit(work, job)] = job
            if not pending:
                return
            done = self.finished(list(pending))
            interrupts.check()
            for future in done:
                yield pending.pop(future), future.result()


def in_order(
    pool: WorkerPool, work: Callable[[Any, Job], Result], jobs: Iterable[Job]
) -> list[Result]:
    """Return `work(shared, job)` for each job, in the order of the jobs."""
    numbered = pool.results(partial(_numbered, work), enumerate(jobs))
    return [result for _, result in sorted(numbered, key=lambda pair: pair[0][0])]


def _numbered(work: Callable[[Any, Job], Result], shared: Any, job: tuple[int, Job]) -> Result:
    return work(shared, job[1])
