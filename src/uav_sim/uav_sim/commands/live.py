"""The live view's process, which `uav run --live` and a launch with `live:=true` start."""

import os
import socket
import sys
import tempfile
import threading
import time
from pathlib import Path

from uav_core.support import interrupts
from uav_sim.cli import Parser, exit_status
from uav_sim.live.feed import Feed
from uav_sim.live.following import Follower
from uav_sim.live.hosting import FAREWELL_S, address_of, listen
from uav_sim.live.server import LiveServer

_NICENESS = 10  # on a busy machine, the view falls behind and the flight does not


def _serve() -> int:
    parser = Parser(prog="live", description="Serve the live view of a run that is being flown.")
    parser.add_argument("--folder", type=Path, required=True, help="the run's folder")
    parser.add_argument("--port", type=int, default=0, help="by default, any that is free")
    parser.add_argument("--socket", type=int, help="serve on this inherited one, until input ends")
    options, _ = parser.parse_known_args()  # a launch adds --ros-args
    interrupts.exit_on_signal(0)
    os.nice(_NICENESS)
    is_launched = options.socket is None
    listener = listen(options.port) if is_launched else socket.socket(fileno=options.socket)
    with tempfile.TemporaryFile() as scratch:
        feed = Feed(scratch)
        for work in (Follower(options.folder, feed).run, LiveServer(listener, feed).serve_forever):
            threading.Thread(target=work, daemon=True).start()
        if is_launched:
            print(f"Live view: {address_of(listener)}", flush=True)
            threading.Event().wait()
        sys.stdin.read()
        deadline = time.monotonic() + FAREWELL_S
        while feed.is_watched and time.monotonic() < deadline:
            time.sleep(0.05)
        os._exit(0)  # the threads may be inside compiled code, and nothing needs saving


def main() -> int:
    """Serve until a signal comes or the parent ends, and return the exit status."""
    return exit_status(_serve)


if __name__ == "__main__":
    sys.exit(main())
