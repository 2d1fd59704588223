"""Workers on a Dask cluster. All that they need travels with their jobs."""

import logging
import pickle
import secrets
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import dask
import distributed

from uav_core.support import interrupts
from uav_core.support.errors import InputError
from uav_sim.workers import remote
from uav_sim.workers.base import POLL_S, Cluster, FuturePool, WorkerPool

_LOOPBACK = "127.0.0.1"
_CONNECT_S = 10
_SPARE_JOBS = 64  # past those of the workers that are there, so that more are worth starting
_DASK_SETTINGS = {
    "distributed.admin.large-graph-warning-threshold": "100 GB",
    # Dask's own value has the allocator hand back, and fetch again, each step's arrays.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None,
}


@contextmanager
def _dask_pool(client: Any, shared: Any) -> Iterator[WorkerPool]:
    def submit(work: Any, job: Any) -> Any:
        parts = remote.code_digest(), key, held, pickle.dumps((work, job))
        return client.submit(remote.run_job, *parts, key=f"uav-{secrets.token_hex(8)}")

    key = secrets.token_hex(8)
    try:
        # As a task's result, and not scattered, it outlives the workers that hold it.
        held = client.submit(bytes, pickle.dumps(shared), key=f"shared-{key}")
        yield FuturePool(submit, lambda: 2 * len(client.nthreads()) + _SPARE_JOBS, _finished)
    except distributed.KilledWorker as error:
        raise InputError(
            "one job outlived several workers, which perhaps lack memory. --resume carries on."
        ) from error
    except (CancelledError, distributed.comm.CommClosedError) as error:
        raise InputError("the cluster's scheduler is gone. --resume carries on.") from error


def _finished(futures: list[Any]) -> list[Any]:
    time.sleep(0.0 if any(future.done() for future in futures) else POLL_S / 4)
    return [future for future in futures if future.done()]


def _local_cluster(workers: int, scratch: str) -> Any:
    """Without keys of its own, it would run the code of any other user of this machine."""
    return distributed.LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host=_LOOPBACK,
        security=True,
        dashboard_address=f"{_LOOPBACK}:0",
        worker_dashboard_address=f"{_LOOPBACK}:0",
        scheduler_kwargs={"dashboard": False},
        memory_limit=0,
        local_directory=scratch,
        preload=remote.__name__,
        silence_logs=logging.CRITICAL,
    )


def _check(client: Any, address: str) -> None:
    """Refuse at once a cluster that lacks the suite."""
    try:
        client.run_on_scheduler(remote.code_digest)
        client.run(remote.code_digest)
    except ImportError as error:
        raise InputError(
            f"--scheduler {address}: install the suite for its scheduler and workers ({error})"
        ) from error
    if not client.nthreads():
        print(f"Waiting for workers to join {address}", file=sys.stderr)


@contextmanager
def connected_cluster(workers: int | None, address: str | None) -> Iterator[Cluster]:
    """Join the scheduler at an address, or else start one with so many workers."""
    with ExitStack() as stack:
        stack.enter_context(dask.config.set(_DASK_SETTINGS))
        stack.enter_context(interrupts.deferred())
        # What goes wrong reaches the user as one message, without Dask's own tracebacks.
        stack.enter_context(distributed.utils.silence_logging_cmgr(logging.CRITICAL))
        if workers:
            scratch = stack.enter_context(tempfile.TemporaryDirectory())
            address = stack.enter_context(_local_cluster(workers, scratch))
        try:
            client = distributed.Client(address, timeout=_CONNECT_S, set_as_default=False)
        except (OSError, ValueError, RuntimeError) as error:
            raise InputError(
                f"--scheduler {address}: no scheduler answers there: {error}"
            ) from error
        stack.enter_context(client)
        if not workers:
            _check(client, str(address))
        yield partial(_dask_pool, client)
