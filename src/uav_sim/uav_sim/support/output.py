"""Output folders and files that never overwrite earlier results."""

import time
from contextlib import suppress
from itertools import count
from pathlib import Path

import yaml

from uav_core import __version__
from uav_core.settings import Settings
from uav_core.support.disk import write_file
from uav_core.support.errors import InputError
from uav_core.support.files import file_errors

SETTINGS_FILE = "settings.yaml"
RUNS = Path("runs")
RESUME_ADVICE = "Make room, and --resume carries on."


def check_free(out: Path | None) -> None:
    """Refuse early, before any long work, a folder that `new_folder` would refuse."""
    if out is None:
        return
    with file_errors(out):
        if out.exists() and (not out.is_dir() or any(out.iterdir())):
            raise InputError(f"{out} already holds something. Choose another --out, or delete it.")


def new_folder(out: Path | None, title: str) -> Path:
    """Create and return the output folder: `out`, or else a dated one under runs/."""
    if out is None:
        return _dated_folder(f"{time.strftime('%Y-%m-%d_%H%M%S')}_{title}")
    check_free(out)
    with file_errors(out):
        out.mkdir(parents=True, exist_ok=True)
        (out / SETTINGS_FILE).touch(exist_ok=False)  # of two runs that race, only one gets here
    return out


def _dated_folder(name: str) -> Path:
    folders = (RUNS / (name if n == 1 else f"{name}_{n}") for n in count(1))
    with file_errors(RUNS):
        RUNS.mkdir(exist_ok=True)
        while True:
            with suppress(FileExistsError):
                (folder := next(folders)).mkdir()
                return folder


def write_settings(folder: Path, settings: Settings, seed: int) -> None:
    """Write the resolved settings, in the form that --config reads."""
    heading = f"# Version {__version__}, seed {seed}\n"
    body = yaml.safe_dump(settings.model_dump(), sort_keys=False)
    write_file(folder / SETTINGS_FILE, (heading + body).encode())
