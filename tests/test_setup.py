"""What ./uav does before anything is installed."""

import os
import subprocess
import sys
from contextlib import nullcontext

import pytest

from scripts import entry, ros_support
from scripts.steps import SetupError, Steps
from scripts.workspace import ROOT


def test_a_step_runs_again_only_after_an_interruption_or_a_change(tmp_path):
    steps, runs = Steps(tmp_path, tmp_path, os.environ), []

    def interrupted():
        raise KeyboardInterrupt

    steps.once("step", "a", lambda: runs.append(1))
    steps.once("step", "a", lambda: runs.append(2))
    with pytest.raises(KeyboardInterrupt):
        steps.once("step", "b", interrupted)
    steps.once("step", "a", lambda: runs.append(3))
    assert runs == [1, 3]


def test_a_step_runs_beside_others_and_is_not_done_if_they_are_interrupted(tmp_path):
    steps = Steps(tmp_path, tmp_path, os.environ)
    wait = [sys.executable, "-c", "import os\nwhile not os.path.exists('other'): pass"]
    with pytest.raises(KeyboardInterrupt), steps.once_beside("step", "a", "Waiting", wait):
        raise KeyboardInterrupt
    assert not steps.is_done("step", "a")
    with steps.once_beside("step", "a", "Waiting", wait):
        (tmp_path / "other").touch()
    assert steps.is_done("step", "a")
    failing = steps.once_beside("step", "b", "Failing", [sys.executable, "-c", "1/0"])
    with pytest.raises(SetupError), failing:
        pass
    assert not steps.is_done("step", "b")


def test_a_failed_command_shows_the_end_of_its_log(tmp_path):
    with pytest.raises(SetupError, match="Building failed") as caught:
        Steps(tmp_path, tmp_path, os.environ).run("Building", [sys.executable, "-c", "exit('why')"])
    assert caught.value.log_tail == "why"


def test_a_missing_compiler_gets_its_install_command(monkeypatch):
    monkeypatch.setattr(ros_support, "sourced_distro", lambda: "jazzy")
    monkeypatch.setattr(ros_support.shutil, "which", lambda tool: tool in ("make", "cmake", "dnf"))
    assert "needs c++" in ros_support.obstacle_to_ros()
    assert "sudo dnf install gcc-c++" in ros_support.obstacle_to_ros()


def test_an_older_ros_is_kept_away_from_the_wheels(monkeypatch):
    for name, value in {
        "ROS_VERSION": "2",
        "ROS_DISTRO": "humble",
        "PYTHONPATH": "/opt/ros",
    }.items():
        monkeypatch.setenv(name, value)
    assert ros_support.sourced_distro() == ""
    assert "PYTHONPATH" not in ros_support.clean_environment()


def test_without_ros_a_run_says_so_in_one_line_and_uses_the_direct_engine(monkeypatch, capsys):
    class NoRos(entry.Workspace):
        ensure_packages = compiling_kernels = lambda self, **_: nullcontext()

        def ensure_ros(self, retry):
            return "there are no wheels"

    programs = []
    monkeypatch.setattr(entry, "Workspace", NoRos)
    monkeypatch.setattr(entry.signal, "signal", lambda *_: None)
    monkeypatch.setattr(entry.os, "execve", lambda _, program, __: programs.append(program))
    entry.main(["run", "a.yaml"])
    assert capsys.readouterr().err == "Using the direct engine without ROS 2: there are no wheels\n"
    assert programs[0][-3:] == ["run", "a.yaml", "--engine=direct"]
    assert entry.main(["run", "--engine", "ros"]) == 2


@pytest.mark.parametrize("is_old", [True, False])
def test_a_jazzy_without_the_events_executor_is_named(tmp_path, is_old):
    (tmp_path / "rclpy/experimental").mkdir(parents=True)
    (tmp_path / "rclpy/__init__.py").touch()
    if not is_old:
        (tmp_path / "rclpy/experimental/events_executor.py").touch()
    program = (
        "from scripts import ros_support, workspace;"
        "ros_support.obstacle_to_ros = lambda: 'nothing but this';"
        "workspace.Steps.is_done = lambda *_: False;"
        "print(workspace.Workspace().ensure_ros(retry=True))"
    )
    sourced = {"ROS_VERSION": "2", "ROS_DISTRO": "jazzy", "PYTHONPATH": str(tmp_path)}
    said = subprocess.check_output(
        [sys.executable, "-c", program], cwd=ROOT, env=sourced, text=True
    )
    assert ("rclpy 7.1.4" in said and "apt upgrade" in said) if is_old else "nothing but" in said
