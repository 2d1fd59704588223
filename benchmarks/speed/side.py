"""One side of a comparison, as a process: it runs the lap that each line of its input names."""

import json
import os
import re
import resource
import sys
import time
from collections.abc import Callable
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple, TypeVar

Result = TypeVar("Result")


class Lap(NamedTuple):
    seconds: float
    amount: float  # of work, in the row's unit
    answer: Any  # whatever JSON holds


Run = Callable[[int], Lap]  # a side is a function from the work's folder and a setting to this


def timed(work: Callable[[], Result]) -> tuple[float, Result]:
    began_s = time.perf_counter()
    result = work()
    return time.perf_counter() - began_s, result


def _peak_mb() -> float:
    """Of this process or of a worker that it had. getrusage would count its parent's for this."""
    own_kb = int(re.findall(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())[0])
    return max(own_kb, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss) * 1024 / 1e6


def main(target: str, folder: str, setting: str, cores: str) -> None:
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-int(cores) :])
    with os.fdopen(os.dup(1), "w") as answers:
        os.dup2(2, 1)  # what the libraries print is no answer
        run = resolve_name(target)(Path(folder), setting)
        for line in sys.stdin:
            print(json.dumps([run(int(line)), _peak_mb()]), file=answers, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
