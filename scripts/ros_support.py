"""Which ROS 2 this machine can have, and what building for it needs."""

import importlib.util
import os
import platform
import re
import shutil
import sys
import sysconfig
from pathlib import Path

_OLDEST_DISTRO = "jazzy"  # names go by the alphabet, and "rolling" comes after it
_NEWEST_WHEELS_PYTHON = (3, 14)
_ROS_PATHS = ("AMENT_PREFIX_PATH", "CMAKE_PREFIX_PATH", "COLCON_PREFIX_PATH", "LD_LIBRARY_PATH")

_INSTALL_COMMANDS = {
    "apt-get": "sudo apt-get install build-essential cmake python3-dev",
    "dnf": "sudo dnf install gcc-c++ make cmake python3-devel",
    "pacman": "sudo pacman -S base-devel cmake",
    "zypper": "sudo zypper install gcc-c++ make cmake python3-devel",
}


def sourced_distro() -> str:
    """Return the name of the sourced ROS 2, if it is new enough and made for this Python."""
    distro = os.environ.get("ROS_DISTRO", "")
    is_usable = os.environ.get("ROS_VERSION") == "2" and distro >= _OLDEST_DISTRO
    return distro if is_usable and importlib.util.find_spec("rclpy") else ""


def outdated_rclpy() -> str:
    """Say if the sourced rclpy is too old for the nodes, or nothing. Importing it would be slow."""
    rclpy = importlib.util.find_spec("rclpy")
    folders = rclpy.submodule_search_locations or [] if rclpy else []
    if any((Path(folder) / "experimental/events_executor.py").exists() for folder in folders):
        return ""
    return (
        "the sourced ROS 2 lacks rclpy's EventsExecutor, which came with rclpy 7.1.4 in April "
        "2025. Update it (sudo apt update && sudo apt upgrade), or run ./uav in a shell with no "
        "ROS sourced, where it installs its own"
    )


def clean_environment() -> dict[str, str]:
    """Return the environment without any ROS that the wheels would clash with."""
    environment = dict(os.environ)
    # Inherited from another environment's Python, this would stop ours finding its libraries.
    environment.pop("_ROS_WHEELS_BOOTSTRAP_COMPLETE", None)
    if "ROS_DISTRO" in environment and not sourced_distro():
        for name in (*_ROS_PATHS, "PYTHONPATH", "ROS_DISTRO"):
            environment.pop(name, None)
    return environment


def obstacle_to_ros() -> str:
    """Say what keeps ROS from being set up here, or nothing."""
    has_wheels = (platform.system(), platform.machine()) == (
        "Linux",
        "x86_64",
    ) and sys.version_info[:2] <= _NEWEST_WHEELS_PYTHON
    if not (has_wheels or sourced_distro()):
        return "no ROS 2 Jazzy or later is sourced, and this platform has no ROS wheels"
    missing = [tool for tool in ("c++", "make", "cmake") if not shutil.which(tool)]
    if not (Path(sysconfig.get_path("include")) / "Python.h").exists():
        missing.append("the Python headers")
    if not missing:
        return ""
    manager = next((name for name in _INSTALL_COMMANDS if shutil.which(name)), "apt-get")
    return f"building the ROS messages needs {', '.join(missing)} ({_INSTALL_COMMANDS[manager]})"


def mend_wheel_paths(venv: Path) -> None:
    """Replace the include folders that the wheels' CMake files took from their build machine."""
    include = f'"{sysconfig.get_path("include")}"'
    for file in venv.glob("share/*/cmake/*.cmake"):
        text = file.read_text(encoding="utf-8")
        if '"/opt/python/' in text:
            draft = file.with_suffix(".draft")
            draft.write_text(re.sub(r'"/opt/python/[^"]*"', include, text), encoding="utf-8")
            draft.replace(file)
