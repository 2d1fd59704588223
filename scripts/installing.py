"""Installing with pip into a virtual environment, and choosing a build of torch for it."""

import csv
import os
import platform
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib.metadata import Distribution, distributions
from pathlib import Path

from scripts.steps import SetupError, Steps

TESTED_TORCH = "2.13.0"
CPU_INDEX = "https://download.pytorch.org/whl/cpu"

_PIP_OPTIONS = ("--no-compile", "--disable-pip-version-check")
_TORCH = re.compile(r"torch>=([\d.]+),<([\d.]+)")  # as pyproject.toml writes it
_CPU_BUILD_SIZE, _CUDA_BUILD_SIZE = "200 MB", "3 GB"


def has_nvidia_gpu() -> bool:
    command = shutil.which("nvidia-smi")
    return bool(command and subprocess.run([command, "-L"], capture_output=True).returncode == 0)


def _release(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", version)[:2]))


def _packages_in(prefix: Path) -> dict[str, Distribution]:
    folders = [str(folder) for folder in prefix.glob("lib/python*/site-packages")]
    return {package.name.lower(): package for package in distributions(path=folders)}


def _parts_of(package: Distribution) -> list[Path]:
    """Return a package's folders and its other files. The record that it is there comes last."""
    files = (row[0] for row in csv.reader((package.read_text("RECORD") or "").splitlines()))
    parts = {file if file.startswith("../") else file.partition("/")[0] for file in files}
    in_order = sorted(parts, key=lambda part: part.endswith(".dist-info"))
    return [Path(os.path.normpath(str(package.locate_file(part)))) for part in in_order]


def _move(source: Path, target: Path) -> None:
    """Move a file or a folder, which packages may share, and so may be there or gone already."""
    if source.is_dir() and target.is_dir():
        for part in source.iterdir():
            _move(part, target / part.name)
    elif source.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        source.replace(target)


class Installer:
    def __init__(self, venv: Path, steps: Steps) -> None:
        self._venv, self._steps, self._python = venv, steps, venv / "bin" / "python"

    def once(self, name: str, title: str, inputs: str, arguments: Sequence[str]) -> None:
        """Run `pip install` with these arguments, unless that is done for these inputs.

        A range of torch among them is pinned to one build, so that no other package replaces it.
        """

        def install() -> None:
            self._forget_unfinished()
            self._pip(title, *map(self._pinned, arguments))

        self._steps.once(name, inputs, install)

    def _pip(self, title: str, *arguments: str) -> None:
        self._steps.run(title, self._command(*arguments))

    def _command(self, *arguments: str) -> list[object]:
        return [self._python, "-m", "pip", "install", *_PIP_OPTIONS, *arguments]

    @contextmanager
    def beside(
        self, name: str, title: str, inputs: str, arguments: Sequence[str]
    ) -> Iterator[None]:
        """Try to do the work of `once` beside the block's own installs.

        Two pips must not share an environment, so this one fills a folder, whose packages move in
        afterwards. The step is done only if they fit those of the block.
        """
        staged = self._venv / "staged"
        shutil.rmtree(staged, ignore_errors=True)
        command = self._command(f"--prefix={staged}", "--ignore-installed", *arguments)
        with self._steps.running(title, command, may_fail=True) as process:
            yield
        if not process.returncode:
            self._move_in(staged)
            if self._steps.succeeds([self._python, "-m", "pip", "check"]):
                self._steps.mark(name, inputs)
        shutil.rmtree(staged, ignore_errors=True)

    def _move_in(self, staged: Path) -> None:
        """Move the packages that the environment lacks out of another prefix."""
        installed = _packages_in(self._venv)
        for name, package in _packages_in(staged).items():
            for source in [] if name in installed else _parts_of(package):
                _move(source, self._venv / source.relative_to(staged))

    def _forget_unfinished(self) -> None:
        """A package that pip was stopped halfway through looks installed, but has no INSTALLER."""
        for record in self._venv.glob("lib/python*/site-packages/*.dist-info"):
            if not (record / "INSTALLER").exists():
                shutil.rmtree(record)

    def _pinned(self, argument: str) -> str:
        if not (bounds := _TORCH.fullmatch(argument)):
            return argument
        if version := self._installed_torch():
            if _release(bounds[1]) <= _release(version) < _release(bounds[2]):
                return f"torch=={version}"
            print(f"The suite needs {argument}, and {version} is installed.", file=sys.stderr)
        return f"torch=={self._install_torch()}"

    def _installed_torch(self) -> str:
        program = "from importlib.metadata import version; print(version('torch'))"
        return self._steps.output([self._python, "-P", "-c", program])

    def _install_torch(self) -> str:
        """Return the version. On Linux, PyPI has only the build for CUDA."""
        if platform.system() != "Linux":
            return TESTED_TORCH
        if has_nvidia_gpu():
            self._announce("for this machine's NVIDIA GPU", _CUDA_BUILD_SIZE)
            return TESTED_TORCH
        self._announce("for the CPU, as there is no NVIDIA GPU", _CPU_BUILD_SIZE)
        version = f"{TESTED_TORCH}+cpu"
        # Its dependencies come later, from pip's usual index.
        alone = ["--no-deps", f"torch=={version}"]
        with suppress(SetupError):  # a mirror or a folder of wheels may have it
            self._pip("Looking for torch in pip's own sources", *alone)
            return version
        try:
            self._pip("Downloading torch from PyTorch", *alone, f"--index-url={CPU_INDEX}")
        except SetupError as error:
            error.way_out = (
                f"Install a torch yourself, and it is kept. PyPI's is about {_CUDA_BUILD_SIZE}, "
                f"with CUDA: {self._python} -m pip install torch"
            )
            raise
        return version

    def _announce(self, purpose: str, size: str) -> None:
        print(
            f"Taking torch {TESTED_TORCH} {purpose}: a download of about {size}. For another "
            f"build, press Ctrl-C and install it with {self._python} -m pip.",
            file=sys.stderr,
        )
