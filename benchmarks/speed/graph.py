"""The rows that fly over ROS: with a process for each node, as a launch does, and all in one."""

import atexit
import hashlib
import os
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from queue import SimpleQueue

from benchmarks.fleet import node_command
from benchmarks.speed.contest import NotMeasuredError, Row, Side
from benchmarks.speed.side import Lap, Run
from uav_core.messages import topics
from uav_core.messages.codec import decode_snapshot, encode_state
from uav_core.mission.model import Mission
from uav_core.plugins.loader import DEFAULT_CONTROLLER
from uav_core.scenario.loading import load_scenario
from uav_core.support import interrupts
from uav_core.support.errors import InputError
from uav_sim import DEFAULT_SCENARIO
from uav_sim.engine.recording import choose_engine, record, reserved
from uav_sim.ros.node_table import WORLD, discovery_environment, node_table
from uav_sim.world.world import World

LAUNCHED, TOGETHER = "10 processes", "one process"
_LAPS = 15
_NO_MORE = -1


class Laps:
    """Holds a world that flies episode after episode, in a thread, between one lap and the next."""

    def __init__(self) -> None:
        self._asked, self._flown = SimpleQueue[int](), SimpleQueue[Lap]()
        self._times_s: list[float] = []

    def note_step(self) -> None:
        self._times_s.append(time.perf_counter())

    def end_lap(self, last_state: bytes) -> None:
        """Count from step 1, by which the first nodes have been made and found."""
        digest = hashlib.sha256(
            decode_snapshot(topics.STATE, last_state).rows.tobytes()
        ).hexdigest()
        self._flown.put(Lap(self._times_s[-1] - self._times_s[1], len(self._times_s) - 2, digest))
        self._times_s.clear()
        if self._asked.get() == _NO_MORE:
            raise interrupts.Interrupted

    def of(self, commands: list[list[str]], fly: Callable[[int], None]) -> Run:
        """`commands` start the nodes of other processes. `fly` runs this one's, in a domain."""

        def in_a_domain() -> None:
            self._asked.get()
            with (
                reserved("ros") as domain_id,
                ExitStack() as stack,
                suppress(interrupts.Interrupted),
            ):
                os.environ.update(discovery_environment(), ROS_DOMAIN_ID=str(domain_id))
                for command in commands:
                    stack.callback(stack.enter_context(subprocess.Popen(command)).terminate)
                fly(domain_id)

        def run(lap: int) -> Lap:
            self._asked.put(lap)
            return self._flown.get()

        (thread := threading.Thread(target=in_a_domain, daemon=True)).start()
        atexit.register(thread.join)  # DDS leaves files behind unless its nodes close
        atexit.register(self._asked.put, _NO_MORE)
        return run


def _prepare(folder: Path, city: str) -> None:
    try:
        choose_engine("ros")
    except InputError as error:
        raise NotMeasuredError("there is no ROS 2 here") from error
    record(load_scenario(DEFAULT_SCENARIO).but(controller=DEFAULT_CONTROLLER), folder, domain_id=0)


def flight(folder: Path, setting: str) -> Run:
    from uav_sim.ros.one_process import fly_over_dds

    mission, laps, out = Mission.load(folder), Laps(), Path(tempfile.mkdtemp(dir=folder))
    (episode,) = mission.spec.episodes
    episodes = tuple(episode.model_copy(update={"number": n}) for n in range(_LAPS + 2))
    mission.but(engine="ros", episodes=episodes).save(out)
    table = node_table(out, len(episode.flights) if setting == LAUNCHED else 1, report=False)
    own = [spec for spec in table if spec.name == WORLD or setting == TOGETHER]

    def watch(world: World) -> None:
        laps.note_step()
        if world.is_finished:
            laps.end_lap(encode_state(world.fleet, is_last=True))

    others = [node_command(spec) for spec in table if spec not in own]
    return laps.of(others, lambda domain_id: fly_over_dds(own, domain_id, watch))


def _row(name: str, setting: str, target: float) -> Row:
    side = partial(Side, setting=setting, cores=2)
    return Row(
        name,
        target,
        "steps",
        _prepare,
        side("the nodes", "graph:flight"),
        [side("empty callbacks", "empty_graph:flight")],
        lambda ours, theirs: (
            "" if ours == theirs else "the flight differs from the direct engine's"
        ),
        _LAPS,
    )


ROWS = [_row("ros-graph", LAUNCHED, 0.6), _row("ros-graph-one-process", TOGETHER, 0.5)]
