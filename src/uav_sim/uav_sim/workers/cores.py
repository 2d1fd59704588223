"""Workers that are forks of this process, one for each core."""

import multiprocessing
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from typing import Any

from uav_core.support import interrupts
from uav_core.support.cores import keep_to_one_core, usable_cores
from uav_core.support.errors import InputError
from uav_sim.workers.base import POLL_S, FuturePool, Job, Result, WorkerPool

_adopted: list[Any] = []


@contextmanager
def on_cores(most: int, shared: Any) -> Iterator[WorkerPool]:
    """Fork up to `most` workers that hold `shared`. With one core, work in this process."""
    count = min(usable_cores(), most)
    if count <= 1:
        yield _InProcess(shared)
        return
    others = set(multiprocessing.active_children())
    with ProcessPoolExecutor(count, multiprocessing.get_context("fork"), _adopt, (shared,)) as pool:
        pool.submit(int).result()  # fork now, before the caller starts any thread
        try:
            yield FuturePool(lambda *task: pool.submit(_work, *task), lambda: 2 * count, _finished)
        except BrokenProcessPool as error:
            for worker in set(multiprocessing.active_children()) - others:
                worker.kill()  # the dead one may hold a lock that they wait for
            raise InputError(
                "a worker was killed, perhaps for lack of memory. --resume carries on."
            ) from error
        finally:
            for worker in set(multiprocessing.active_children()) - others:
                worker.terminate()  # it stops at its next step, and closes its files
            pool.shutdown(cancel_futures=True)


class _InProcess:
    def __init__(self, shared: Any) -> None:
        self._shared = shared

    def results(
        self, work: Callable[[Any, Job], Result], jobs: Iterable[Job]
    ) -> Iterator[tuple[Job, Result]]:
        return ((job, work(self._shared, job)) for job in jobs)


def _finished(futures: list[Future[Any]]) -> set[Future[Any]]:
    return wait(futures, POLL_S, FIRST_COMPLETED).done


def _adopt(shared: Any) -> None:
    _adopted.append(shared)
    keep_to_one_core()
    interrupts.defer()
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(interrupts.EXIT_STATUS)


def _work(work: Callable[[Any, Job], Result], job: Job) -> Result:
    interrupts.check()
    return work(_adopted[-1], job)
