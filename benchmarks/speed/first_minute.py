"""From a fresh copy of the project to its first report, beside release 0.1.0."""

import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.speed.contest import NotMeasuredError
from benchmarks.speed.side import timed
from scripts.workspace import ROOT

RELEASE = "ddf3eb6"  # 0.1.0
_TARGET, _LAPS = 2, 3
_BUILDERS = ("hatchling", "editables")  # with which pip installs the clone itself
# Those that a checkout's own set-up has put there.
_OURS = ("PYTHONPATH", "AMENT_PREFIX_PATH", "CMAKE_PREFIX_PATH", "LD_LIBRARY_PATH", "_ROS_WHEELS")


def _run(folder: Path, *command: object, **more: str) -> str:
    variables = {name: value for name, value in os.environ.items() if not name.startswith(_OURS)}
    folders = variables["PATH"].split(os.pathsep)
    variables["PATH"] = os.pathsep.join(own for own in folders if not own.startswith(sys.prefix))
    done = subprocess.run(
        list(map(str, command)), cwd=folder, env=variables | more, capture_output=True, text=True
    )
    if done.returncode:
        raise NotMeasuredError(f"{command[0]} failed: {done.stderr.strip()[-300:]}")
    return done.stdout


def _clone_to_report_s(folder: Path) -> float:
    """Downloads are not counted: the clone's packages are put in a folder first."""
    python = Path(sys.base_prefix, "bin", f"python{sys.version_info[0]}.{sys.version_info[1]}")
    lists = [f"--requirement=requirements/{name}.txt" for name in ("colcon", "ros-wheels")]
    with tempfile.TemporaryDirectory() as wheels:
        _run(folder, sys.executable, "-m", "pip", "wheel", f"-w{wheels}", ".", *lists, *_BUILDERS)
        offline = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": wheels}
        return timed(partial(_run, folder, python, "uav", "run", "--engine=ros", **offline))[0]


def _flight_after_pip_s(folder: Path) -> float:
    _run(folder, sys.executable, "-m", "venv", "venv")
    _run(folder, folder / "venv/bin/pip", "install", ".")
    return timed(partial(_run, folder, folder / "venv/bin/uav", "run"))[0]


def _in_a_clone(commit: str, measure_s: Callable[[Path], float]) -> float:
    with tempfile.TemporaryDirectory() as folder:
        _run(ROOT, "git", "clone", "--no-checkout", ROOT, folder)
        _run(Path(folder), "git", "checkout", commit)
        return measure_s(Path(folder))


STARTS = {
    "first-report": ("A fresh clone to its first report over ROS", _clone_to_report_s),
    "first-flight": ("The first flight and report after `pip install`", _flight_after_pip_s),
}


def measure(name: str) -> dict[str, Any]:
    """Time the last commit and the release in turns, and return the medians."""
    what, measure_s = STARTS[name]
    about = {"name": name, "what": what, "target": _TARGET}
    times_s: dict[str, list[float]] = {"HEAD": [], RELEASE: []}
    try:
        for lap in range(_LAPS):
            for commit in list(times_s)[:: -1 if lap % 2 else 1]:
                times_s[commit].append(_in_a_clone(commit, measure_s))
    except NotMeasuredError as error:
        return about | {"ratio": None, "not_measured": str(error)}
    own_s, released_s = map(statistics.median, times_s.values())
    figures = {"seconds": own_s, "released_seconds": released_s, "laps_s": times_s}
    return about | {"ratio": released_s / own_s} | figures
