"""The live view's address, and its process beside `uav run`."""

import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from uav_core.support.errors import InputError

LOOPBACK = "127.0.0.1"
FAREWELL_S = 5.0  # after the run, a viewer has so long to fetch the end


def listen(port: int) -> socket.socket:
    """Return a socket that listens on loopback; with port 0, on any that is free."""
    try:
        return socket.create_server((LOOPBACK, port))
    except OSError as error:
        cause = (error.strerror or "").partition(" (")[0]
        raise InputError(
            f"the live view cannot have port {port}: {cause}. Give another port, or none"
        ) from error


def address_of(listener: socket.socket) -> str:
    """Return what to open in a browser."""
    return f"http://{LOOPBACK}:{listener.getsockname()[1]}/"


@contextmanager
def serving(listener: socket.socket, folder: Path) -> Iterator[None]:
    """Serve the run in a folder from a process of its own, which ends when this one does."""
    number = listener.fileno()
    # -P, since the user's own files in this folder must not stand in for modules.
    command = [sys.executable, "-P", "-m", "uav_sim.commands.live", f"--socket={number}"]
    process = subprocess.Popen(
        [*command, f"--folder={folder}"],
        stdin=subprocess.PIPE,
        pass_fds=[number],
        process_group=0,  # Ctrl-C is for the flight, whose end the viewer should still get
    )
    listener.close()
    try:
        yield
    finally:
        with suppress(subprocess.TimeoutExpired):
            process.communicate(timeout=FAREWELL_S)  # it takes the end of its input as the sign
        process.kill()
        process.wait()
