"""Decide what a command needs, set that up, and become the command."""

import argparse
import fcntl
import os
import signal
import sys
from contextlib import nullcontext

from scripts.steps import SetupError
from scripts.workspace import ROOT, Workspace

_FLYING = ("run", "evaluate", "episode", "plan", "report", "train", "benchmark", "test", "setup")
_EXTRAS = {
    "train": ["train"],
    "benchmark learners": ["train"],
    "benchmark speed": ["train", "envs"],
    "test": ["train", "envs", "cluster", "dev"],
}
_BAD_SETUP = 2


def main(arguments: list[str]) -> int:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    parser = argparse.ArgumentParser(add_help=False, exit_on_error=False, allow_abbrev=False)
    parser.add_argument("--engine", nargs="?")
    parser.add_argument("--workers", "--scheduler", nargs="?", dest="cluster")
    options = parser.parse_known_args(arguments)[0]
    engine = options.engine
    command = arguments[0] if arguments and not {"-h", "--help"} & set(arguments) else ""
    command_pair = " ".join(arguments[:2]) if command else ""
    insists_on_ros = (
        command == "setup"
        or command_pair in ("benchmark fleet", "benchmark faults")
        or (engine == "ros" and command in _FLYING)
    )
    wants_ros = (
        insists_on_ros
        or command == "test"
        or command_pair == "benchmark speed"
        or (command == "run" and engine is None)
    )

    workspace = Workspace()
    try:
        with (ROOT / ".setup.lock").open("w") as lock, workspace.early_build:
            fcntl.flock(lock, fcntl.LOCK_EX)
            extras = _EXTRAS.get(command) or _EXTRAS.get(command_pair, [])
            if options.cluster and command in ("evaluate", "train"):
                extras = [*extras, "cluster"]
            # Installing extras could change what a running build uses.
            workspace.ensure_packages(begins_ros=wants_ros and not extras)
            with workspace.compiling_kernels() if command in _FLYING else nullcontext():
                for extra in extras:
                    workspace.ensure_extra(extra)
                obstacle = workspace.ensure_ros(retry=command != "run") if wants_ros else ""
    except SetupError as error:
        print(f"{error.log_tail}\nuav: {error}", file=sys.stderr)
        return _BAD_SETUP
    if obstacle and insists_on_ros:
        print(f"uav: ROS 2 is not available: {obstacle}", file=sys.stderr)
        return _BAD_SETUP
    if obstacle:
        print(f"Using the direct engine without ROS 2: {obstacle}", file=sys.stderr)
        arguments = [*arguments, "--engine=direct"] if command == "run" else arguments
    if command == "setup":
        print("Ready. For ros2 commands, first run: source install/setup.bash")
        return 0

    program = [str(workspace.python), *_module(arguments)]
    if wants_ros and not obstacle:
        script = 'COLCON_CURRENT_PREFIX="$0"; . "$0/local_setup.sh" && exec "$@"'
        program = ["/bin/sh", "-c", script, str(ROOT / "install"), *program]
    return os.execve(program[0], program, workspace.environment | {"UAV_COMMAND": "./uav"})


def _module(arguments: list[str]) -> list[str]:
    """Return Python's arguments. `test` and `benchmark` live in the checkout, not the packages."""
    if arguments[:1] == ["test"]:
        os.chdir(ROOT)
        given = ["-mnot slow" if word == "--quick" else word for word in arguments[1:]]
        return ["-m", "pytest", "--numprocesses=2", "--dist=worksteal", *given]
    if arguments[:1] == ["benchmark"]:
        start = "sys.path[0] = sys.argv.pop(1); runpy.run_module('benchmarks', run_name='__main__')"
        return ["-c", f"import runpy, sys; {start}", str(ROOT), *arguments[1:]]
    # -P: a user's own numpy.py or uav_sim/ in the present folder must not replace ours.
    return ["-P", "-m", "uav_sim", *arguments]
