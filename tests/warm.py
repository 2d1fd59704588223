"""Running `uav` in a fork of a warm process, since starting takes longer than most commands."""

import importlib
import multiprocessing
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from pathlib import Path

from uav_sim import api, cli


def run(arguments, cwd, environment, timeout_s, cores):
    folder = Path(cwd or "").absolute()
    return _parent().submit(_forked, arguments, folder, environment, timeout_s, cores).result()


@cache
def _parent():
    """A test's own process may have threads, such as those of DDS, and so must not fork."""
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _load)


def _load():
    for module in ("uav_sim.commands.evaluate", "uav_sim.training.residual", "torch._dynamo"):
        importlib.import_module(module)
    api.fly(settings={"world.max_steps": 5})
    api.evaluate("crowd", ["reference"], cases=["canyon"], episodes=1)


def _forked(arguments, cwd, environment, timeout_s, cores):
    def command():
        os.dup2(out.fileno(), 1)
        os.dup2(errors.fileno(), 2)
        os.chdir(cwd)
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores])
        os.environ.clear()
        os.environ.update(environment)
        sys.exit(cli.main(arguments))

    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as errors:
        process = multiprocessing.get_context("fork").Process(target=command)
        process.start()
        process.join(timeout_s)
        process.kill()
        out.seek(0)
        errors.seek(0)
        return subprocess.CompletedProcess(arguments, process.exitcode, out.read(), errors.read())
