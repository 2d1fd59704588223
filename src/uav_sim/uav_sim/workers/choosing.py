"""From --workers and --scheduler to a cluster, if either is given."""

from collections.abc import Iterator
from contextlib import contextmanager

from uav_core.support.errors import InputError
from uav_sim.support.extras import missing_extra
from uav_sim.workers.base import Cluster


@contextmanager
def cluster_if_asked(workers: int | None, scheduler: str | None) -> Iterator[Cluster | None]:
    """Start a local cluster or join a scheduler's. Yield None if neither is asked for."""
    if workers is None and scheduler is None:
        yield None
        return
    if (workers is None) == (not scheduler):
        raise InputError("give a number of workers, or a scheduler's address, but not both")
    if problem := missing_extra("cluster", "distributed", "cryptography"):
        raise InputError(problem)
    from uav_sim.workers.cluster import connected_cluster

    with connected_cluster(workers, scheduler) as cluster:
        yield cluster
