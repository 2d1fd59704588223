"""The checkout's virtual environment and colcon build."""

import os
import shutil
import sys
import tomllib
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path

from scripts import ros_support
from scripts.installing import Installer
from scripts.steps import SetupError, Steps, fingerprint

ROOT = Path(__file__).resolve().parent.parent
_SOURCES = ROOT / "src"
_PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
_EXTRAS: dict[str, list[str]] = _PROJECT["project"]["optional-dependencies"]
DEPENDENCIES: list[str] = _PROJECT["project"]["dependencies"]
TORCH = next(package for package in _EXTRAS["train"] if package.startswith("torch"))


class Workspace:
    def __init__(self) -> None:
        self._distro = ros_support.sourced_distro()
        # The wheels must never meet a sourced ROS, so each has an environment of its own.
        self._venv = ROOT / (f".venv-{self._distro}" if self._distro else ".venv")
        self.python = self._venv / "bin" / "python"
        self.environment = ros_support.clean_environment()
        # pip makes no bytecode here, since most is never read. So Python must keep its own.
        self.environment.pop("PYTHONDONTWRITEBYTECODE", None)
        self._prepend("PATH", self.python.parent)
        if not self._distro:
            self._prepend("AMENT_PREFIX_PATH", self._venv)
            self._prepend("CMAKE_PREFIX_PATH", self._venv)
        self._steps = Steps(self._venv / "setup", ROOT, self.environment)
        self._installer = Installer(self._venv, self._steps)
        # A stamp lies in install/, so deleting that folder also brings a new build.
        self._install = Steps(ROOT / "install", ROOT, self.environment)
        self.early_build = ExitStack()  # enter it, so that an interruption ends the build

    def _prepend(self, variable: str, folder: Path) -> None:
        folders = [str(folder), self.environment.get(variable, "")]
        self.environment[variable] = os.pathsep.join(filter(None, folders))

    def ensure_packages(self, *, begins_ros: bool) -> None:
        """Make the environment. With `begins_ros`, a new one also starts `early_build`."""
        if is_new := not (self._steps.is_done("venv", str(ROOT)) and self.python.exists()):
            shutil.rmtree(self._venv, ignore_errors=True)  # unfinished, or moved with the checkout
            self._steps.once("venv", str(ROOT), self._create_venv)
        inputs = repr([_PROJECT["project"], _PROJECT["tool"]["hatch"]])
        step = ("packages", "Installing the Python packages", inputs, ["--editable", str(ROOT)])
        # A sourced ROS has packages outside the environment, which ours must not hide.
        if is_new and begins_ros and not (self._distro or ros_support.obstacle_to_ros()):
            # If ROS fails here, `ensure_ros` tries again, and says why it cannot.
            with self._installer.beside(*step), suppress(SetupError):
                self._install_ros()
                self.early_build.enter_context(self._building())
        self._installer.once(*step)

    def _create_venv(self) -> None:
        sharing = ["--system-site-packages"] if self._distro else []
        self._steps.run(
            f"Creating {self._venv.name}", [sys.executable, "-m", "venv", *sharing, self._venv]
        )

    def ensure_extra(self, extra: str) -> None:
        packages = _EXTRAS[extra]
        self._installer.once(extra, f"Installing the {extra} packages", repr(packages), packages)

    def compiling_kernels(self) -> AbstractContextManager[None]:
        """Compile beside the block's steps, and not later in every node's process at once."""
        inputs = fingerprint(_SOURCES.glob("uav_*/uav_*/**/*.py"))
        command = [self.python, "-m", "uav_sim.commands.warm_up"]
        return self._steps.once_beside("kernels", inputs, "Compiling kernels", command)

    def ensure_ros(self, *, retry: bool) -> str:
        """Build the workspace. Return what stands in the way of that, or nothing."""
        if self._distro and (obstacle := ros_support.outdated_rclpy()):
            return obstacle
        with suppress(SetupError):
            self.early_build.close()
        inputs = self._build_inputs()
        if self._install.is_done(".built", inputs) and self._steps.is_done("built", inputs):
            return ""
        if obstacle := ros_support.obstacle_to_ros():
            return obstacle
        if retry or not self._steps.is_done("ros-failed", inputs):
            try:
                self._install_ros()
                with self._building():
                    pass
                return ""
            except SetupError as error:
                self._steps.mark("ros-failed", inputs)
                return f"{error} ('./uav setup' tries again)"
        return "setting up ROS 2 failed earlier ('./uav setup' tries again)"

    def _install_ros(self) -> None:
        names = ["colcon.txt"] if self._distro else ["colcon.txt", "ros-wheels.txt"]
        lists = [ROOT / "requirements" / name for name in names]
        title = "Installing colcon" if self._distro else "Installing ROS 2 Jazzy"
        arguments = [f"--requirement={file}" for file in lists]
        self._installer.once("ros", title, fingerprint(lists), arguments)
        ros_support.mend_wheel_paths(self._venv)

    def _build_inputs(self) -> str:
        definitions = ["*/package.xml", "*/setup.*", "uav_msgs/CMakeLists.txt", "uav_msgs/*/*"]
        files = [file for pattern in definitions for file in _SOURCES.glob(pattern)]
        return fingerprint([*files, *ROOT.glob("requirements/*")], str(self._venv))

    @contextmanager
    def _building(self) -> Iterator[None]:
        """Build the workspace anew, beside the block."""
        inputs = self._build_inputs()
        for folder in ("build", "install"):
            shutil.rmtree(ROOT / folder, ignore_errors=True)
        colcon = [self.python, "-m", "colcon", "build", "--base-paths", _SOURCES]
        cmake = ["-DBUILD_TESTING=OFF", f"-DPython3_EXECUTABLE={self.python}"]
        cmake += [] if self._distro else ["-DUAV_UNITY_BUILD=ON"]  # tried with the wheels only
        command = [*colcon, "--symlink-install", "--cmake-args", *cmake]
        with self._steps.running("Building the workspace", command):
            yield
        self._install.mark(".built", inputs)
        self._steps.mark("built", inputs)
        self._steps.mark("ros-failed", "")
