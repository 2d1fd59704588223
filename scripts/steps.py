"""Set-up steps that show progress, run once, and may be interrupted at any point."""

import hashlib
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

_LOG_LINES_SHOWN = 15
_QUIET_REPORT_S = 15  # between progress lines when they cannot overwrite each other


class SetupError(Exception):
    def __init__(self, title: str, log: Path) -> None:
        super().__init__(f"{title} failed; the whole log is {log}")
        self.way_out = ""
        lines = log.read_text(encoding="utf-8", errors="replace").splitlines()
        self.log_tail = "\n".join(lines[-_LOG_LINES_SHOWN:])

    def __str__(self) -> str:
        return super().__str__() + (self.way_out and f". {self.way_out}")


def fingerprint(files: Iterable[Path], *texts: str) -> str:
    contents = [file.name.encode() + file.read_bytes() for file in sorted(files)]
    return hashlib.sha256(b"\0".join([*contents, *map(str.encode, texts)])).hexdigest()


class Steps:
    """A step counts as done only once it has finished, and only for the inputs it had."""

    def __init__(self, folder: Path, cwd: Path, environment: Mapping[str, str]) -> None:
        self._folder, self._cwd, self._environment = folder, cwd, environment

    def is_done(self, name: str, inputs: str) -> bool:
        stamp = self._folder / name
        return stamp.exists() and stamp.read_text(encoding="utf-8") == inputs

    def mark(self, name: str, inputs: str) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        (self._folder / name).write_text(inputs, encoding="utf-8")

    def once(self, name: str, inputs: str, work: Callable[[], None]) -> None:
        if not self.is_done(name, inputs):
            self.mark(name, "")
            work()
            self.mark(name, inputs)

    @contextmanager
    def once_beside(
        self, name: str, inputs: str, title: str, command: Sequence[object]
    ) -> Iterator[None]:
        """As `once`, for a command that runs beside the steps of the block."""
        if self.is_done(name, inputs):
            yield
            return
        self.mark(name, "")
        with self.running(title, command):
            yield
        self.mark(name, inputs)

    def output(self, command: Sequence[object]) -> str:
        """Run a quick command, and return what it prints."""
        return self._quickly(command).stdout.decode().strip()

    def succeeds(self, command: Sequence[object]) -> bool:
        """Run a quick command, and tell whether it ends with the status 0."""
        return not self._quickly(command).returncode

    def _quickly(self, command: Sequence[object]) -> subprocess.CompletedProcess[bytes]:
        words = [str(word) for word in command]
        return subprocess.run(words, cwd=self._cwd, env=self._environment, capture_output=True)

    def run(self, title: str, command: Sequence[object]) -> None:
        """Run a command with its output in a log, showing the time that it takes."""
        with self.running(title, command):
            pass

    @contextmanager
    def running(
        self, title: str, command: Sequence[object], may_fail: bool = False
    ) -> Iterator[subprocess.Popen[bytes]]:
        """Start a command, and wait for it after the block. An error in the block ends it."""
        log, began = self._folder / f"{title.lower().replace(' ', '-')}.log", time.monotonic()
        is_terminal = sys.stderr.isatty()

        def show(state: str, end: str) -> None:
            print(f"{title}: {state}{time.monotonic() - began:.0f} s", end=end, file=sys.stderr)

        self._folder.mkdir(parents=True, exist_ok=True)
        with log.open("wb") as output:
            process = subprocess.Popen(
                [str(word) for word in command],
                cwd=self._cwd,
                env=self._environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,  # so that its compilers can be ended with it
            )
        try:
            yield process
            while process.poll() is None:
                show("", "\r" if is_terminal else "\n")
                with suppress(subprocess.TimeoutExpired):
                    process.wait(1 if is_terminal else _QUIET_REPORT_S)
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGTERM)
                process.wait()
        if process.returncode and not may_fail:
            raise SetupError(title, log)
        show("failed after " if process.returncode else "done in ", "\n")
