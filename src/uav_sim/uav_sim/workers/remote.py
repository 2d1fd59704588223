"""Running a job on a Dask worker. The scheduler imports this too, so it is kept light."""

import hashlib
import importlib.util
import pickle
import signal
import threading
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from uav_core import PACKAGES
from uav_core.support.cores import keep_to_one_core
from uav_core.support.errors import InputError

_ONE_AT_A_TIME = threading.Lock()  # jobs share scratch arrays and torch's seed
_held: dict[str, Any] = {}


@cache
def code_digest() -> str:
    """Return a SHA-256 of the suite's sources and shipped weights, wherever they are installed."""
    digest = hashlib.sha256()
    for spec in map(importlib.util.find_spec, PACKAGES):
        folder = Path(spec.origin if spec and spec.origin else "").resolve().parent
        for file in sorted([*folder.rglob("*.py"), *folder.rglob("*.safetensors")]):
            digest.update(file.read_bytes())
    return digest.hexdigest()


def run_job(digest: str, key: str, shared: bytes, task: bytes) -> Any:
    """Run a pickled pair of work and job. The shared object is unpickled once for each `key`."""
    if digest != code_digest():
        raise InputError("a worker of the cluster has another version of the suite than this one")
    with _ONE_AT_A_TIME:
        keep_to_one_core()
        if key not in _held:
            _held.clear()
            _held[key] = pickle.loads(shared)
        work: Callable[[Any, Any], Any]
        work, job = pickle.loads(task)
        return work(_held[key], job)


def dask_setup(worker: Any) -> None:
    """Make a worker that we started ignore Ctrl-C, since the main process ends it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
