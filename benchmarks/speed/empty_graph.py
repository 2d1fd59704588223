"""The nodes and topics of a flight, with callbacks that only send on a recorded flight's bytes."""

import sys
from collections.abc import Callable
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

from benchmarks.speed.graph import LAUNCHED, Laps
from benchmarks.speed.side import Run
from uav_core.bag.reader import Bag
from uav_core.messages import topics
from uav_core.messages.codec import (
    encode_commands,
    encode_conflicts,
    encode_references,
    encode_state,
)
from uav_core.messages.headers import clock_message, tick_header
from uav_core.messages.topics import Topic
from uav_core.ros.node import SuiteNode, run_as_process, run_nodes
from uav_sim.analysis.playback import playbacks
from uav_sim.world.monitor import find_conflicts
from uav_tracker.node import TrackerNode


class _Step(NamedTuple):
    state: bytes
    references: list[tuple[str, bytes]]  # by UAV
    command: bytes
    conflicts: bytes


def _recorded_steps(folder: Path) -> list[_Step]:
    playback, steps = next(playbacks(Bag(folder))), []
    fleet, names = playback.fleet, playback.episode.ros_names()
    for step in playback:
        rows = fleet.airborne_rows()
        references = list(
            zip((names[row] for row in rows), encode_references(fleet, rows), strict=True)
        )
        state, conflicts = encode_state(fleet, step.state.is_last), find_conflicts(fleet)
        steps.append(
            _Step(state, references, encode_commands(fleet), encode_conflicts(fleet, conflicts))
        )
    return steps


def _world(steps: list[_Step], laps: Laps, listeners: int) -> SuiteNode:
    node, coming, now = SuiteNode("world"), cycle(steps), clock_message(0.0)
    states, clock = node.advertise(topics.STATE), node.advertise(topics.CLOCK)

    def advance(_: bytes) -> None:
        states.publish((step := next(coming)).state)
        clock.publish(now)
        laps.note_step()
        if step is steps[-1]:
            laps.end_lap(step.state)

    def begin() -> None:
        if states.get_subscription_count() == listeners:
            waiting.cancel()
            advance(b"")

    node.listen(topics.COMMAND, advance)
    node.listen(topics.RECORDED, _nothing)
    waiting = node.create_timer(1.0, begin)
    return node


def _nothing(_: bytes) -> None:
    pass


def _answering(name: str, heard: list[Topic], topic: Topic, answers: list[bytes]) -> SuiteNode:
    """Return a node that sends the next answer on each message, unless that answer is empty."""
    node, coming = SuiteNode(name), cycle(answers)
    publisher = node.advertise(topic)

    def receive(_: bytes) -> None:
        if answer := next(coming):
            publisher.publish(answer)

    for own in heard:
        node.listen(own, receive)
    return node


def _recorder(steps: list[_Step]) -> SuiteNode:
    reports = [*[b""] * (topics.REPORT_EVERY_STEPS - 1), tick_header((0, 0))]
    node = _answering("recorder", [topics.STATE], topics.RECORDED, reports)
    for topic in (topics.COMMAND, topics.CONFLICTS):
        node.listen(topic, _nothing)
    return node


def _monitor(steps: list[_Step]) -> SuiteNode:
    return _answering("monitor", [topics.STATE], topics.CONFLICTS, [s.conflicts for s in steps])


def _planner(steps: list[_Step]) -> SuiteNode:
    return _answering("planner", [topics.STATE], topics.ROUTES, [b""])


def _policy(steps: list[_Step]) -> SuiteNode:
    """A command follows a step's state and all of its references."""
    commands = [c for step in steps for c in [*[b""] * len(step.references), step.command]]
    heard = [topics.STATE, *map(topics.REFERENCE.of, _names(steps))]
    return _answering("policy", heard, topics.COMMAND, commands)


def _trackers(steps: list[_Step], index: int, count: int) -> SuiteNode:
    node = SuiteNode(f"trackers_{index}")
    own = {name: TrackerNode(name) for name in _names(steps)[index::count]}
    coming = cycle([[(own[n], data) for n, data in s.references if n in own] for s in steps])

    def receive(_: bytes) -> None:
        for tracker, reference in next(coming):
            tracker.publish(reference)

    node.listen(topics.STATE, receive)
    return node


def _names(steps: list[_Step]) -> list[str]:
    return sorted({name for step in steps for name, _ in step.references})


_LAGGING = (_recorder, _monitor, _planner)  # as in the real graph


def _makers(steps: list[_Step], setting: str) -> list[Callable[[], SuiteNode]]:
    """Return what makes each node other than the world."""
    hosts = len(_names(steps)) if setting == LAUNCHED else 1
    return [
        *(partial(make, steps) for make in (*_LAGGING, _policy)),
        *(partial(_trackers, steps, index, hosts) for index in range(hosts)),
    ]


def flight(folder: Path, setting: str) -> Run:
    steps, laps = _recorded_steps(folder), Laps()
    makers = _makers(steps, setting)
    own: list[Callable[[], SuiteNode]] = [partial(_world, steps, laps, len(makers))]
    others = [[sys.executable, "-m", __name__, str(folder), str(n)] for n in range(len(makers))]
    if setting != LAUNCHED:
        own, others = own + makers, []
    return laps.of(others, lambda domain_id: run_nodes(own, domain_id=domain_id))


if __name__ == "__main__":
    number = int(sys.argv[2])
    make = _makers(_recorded_steps(Path(sys.argv[1])), LAUNCHED)[number]
    run_as_process(make, can_lag=number < len(_LAGGING))
