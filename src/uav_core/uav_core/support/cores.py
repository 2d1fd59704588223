"""How this process uses the processor."""

import gc
import os

_is_worker: list[bool] = []


def usable_cores() -> int:
    if _is_worker:
        return 1
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def keep_to_one_core() -> None:
    """For a worker: the other cores have workers of their own."""
    _is_worker[:] = [True]


def collect_garbage_rarely() -> None:
    """For a process of our own. Python's usual pace slows its start, and finds little."""
    gc.set_threshold(50_000)
