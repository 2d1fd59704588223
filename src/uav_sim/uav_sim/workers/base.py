"""What both kinds of workers offer."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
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


class Workers(Protocol):
    def holding(self, shared: Any) -> AbstractContextManager[WorkerPool]: ...


def in_order(
    running: WorkerPool, work: Callable[[Any, Job], Result], jobs: Iterable[Job]
) -> list[Result]:
    numbered = running.results(partial(_numbered, work), enumerate(jobs))
    return [result for _, result in sorted(numbered, key=lambda pair: pair[0][0])]


def _numbered(work: Callable[[Any, Job], Result], shared: Any, job: tuple[int, Job]) -> Result:
    return work(shared, job[1])


def streamed(
    jobs: Iterable[Job],
    submit: Callable[[Job], Any],
    room: Callable[[], int],
    finished: Callable[[list[Any]], Iterable[Any]],
) -> Iterator[tuple[Job, Any]]:
    """Keep `room` futures under way. `finished` waits a little, and returns those that are done."""
    waiting, pending = iter(jobs), dict[Any, Job]()
    while True:
        pending |= {submit(job): job for job in islice(waiting, max(room() - len(pending), 0))}
        if not pending:
            return
        done = finished(list(pending))
        interrupts.check()
        for future in done:
            yield pending.pop(future), future.result()
