"""How this process uses the processor."""

import gc
import os

_is_worker: list[bool] = []


def usable_cores() -> int:
    """Return how many cores this process may use: 1 in a worker."""
    if _is_worker:
        return 1
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def keep_to_one_core() -> None:
    """Make `usable_cores` return 1, in a worker: the other cores have workers of their own."""
    _is_worker[:] = [True]


def collect_garbage_rarely() -> None:
    """Raise the garbage collector's threshold. Only do so in a process of the suite's own.

    Python's usual pace slows the start, and finds little.
    """
    gc.set_threshold(50_000)
