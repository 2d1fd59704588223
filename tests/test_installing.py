"""Which torch a set-up takes. The real pip installs empty stand-ins, from indexes on disk."""

import os
import venv
import zipfile
from importlib.metadata import distributions
from pathlib import Path

import pip
import pytest

from scripts import installing
from scripts.installing import TESTED_TORCH, Installer
from scripts.steps import SetupError, Steps
from scripts.workspace import TORCH
from uav_sim.support import extras

CPU_BUILD = f"{TESTED_TORCH}+cpu"
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(os.uname().sysname != "Linux", reason="only there is CUDA implied"),
]


def publish(index, name, version, needs=None):
    (index / name).mkdir(parents=True, exist_ok=True)
    file, record = (
        index / name / f"{name}-{version}-py3-none-any.whl",
        f"{name}-{version}.dist-info",
    )
    with zipfile.ZipFile(file, "w") as wheel:
        about = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        wheel.writestr(f"{record}/METADATA", about + (f"Requires-Dist: {needs}\n" if needs else ""))
        wheel.writestr(f"{record}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr(f"{record}/RECORD", "")
        wheel.writestr(f"{name}.py", "")
    with (index / name / "index.html").open("a") as page:
        page.write(f'<a href="{file.as_uri()}">{file.name}</a>')


class Machine:
    """It has an empty environment, a PyPI whose torch needs CUDA, and PyTorch's CPU index."""

    def __init__(self, folder):
        self.pypi, self.cpu_index = folder / "pypi", folder / "cpu"
        for version in (TESTED_TORCH, "2.99.0"):
            publish(self.pypi, "torch", version, "cuda")
        publish(self.cpu_index, "torch", CPU_BUILD, "sympy")
        for name in ("cuda", "sympy"):
            publish(self.pypi, name, "1")
        publish(self.pypi, "learner", "1", "torch")
        publish(self.pypi, "learner", "2", "torch>=2.8")
        venv.create(folder / "venv", symlinks=True)
        (self.packages,) = (folder / "venv").glob("lib/*/site-packages")
        (self.packages / "pip").symlink_to(Path(pip.__file__).parent)
        variables = {"PIP_CONFIG_FILE": os.devnull, "PIP_INDEX_URL": self.pypi.as_uri()}
        variables |= {"PIP_DISABLE_PIP_VERSION_CHECK": "1", "PIP_NO_CACHE_DIR": "1"}
        self.steps = Steps(folder / "setup", folder, variables)
        self.installer = Installer(folder / "venv", self.steps)

    def has_already(self, name, version, is_finished=True):
        record = self.packages / f"{name}-{version}.dist-info"
        record.mkdir()
        (record / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}")
        (record / "RECORD").write_text(f"{record.name}/METADATA,,\n{record.name}/INSTALLER,,\n")
        with (record / "RECORD").open("a") as listing:
            listing.write(f"{record.name}/RECORD,,\n")
        if is_finished:
            (record / "INSTALLER").write_text("pip")

    def install(self):
        self.installer.once("train", "Installing", "inputs", ["learner", TORCH])

    @property
    def installed(self):
        return {own.name: own.version for own in distributions(path=[str(self.packages)])}


@pytest.fixture
def machine(tmp_path, monkeypatch):
    machine = Machine(tmp_path)
    monkeypatch.setattr(installing, "CPU_INDEX", machine.cpu_index.as_uri())
    monkeypatch.setenv("PATH", str(tmp_path))  # where nvidia-smi is looked for
    return machine


def with_nvidia_smi(folder, status):
    (folder / "nvidia-smi").write_text(f"#!/bin/sh\nexit {status}\n")
    (folder / "nvidia-smi").chmod(0o755)


def test_without_a_gpu_the_cpu_build_is_taken_and_its_size_is_said_first(machine, tmp_path, capsys):
    with_nvidia_smi(tmp_path, 9)  # the driver's tools, but no card
    machine.has_already("torch", "2.1.0")
    machine.install()
    assert machine.installed == {"torch": CPU_BUILD, "sympy": "1", "learner": "2"}
    too_old, size, *_ = capsys.readouterr().err.splitlines()
    assert ("2.1.0 is installed" in too_old, "about 200 MB" in size) == (True, True)


def test_with_a_gpu_the_cuda_build_is_taken_and_its_size_is_said_first(machine, tmp_path, capsys):
    with_nvidia_smi(tmp_path, 0)
    machine.install()
    assert machine.installed == {"torch": TESTED_TORCH, "cuda": "1", "learner": "2"}
    assert "about 3 GB" in capsys.readouterr().err.splitlines()[0]


def test_a_users_torch_is_kept_though_another_package_would_like_a_newer(machine, capsys):
    machine.has_already("torch", "2.5.0a0+872d972.nv24.8")
    machine.has_already("learner", "1", is_finished=False)
    machine.install()
    assert machine.installed == {"torch": "2.5.0a0+872d972.nv24.8", "learner": "1"}
    assert (machine.packages / "learner.py").exists()  # the interrupted one was installed again
    assert "download" not in capsys.readouterr().err


def test_with_no_cpu_build_in_reach_cuda_is_not_taken_and_a_mirror_serves(machine):
    (machine.cpu_index / "torch/index.html").unlink()
    with pytest.raises(SetupError, match=r"Install a torch yourself.*3 GB"):
        machine.install()
    assert machine.installed == {}
    publish(machine.pypi, "torch", CPU_BUILD)
    machine.install()
    assert machine.installed == {"torch": CPU_BUILD, "learner": "2"}


def test_a_user_of_pip_is_told_the_size_and_the_cpu_build(monkeypatch):
    monkeypatch.setattr(extras.importlib.util, "find_spec", lambda name: None)
    advice = extras.missing_extra("train", "torch")
    assert ("3 GB" in advice, advice.endswith(installing.CPU_INDEX)) == (True, True)


@pytest.mark.parametrize(("needs", "fits"), [("shared", True), ("shared>=2", False)])
def test_an_install_beside_another_is_done_only_if_their_packages_fit(machine, needs, fits):
    for version in ("1", "2"):
        publish(machine.pypi, "shared", version)
    publish(machine.pypi, "suite", "1", needs)
    step = ("packages", "Installing", "inputs", ["suite"])
    with machine.installer.beside(*step):
        machine.installer.once("other", "Installing others", "inputs", ["shared==1"])
    assert machine.installed == {"suite": "1", "shared": "1"}
    assert (machine.packages / "suite.py").exists()
    assert machine.steps.is_done("packages", "inputs") == fits
    machine.installer.once(*step)
    assert machine.installed == {"suite": "1", "shared": "1" if fits else "2"}


def test_an_install_that_fails_beside_another_leaves_nothing(machine):
    with machine.installer.beside("packages", "Installing", "inputs", ["sympy", "unknown"]):
        pass
    assert (machine.installed, machine.steps.is_done("packages", "inputs")) == ({}, False)
